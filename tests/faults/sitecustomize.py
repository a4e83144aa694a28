"""Make a process misbehave as a broken native decoder would, when unmurk works on a marked file.

Python runs this at start-up if its folder is on PYTHONPATH. A marked file ends in `FAULT <fault> <stage>`. The stage is
`header`, `pixels` (any later reading) or `result` (just before the output gets its name).
"""

import faulthandler
import os
import re
import sys
import threading
import traceback
from contextlib import suppress
from pathlib import Path


def crash():
    faulthandler._sigsegv()  # On Windows, ctypes would catch a bad access.


def abort():
    os.abort()


def loop():
    sum(iter(int, 1))  # In C, with the GIL held and signals unheard.


def allocate():
    blocks = [b"x" * 10**7 for _ in range(300)]
    threading.Event().wait()
    return blocks


def hang():
    threading.Event().wait()


_state = threading.local()


def _mark(path):
    _state.is_reading = True
    try:
        with suppress(OSError):
            return re.search(rb"FAULT (\w+) (\w+)$", Path(path).read_bytes()[-40:])
    finally:
        _state.is_reading = False


def _hook(event, arguments):
    if event == "os.rename" and getattr(_state, "at_rename", None):
        _state.at_rename()
    if event != "open" or getattr(_state, "is_reading", False) or not str(arguments[0]).endswith(".jpg"):
        return
    frames = [frame for frame, _ in traceback.walk_stack(sys._getframe())]
    is_decoding = any(frame.f_globals.get("__name__", "").startswith("unmurk.media.stills") for frame in frames)
    if is_decoding and (mark := _mark(arguments[0])):
        fault, stage = globals()[mark[1].decode()], mark[2].decode()
        is_header = any(frame.f_code.co_name == "read_extent" for frame in frames)
        if stage == ("header" if is_header else "pixels"):
            print(f"fault in process {os.getpid()}", file=sys.stderr, flush=True)
            fault()
        if stage == "result" and not is_header:
            _state.at_rename = fault


if __name__ == "sitecustomize":
    sys.addaudithook(_hook)
