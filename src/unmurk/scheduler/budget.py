"""An amount, such as memory or workers, that threads take turns with."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from threading import Condition


class Budget:
    """Threads borrow shares of `total`, first come first served, so that a large share is never starved."""

    def __init__(self, total: int) -> None:
        self._free = total
        self._waiting: deque[object] = deque()
        self._changed = Condition()

    @contextmanager
    def borrowed(self, share: int) -> Iterator[None]:
        with self._changed:
            self._waiting.append(turn := object())
            try:
                self._changed.wait_for(lambda: self._waiting[0] is turn and self._free >= share)
            finally:
                self._waiting.remove(turn)
                self._changed.notify_all()
            self._free -= share
        try:
            yield
        finally:
            with self._changed:
                self._free += share
                self._changed.notify_all()
