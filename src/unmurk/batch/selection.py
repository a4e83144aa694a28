"""Which of the files that were found are restored: `--include` and `--exclude`."""

import re
from collections.abc import Sequence
from fnmatch import translate
from pathlib import PurePath

from unmurk.files.names import folded


class Selection:
    """Patterns are shell wildcards, in any letter case. One matches a file if it matches a run of whole steps of the
    file's path below the input folder: its name, a folder that it is in, or such as `masks/*.png`.
    """

    def __init__(self, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self._include, self._exclude = (list(map(_compiled, patterns)) for patterns in (include, exclude))

    def reason_to_skip(self, steps: Sequence[str]) -> str | None:
        """`steps` are the names from the input folder, which comes first, down to the file. A named file has one."""
        if not (self._include or self._exclude):
            return None
        steps = [folded(step) for step in steps]
        if any(_matches(pattern, steps) for pattern in self._exclude):
            return "excluded"
        if self._include and not any(_matches(pattern, steps) for pattern in self._include):
            return "not included"
        return None


def _compiled(pattern: str) -> list[re.Pattern[str] | None]:
    """One expression for each step, and None for `**`, which stands for any number of them."""
    return [None if step == "**" else re.compile(translate(step)) for step in PurePath(folded(pattern)).parts]


def _matches(pattern: list[re.Pattern[str] | None], steps: Sequence[str]) -> bool:
    # The input folder's own name counts only as the start of a path, lest `--exclude 'raw*'` empty a run on raw/.
    first = 1 if len(pattern) == 1 and len(steps) > 1 else 0
    reached = set(range(first, len(steps)))  # Where the rest of the pattern may start.
    for expression in pattern:
        if expression is None:
            reached = set(range(min(reached), len(steps) + 1)) if reached else reached
        else:
            reached = {at + 1 for at in reached if at < len(steps) and expression.match(steps[at])}
    return bool(pattern and reached)
