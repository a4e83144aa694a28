"""Write a file so that it appears whole or not at all, even after a power cut."""

import errno
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

if sys.platform == "win32":
    from unmurk.windows import named_lock, replace
else:
    import fcntl

    replace = Path.replace


@contextmanager
def atomic_write(path: str | os.PathLike[str], *, durable: bool = True) -> Iterator[Path]:
    """Yield a temporary path beside `path`, which replaces it if the block ends without an error.

    The temporary name is hidden and ends in `.part`, so nothing takes it for a result or an input. It depends only
    on `path`, so what a killed process left is used up by the next attempt.

    Args:
        path: the file to write. Missing folders are made.
        durable: wait until the file and its name are on the disk. Without it, a power cut may leave an empty file.
    """
    path = Path(path)
    make_folder(path.parent)
    # The name is cut short because it may already be as long as the file system allows.
    partial = path.with_name(f".{path.name[:40]}.{zlib.crc32(os.fsencode(path.name)):08x}.part")
    with locked(partial):
        try:
            yield partial
            if durable:
                sync(partial)
            replace(partial, path)
        except BaseException:
            partial.unlink(missing_ok=True)
            raise
    if durable:
        sync(path.parent)


def make_folder(folder: Path) -> None:
    """Make `folder` and those above it, so that they outlast a power cut as the files in them do."""
    if not folder.is_dir() and folder != folder.parent:
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def sync(path: Path) -> None:
    """Wait until a file's content, or a folder's names, are on the disk."""
    is_folder = path.is_dir()
    try:
        # Windows flushes only what is open for writing.
        descriptor = os.open(path, os.O_RDWR if sys.platform == "win32" else os.O_RDONLY)
    except PermissionError:
        if is_folder:  # Windows opens no folder, and a drop box can be written but not read.
            return
        raise
    try:
        os.fsync(descriptor)
        if sys.platform == "darwin" and not is_folder:  # There, fsync stops at the drive's own cache.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP, errno.ENOTTY):  # Some file systems cannot flush.
            raise
    finally:
        os.close(descriptor)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Hold the file `path`, created or emptied, against others who lock it. The lock ends with its process.

    The holder may rename or delete the file, after which the next in line gets a new one.
    """
    if sys.platform == "win32":  # Windows cannot rename a file that is held open.
        with named_lock(path):
            path.write_bytes(b"")
            yield
        return
    while True:
        with open(path, "ab", opener=lambda name, flags: os.open(name, flags | os.O_NOFOLLOW, 0o666)) as held:
            with suppress(OSError):  # Some network file systems have no locks.
                fcntl.flock(held, fcntl.LOCK_EX)
            try:
                status = path.stat()
            except FileNotFoundError:  # The holder that we waited for has renamed it.
                continue
            if os.path.samestat(os.fstat(held.fileno()), status):
                held.truncate(0)
                yield
                return
