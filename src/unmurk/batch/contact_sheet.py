"""One page with all the comparisons of a folder run. It needs no script and no server."""

import os
from pathlib import PurePath
from urllib.parse import quote

from unmurk.batch.jobs import Outcome
from unmurk.batch.storage import Kind, Location
from unmurk.batch.storage.location import digest
from unmurk.errors import UnmurkError
from unmurk.files.names import COMPARISON_TAG
from unmurk.terminal import printable

NAME = f"index{COMPARISON_TAG}.html"

_HEAD = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>Before and after</title>
<style>
body { margin: 1.5rem; background: #222; color: #ddd; font: 15px system-ui }
main { display: grid; gap: 1.5rem; grid-template-columns: repeat(auto-fill, minmax(min(28rem, 100%), 1fr)) }
figure { margin: 0 }
img { width: 100%; aspect-ratio: 8 / 3; object-fit: contain; background: #181818 }
a { color: inherit; overflow-wrap: anywhere }
</style>
<h1>Before and after</h1>
<main>
"""


class ContactSheet:
    """Takes note of the outcomes whose comparison lies in or under `folder`, and is written there."""

    def __init__(self, folder: Location, *, overwrite: bool) -> None:
        self.location, self._overwrite = folder / NAME, overwrite
        self._links: list[tuple[str, str]] = []

    def add(self, outcome: Outcome) -> None:
        if outcome.target and outcome.comparison:
            result, comparison = map(self._relative, (outcome.target, outcome.comparison))
            if not comparison.startswith("../"):
                self._links.append((result, comparison))

    def write(self) -> bool:
        """Returns False if there is nothing to show.

        Raises:
            UnmurkError: if a file that is not an untouched sheet has its name.
        """
        if not self._links:
            return False
        if not self._overwrite and not self._may_replace():
            raise UnmurkError(f"{self.location} is not as unmurk wrote it", "move it, or replace it with --overwrite")
        page = _HEAD + "".join(_figure(*links) for links in sorted(self._links)) + "</main></html>\n"
        self.location.write_bytes((page + _seal(page)).encode())
        return True

    def _relative(self, location: Location) -> str:
        return PurePath(os.path.relpath(location.address, self.location.parent.address)).as_posix()

    def _may_replace(self) -> bool:
        if self.location.kind() is not Kind.FILE:
            return self.location.stamp() is None
        with self.location.reading() as path:
            page, mark, rest = path.read_bytes().decode(errors="replace").rpartition("<!--")
        return mark + rest == _seal(page)


def _figure(result: str, comparison: str) -> str:
    from html import escape  # Its table of entities would slow every start.

    own, both = (quote(os.fsencode(path)) for path in (result, comparison))
    name = escape(printable(result))
    picture = f'<a href="{both}"><img src="{both}" loading="lazy" alt="{name}, before and after"></a>'
    return f'<figure>{picture}<figcaption><a href="{own}">{name}</a></figcaption></figure>\n'


def _seal(page: str) -> str:
    """The last line, by which a rerun knows that nobody has edited the page."""
    return f"<!-- unmurk contact sheet, format 1, {digest(page)} -->\n"
