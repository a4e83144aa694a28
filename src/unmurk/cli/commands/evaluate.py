"""`unmurk evaluate`: score a model, a baseline or another tool's results on pairs of pictures."""

import codecs
import os
from pathlib import Path
from typing import Any, get_args

import click
from click import option
from rich.console import Console
from rich.progress import track

import unmurk
from unmurk.atomic import atomic_write
from unmurk.cli import options
from unmurk.cli.options import FILE, PATH, flag
from unmurk.errors import UsageError
from unmurk.evaluation.baselines import BASELINES
from unmurk.evaluation.layouts import Split
from unmurk.evaluation.pairs import find_pairs
from unmurk.evaluation.protocols import PROTOCOLS
from unmurk.evaluation.report import Report
from unmurk.evaluation.results import find_results
from unmurk.evaluation.scoring import Method, score_pairs
from unmurk.files import is_media
from unmurk.settings import CONTROLS, Settings

_MOST_ILLUSTRATED = 100


@click.command()
@click.argument("folder", type=PATH, metavar="PAIRS")
@options.restoring
@option("--baseline", type=click.Choice(list(BASELINES)), help="Score a classic method; dcp is the dark channel prior.")
@option("--results", type=PATH, metavar="DIR", help="Score another tool's output.")
@options.references
@option("--split", type=click.Choice(get_args(Split)), default="test", help="Which to take if PAIRS holds several.")
@option(
    "--scoring",
    type=click.Choice(list(PROTOCOLS)),
    default="standard",
    help="rsend-authors: 224x224, stretched, grey JPEG.",
)
@flag("--json", "as_json", help="Print JSON instead of the table.")
@option("--csv", type=FILE, help="Also write the scores as CSV.")
@option("--html", type=FILE, help="Also write a report with pictures.")
def command(
    folder: Path,
    baseline: str | None,
    results: Path | None,
    references: Path | None,
    split: Split,
    scoring: str,
    as_json: bool,
    csv: Path | None,
    html: Path | None,
    **controls: Any,
) -> None:
    """Score a model against reference pictures: PSNR, SSIM, MSE, MAE, AD and MD.

    PAIRS is a data set, as downloaded, or any part of it.
    """
    settings = Settings(**controls)
    described = _described(settings)
    if sum(map(bool, (settings.model or described, baseline, results))) > 1:
        raise UsageError("score one thing at a time", "a model with its options, --baseline or --results")
    for path in filter(None, (csv, html)):
        _check_report_path(path)
    if csv and html and csv.resolve() == html.resolve():
        raise UsageError(f"--csv and --html both name {csv}", "give each a file of its own")

    pairs = find_pairs(folder, references, split)
    method: Method
    if results:
        name, method = str(results), find_results(pairs, results)
    elif baseline:
        name, method = baseline, BASELINES[baseline]
    else:
        name = f"{_short(settings.model or 'unmurk')} {described}".strip()
        method = unmurk.Enhancer.from_settings(settings, threads=1).enhance

    protocol, stderr = PROTOCOLS[scoring], Console(stderr=True)
    rows = score_pairs(pairs, method, protocol, illustrated=_MOST_ILLUSTRATED if html else 0)
    shown = track(rows, "Scoring", len(pairs), console=stderr, transient=True, disable=not stderr.is_terminal)
    report = Report(name, folder, protocol, list(shown))
    if as_json:
        click.echo(report.as_json())
    else:
        Console(width=None if Console().is_terminal else 200).print(report.as_table())
    for target, render in ((csv, report.as_csv), (html, report.as_html)):
        if target:
            with atomic_write(target) as temporary:
                temporary.write_text(render(), "utf-8", newline="")


def _described(settings: Settings) -> str:
    """The options, apart from the model, by which these settings give other pixels than the defaults do."""
    words = []
    for name, control in CONTROLS.items():
        if name != "model" and control.changes_pixels and (value := getattr(settings, name)) != control.default:
            words += [options.spelled(name)] if control.is_flag else [options.spelled(name), _short(str(value))]
    return " ".join(words)


def _short(value: str) -> str:
    """`value`, without the working folder if it is a path in there. Settings make paths absolute."""
    return value.removeprefix(f"{Path.cwd()}{os.sep}")


def _check_report_path(path: Path) -> None:
    """Refuse a path whose file a report would destroy. After `--csv`, a wildcard or a slip easily names a picture."""
    if is_media(path.name):
        raise UsageError(f"{path} is the name of a picture or a clip", "name a .csv or .html file for the report")
    if path.is_file():
        with path.open("rb") as file:
            if b"\0" in (start := file.read(4096)) and not start.startswith(codecs.BOM_UTF16):
                raise UsageError(f"{path} exists and is not text", "name another file for the report")
