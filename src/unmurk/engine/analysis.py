"""Step 3: decide the amounts. Each grows from nothing with the fault, so like pictures get like plans."""

import logging
import math
from dataclasses import dataclass, field

import numpy as np

from unmurk.engine.amounts import Amounts
from unmurk.engine.constants import DENOISE_IN_HAZE
from unmurk.engine.graphs import onnx_graph
from unmurk.engine.models import CLASSIFIER, Models, find_model
from unmurk.engine.pixels import Pixels, centres, ramp
from unmurk.engine.prepare import Prepared
from unmurk.settings import AMOUNTS, CORRECTIONS, Settings

log = logging.getLogger(__name__)

# Each pair runs from where a correction starts to where it reaches its usual amount.
DARK_KEY = (0.25, 0.11)
MUCH_SHADOW = (0.24, 0.37)  # Shares of the picture, as are the next two.
BACKLIT_SHADOWS, BACKLIT_HIGHLIGHTS = (0.225, 0.29), (0.2, 0.45)
EVEN_GROUND = (1.7, 1.3)  # The ratio between levels that have nearly all of the picture between them.
HAZE_CHANCE = (0.25, 0.6)
RAISED_BLACK = (0.1, 0.21)  # The darkest level over the brightest.
DETAIL = (0.08, 0.2)  # The share of the picture that has a visible step.
RED_UNDER_WATER = (0.45, 0.3)  # Red over the weaker of green and blue.
MOST_VEIL_ODDS = 16
CAST = (0.35, 0.9)  # The logarithm of the strongest colour over the weakest. A sunset stays below it.
SKY_BLUE = (1.35, 1.12)  # Blue over green. Water holds them about equal, and a sky or a twilight is no cast.
MOST_CAST_GAIN = 2.5
SLIVER = (1 / 5, 1 / 14)  # The brightest level.


@dataclass(frozen=True)
class Analysis:
    """What `task="auto"` chooses, its scores from 0 to 1 for the picture being dark and being hazy, and the amounts."""

    task: str  # As `Amounts.task`.
    dark: float
    haze: float
    amounts: Amounts = field(default_factory=Amounts)


def analyse(prepared: Prepared, settings: Settings, models: Models) -> Analysis:
    haze = haziness(prepared.thumbnail)
    # Some of a hazy picture's light is its veil, which will go.
    veil = haze and haze * min(float(_colours(prepared.thumbnail[2::4, 2::4]).mean(0).min()), 0.12)
    dark = darkness(prepared.thumbnail - np.float32(veil) if veil else prepared.thumbnail)
    if (dark or haze) and not prepared.is_photo:
        log.debug("leaving alone what is not a photograph")
        dark = haze = 0.0
    amounts = _completed(prepared, settings, models, dark, haze)
    return Analysis(amounts.task, dark, haze, amounts)


def decide(prepared: Prepared, settings: Settings, models: Models, task: str) -> Amounts:
    """The amounts for a task. One that names its corrections makes them in their usual amount, whatever the picture."""
    if task == "auto":
        return analyse(prepared, settings, models).amounts
    if task == "fine":
        return Amounts()
    return _completed(
        prepared, settings, models, *(float(each in CORRECTIONS[task]) for each in ("dark", "haze", "noise"))
    )


