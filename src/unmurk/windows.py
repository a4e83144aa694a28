"""What Python's own functions for files lack on Windows."""

import ctypes
import hashlib
import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes.wintypes import HANDLE
from pathlib import Path

assert sys.platform == "win32"

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateMutexW.restype = _kernel.CreateFileW.restype = HANDLE
_TIMED_OUT, _FAILED = 0x102, -1
_WAKE_MILLISECONDS = 200  # A wait with no timeout ignores Ctrl-C.
_RETRY_SECONDS = 2
_READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _FOLDERS_TOO = 0x80, 7, 3, 0x2000000


@contextmanager
def named_lock(path: Path) -> Iterator[None]:
    """A mutex named after `path`, among the programs of this logon session. It ends with its holder."""
    name = hashlib.sha256(os.fsencode(os.path.normcase(path.parent.resolve() / path.name))).hexdigest()
    mutex = HANDLE(_kernel.CreateMutexW(None, False, f"unmurk-{name}"))
    if not mutex:
        raise ctypes.WinError(ctypes.get_last_error())
    try:
        while (state := _kernel.WaitForSingleObject(mutex, _WAKE_MILLISECONDS)) == _TIMED_OUT:
            pass
        if state == _FAILED:
            raise ctypes.WinError(ctypes.get_last_error())
        yield
    finally:
        _kernel.ReleaseMutex(mutex)
        _kernel.CloseHandle(mutex)


def replace(source: Path, target: Path | str) -> None:
    """`os.replace`, with patience for a virus scanner, an indexer or a viewer that has just opened either file."""
    deadline = time.monotonic() + _RETRY_SECONDS
    while time.monotonic() < deadline:
        with suppress(PermissionError):
            source.replace(target)
            return
        time.sleep(0.02)
    source.replace(target)


def change_time(path: str) -> int:
    """When the file or its attributes last changed, which `stat` does not give here. 0 if the disk does not say."""
    file = HANDLE(_kernel.CreateFileW(path, _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_TOO, None))
    info = (ctypes.c_int64 * 5)()  # FILE_BASIC_INFO: created, read, written, changed, and attributes.
    _kernel.GetFileInformationByHandleEx(file, 0, info, ctypes.sizeof(info))
    _kernel.CloseHandle(file)
    return int(info[3])
