"""Stay usable in a forked child, which inherits its parent's locks and objects but none of its other threads."""

import os
import threading
from collections.abc import Callable


def fork_safe_lock(in_child: Callable[[], None] = lambda: None) -> threading.Lock:
    """A lock that `fork` waits for, so that no child starts in the middle of the work that it guards.

    `in_child` runs first thing in each child.
    """
    lock = threading.Lock()

    def start_child() -> None:
        in_child()
        lock.release()

    if hasattr(os, "register_at_fork"):  # Windows has no fork.
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=start_child)
    return lock