def darkness(thumb: Pixels) -> float:
    """From 0 to 1, by a mean that leans towards the shadows, or by its deep shadows, above all beside bright parts."""
    red, green, blue = _colours(thumb[2::4, 2::4])
    level = (np.maximum(np.maximum(red, green), blue) + (red + green + blue) / 3) / 2
    # Pure black holds nothing to bring out, so a moon or a portrait on black is judged mostly by what is lit.
    weight = np.clip(level / (0.02 * level.max() + 1e-6), 0.02, 1)
    weight, level = weight / weight.sum(), np.maximum(level, 0)
    key = math.exp(np.log(level + 0.02) @ weight) - 0.02
    shadows, highlights = (share.clip(0, 1) @ weight for share in (2 - level / 0.09, 2.5 * level - 0.75))
    backlit = _ramp(shadows, BACKLIT_SHADOWS) * _ramp(highlights, BACKLIT_HIGHLIGHTS)
    # A bright thing on an even, dark ground, such as the moon, is exposed as it should be.
    ordered = np.sort(level + 0.012)
    is_even = _ramp(ordered[len(ordered) * 93 // 100] / ordered[len(ordered) // 10], EVEN_GROUND)
    is_lit = _ramp(ordered[-4], (0.35, 0.55))
    # The usual lift itself grows with the darkness, so the amount rises fast at first, and then slowly.
    dim = 1 - (1 - _ramp(np.log(max(key, 1e-3)), np.log(DARK_KEY))) ** 1.7
    # A crop's mean moves with the bright parts that it takes in, and its share of shadows far less.
    return round(max(dim, 0.75 * _ramp(shadows, MUCH_SHADOW), 0.55 * backlit) * (1 - is_even * is_lit), 2)


def haziness(thumb: Pixels) -> float:
    """From 0 to 1, by the classifier. It is slow to see a thin, even veil, so the lack of any black raises its odds."""
    chance = onnx_graph(CLASSIFIER, 1)(thumb).item()
    colours = _colours(thumb[1::3, 1::3])
    darkest = np.partition(colours, len(colours[0]) // 300)[:, len(colours[0]) // 300]
    red, green, blue = colours.mean(1) + 1e-3
    # Water takes the red away, and veils the other colours.
    black = max(darkest.min(), darkest[1:].max() * _ramp(red / min(green, blue), RED_UNDER_WATER))
    # An empty sky has no black either, so the picture must have things to see, and be bright enough to tell.
    has_detail = _ramp(np.count_nonzero(np.abs(np.diff(colours[1])) > 0.03) / (len(colours[1]) - 1), DETAIL)
    odds = MOST_VEIL_ODDS ** (_ramp(black / max(colours.max(), 0.6), RAISED_BLACK) * has_detail)
    return _ramp(chance * odds / (chance * odds + 1 - chance), HAZE_CHANCE)


def range_gain(prepared: Prepared) -> float:
    """The gain that makes a deep picture fill its range, if it uses only a sliver of it, as 12 bits stored in 16 do."""
    if prepared.pixels.dtype == np.uint8:
        return 1
    top = max(float(prepared.thumbnail.max()), 1e-4)
    if not (share := _ramp(np.log(top), np.log(SLIVER))):
        return 1
    levels = 255 * prepared.sample(*(centres(64, size) for size in prepared.shape))
    # The few levels of a dark 8-bit picture are mostly noise, which the network knows how to treat.
    is_deep = np.mean(np.abs(levels - levels.round()) > 0.01) > 0.5 * np.mean(levels > 0)
    return (0.9 / top) ** share if is_deep else 1


def cast_gain(thumb: Pixels) -> Pixels:
    """The gain for each colour that turns the picture grey on average, and keeps its brightness."""
    light = np.sqrt(_colours(thumb[2::4, 2::4]).clip(0)).mean(1) ** 2 + 0.02  # The roots keep a lamp from ruling.
    gain: Pixels = np.minimum((light.mean() + light.max()) / 2 / light, MOST_CAST_GAIN)
    return gain


def _completed(
    prepared: Prepared, settings: Settings, models: Models, dark: float, haze: float, noise: float = 0
) -> Amounts:
    """The user's numbers, and for each that is left on auto, what follows from the others."""
    given = {name: value for name in AMOUNTS if (value := getattr(settings, name)) != "auto"}
    shadows, dehaze = given.get("shadows", dark), given.get("dehaze", haze)
    cast = 0.0
    # Sand and water tint all that is seen through them.
    if haze and (models.get("haze") or find_model("haze")).leaves_cast:
        gain = cast_gain(prepared.thumbnail)
        cast = 0.8 * haze * _ramp(np.ptp(np.log(gain)), CAST) * _ramp(gain[1] / gain[2], SKY_BLUE)
    denoise = min(1.0, max(noise, shadows, DENOISE_IN_HAZE * dehaze, given["exposure"]))
    chosen = {"shadows": shadows, "dehaze": dehaze, "denoise": round(denoise, 2), "white_balance": round(cast, 2)}
    return Amounts(**chosen | given)


def _colours(pixels: Pixels) -> Pixels:
    """3 x N. NumPy is several times as fast along these rows as along a picture's three channels."""
    return pixels.transpose(2, 0, 1).copy().reshape(3, -1)


def _ramp(value: float, ends: tuple[float, float] | Pixels) -> float:
    """`ramp` to two decimals, which are finer than anyone can see."""
    return round(float(ramp(value, *ends)), 2) + 0.0
