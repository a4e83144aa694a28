"""What is measured of a photo that others are matched to. It is kept apart, so that the photo may be removed."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

from unmurk.files import is_clip
from unmurk.reference import Reference
from unmurk.web.previews import shown_frame


@dataclass(frozen=True)
class Match:
    reference: Reference
    is_busy = False

    def id_for(self, owner: str) -> str:
        """The same for the same photo, so that a page's settings hold again once a new server has it."""
        return hashlib.sha256(owner.encode() + self.reference.thumbnail).hexdigest()[:32]

    def release(self) -> None:
        """It holds no file."""


def measure(threads: int, path: Path) -> Match:
    """This runs in a worker."""
    return Match(Reference.of(shown_frame(path).pixels if is_clip(path) else path))
