"""A comparison for a terminal."""

import rich.table
from rich import box
from rich.console import Group
from rich.text import Text

from unmurk.evaluation.comparison import Comparison
from unmurk.evaluation.reports.tables import Cell, Table, is_single, milliseconds, notes, picture_table, summary_tables
from unmurk.terminal import printable

_MARKS = {"best": "*", "level": "~", "": ""}
_MOST_WIDE_COLUMNS = 4  # that fit a terminal of 80 characters


def as_text(comparison: Comparison) -> Group:
    """The summary, or every picture where there is but one method on one set."""
    tables, title = list(summary_tables(comparison)), []
    if is_single(comparison):
        [evaluation] = comparison.evaluations
        tables, took = [picture_table(evaluation)], milliseconds(evaluation.overall[0].seconds)
        count = f"{len(evaluation.rows)} {'pairs' if evaluation.pictures.has_references else 'pictures'}"
        title = [f"{evaluation.names[0]} on {evaluation.pictures.name} ({count}{took and f', {took} ms each'})"]
    lines = [*title, *notes(comparison, tables, _MARKS["best"], _MARKS["level"])]
    return Group(*map(_drawn, tables), *(Text(printable(line)) for line in lines))


def _drawn(table: Table) -> rich.table.Table:
    names = (rich.table.Column(label, overflow="fold") for label in table.labels)
    figures = (
        rich.table.Column(Text(heading.replace(" ", "\n")), justify="right", no_wrap=True) for heading in table.headings
    )
    drawn = rich.table.Table(*names, *figures, box=box.SIMPLE, pad_edge=False, collapse_padding=True)
    is_narrow = len(table.headings) > _MOST_WIDE_COLUMNS
    for section in table.sections:
        for row in section:
            drawn.add_row(*map(Text, row.labels), *(_figure(cell, is_narrow) for cell in row.cells))
        drawn.add_section()
    return drawn


def _figure(cell: Cell, is_narrow: bool) -> Text:
    """The interval has a line of its own, or one for each bound."""
    interval = cell.interval.replace(" ", "\n") if is_narrow else cell.interval
    value = (_MARKS[cell.standing] + cell.value, "bold" if cell.standing == "best" else "")
    return Text.assemble(value, (interval and f"\n{interval}", "dim"))
