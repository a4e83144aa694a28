"""Step 3, under `auto`: tell dark, hazy, both and fine pictures apart."""

import logging
from dataclasses import dataclass

from unmurk.engine.graphs import onnx_graph
from unmurk.engine.models import CLASSIFIER
from unmurk.engine.prepare import Prepared

log = logging.getLogger(__name__)

LIKELY = 0.5  # Training calibrates the classifier to this.
# Haze is hard to see in the dark, and removing haze that is not there darkens the picture again.
CERTAIN = 0.9


@dataclass(frozen=True)
class Analysis:
    """What `task="auto"` chooses, and its scores from 0 to 1 for the picture being dark and being hazy."""

    task: str  # "dark", "haze", "both" or "fine"
    dark: float
    haze: float


def analyse(prepared: Prepared) -> Analysis:
    dark, haze = onnx_graph(CLASSIFIER, 1)(prepared.thumbnail).ravel().tolist()
    if max(dark, haze) > LIKELY and not prepared.is_photo:
        log.debug("leaving alone what is not a photograph")
        return Analysis("fine", 0.0, 0.0)
    if dark > LIKELY:
        return Analysis("both" if haze > CERTAIN else "dark", dark, haze)
    return Analysis("haze" if haze > LIKELY else "fine", dark, haze)
