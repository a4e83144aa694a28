"""The part of `unmurk enhance` for pipes, streams, cameras, segments and numbered frames."""

import json
import re
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

import unmurk
from unmurk.batch.plan import names_a_file
from unmurk.batch.storage import LocalPath, locate
from unmurk.cli.interrupts import INTERRUPTED, interruptible, stop_on_signal
from unmurk.cli.options import spelled
from unmurk.errors import UnmurkError, UsageError, needs_extra
from unmurk.files import FileOptions, Restored, is_clip, output_suffix, restore_file
from unmurk.media.formats import CODECS
from unmurk.settings import Settings
from unmurk.streams.addresses import PIPE, Pipe, is_camera, is_numbered, is_stream, scheme, shown
from unmurk.streams.destination import Destination
from unmurk.terminal import printable

_HEAD_BYTES = 4096


def is_streamed(inputs: Sequence[str], output: str | None, segment: float | None) -> bool:
    """Whether this run is one stream, and not files to files."""
    if segment or any(map(is_stream, [*inputs, output or ""])):
        return True
    return bool(output and is_numbered(output) and names_a_file(output) and any(map(is_clip, inputs)))


def refuse(**given: object) -> None:
    """Refuse any of these options, which work only from files to files."""
    for name, value in given.items():
        if value:
            raise UsageError(f"{spelled(name)} does not work with pipes, streams, segments or numbered frames")


def run(
    inputs: Sequence[str],
    output: str | None,
    settings: Settings,
    options: FileOptions,
    segment: float | None,
    overwrite: bool,
    threads: int | None,
    json_lines: bool,
) -> int:
    """Restore the stream, report on it, and return the exit status."""
    if len(inputs) > 1:
        raise UsageError("pipes, streams, segments and numbered frames take one input", "run one command for each")
    source, output = inputs[0], output or (PIPE if inputs[0] == PIPE else "")
    if not output or is_camera(output):
        raise UsageError("name where the result goes", "give -o a folder, a file, a URL, or - for a pipe")
    if output == PIPE and (json_lines or sys.stdout.isatty()):
        raise UsageError("-o - writes the result to standard output", "pipe it to a program, and leave out --json")
    is_folder = not is_stream(output) and not names_a_file(output)
    source, output = (each if is_stream(each) else _local(each) for each in (source, output))
    if not is_stream(source) and not Path(source).is_file():
        raise UsageError(source, "no such file")
    named = source, settings.mask, settings.like
    kept = tuple(Path(each) for each in named if isinstance(each, str) and not is_stream(each))
    destination = Destination(output, is_folder, options, segment, overwrite, kept)
    with interruptible():
        enhancer = unmurk.Enhancer.from_settings(settings, threads)

    def say(text: str) -> None:
        click.echo(printable(f"{shown(source)}: {text}"), err=True)

    line: dict[str, Any] = {"input": shown(source), "output": shown(output)}
    try:
        with interruptible(), tempfile.TemporaryDirectory(prefix="unmurk-") as scratch:
            restored = _restore(source, destination, enhancer, Path(scratch), say)
    except UsageError:
        raise
    except (UnmurkError, OSError) as error:
        line |= {"status": "failed", "reason": str(getattr(error, "strerror", None) or error)}
        say(f"failed: {line['reason']}")
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    else:
        line |= {"status": "restored" if restored.changed else "unchanged", **asdict(restored)}
        done = f"restored as {restored.task}" if line.pop("changed") else restored.task
        counts = [f"{line['frames']} frames, {line['lost']} lost"] if "frames" in line else []
        say("; ".join([f"{done} -> {shown(output)}", *counts, *restored.notes]))
    if json_lines:
        click.echo(json.dumps(line))
    return int(line["status"] == "failed")


def _local(address: str) -> str:
    if not isinstance(location := locate(address), LocalPath):
        raise UsageError("a bucket does not work with pipes, streams, segments or numbered frames", "copy the file")
    return location.address


def _restore(
    address: str, destination: Destination, enhancer: unmurk.Enhancer, scratch: Path, say: Callable[[str], None]
) -> Restored:
    source = _standard_input(scratch) if address == PIPE else address if is_stream(address) else Path(address)
    if isinstance(source, Path) and not is_clip(source):
        return _restore_picture(source, destination, enhancer, scratch)
    with needs_extra("video"):
        from unmurk.streams.restore import restore_stream

    return restore_stream(source, destination, enhancer, stop_on_signal(ends_input=address == PIPE), say)


def _standard_input(scratch: Path) -> Path | Pipe:
    """The pipe itself, or a copy in a file for what cannot be read in one pass: a picture, or a plain MP4."""
    if sys.stdin.isatty():
        raise UsageError("- reads standard input", "pipe a picture or a clip into it")
    pipe: Any = sys.stdin.buffer
    if not (head := pipe.read(_HEAD_BYTES)):
        raise UnmurkError("the pipe is empty")
    suffixes = [codec.suffixes[0] for codec in CODECS if re.match(codec.signature, head, re.DOTALL)]
    if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide") and b"mvex" not in head:
        suffixes.append(".mp4")
    if not suffixes:
        return Pipe(head, pipe)
    copy = scratch / f"input{suffixes[0]}"
    with copy.open("wb") as file:
        file.write(head)
        shutil.copyfileobj(pipe, file)
    return copy


def _restore_picture(source: Path, destination: Destination, enhancer: unmurk.Enhancer, scratch: Path) -> Restored:
    if destination.is_folder or scheme(destination.address):
        raise UsageError("this picture needs a file or a pipe", "give -o a file's name, or -")
    if destination.address != PIPE:
        return restore_file(source, destination.claim(Path(destination.address)), enhancer, destination.options)
    result = scratch / f"result{output_suffix(source, destination.options)}"
    restored = restore_file(source, result, enhancer, destination.options)
    with result.open("rb") as file, open(sys.stdout.fileno(), "wb", closefd=False) as pipe:
        shutil.copyfileobj(file, pipe)
    return restored
