"""A zip that is written as it is sent."""

import io
from collections.abc import Iterator
from itertools import count
from pathlib import Path
from zipfile import ZipFile, ZipInfo

from unmurk.files.names import folded


class _Outbox(io.RawIOBase):
    """A stream that cannot seek, which tells `zipfile` never to go back."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self._chunks.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        chunks, self._chunks = self._chunks, []
        return b"".join(chunks)


def zipped(files: list[tuple[str, Path]]) -> Iterator[bytes]:
    """Store each file under the stem beside it. Names that a file system would take for one are numbered."""
    outbox, taken = _Outbox(), set[str]()
    with ZipFile(outbox, "w") as archive:
        for stem, path in files:
            names = (f"{stem} ({number}){path.suffix}" if number > 1 else stem + path.suffix for number in count(1))
            name = next(name for name in names if folded(name) not in taken)
            taken.add(folded(name))
            with path.open("rb") as source, archive.open(ZipInfo.from_file(path, name), "w") as entry:
                while chunk := source.read(2**20):
                    entry.write(chunk)
                    yield outbox.take()
    yield outbox.take()
