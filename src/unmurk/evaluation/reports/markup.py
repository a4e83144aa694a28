"""A comparison's summary as Markdown and as LaTeX, to be put into a README or a paper."""

import re

from unmurk.evaluation.comparison import Comparison
from unmurk.evaluation.reports.tables import Cell, Table, notes, summary_tables

# Beyond CommonMark's own marks: GitHub's mathematics, emoji, mentions and bare links.
_MARKDOWN_MARKS = re.compile(r"[\\`*_\[\]<>|&~$#@]|:(?=\S)|(?<=www)\.", re.IGNORECASE)
_MARKDOWN_STANDINGS = {"best": "**{}**", "level": "*{}*", "": "{}"}
_LATEX_STANDINGS = {"best": r"\textbf{{{}}}", "level": r"\textit{{{}}}", "": "{}"}
_LATEX_ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    # At the start of a row, [ and * would be read as arguments of the \\ before them. Two hyphens would make a dash.
    | {mark: f"{{{mark}}}" for mark in "[]*"}
    | {"-": "-{}", "\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "`": r"\textasciigrave{}"}
    | {"'": r"\textquotesingle{}", '"': r"\texttt{\char34}"}
)


def as_markdown(comparison: Comparison) -> str:
    tables = list(summary_tables(comparison))
    remarks = "\n".join(map(_markdown_text, notes(comparison, tables, "Bold", "Italic")))
    return "\n\n".join([*map(_markdown_table, tables), remarks]) + "\n"


def as_latex(comparison: Comparison) -> str:
    """A `table` environment that needs no package."""
    tables = list(summary_tables(comparison))
    caption = " ".join(notes(comparison, tables, "Bold", "Italic")).translate(_LATEX_ESCAPES)
    tabulars = "\n\\par\\medskip\n".join(map(_tabular, tables))
    lines = [r"\begin{table}", r"\centering\small", rf"\caption{{{caption}}}", tabulars, r"\end{table}"]
    return "\n".join(lines) + "\n"


def _markdown_text(text: str) -> str:
    return _MARKDOWN_MARKS.sub(r"\\\g<0>", text)


def _markdown_table(table: Table) -> str:
    lines = [[*table.labels, *table.headings], ["---"] * len(table.labels) + ["---:"] * len(table.headings)]
    for row in (row for section in table.sections for row in section):
        figures = (f"{_MARKDOWN_STANDINGS[cell.standing].format(cell.value)} {cell.interval}" for cell in row.cells)
        lines.append([*map(_markdown_text, row.labels), *map(str.strip, figures)])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def _tabular(table: Table) -> str:
    lines = [rf"\begin{{tabular}}{{{'l' * len(table.labels)}{'r' * len(table.headings)}}}", r"\hline"]
    headings = (r"\shortstack[r]{" + heading.replace(" ", r"\\") + "}" for heading in table.headings)
    lines += [_latex_row([*table.labels, *headings]), r"\hline"]
    for section in table.sections:
        for row in section:
            names = [label.translate(_LATEX_ESCAPES) for label in row.labels]
            lines.append(_latex_row([*names, *map(_latex_value, row.cells)]))
            if any(cell.interval for cell in row.cells):
                intervals = (cell.interval and rf"{{\scriptsize {_signed(cell.interval)}}}" for cell in row.cells)
                lines.append(_latex_row([""] * len(names) + list(intervals)))
        lines.append(r"\hline")
    return "\n".join([*lines, r"\end{tabular}"])


def _latex_value(cell: Cell) -> str:
    return _LATEX_STANDINGS[cell.standing].format(_signed(cell.value).replace("inf", r"$\infty$"))


def _signed(figures: str) -> str:
    return figures.replace("-", "$-$")


def _latex_row(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
