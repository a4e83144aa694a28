"""Show an evaluation as a table, JSON, CSV or an HTML page."""

import csv
import io
import json
import math
from base64 import b64encode
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from importlib.resources import files
from pathlib import Path
from string import Template

from rich import box
from rich.table import Column, Table
from rich.text import Text

from unmurk.evaluation.metrics import Scores, mean_scores
from unmurk.evaluation.protocols import Protocol
from unmurk.evaluation.scoring import Scored
from unmurk.terminal import printable

_HEADINGS = [field.upper() for field in Scores._fields]
_DECIMALS = (2, 4, 1, 2, 2, 1)
_CAPTIONS = ("Input", "Result", "Reference")


@dataclass(frozen=True)
class Report:
    """The scores of one method on the pairs under one folder."""

    method: str
    folder: Path
    protocol: Protocol
    rows: list[Scored]

    @property
    def mean(self) -> Scores:
        return mean_scores(row.scores for row in self.rows)

    def as_table(self) -> Table:
        numbers = (Column(heading, justify="right", no_wrap=True) for heading in _HEADINGS)
        table = Table(Column("Picture", overflow="fold"), *numbers, box=box.SIMPLE, caption_justify="left")
        table.caption = Text(f"{self._title}\n{self.protocol.rules}")
        for name, scores in self._pictures():
            table.add_row(Text(name), *_rounded(scores))
        table.add_section()
        for name, scores in self._means():
            table.add_row(Text(name), *_rounded(scores), style="bold")
        return table

    def as_json(self) -> str:
        content = {
            "method": self.method,
            "scoring": self.protocol.name,
            "count": len(self.rows),
            "mean": _finite(self.mean),
            "subsets": {name: _finite(scores) for name, scores in self._subset_means().items()},
            "pictures": [{"name": name, **_finite(scores)} for name, scores in self._pictures()],
        }
        return json.dumps(content, indent=2)

    def as_csv(self) -> str:
        text = io.StringIO()
        writer = csv.writer(text)
        writer.writerow(["name", *Scores._fields, "scoring"])
        for name, scores in [*self._pictures(), *self._means()]:
            # A spreadsheet would run a name such as "=1+1.png" as a formula.
            guard = "'" if name.lstrip().startswith(("=", "+", "-", "@")) else ""
            writer.writerow([guard + name, *scores, self.protocol.name])
        return text.getvalue()

    def as_html(self) -> str:
        worst_first = sorted(self.rows, key=lambda row: row.scores.psnr)
        return Template(files(__package__).joinpath("report.html").read_text("utf-8")).substitute(
            title=escape(self._title),
            rules=escape(self.protocol.rules),
            headings="".join(f"<th>{heading}</th>" for heading in _HEADINGS),
            means="\n".join(_html_row(name, scores) for name, scores in self._means()),
            rows="\n".join(_html_row(self._name(row), row.scores) + _html_pictures(row) for row in worst_first),
        )

    @property
    def _title(self) -> str:
        return printable(f"{self.method} on {self.folder} ({len(self.rows)} pairs)")

    def _name(self, row: Scored) -> str:
        return printable(row.pair.degraded.relative_to(self.folder).as_posix())

    def _pictures(self) -> Iterator[tuple[str, Scores]]:
        return ((self._name(row), row.scores) for row in self.rows)

    def _subset_means(self) -> dict[str, Scores]:
        subsets = dict.fromkeys(row.pair.subset for row in self.rows if row.pair.subset)
        return {
            printable(subset): mean_scores(row.scores for row in self.rows if row.pair.subset == subset)
            for subset in subsets
        }

    def _means(self) -> list[tuple[str, Scores]]:
        return [*((f"mean of {name}", scores) for name, scores in self._subset_means().items()), ("mean", self.mean)]


def _rounded(scores: Scores) -> list[str]:
    return [f"{value:.{decimals}f}" for value, decimals in zip(scores, _DECIMALS, strict=True)]


def _finite(scores: Scores) -> dict[str, float | None]:
    """JSON has no infinity, which is the PSNR of a perfect result."""
    return {name: value if math.isfinite(value) else None for name, value in scores._asdict().items()}


def _html_row(name: str, scores: Scores) -> str:
    return f"<tr><th>{escape(name)}</th>{''.join(f'<td>{value}</td>' for value in _rounded(scores))}</tr>"


def _html_pictures(row: Scored) -> str:
    figures = "".join(
        f'<figure><img alt="" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
        f"<figcaption>{caption}</figcaption></figure>"
        for caption, jpeg in zip(_CAPTIONS, row.pictures, strict=False)
    )
    return f'<tr class="pictures"><td colspan="7"><div>{figures}</div></td></tr>' if figures else ""
