"""Score a network on held-out scenes."""

import logging
from collections import Counter
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple, cast

import numpy as np
import torch
from accelerate import Accelerator
from accelerate.utils import gather_object
from torch import Tensor, nn

from unmurk.evaluation import metrics
from unmurk.evaluation.pairs import Pair, read_pair
from unmurk.networks.restorer import Restorer
from unmurk.training.curved import behind_curve
from unmurk.training.examples import make_examples, seeded
from unmurk.training.mix import Portion
from unmurk.training.pictures import PictureStore
from unmurk.training.recipe import Recipe
from unmurk.training.views import as_batch, resized

_MOST_PIXELS = 640 * 480  # A larger pair is reduced, which bounds time and memory.
_BEST_PSNR = 60.0  # One perfect picture would make the mean infinite.
_SAMPLES = 4


class Validated(NamedTuple):
    psnr: float
    ssim: float
    samples: list[np.ndarray]  # input, result and target, side by side


class Validation:
    """A fixed set of examples: whole pairs, and photos degraded in the same way every time.

    With `curve`, the targets are scored under that network's curve.
    """

    def __init__(
        self, recipe: Recipe, portions: list[Portion], accelerator: Accelerator, curve: Restorer | None = None
    ) -> None:
        if not any(portion.held_out for portion in portions):
            logging.getLogger(__name__).warning("No scene is held out, so the scores are of training pictures.")
            portions = [portion._replace(held_out=portion.training) for portion in portions]
        examples = _choose_examples(recipe, [portion for portion in portions if portion.held_out])
        if curve is not None:
            examples = [behind_curve(curve, *example) for example in examples]
        self._accelerator, self._stage = accelerator, recipe.stage
        self.inputs = [degraded[0] for degraded, _ in examples]
        self._examples = examples[accelerator.process_index :: accelerator.num_processes]

    @torch.no_grad()
    def score(self, network: nn.Module) -> Validated:
        """Every process must call this. A network that gives NaN scores NaN."""
        scores: list[tuple[float, float]] = []
        samples: list[np.ndarray] = []
        for degraded, target in self._examples:
            with self._accelerator.autocast():
                source = degraded.to(self._accelerator.device)
                restored = cast(Restorer, network).toned(source)[0] if self._stage == "tone" else network(source)
            restored = restored.float().cpu()
            if not restored.isfinite().all():
                scores.append((np.nan, np.nan))
                continue
            before, after, wanted = map(_to_pixels, (degraded, restored, target))
            scores.append((min(metrics.psnr(after, wanted), _BEST_PSNR), metrics.ssim(after, wanted)))
            if len(samples) < _SAMPLES:
                samples.append(np.hstack([before, after, wanted]))
        psnr, ssim = np.mean(gather_object(scores), axis=0).tolist()
        return Validated(psnr, ssim, samples)


def _choose_examples(recipe: Recipe, portions: list[Portion]) -> list[tuple[Tensor, Tensor]]:
    """Each kind of example gets its share of the pictures. Unchanged photos would swamp the mean, so they get none."""
    portions = [portion for portion in portions if portion.ingredient.kind != "unchanged"] or portions
    shares: Counter[tuple[str, int | None]] = Counter()
    first_of_kind: dict[tuple[str, int | None], Portion] = {}
    for portion in portions:
        kind = portion.ingredient.kind, portion.ingredient.folder
        shares.update({kind: portion.ingredient.share})
        first_of_kind.setdefault(kind, portion)
    kinds = [
        _examples(recipe, portion, max(1, round(recipe.validation_pictures * shares[kind] / shares.total())))
        for kind, portion in first_of_kind.items()
    ]
    return [example for example in chain(*zip_longest(*kinds)) if example is not None]


def _examples(recipe: Recipe, portion: Portion, count: int) -> Iterator[tuple[Tensor, Tensor]]:
    store = PictureStore(recipe.crop, 0)
    for index, source in enumerate(portion.held_out[:count]):
        if isinstance(source, Pair):
            degraded, target = (as_batch(_bounded(picture)) for picture in read_pair(source))
        else:
            with seeded(index) as rng:
                degraded, target = make_examples(portion, [source], store, recipe, rng)
        yield degraded, target


def _bounded(pixels: np.ndarray) -> np.ndarray:
    scale = min(1, (_MOST_PIXELS / pixels[..., 0].size) ** 0.5)
    height, width = (max(metrics.SSIM_WINDOW, round(side * scale)) for side in pixels.shape[:2])
    return resized(pixels, (height, width))


def _to_pixels(picture: Tensor) -> np.ndarray:
    return metrics.to_8_bits(picture[0].permute(1, 2, 0).numpy())
