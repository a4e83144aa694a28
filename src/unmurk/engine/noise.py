"""Tell the denoiser how much noise there is: what the meter reads in the pixels, times the gain of the curves.

The reading is taken from the very pixels that are rendered, so a reduced preview gets the denoising that it needs.
"""

import logging
from dataclasses import replace

import numpy as np

from unmurk.engine.backend import Backend
from unmurk.engine.constants import MOST_NOISE, NOISE_CELL, NOISE_CELLS
from unmurk.engine.models import ModelRecord
from unmurk.engine.pixels import Pixels, centres, quantile
from unmurk.engine.plan import Stage
from unmurk.engine.prepare import Prepared

log = logging.getLogger(__name__)

# In levels of 255. Below the first, noise cannot be seen and the denoiser does not run; it is fully on at the second.
VISIBLE = (2.0, 3.0)


def told(stage: Stage, prepared: Prepared, backend: Backend) -> Stage:
    """A plan's denoise stage, ready to run: with a noise map, and the share of its correction to apply.

    In the plan, the stage holds the curves' gain and the source's level. `networks.meter.noise_map` is this in torch.
    """
    reading = read_noise(stage.model, prepared, backend)
    gain, level = stage.measured[..., 0], stage.measured[..., 1]
    largest = seen_noise(stage, reading)
    share = float(np.interp(largest, VISIBLE, (0, 1))) * min(3 * stage.amount, 1)
    log.debug("noise reads %s levels, and %.1f after the curves", (255 * reading).round(2).ravel(), largest)
    noise_map = np.sqrt(np.dstack([*(band * stage.amount * gain / MOST_NOISE for band in reading), level]).clip(0, 1))
    return replace(stage, measured=noise_map, amount=share)


def read_noise(model: ModelRecord, prepared: Prepared, backend: Backend) -> Pixels:
    """The RMS of grey noise, of its coarse part, and of colour noise, by a model's meter. White is 1."""
    meter = str(model.stages[-1].measure)

    def read() -> Pixels:
        return backend.run(model, meter, prepared.sample(*map(_cell_places, prepared.shape)), shape=(1, 1, 3)).ravel()

    return prepared.once((backend, model.folder, meter), read)


def seen_noise(stage: Stage, reading: Pixels) -> float:
    """The strongest band of a reading where the curves' gain is high, on the scale of `VISIBLE`."""
    return 255 * max(stage.amount, 0.6) * float(reading.max()) * quantile(stage.measured[::4, ::4, 0], 0.9)


def _cell_places(size: int) -> Pixels:
    starts = centres(NOISE_CELLS, max(size - NOISE_CELL, 0))
    return (starts[:, None] + np.arange(NOISE_CELL)).ravel() % size
