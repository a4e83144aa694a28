"""Many files: plan inputs and outputs, run them here or on a Ray cluster, and report."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from unmurk.batch.dataset import EnhanceBatch

__all__ = ["EnhanceBatch"]


def __getattr__(name: str) -> Any:
    # The command's own process loads neither NumPy nor the engine: only its workers do.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.dataset").EnhanceBatch
