"""Signs of progress, by which a supervisor tells slow work from a decoder that loops."""

from collections.abc import Callable

listener: Callable[[], None] | None = None
"""Set in worker processes, and in the server, where it raises to stop a preview. Any thread may call it."""


def beat() -> None:
    """Say that a bounded step has ended, such as one tile. Never call this in a loop that a file's bytes control."""
    if listener:
        listener()
