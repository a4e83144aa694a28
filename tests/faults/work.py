"""Sound work for workers to do, which they must be able to import."""

import logging
import os
import time

from unmurk import heartbeat
from unmurk.errors import UnmurkError
from unmurk.scheduler.child import report_progress


def in_steps(steps, says_so):
    """Each step takes 0.1 s of CPU time and 20 MB."""
    kept = []
    for step in range(steps):
        kept.append(b"x" * 20 * 10**6)
        end = time.process_time() + 0.1
        while time.process_time() < end:
            pass
        report_progress(step, steps) if says_so == "progress" else heartbeat.beat()
    return len(kept)


def die_if_used():
    if "USED" in os.environ:
        os.abort()
    os.environ["USED"] = "1"
    return os.getpid()


def fail_to_write():
    logging.getLogger("unmurk.test").debug("about to write %s", "x.jpg")
    raise UnmurkError("cannot write", "the disk is full") from OSError(28, "No space left on device")


class Unpicklable(Exception):
    def __init__(self, *, code):
        super().__init__(f"code {code}")


def fail_oddly():
    raise Unpicklable(code=7)
