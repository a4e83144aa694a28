"""A comparison as one self-contained page, on which every method's crop of a picture moves together."""

import hashlib
import json
import math
from base64 import b64encode
from html import escape
from importlib.resources import files
from string import Template

from unmurk.evaluation.comparison import Comparison, Evaluation
from unmurk.evaluation.intervals import means
from unmurk.evaluation.measures import Measure
from unmurk.evaluation.previews import Panel
from unmurk.evaluation.reports.tables import Cell, Row, Table, notes, rounded, shown_measures, summary_tables
from unmurk.evaluation.scoring import Scored
from unmurk.terminal import printable

_IN_A_CAPTION = 3  # measures


def as_html(comparison: Comparison) -> str:
    page, script = (files(__package__).joinpath(name).read_text("utf-8") for name in ("page.html", "page.js"))
    evaluations, tables = comparison.evaluations, list(summary_tables(comparison))
    methods = ", ".join(dict.fromkeys(name for each in evaluations for name in each.names))
    return Template(page).substitute(
        title=_text(f"{methods} on {', '.join(each.pictures.name for each in evaluations)}"),
        summary="\n".join(map(_table, tables)),
        notes=_text(" ".join(notes(comparison, tables, "Bold", "Italic"))),
        sets="\n".join(_section(each, shown_measures(comparison, each)[:_IN_A_CAPTION]) for each in evaluations),
        script=script,
        script_digest=b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _text(text: str) -> str:
    return escape(printable(text))


def _table(table: Table) -> str:
    head = "".join(f'<th class="name">{label}</th>' for label in table.labels)
    head += "".join(f"<th>{heading}</th>" for heading in table.headings)
    bodies = "\n".join(f"<tbody>{''.join(map(_row, section))}</tbody>" for section in table.sections)
    return f'<div class="scrolls"><table><thead><tr>{head}</tr></thead>\n{bodies}</table></div>'


def _row(row: Row) -> str:
    names = "".join(f'<th class="name">{_text(label)}</th>' for label in row.labels)
    figures = "".join(f'<td class="{c.standing}">{c.value} <small>{c.interval}</small></td>' for c in row.cells)
    return f"<tr>{names}{figures}</tr>"


def _section(evaluation: Evaluation, captioned: list[Measure]) -> str:
    first = evaluation.measures[0]

    def merit(row: Scored) -> float:
        mean = float(means(row.values)[0])
        return math.inf if math.isnan(mean) else mean * (first.better or 1)

    rows = sorted(evaluation.rows, key=merit)
    sections = [
        [
            Row(
                [row.sample.name, name],
                [Cell(rounded(*each)) for each in zip(values, evaluation.measures, strict=True)],
            )
            for name, values in zip(evaluation.names, row.values, strict=True)
        ]
        for row in rows
    ]
    scores = _table(Table(["Picture", "Method"], [measure.heading for measure in evaluation.measures], sections))
    order = f"{'highest' if first.better < 0 else 'lowest'} {first.heading}"
    return (
        f"<section><h2>{_text(evaluation.pictures.name)}</h2>"
        f"<p>{sum(bool(row.preview) for row in rows)} of {len(rows)} pictures are shown, the {order} first.</p>"
        f"<details><summary>Every picture's scores</summary>{scores}</details>\n"
        + "\n".join(_pictures(evaluation, row, captioned) for row in rows)
        + "</section>"
    )


def _pictures(evaluation: Evaluation, row: Scored, captioned: list[Measure]) -> str:
    if not (preview := row.preview):
        return ""
    captions = [("Input", "")]
    for name, values in zip(evaluation.names, row.values, strict=True):
        scores = ((each, rounded(values[evaluation.measures.index(each)], each)) for each in captioned)
        captions.append((name, " · ".join(f"{each.heading}&nbsp;{value}" for each, value in scores if value)))
    captions += [("Reference", "")] * evaluation.pictures.has_references
    figures = "".join(_figure(panel, *caption) for panel, caption in zip(preview.panels, captions, strict=True))
    height, width = preview.shape
    place = json.dumps({"width": width, "height": height, "focus": preview.focus, **preview.part._asdict()})
    return (
        f'<article tabindex="0" data-place="{escape(place)}" style="--shape: {width} / {height}">'
        f'<h3>{_text(row.sample.name)}</h3><div class="panels">{figures}</div></article>'
    )


def _figure(panel: Panel, name: str, scores: str) -> str:
    # A small picture is held once: the script puts it in the crop as well.
    whole, detail = (panel.overview, _image(panel.detail)) if panel.overview else (panel.detail, "")
    return (
        f'<figure><div class="whole">{_image(whole)}<i class="part"></i><i class="frame"></i></div>'
        f'<div class="crop">{detail}</div><figcaption><b>{_text(name)}</b><br>{scores}</figcaption></figure>'
    )


def _image(jpeg: bytes) -> str:
    return f'<img alt="" draggable="false" src="data:image/jpeg;base64,{b64encode(jpeg).decode()}">'
