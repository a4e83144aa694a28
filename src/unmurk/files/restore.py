"""Restore one file, whatever it holds."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from unmurk.errors import UnmurkError, UsageError, needs_extra
from unmurk.files.names import check_target, is_clip
from unmurk.files.options import FileOptions, Progress, Restored

# ruff: noqa: UP037
if TYPE_CHECKING:  # These stay in quotes, so that `inspect.signature` can read the public annotations.
    from unmurk import Enhancer
    from unmurk.series import Goal

_DEFAULTS = FileOptions()


def restore_file(
    source: Path,
    target: Path,
    enhancer: "Enhancer",
    options: FileOptions = _DEFAULTS,
    compare: Path | None = None,
    progress: Progress | None = None,
    *,
    goal: "Goal | None" = None,
) -> Restored:
    """Restore the picture or clip `source` into `target`, which appears whole or not at all.

    Args:
        target: its suffix chooses the format. An existing file is replaced, unless it is the source.
        compare: where to write a picture of before and after, side by side.
        progress: called for clips with the frames done and the frames expected (0 if unknown). It may raise to cancel.
        goal: for a frame of a series. `restore_series` works these out.

    Raises:
        UnmurkError: with the cause, for a file that cannot be restored.
    """
    source, target = Path(source), Path(target)
    check_target(source, target, options)
    if compare:
        check_target("", compare, _DEFAULTS)
    try:
        if any(output and output.exists() and output.samefile(source) for output in (target, compare)):
            raise UsageError("the output is the input", "an input is never overwritten, so choose another name")
        if is_clip(source):
            with needs_extra("video"):
                from unmurk.files.clip import restore_clip

            restored = restore_clip(source, target, enhancer, options, compare, progress)
            unused = ("--depth and --long-edge apply only to pictures",) if options.depth or options.long_edge else ()
            return replace(restored, notes=restored.notes + unused)
        from unmurk.files.still import restore_still

        return restore_still(source, target, enhancer, options, compare, goal)
    except OSError as error:
        action = "read it" if error.filename == str(source) and not error.filename2 else f"write {target}"
        raise UnmurkError(f"cannot {action}", error.strerror or str(error)) from error
    except MemoryError as error:
        raise UnmurkError("there is not enough memory for this file") from error
