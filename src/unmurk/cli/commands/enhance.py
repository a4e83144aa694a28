"""`unmurk enhance`: restore files, folders and buckets."""

import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from types import FrameType

import click
from click import option

import unmurk
from unmurk.batch.jobs import Settings, Status, jobs_among
from unmurk.batch.names import RESULT_TAG
from unmurk.batch.plan import Planner, names_a_file
from unmurk.batch.report import Reporter
from unmurk.batch.runner import Runner
from unmurk.batch.storage import locate
from unmurk.cli import options
from unmurk.cli.options import flag
from unmurk.engine.cores import usable_cores
from unmurk.errors import UsageError
from unmurk.files import CODECS, FileOptions

SAMPLE = Path(unmurk.__file__).with_name("sample.jpg")
INTERRUPTED = 130


@click.command(short_help="Restore dark or hazy pictures and clips.")
@click.argument("inputs", nargs=-1, metavar="INPUT...")
@option("-o", "--output", metavar="OUT", help="A folder, or a file for one input. Default: beside each.")
@options.restoring
@flag("--overwrite", help="Redo existing outputs. Never an input.")
@flag("--compare", help="Also write before and after side by side.")
@flag("--strip-metadata", help="Drop EXIF, GPS, XMP and IPTC.")
@flag("--compatible", help="Write clips as 8-bit H.264 MP4, and HEIC or RAW as JPEG.")
@option("--codec", metavar="NAME", help=f"For clips: {', '.join(CODECS)}.")
@option("--quality", type=int, metavar="1..100", help="For clips and lossy pictures.")
@option("--ray", metavar="ADDRESS|local", help="Run on this Ray cluster, or start one.")
@flag("--json", "json_lines", help="Print a line of JSON for each input.")
@flag("--sample", help="Restore the bundled photo, with a comparison.")
def command(
    inputs: tuple[str, ...],
    output: str | None,
    task: str,
    strength: float,
    fast: bool,
    model: str | None,
    device: str,
    overwrite: bool,
    compare: bool,
    strip_metadata: bool,
    compatible: bool,
    codec: str | None,
    quality: int | None,
    ray: str | None,
    json_lines: bool,
    sample: bool,
) -> None:
    """Restore dark or hazy pictures and clips, given as files, folders or s3:// URLs.

    A fine one keeps its pixels, and no input is ever overwritten.
    """
    if sample:
        if inputs:
            raise UsageError("--sample takes no input")
        inputs, output, compare = (str(SAMPLE),), _sample_output(output), True
    if not inputs:
        raise UsageError("name a picture, a clip or a folder", "or try unmurk enhance --sample")
    settings = Settings(task, strength, fast, model, device, FileOptions(strip_metadata, compatible, codec, quality))
    # Wrong options are refused here, once. A cluster's GPUs need not be on this machine.
    (replace(settings, device="cpu") if ray and device == "cuda" else settings).enhancer()
    planner = Planner(inputs, output, settings.files, overwrite=overwrite, compare=compare)
    sys.exit(_run(planner, settings, ray, json_lines))


def _sample_output(output: str | None) -> str:
    if output is not None and names_a_file(output):
        return output
    return str(locate(output or ".") / f"{SAMPLE.stem}{RESULT_TAG}{SAMPLE.suffix}")


def _run(planner: Planner, settings: Settings, ray: str | None, json_lines: bool) -> int:
    """Run the plan, report on it, and return the exit status."""
    signal.signal(signal.SIGINT, _interrupt)
    reporter = Reporter(json_lines)
    try:
        with ExitStack() as display:
            # One picture is done sooner than Rich is imported, and JSON on the terminal would tear the bars.
            if sys.stderr.isatty() and not planner.is_one_picture and not (json_lines and sys.stdout.isatty()):
                from unmurk.batch.progress import BarReporter

                reporter = BarReporter(json_lines)
                display.enter_context(reporter.shown(planner.count))
            jobs = jobs_among(planner.steps(), reporter)
            if ray is None:
                Runner(settings, usable_cores(), reporter.clip_progress).run(jobs, reporter)
            else:
                from unmurk.batch.cluster import run_on_cluster

                run_on_cluster(ray, settings, jobs, reporter)
    except KeyboardInterrupt:
        done = f" {reporter.summary()}" if reporter.counts else ""
        click.echo(f"Interrupted.{done} Run the same command again to finish.", err=True)
        return INTERRUPTED
    click.echo(reporter.summary(), err=True)
    return 1 if reporter.counts[Status.FAILED] else 0


def _interrupt(number: int, frame: FrameType | None) -> None:
    # The first Ctrl-C lets the pictures under way finish. A second ends the process at once, which loses nothing.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    raise KeyboardInterrupt
