"""A comparison's tables as plain words and figures, for each format to mark up and escape."""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from unmurk.evaluation.comparison import Comparison, Evaluation
from unmurk.evaluation.measures import Measure
from unmurk.evaluation.summary import Estimate, Standing, Summary
from unmurk.terminal import printable

_HEADLINE = ("psnr", "ssim", "ciede2000")
TIME = "ms"


class Cell(NamedTuple):
    """All are empty where a measure has no value."""

    value: str = ""
    interval: str = ""
    standing: Standing = ""


class Row(NamedTuple):
    labels: list[str]
    cells: list[Cell]


class Table(NamedTuple):
    """`labels` heads the columns of names, and `headings` those of figures. A rule divides the sections."""

    labels: list[str]
    headings: list[str]
    sections: list[list[Row]]


def is_single(comparison: Comparison) -> bool:
    """Whether there is but one method on one set."""
    return [len(evaluation.names) for evaluation in comparison.evaluations] == [1]


def summary_tables(comparison: Comparison) -> Iterator[Table]:
    """One table, or two where only some sets have references."""
    alike = defaultdict(list)
    for evaluation in comparison.evaluations:
        alike[tuple(shown_measures(comparison, evaluation))].append(evaluation)
    for measures, evaluations in alike.items():
        timed = any(not math.isnan(each.seconds) for evaluation in evaluations for each in evaluation.overall)
        sections = [
            [
                Row([title if number == 0 else "", printable(name)], _cells(summary, measures, timed))
                for number, (name, summary) in enumerate(zip(evaluation.names, summaries, strict=True))
            ]
            for evaluation in evaluations
            for title, summaries in _groups(evaluation)
        ]
        yield Table(["Set (pictures)", "Method"], [each.heading for each in measures] + [TIME] * timed, sections)


def picture_table(evaluation: Evaluation) -> Table:
    """Every picture and then the means, for a set's first method."""
    measures = evaluation.measures
    pictures = [
        Row([printable(row.sample.name)], [Cell(rounded(*each)) for each in zip(row.values[0], measures, strict=True)])
        for row in evaluation.rows
    ]
    means = [Row([name], _cells(summaries[0], measures, timed=False)) for name, summaries in named_means(evaluation)]
    return Table(["Picture"], [each.heading for each in measures], [pictures, means])


def named_means(evaluation: Evaluation) -> list[tuple[str, list[Summary]]]:
    subsets = [(f"mean of {printable(name)}", summaries) for name, summaries in evaluation.subsets.items()]
    return [*subsets, ("mean", evaluation.overall)]


def shown_measures(comparison: Comparison, evaluation: Evaluation) -> list[Measure]:
    """Seven columns with intervals fit no page, so a comparison shows three unless others are asked for."""
    if comparison.chosen or is_single(comparison) or not evaluation.pictures.has_references:
        return evaluation.measures
    return [measure for measure in evaluation.measures if measure.name in _HEADLINE]


def notes(comparison: Comparison, tables: list[Table], best: str, level: str) -> list[str]:
    """What a reader must know of these tables. `best` and `level` say how the format marks those standings."""
    cells = [cell for table in tables for section in table.sections for row in section for cell in row.cells]
    said = []
    if any(measure.needs_reference for each in comparison.evaluations for measure in each.measures):
        said.append(f"{comparison.protocol.rules}.")
    if any(cell.interval for cell in cells):
        said.append("Means over pictures, with 95% bootstrap intervals over scenes.")
    if any(cell.standing for cell in cells):
        said.append(f"{best}: the best mean.")
    if any(cell.standing == "level" for cell in cells):
        said[-1] += f" {level}: these pictures do not tell it from the best."
    if any(TIME in table.headings for table in tables):
        said.append("Time: the median for a picture in ms, on one thread, without reading or writing files.")
    for evaluation in comparison.evaluations:
        name, count = printable(evaluation.pictures.name), len(evaluation.pictures.samples)
        if not evaluation.pictures.has_references:
            said.append(f"Scored without references: {name}.")
        if evaluation.left_out:
            said.append(f"Left out for every method: {len(evaluation.left_out)} of {count} in {name}.")
        if cropped := sum(row.is_cropped for row in evaluation.rows):
            said.append(f"Cropped to the part that every result covers: {cropped} of {count} in {name}.")
    return said


def rounded(value: float, measure: Measure) -> str:
    return "" if math.isnan(value) else f"{value:z.{measure.decimals}f}"


def milliseconds(seconds: float) -> str:
    return "" if math.isnan(seconds) else f"{1000 * seconds:.{int(seconds < 0.01)}f}"


def _groups(evaluation: Evaluation) -> Iterator[tuple[str, list[Summary]]]:
    name = evaluation.pictures.name
    subsets = {f"{name}: {subset}": summaries for subset, summaries in evaluation.subsets.items()}
    for title, summaries in ({name: evaluation.overall} | subsets).items():
        yield printable(f"{title} ({summaries[0].pictures})"), summaries


def _cells(summary: Summary, measures: list[Measure] | tuple[Measure, ...], timed: bool) -> list[Cell]:
    cells = [_cell(summary.estimates[measure.name], measure) for measure in measures]
    return cells + [Cell(milliseconds(summary.seconds))] * timed


def _cell(estimate: Estimate, measure: Measure) -> Cell:
    bounds = ", ".join(rounded(bound, measure) for bound in estimate.interval or ())
    return Cell(rounded(estimate.mean, measure), bounds and f"[{bounds}]", estimate.standing)
