"""A comparison as JSON and as CSV, with every picture and nothing rounded."""

import csv
import io
import json
import math
from collections.abc import Iterator
from typing import Any

from unmurk.evaluation.comparison import Comparison, Evaluation
from unmurk.evaluation.metrics import Scores
from unmurk.evaluation.reports.tables import is_single, named_means
from unmurk.evaluation.summary import Summary
from unmurk.terminal import printable

FORMAT = 1


def as_json(comparison: Comparison) -> str:
    results = [_result(each, method) for each in comparison.evaluations for method in range(len(each.names))]
    content = {"format": FORMAT, "scoring": comparison.protocol.name, **(results[0] if is_single(comparison) else {})}
    return json.dumps(_finite(content | {"results": results}), indent=2)


def as_csv(comparison: Comparison) -> str:
    measures = dict.fromkeys(measure.name for each in comparison.evaluations for measure in each.measures)
    bounds = [f"{name}_{end}" for name in measures for end in ("low", "high")]
    columns = ["name", *(name for name in measures if name in Scores._fields), "scoring", "set", "method"]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(dict.fromkeys([*columns, *measures, "seconds", *bounds])))
    writer.writeheader()
    for evaluation in comparison.evaluations:
        for method, name in enumerate(evaluation.names):
            shared = {"scoring": comparison.protocol.name, "set": evaluation.pictures.name, "method": name}
            means = (_mean_row(title, summaries[method]) for title, summaries in named_means(evaluation))
            for row in (*_pictures(evaluation, method), *means):
                writer.writerow({column: _field(value) for column, value in (row | shared).items()})
    return text.getvalue()


def _result(evaluation: Evaluation, method: int) -> dict[str, Any]:
    overall, pictures = evaluation.overall[method], list(_pictures(evaluation, method))
    subsets = {printable(name): summaries[method] for name, summaries in evaluation.subsets.items()}
    files = evaluation.scorer.files.get(evaluation.scorer.methods[method], {})
    for picture, row in zip(pictures, evaluation.rows, strict=True):
        picture |= {"result": printable(str(files[row.sample.degraded]))} if files else {}
    return {
        "set": printable(evaluation.pictures.name),
        "method": printable(evaluation.names[method]),
        "count": overall.pictures,
        "seconds": overall.seconds,
        "mean": _each(overall, "mean"),
        "interval": _each(overall, "interval"),
        "from_best": _each(overall, "from_best"),
        "subsets": {name: _each(summary, "mean") for name, summary in subsets.items()},
        "subset_intervals": {name: _each(summary, "interval") for name, summary in subsets.items()},
        "left_out": [printable(each.sample.name) for each in evaluation.left_out],
        "cropped": [printable(row.sample.name) for row in evaluation.rows if row.is_cropped],
        "pictures": pictures,
    }


def _pictures(evaluation: Evaluation, method: int) -> Iterator[dict[str, Any]]:
    names = [measure.name for measure in evaluation.measures]
    for row in evaluation.rows:
        values = dict(zip(names, row.values[method].tolist(), strict=True))
        yield {"name": printable(row.sample.name), **values, "seconds": row.seconds[method]}


def _mean_row(name: str, summary: Summary) -> dict[str, Any]:
    row = {"name": name, **_each(summary, "mean"), "seconds": summary.seconds}
    for measure, interval in _each(summary, "interval").items():
        row[f"{measure}_low"], row[f"{measure}_high"] = interval or (math.nan, math.nan)
    return row


def _each(summary: Summary, part: str) -> dict[str, Any]:
    return {name: getattr(estimate, part) for name, estimate in summary.estimates.items()}


def _finite(value: Any) -> Any:
    """JSON has no NaN, and no infinity, which is the PSNR of a perfect result."""
    if isinstance(value, dict):
        return {key: _finite(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(_finite, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _field(value: str | float) -> str | float:
    if not isinstance(value, str):
        return "" if math.isnan(value) else value
    # A spreadsheet would run a name such as "=1+1.png" as a formula.
    return "'" * value.lstrip().startswith(("=", "+", "-", "@")) + printable(value)
