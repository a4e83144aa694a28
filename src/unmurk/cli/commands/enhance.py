"""`unmurk enhance`: restore files, folders and buckets."""

import sys
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from pathlib import Path
from typing import Any

import click
from click import option

import unmurk
from unmurk.batch.jobs import Outcome, Status, failure, jobs_among
from unmurk.batch.plan import Planner, names_a_file
from unmurk.batch.report import Reporter
from unmurk.batch.runner import Runner
from unmurk.batch.selection import Selection
from unmurk.batch.series import find_goals
from unmurk.batch.storage import locate
from unmurk.batch.watch import arrivals
from unmurk.cli import options, streams
from unmurk.cli.interrupts import INTERRUPTED, interruptible
from unmurk.cli.options import flag
from unmurk.cli.presets import preset_option
from unmurk.engine.cores import usable_cores
from unmurk.errors import UnmurkError, UsageError
from unmurk.files import FILE_CONTROLS, FileOptions
from unmurk.files.names import RESULT_TAG
from unmurk.settings import CONTROLS, Settings

SAMPLE = Path(unmurk.__file__).with_name("sample.jpg")

_ADDRESS = click.Path(readable=False)  # A path or a URL, as typed. The type gives the shell's completion of files.


@click.command(short_help="Restore dark or hazy pictures and clips.")
@click.argument("inputs", nargs=-1, type=_ADDRESS, metavar="INPUT...")
@option("-o", "--output", type=_ADDRESS, metavar="OUT", help="A folder, or a file for one input. Default: beside each.")
@options.restoring
@options.controls(FILE_CONTROLS.values())
@flag("--series", help="Treat each folder as a sequence, such as a time-lapse, and keep it from flickering.")
@flag("--compare", help="Also write before and after side by side, and for a folder a contact sheet.")
@option("--include", multiple=True, metavar="GLOB", help="Restore only the files that match. May be repeated.")
@option("--exclude", multiple=True, metavar="GLOB", help="Leave out the files or folders that match. May be repeated.")
@flag("--copy-others", help="Copy into -o the files that are not restored, such as labels.")
@preset_option(*CONTROLS, *FILE_CONTROLS, "series", "compare", "include", "exclude", "copy_others", "threads")
@flag("--watch", help="Keep running, and restore files as they finish arriving.")
@option("--segment", type=click.IntRange(1), metavar="SECONDS", help="Write a clip or stream in files of this length.")
@flag("--overwrite", help="Redo every output, and replace other files in the way. Never an input.")
@option("--threads", type=click.IntRange(1), metavar="N", help="Use at most this many cores. Default: all.")
@option("--ray", metavar="ADDRESS|local", help="Run on this Ray cluster, or start one.")
@flag("--json", "json_lines", help="Print a line of JSON for each input.")
@flag("--sample", help="Restore the bundled photo, with a comparison.")
def command(
    inputs: tuple[str, ...],
    output: str | None,
    series: bool,
    compare: bool,
    include: tuple[str, ...],
    exclude: tuple[str, ...],
    copy_others: bool,
    watch: bool,
    segment: int | None,
    overwrite: bool,
    threads: int | None,
    ray: str | None,
    json_lines: bool,
    sample: bool,
    **controls: Any,
) -> None:
    """Restore dark or hazy pictures and clips, given as files, folders, s3:// URLs, a stream, a camera or a pipe (-).

    A fine one keeps its pixels, and no input is ever overwritten. A rerun does only what is missing or outdated.
    """
    if sample:
        if inputs:
            raise UsageError("--sample takes no input")
        inputs, output, compare = (str(SAMPLE),), _sample_output(output), True
    if not inputs:
        raise UsageError("name a picture, a clip or a folder", "or try unmurk enhance --sample")
    settings = Settings(**{name: controls[name] for name in CONTROLS})
    file_options = FileOptions(**{name: controls[name] for name in FILE_CONTROLS})
    if streams.is_streamed(inputs, output, segment):
        streams.refuse(
            compare=compare,
            include=include,
            exclude=exclude,
            copy_others=copy_others,
            ray=ray,
            watch=watch,
            series=series,
        )
        sys.exit(streams.run(inputs, output, settings, file_options, segment, overwrite, threads, json_lines))
    if watch and (ray or series):
        raise UsageError(f"--watch does not work with {'--ray' if ray else '--series'}")
    if series and settings.like:
        raise UsageError("--like gives every frame one treatment, which leaves --series nothing to smooth")
    # The planner refuses wrong models and masks. A cluster's GPUs need not be on this machine.
    if settings.device not in ("auto", "cpu") and not ray:
        unmurk.Enhancer.from_settings(settings)
    plan = partial(
        Planner,
        inputs,
        output,
        settings,
        file_options,
        overwrite=overwrite,
        compare=compare,
        selection=Selection(include, exclude),
        copy_others=copy_others,
    )
    sys.exit(_run(plan, settings, file_options, threads, ray, json_lines, watch, series))


def _sample_output(output: str | None) -> str:
    if output is not None and names_a_file(output):
        return output
    return str(locate(output or ".") / f"{SAMPLE.stem}{RESULT_TAG}{SAMPLE.suffix}")


def _run(
    plan: Callable[[], Planner],
    settings: Settings,
    file_options: FileOptions,
    threads: int | None,
    ray: str | None,
    json_lines: bool,
    watch: bool,
    series: bool,
) -> int:
    """Run the plan, report on it, and return the exit status."""
    device = "cpu" if settings.device == "auto" else settings.device
    reporter = Reporter(json_lines, device)
    try:
        with interruptible(), ExitStack() as held:
            planner = plan()
            sheets = [] if watch else planner.contact_sheets()
            # One picture is done sooner than Rich is imported, and JSON on the terminal would tear the bars.
            if (
                sys.stderr.isatty()
                and not (planner.is_one_picture or watch)
                and not (json_lines and sys.stdout.isatty())
            ):
                from unmurk.batch.progress import BarReporter

                reporter = BarReporter(json_lines, device, planner.count)
                held.enter_context(closing(reporter))
            if ray is None:
                cores = min(threads or usable_cores(), usable_cores())
                run = Runner(settings, file_options, cores, reporter.clip_progress).run
            else:
                from unmurk.batch.cluster import ClusterRunner

                run = held.enter_context(closing(ClusterRunner(ray, settings, file_options, threads))).run

            def report(outcome: Outcome) -> None:
                reporter(outcome)
                for sheet in sheets:
                    sheet.add(outcome)

            if series:
                reporter.remark("Measuring the series.")
                planner.goals = find_goals(planner.pictures(), run)
            for jobs in arrivals(plan, report) if watch else [jobs_among(planner, report)]:
                run(jobs, report)
            held.close()
            for sheet in sheets:
                try:
                    if sheet.write():
                        reporter.remark(f"The contact sheet is {sheet.location}")
                except (OSError, UnmurkError) as error:
                    reporter(failure(sheet.location, error))
    except KeyboardInterrupt:
        done = f" {reporter.summary()}" if reporter.counts else ""
        click.echo(f"Interrupted.{done} Run the same command again to finish.", err=True)
        return INTERRUPTED
    click.echo(reporter.summary(), err=True)
    return 1 if reporter.counts[Status.FAILED] else 0
