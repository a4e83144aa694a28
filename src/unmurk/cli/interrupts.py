"""Make sure that the first Ctrl-C is acted on. A second ends the process at once, which loses nothing."""

import os
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

INTERRUPTED = 130  # The exit status.


@contextmanager
def interruptible() -> Iterator[None]:
    """Ctrl-C ends this block with a KeyboardInterrupt, wherever it strikes.

    Python raises it in whatever code happens to run. If that is a finaliser, a callback from C or a library's bare
    `except`, it is dropped. So one that is freed before it has left this block is raised again at the next call.
    """
    is_pending, report_unraisable = False, sys.unraisablehook

    class Interrupt(KeyboardInterrupt):
        def __del__(self) -> None:
            if is_pending and threading.current_thread() is threading.main_thread():
                sys.setprofile(raise_again)  # Python removes a profiler that raises.

    def raise_again(frame: FrameType, event: str, argument: object) -> None:
        if is_pending and event in ("call", "c_call"):
            raise Interrupt

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal is_pending
        is_pending = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        raise Interrupt

    sys.unraisablehook = lambda lost: None if lost.exc_type is Interrupt else report_unraisable(lost)
    signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    finally:
        was_interrupted, is_pending, sys.unraisablehook = is_pending, False, report_unraisable
        if was_interrupted:  # Also where a library has turned it into an error of its own.
            raise KeyboardInterrupt


def stop_on_signal(*, ends_input: bool) -> threading.Event:
    """An event that Ctrl-C and SIGTERM set from now on. Poll it: waiting takes the lock that they need.

    Args:
        ends_input: also end standard input, or a read from a stalled pipe would go on waiting.
    """
    stop = threading.Event()

    def finish(number: int, frame: FrameType | None) -> None:
        signal.signal(number, signal.SIG_DFL)
        stop.set()
        if ends_input:
            os.dup2(os.open(os.devnull, os.O_RDONLY), sys.stdin.fileno())

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, finish)
    return stop
