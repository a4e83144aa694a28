"""`unmurk evaluate`: compare models, baselines and other tools' results on sets of pictures."""

import codecs
from itertools import combinations, zip_longest
from pathlib import Path
from typing import Any, get_args

import click
from click import option
from rich.console import Console
from rich.progress import Progress

from unmurk.atomic import atomic_write
from unmurk.cli import options
from unmurk.cli.methods import as_path, choose_methods, named
from unmurk.cli.options import FILE, PATH, flag
from unmurk.errors import UsageError
from unmurk.evaluation.baselines import BASELINES
from unmurk.evaluation.comparison import compare
from unmurk.evaluation.layouts import Split
from unmurk.evaluation.measures import MEASURES
from unmurk.evaluation.methods import Folder
from unmurk.evaluation.protocols import PROTOCOLS
from unmurk.evaluation.reports.data import as_csv, as_json
from unmurk.evaluation.reports.markup import as_latex, as_markdown
from unmurk.evaluation.reports.page import as_html
from unmurk.evaluation.reports.text import as_text
from unmurk.evaluation.sets import find_set
from unmurk.files import is_media
from unmurk.settings import CONTROLS, Settings

_REPORTS = {"csv": as_csv, "markdown": as_markdown, "latex": as_latex, "html": as_html}


@click.command()
@click.argument("folders", nargs=-1, required=True, metavar="SET...")
@option("--model", "models", multiple=True, metavar="NAME|DIR", help="Score a model; auto is what enhance does.")
@option("--variant", "variants", multiple=True, metavar="OPTIONS", help='Score unmurk with, say, "--task haze --fast".')
@option(
    "--baseline",
    "baselines",
    multiple=True,
    type=click.Choice(list(BASELINES)),
    help="Score a classic method; dcp is the dark channel prior.",
)
@option("--results", multiple=True, metavar="DIR", help="Score another tool's output.")
@flag("--common", help="If results are missing or cropped, score every method on what they all have.")
@option("--references", type=PATH, multiple=True, metavar="DIR", help="Where a SET's references are; once for each.")
@flag("--no-references", help="Score every picture in a SET, though some look like references.")
@option("--split", type=click.Choice(get_args(Split)), default="test", help="Which to take if a SET holds several.")
@option("--measures", multiple=True, metavar="A,B", help=f"In place of the usual ones: {', '.join(MEASURES)}.")
@option(
    "--scoring",
    type=click.Choice(list(PROTOCOLS)),
    default="standard",
    help="rsend-authors: 224x224, stretched, grey JPEG.",
)
@flag("--json", "prints_json", help="Print JSON instead of the table.")
@option("--csv", type=FILE, help="Also write every picture's scores as CSV.")
@option("--markdown", type=FILE, help="Also write the table as Markdown.")
@option("--latex", type=FILE, help="Also write the table as LaTeX.")
@option("--html", type=FILE, help="Also write a page with the pictures side by side.")
@options.controls(control for name, control in CONTROLS.items() if name != "model")
def command(
    folders: tuple[str, ...],
    models: tuple[str, ...],
    variants: tuple[str, ...],
    baselines: tuple[str, ...],
    results: tuple[str, ...],
    common: bool,
    references: tuple[Path, ...],
    no_references: bool,
    split: Split,
    measures: tuple[str, ...],
    scoring: str,
    prints_json: bool,
    **others: Any,
) -> None:
    """Compare models, classic methods and other tools' results in one table.

    A SET is a data set, as downloaded, or any part of it. With references it gets PSNR, SSIM, CIEDE2000 and more, and
    without them NIQE and measures of how real photos look.

    Repeat --model, --variant, --baseline and --results at will. The options from --task on apply to every model and
    variant. NAME= before a set, model, variant or folder of results names it in the table.
    """
    reports = {kind: path for kind in _REPORTS if (path := others.pop(kind))}
    _check_report_paths(reports)
    if references and no_references:
        raise UsageError("--references and --no-references contradict each other")
    if references and len(references) != len(folders):
        raise UsageError("give --references once for each set", "in the order of the sets")
    methods = choose_methods(baselines, results, models, variants, Settings(**others))
    outputs = [method.path for method in methods if isinstance(method, Folder)]
    sets = [
        find_set(as_path(folder), other_side, split, name=name, paired=not no_references, without=outputs)
        for (name, folder), other_side in zip_longest(map(named, folders), references)
    ]

    stderr = Console(stderr=True)
    with Progress(console=stderr, transient=True, disable=not stderr.is_terminal) as bar:
        task = bar.add_task("Scoring", total=None)
        comparison = compare(
            sets,
            methods,
            " ".join(measures).lower().replace(",", " ").split(),
            protocol=PROTOCOLS[scoring],
            common=common,
            illustrated="html" in reports,
            progress=lambda done, total: bar.update(task, completed=done, total=total),
        )
    try:
        if prints_json:
            click.echo(as_json(comparison))
        else:
            Console(width=None if Console().is_terminal else 200).print(as_text(comparison))
    finally:  # A pipe into `head` closes early, which must not cost the files.
        for kind, path in reports.items():
            with atomic_write(path) as temporary:
                temporary.write_text(_REPORTS[kind](comparison), "utf-8", newline="")


def _check_report_paths(reports: dict[str, Path]) -> None:
    """Refuse a path whose file a report would destroy. After `--csv`, a wildcard or a slip easily names a picture."""
    for path in reports.values():
        if is_media(path.name):
            raise UsageError(f"{path} is the name of a picture or a clip", "name a text file for the report")
        if path.is_file():
            with path.open("rb") as file:
                if b"\0" in (start := file.read(4096)) and not start.startswith(codecs.BOM_UTF16):
                    raise UsageError(f"{path} exists and is not text", "name another file for the report")
    for first, second in combinations(reports, 2):
        if reports[first].resolve() == reports[second].resolve():
            raise UsageError(f"--{first} and --{second} both name {reports[first]}", "give each a file of its own")
