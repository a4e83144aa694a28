"""Make dark or hazy photos and videos clear."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from unmurk.errors import LimitError, UnmurkError, UsageError

if TYPE_CHECKING:
    from unmurk.engine.amounts import Amounts
    from unmurk.engine.analysis import Analysis
    from unmurk.engine.info import PictureInfo
    from unmurk.engine.plan import Plan
    from unmurk.enhancer import Enhancer, enhance
    from unmurk.live import LiveEnhancer
    from unmurk.series import enhance_series
    from unmurk.settings import Settings
    from unmurk.streams.restore import enhance_frames as enhance_frames  # Not in __all__: it needs the video extra.

__version__ = "0.2.0"

__all__ = [
    "Amounts",
    "Analysis",
    "Enhancer",
    "LimitError",
    "LiveEnhancer",
    "PictureInfo",
    "Plan",
    "Settings",
    "UnmurkError",
    "UsageError",
    "enhance",
    "enhance_series",
]

# ONNX Runtime reports to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

_HOMES = {
    "Amounts": "engine.amounts",
    "Analysis": "engine.analysis",
    "Enhancer": "enhancer",
    "LiveEnhancer": "live",
    "PictureInfo": "engine.info",
    "Plan": "engine.plan",
    "Settings": "settings",
    "enhance": "enhancer",
    "enhance_frames": "streams.restore",
    "enhance_series": "series",
}


def __getattr__(name: str) -> Any:
    # Importing on first use lets `unmurk --help` answer without loading the engine.
    if name == "files":
        return import_module(f"{__name__}.files")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__, "files"})
