"""Worker processes that are watched while they work, and replaced when they die."""

import logging
import multiprocessing
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from multiprocessing.connection import wait
from pathlib import Path
from typing import Any

from unmurk.files.options import Progress
from unmurk.scheduler.budget import Budget
from unmurk.scheduler.child import Message, serve
from unmurk.scheduler.watchdog import CHECK_SECONDS, Allowance, Watchdog, WorkerError

type Cancelled = Callable[[], bool]

logger = logging.getLogger(__name__)

# Starting a process also collects any child that has ended, which would lose its exit code to a thread that waits.
_starting_or_collecting = threading.Lock()


def can_fork() -> bool:
    """Whether a worker can be a copy of this process, which is quicker than starting Python again.

    That is safe only on Linux, and with one thread: a lock that another thread holds would stay locked in the copy.
    """
    return sys.platform == "linux" and len(list(Path("/proc/self/task").glob("*"))) == 1


class _Died(Exception):
    pass


class Worker:
    """One process, which runs one call at a time."""

    def __init__(self, start_method: str = "spawn") -> None:
        context: Any = multiprocessing.get_context(start_method)
        self._connection, theirs = context.Pipe()
        level = logging.getLogger("unmurk").getEffectiveLevel()
        self._process = context.Process(target=serve, args=(theirs, level), name="unmurk-worker", daemon=True)
        with theirs, _starting_or_collecting:
            self._process.start()
        self.is_stopped = False
        logger.debug("started worker %d by %s", self._process.pid, start_method)

    def call(self, call: tuple[Any, ...], allowance: Allowance, progress: Progress | None, cancelled: Cancelled) -> Any:
        """Return what the call returns, or raise what it raises. If it ends in any other way, the worker is stopped."""
        try:
            kind, value = self._exchange(call, allowance, progress, cancelled)
        except BaseException:
            self.stop()
            raise
        if kind is Message.ERROR:
            raise value[0] from value[1]
        return value

    def stop(self) -> None:
        """Kill the process. Once this returns, it writes nothing more."""
        with _starting_or_collecting:
            self._process.kill()
            self._process.join()
        self._connection.close()
        self.is_stopped = True

    def cause_of_death(self) -> WorkerError:
        code = self._process.exitcode
        if sys.platform != "win32" and code == -signal.SIGKILL:
            return WorkerError("the work on this file was killed", "the system probably ran out of memory")
        # Windows has no signals, and reports a crash as a code such as 0xc0000005.
        how = signal.strsignal(-code) if code < 0 else f"exit status {code if code < 256 else hex(code)}"
        return WorkerError("the file is probably damaged", f"the work on it crashed ({how})")

    def _exchange(
        self, call: tuple[Any, ...], allowance: Allowance, progress: Progress | None, cancelled: Cancelled
    ) -> tuple[Message, Any]:
        with suppress(ConnectionError):  # A death shows below.
            self._connection.send(call)
        watchdog, next_check = None, time.monotonic() + CHECK_SECONDS
        while not cancelled():
            kind, value = self._receive()
            if kind in (Message.RESULT, Message.ERROR):
                return kind, value
            if kind is Message.LOG:
                logging.getLogger(value.name).handle(value)
            elif kind is Message.PROGRESS and progress:
                progress(*value)
            if kind in (Message.BEAT, Message.PROGRESS):
                watchdog, next_check = None, time.monotonic() + CHECK_SECONDS
            elif time.monotonic() >= next_check:
                watchdog = watchdog or Watchdog(self._process.pid, allowance)
                next_check = time.monotonic() + CHECK_SECONDS
                watchdog.check()
        raise CancelledError

    def _receive(self) -> tuple[Message | None, Any]:
        """The next message, or None when it is time for a check."""
        ready = wait([self._connection, self._process.sentinel], CHECK_SECONDS)
        if not ready:
            return None, None
        with suppress(EOFError, OSError):
            if self._connection in ready:
                return self._connection.recv()
        raise _Died


class WorkerPool:
    """Up to `size` workers, started when they are needed. Threads may share a pool."""

    def __init__(self, size: int) -> None:
        self._size, self._places = size, Budget(size)
        self._idle: list[Worker] = []
        self._is_closed = False

    def start(self, count: int, *, fork: bool = False) -> None:
        """Have `count` workers ready, while no call is under way. Ask `can_fork` before setting `fork`."""
        while len(self._idle) < min(count, self._size):
            self._idle.append(Worker("fork" if fork else "spawn"))

    def call[Result](
        self,
        function: Callable[..., Result],
        *arguments: Any,
        allowance: Allowance,
        progress: Progress | None = None,
        cancelled: Cancelled = lambda: False,
    ) -> Result:
        """Run `function(*arguments)` in a worker, and wait for it. All that goes in or out must pickle.

        Args:
            progress: gets what the function gives to `child.report_progress`. It may raise to stop the work.
            cancelled: asked several times a second. The worker is killed when it says yes.

        Raises:
            WorkerError: if the worker crashes or exceeds its allowance.
            CancelledError: if the work was cancelled, or the pool closed.
        """

        def is_unwanted() -> bool:
            return self._is_closed or cancelled()

        with self._places.borrowed(1):
            # An earlier file may have corrupted a worker's memory, so a file is blamed only if it kills a new one.
            for is_retry in (False, True):
                if is_unwanted():
                    raise CancelledError
                with self._worker(is_new=is_retry) as worker, suppress(_Died):
                    result: Result = worker.call((function, arguments), allowance, progress, is_unwanted)
                    return result
                logger.debug("a worker died: %s", worker.cause_of_death())
            raise worker.cause_of_death()

    def close(self) -> None:
        """Cancel all calls, and stop every worker."""
        self._is_closed = True
        with self._places.borrowed(self._size):
            while self._idle:
                self._idle.pop().stop()

    @contextmanager
    def _worker(self, *, is_new: bool) -> Iterator[Worker]:
        worker = None
        with suppress(IndexError):
            worker = None if is_new else self._idle.pop()
        worker = worker or Worker()
        try:
            yield worker
        finally:
            if not worker.is_stopped:
                self._idle.append(worker)
