"""Give pictures one treatment, or one brightness."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from unmurk.engine import maps as curve
from unmurk.engine.amounts import Amounts
from unmurk.engine.backend import Backend
from unmurk.engine.measure import measure, toned
from unmurk.engine.models import ModelRecord
from unmurk.engine.plan import Stage
from unmurk.engine.prepare import Prepared
from unmurk.errors import UsageError

_MOST_STOPS = 1.5
_NEAR_ENOUGH = 0.0005  # As a share of the level.
_SECANT_STEPS = 4


def exposure_for(level: float, level_at: Callable[[float], float], start: float = 0) -> float:
    """The exposure, in stops near `start`, at which a picture has this mean level. `level_at` tries one."""
    stops, slope, error = start, 0.3, math.log((level + 1e-6) / (level_at(start) + 1e-6))
    for _ in range(_SECANT_STEPS):
        tried = round(min(max(stops + error / slope, start - _MOST_STOPS, -4), start + _MOST_STOPS, 4), 3)
        if abs(error) < _NEAR_ENOUGH or tried == stops:
            break
        left = math.log((level + 1e-6) / (level_at(tried) + 1e-6))
        stops, slope, error = tried, max((error - left) / (tried - stops), 0.02), left
    return stops


def uniform_stages(
    reference: Prepared, amounts: Amounts, models: Mapping[str, ModelRecord], backend: Backend
) -> tuple[Stage, ...]:
    """Curves that are the same all over a picture, and give `reference` the brightness that its own plan does.

    A plan's maps follow the things in one picture. Only without them does a wall come out the same in every frame.
    """
    thumb, own = reference.thumbnail, measure(reference, replace(amounts, denoise=0), models, backend)
    if other := next((stage for stage in own if stage.kind != "curve"), None):
        raise UsageError(f"the model {other.model.name} has no curve to give to other pictures", "leave out like")
    if not own:
        return ()
    stages = tuple(replace(stage, measured=_averaged(stage.measured)) for stage in own)

    def exposed(stops: float) -> tuple[Stage, ...]:
        """As a gain within the last curve, which spares the pass that one more curve would take."""
        maps = stages[-1].measured.copy()
        maps[..., curve.SLOPE] *= curve.gain_for(stops)
        maps[..., curve.OFFSET] *= curve.gain_for(stops)
        return *stages[:-1], replace(stages[-1], measured=maps)

    level = float(toned(own, thumb, backend).mean())
    return exposed(exposure_for(level, lambda stops: float(toned(exposed(stops), thumb, backend).mean())))


def _averaged(maps: np.ndarray) -> np.ndarray:
    mean = maps.mean((0, 1))
    # The base picture differs from place to place. Here each pixel's own brightness stands for it.
    mean[curve.BASE_SLOPE], mean[curve.BASE_OFFSET] = 1, 0
    return np.tile(mean, (2, 2, 1))
