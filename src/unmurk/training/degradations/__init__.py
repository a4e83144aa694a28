"""Make training pairs from good photos.

Pictures are N x 3 x H x W in [0, 1], and depth is N x 1 x H x W, from 0 (near) to 1 (far). Every picture of a batch
gets its own random settings, drawn from torch's generator.
"""

from unmurk.training.degradations.darkness import darken
from unmurk.training.degradations.depth import invent_depth
from unmurk.training.degradations.exposure import shade, underexpose
from unmurk.training.degradations.fog import add_fog
from unmurk.training.degradations.haze import add_haze, add_plain_haze, add_thick_haze
from unmurk.training.degradations.mist import add_mist
from unmurk.training.degradations.night import nightfall
from unmurk.training.degradations.noise import add_noise
from unmurk.training.degradations.tinted_haze import add_tinted_haze

__all__ = [
    "add_fog",
    "add_haze",
    "add_mist",
    "add_noise",
    "add_plain_haze",
    "add_thick_haze",
    "add_tinted_haze",
    "darken",
    "invent_depth",
    "nightfall",
    "shade",
    "underexpose",
]
