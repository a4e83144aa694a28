"""Files on this machine's disks and mounts."""

# A listing makes millions of locations, and a Path costs several times the memory and time of a string.
# ruff: noqa: PTH110, PTH112, PTH113, PTH116, PTH118, PTH119, PTH120, PTH123

import os
import re
import shutil
import stat
import sys
from collections.abc import Collection, Hashable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from unmurk.atomic import atomic_write, locked, make_folder, replace, sync
from unmurk.batch.storage.location import OWN_PREFIX, Kind, Location, digest

if sys.platform == "win32":
    from unmurk.windows import change_time

_SMALL_FILE_BYTES = 1 << 16


@dataclass(frozen=True, slots=True)
class LocalPath(Location):
    @property
    def name(self) -> str:
        name = os.path.basename(self.address)
        return self.real_parts()[-1].strip(":/\\") if name in ("", ".", "..") else name

    @property
    def parent(self) -> Self:
        return type(self)(os.path.dirname(self.address) or ".")

    def __truediv__(self, name: str) -> Self:
        return type(self)(name if self.address == "." else os.path.join(self.address, name))

    def legal_name(self, name: str) -> str:
        return windows_name(name) if sys.platform == "win32" else name

    def absolute(self) -> Self:
        return type(self)(str(Path(self.address).absolute()))

    def resolved(self) -> Self:
        return type(self)(os.path.realpath(self.address))

    def real_parts(self) -> tuple[str, ...]:
        return Path(os.path.realpath(self.address)).parts

    def identity(self) -> Hashable:
        try:
            status = os.stat(self.address)
        except OSError:
            return self.real_parts()
        # Some network drives number every file 0.
        return (status.st_dev, status.st_ino) if status.st_ino else self.real_parts()

    def kind(self) -> Kind:
        try:
            mode = os.stat(self.address).st_mode
        except FileNotFoundError, NotADirectoryError:
            return Kind.MISSING
        return Kind.FILE if stat.S_ISREG(mode) else Kind.FOLDER if stat.S_ISDIR(mode) else Kind.SPECIAL

    def entries(self) -> Iterator[tuple[str, Kind]]:
        with os.scandir(self.address) as entries:
            for entry in entries:
                yield entry.name, _kind_of(entry)

    def stamps(self, names: Collection[str]) -> dict[str, str]:
        # Asked one by one, since only the disk knows whether it tells A.jpg from a.jpg.
        found = {}
        for name in names:
            path = os.path.join(self.address, name)
            try:
                status = os.stat(path)
            except OSError:
                if os.path.lexists(path):
                    found[name] = "a broken link"
            else:
                # The change time betrays editors that put the modification time back. The device's number is left
                # out, since it differs between mounts and between the nodes of a cluster.
                changed = status.st_ctime_ns
                if sys.platform == "win32":  # There, that is when the file was created.
                    changed = change_time(path)
                found[name] = f"{status.st_size} {status.st_mtime_ns} {changed} {status.st_ino}"
        return found

    def read_small_files(self, names: Collection[str]) -> dict[str, bytes]:
        found = {}
        for name in names:
            with suppress(FileNotFoundError, NotADirectoryError), open(os.path.join(self.address, name), "rb") as file:
                found[name] = file.read(_SMALL_FILE_BYTES)
        return found

    def write_bytes(self, content: bytes, *, durable: bool = True) -> None:
        with atomic_write(self.address, durable=durable) as partial:
            partial.write_bytes(content)

    def make_folder(self) -> None:
        make_folder(Path(self.address))

    def reading(self) -> AbstractContextManager[Path]:
        return nullcontext(Path(self.address))

    @contextmanager
    def staging(self) -> Iterator[Path]:
        # Beside the file, so that publishing is a rename. The names follow from the file's, so other runs that write
        # it wait their turn, and the next attempt clears what a killed one left.
        stem = (self.parent / f"{OWN_PREFIX}-{digest(self.name)}").address
        folder, lock = Path(f"{stem}.part"), Path(f"{stem}.lock")
        with locked(lock):
            try:
                shutil.rmtree(folder, ignore_errors=True)
                folder.mkdir(exist_ok=True)
                yield folder
            finally:
                shutil.rmtree(folder, ignore_errors=True)
                lock.unlink(missing_ok=True)

    def publish(self, staged: Path) -> None:
        replace(staged, self.address)
        sync(Path(self.parent.address))


def windows_name(name: str) -> str:
    r"""`name` as Windows allows it. A key may hold anything, and `a\..\..\b` or `D:b` would leave its folder."""
    name = re.sub(r'[\x00-\x1f\\:*?"<>|]|[. ]$', "_", name)
    # Before Windows 11, aux.jpg is a device in every folder.
    return re.sub(r"(?i)^(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[1-9¹²³])(?= *(\.|$))", r"\1_", name)


def _kind_of(entry: os.DirEntry[str]) -> Kind:
    if entry.is_symlink():
        if os.path.isdir(entry):
            return Kind.FOLDER_LINK
        # A broken link counts as a file, so that it is reported as a picture that cannot be read.
        return Kind.SPECIAL if os.path.exists(entry) and not os.path.isfile(entry) else Kind.FILE
    if sys.platform == "win32" and entry.stat(follow_symlinks=False).st_reparse_tag == stat.IO_REPARSE_TAG_MOUNT_POINT:
        return Kind.FOLDER_LINK  # A junction.
    return Kind.FILE if entry.is_file() else Kind.FOLDER if entry.is_dir() else Kind.SPECIAL
