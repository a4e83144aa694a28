"""What is compared: a function that restores pictures, or the folder that another tool wrote."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from unmurk.evaluation.look import Restore


class Function(NamedTuple):
    """`restore` takes H x W x 3 uint8 or uint16, and returns that shape as either, or as float in [0, 1].

    Several threads call it at once. `clock` times it: the default suits work that stays on the calling thread.
    """

    name: str
    restore: Restore
    clock: Callable[[], float] = time.thread_time


class Folder(NamedTuple):
    """Only the files whose names fit the wildcard `pattern` count as results."""

    name: str
    path: Path
    pattern: str = "*"


type Method = Function | Folder
