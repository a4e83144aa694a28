"""Expand wildcards in paths, where the shell does not."""

import glob
import os
from collections.abc import Iterable, Iterator
from pathlib import Path


def expanded[Name: (str, Path)](names: Iterable[Name]) -> Iterator[Name]:
    """What each name matches, or else the name itself. `*`, `**` and `?` are wildcards; `a[1].jpg` is only a name."""
    for name in names:
        pattern = os.path.expanduser(name).replace("[", "[[]")  # noqa: PTH111
        matches = sorted(glob.glob(pattern, recursive=True)) if {"*", "?"} & set(pattern) else []  # noqa: PTH207
        yield from map(type(name), matches or [os.fspath(name)])
