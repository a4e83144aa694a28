"""A zip that is written as it is sent."""

import io
from collections.abc import Generator
from pathlib import Path
from zipfile import ZipFile, ZipInfo

CHUNK_BYTES = 2**20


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


def zipped(files: list[tuple[str, Path]]) -> Generator[bytes]:
    """Store each file under the name beside it."""
    outbox = _Outbox()
    with ZipFile(outbox, "w") as archive:
        for name, path in files:
            with path.open("rb") as source, archive.open(ZipInfo.from_file(path, name), "w") as entry:
                while chunk := source.read(CHUNK_BYTES):
                    entry.write(chunk)
                    yield outbox.take()
    yield outbox.take()
