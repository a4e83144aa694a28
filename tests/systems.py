"""What differs between the systems that the tests run on."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import pytest

WINDOWS = sys.platform == "win32"
# Asked for another process's CPU time, Wine gives the caller's own. So no worker is found to loop or hang there.
WINE = WINDOWS and hasattr(ctypes.windll.ntdll, "wine_get_version")
# For Popen, so that `ctrl_c` reaches the command and its workers, and not the tests.
OWN_TERMINAL = {"creationflags": subprocess.CREATE_NO_WINDOW} if WINDOWS else {"start_new_session": True}

_PRESS_CTRL_C = """
import ctypes, sys
kernel = ctypes.windll.kernel32
kernel.FreeConsole()
if kernel.AttachConsole(int(sys.argv[1])):
    kernel.SetConsoleCtrlHandler(None, True)
    kernel.GenerateConsoleCtrlEvent(0, 0)
"""


def ctrl_c(process):
    """As a terminal does, to every process in it."""
    if WINDOWS:
        subprocess.run([sys.executable, "-S", "-c", _PRESS_CTRL_C, str(process.pid)], check=True, timeout=60)
    else:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGINT)


def slashed(path):
    """A path as text, spelled the same on every system."""
    return str(path).replace(os.sep, "/")


def _can(make):
    with tempfile.TemporaryDirectory() as folder, suppress(OSError):
        return make(Path(folder))
    return False


def _link(folder):
    (folder / "link").symlink_to(".")
    return (folder / "link").is_symlink()


def _tell_case(folder):
    (folder / "a").touch()
    return not (folder / "A").exists()


needs_symlinks = pytest.mark.skipif(not _can(_link), reason="symbolic links cannot be made here")
needs_case = pytest.mark.skipif(not _can(_tell_case), reason="this disk does not tell A from a")
posix_only = pytest.mark.skipif(WINDOWS, reason="Windows lacks what this test makes")
needs_cpu_times = pytest.mark.skipif(WINE, reason="Wine does not give a worker's CPU time")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux")
