"""What a worker process does: answer calls from its parent, and end when the parent does."""

import ctypes
import gc
import logging
import multiprocessing
import os
import pickle
import signal
import sys
import threading
import time
import traceback
from contextlib import suppress
from enum import Enum, auto
from multiprocessing.connection import Connection
from typing import Any

from unmurk import heartbeat

_SECONDS_BETWEEN_BEATS = 0.05


class Message(Enum):
    """What a worker sends, each with one value."""

    BEAT = auto()
    PROGRESS = auto()  # Frames done and expected.
    LOG = auto()  # A log record.
    RESULT = auto()
    ERROR = auto()  # The exception, and the OSError that caused it, if one did.


class _Parent(logging.Handler):
    """The line to the parent, which any thread may use."""

    connection: Connection

    def __init__(self) -> None:
        super().__init__()
        self._sending = threading.Lock()
        self._last_beat = 0.0

    def send(self, kind: Message, value: Any = None) -> None:
        with self._sending:
            self.connection.send_bytes(pickle.dumps((kind, value), pickle.HIGHEST_PROTOCOL))

    def beat(self) -> None:
        if time.monotonic() - self._last_beat > _SECONDS_BETWEEN_BEATS:
            self._last_beat = time.monotonic()
            self.send(Message.BEAT)

    def emit(self, record: logging.LogRecord) -> None:
        # As text, since a record's arguments and traceback may not pickle.
        record.msg, record.args, record.exc_info, record.exc_text = self.format(record), None, None, None
        self.send(Message.LOG, record)


_parent = _Parent()


def report_progress(done: int, total: int) -> None:
    """Pass a clip's progress to the callback that the parent gave with this call."""
    _parent.send(Message.PROGRESS, (done, total))


def serve(connection: Connection, log_level: int) -> None:
    """Answer each pickled function, with its arguments, until the parent hangs up."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # A terminal sends Ctrl-C here too, but the parent decides what stops.
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    gc.freeze()  # A search for garbage would copy every page that a forked worker shares with its parent.
    gc.set_threshold(50_000)
    _end_with_parent()
    _parent.connection, heartbeat.listener = connection, _parent.beat
    logger = logging.getLogger("unmurk")
    logger.setLevel(log_level)
    logger.handlers, logger.propagate = [_parent], False
    with suppress(EOFError, ConnectionError):
        while True:
            _answer(connection.recv_bytes())


def _answer(call: bytes) -> None:
    try:
        function, arguments = pickle.loads(call)
        _parent.send(Message.RESULT, function(*arguments))
    except Exception as error:
        cause = error.__cause__ if isinstance(error.__cause__, OSError) else None
        _parent.send(Message.ERROR, (_portable(error), cause and _portable(cause)))


def _portable(error: Exception) -> Exception:
    """A copy of `error` that the parent can unpickle, with this process's traceback as a note."""
    try:
        copy: Exception = pickle.loads(pickle.dumps(error))
    except Exception:  # The errors of many native libraries cannot be rebuilt from their arguments.
        copy = RuntimeError(repr(error))
    copy.add_note("In the worker: " + "".join(traceback.format_exception(error)))
    return copy


def _end_with_parent() -> None:
    """Have the system end this process as soon as its parent is gone, even after kill -9.

    A Python thread or signal handler could not do that, since a decoder that loops may hold the GIL. So the callback
    is a C function that exits.
    """
    parent = multiprocessing.parent_process()
    assert parent
    if sys.platform == "win32":
        kernel, handle = ctypes.windll.kernel32, ctypes.c_void_p
        watched, this_process, no_timeout, only_once = handle(parent.sentinel), handle(-1), -1, 8
        kernel.RegisterWaitForSingleObject(
            ctypes.byref(handle()), watched, kernel.TerminateProcess, this_process, no_timeout, only_once
        )
    else:
        import fcntl

        # The sentinel is a pipe that the parent holds open. Its closing now sends SIGIO.
        libc = ctypes.CDLL(None)
        libc.signal(signal.SIGIO, libc._exit)
        fcntl.fcntl(parent.sentinel, fcntl.F_SETOWN, os.getpid())
        fcntl.fcntl(parent.sentinel, fcntl.F_SETFL, os.O_ASYNC)
    if not parent.is_alive():
        sys.exit()
