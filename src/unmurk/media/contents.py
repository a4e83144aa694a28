"""Kept, or named: list what a file holds, and say what its result lacks.

Readers list every block that they meet, understood or not, and the result is read back in the same way. So no writer
has to know what it leaves out.
"""

import re
from typing import NamedTuple

_MAX_NAMED = 12
_MAX_DETAILS = 4


class Part(NamedTuple):
    """One thing in a file. It says what kind of thing that is, and never its value, which may be private."""

    name: str  # For users, and the same in every format: "XMP", "thumbnail".
    detail: str = ""  # Which one of several: a tag or a property.


Contents = set[Part]


def label(code: bytes | str) -> str:
    """A name that a file supplies, made safe to print."""
    text = code.decode("latin-1") if isinstance(code, bytes) else code
    return re.sub(r"[^\w :-]", "?", text[:32], flags=re.ASCII).strip()


def left_out(before: Contents, after: Contents) -> list[str]:
    """A note that names the difference, or none."""
    lost: dict[str, list[str]] = {}
    for name, detail in sorted(before - after, key=lambda part: (part.name.lower(), part.detail)):
        lost.setdefault(name, []).append(detail)
    partly_kept = {part.name for part in after}
    names = [
        f"part of the {name} ({_listed(details, _MAX_DETAILS)})" if name in partly_kept else name
        for name, details in lost.items()
    ]
    return [f"left out: {_listed(names, _MAX_NAMED)}"] if names else []


def _listed(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
