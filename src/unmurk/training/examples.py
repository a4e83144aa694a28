"""Turn pairs and good photos into batches of inputs and targets."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import Tensor

from unmurk.training.degradations import (
    add_fog,
    add_haze,
    add_mist,
    add_noise,
    add_plain_haze,
    add_thick_haze,
    add_tinted_haze,
    camera,
    darken,
    invent_depth,
    nightfall,
    shade,
    underexpose,
)
from unmurk.training.degradations.colour import recolour
from unmurk.training.degradations.draws import chance
from unmurk.training.mix import Portion
from unmurk.training.pictures import PictureStore, Source
from unmurk.training.recipe import Recipe
from unmurk.training.views import cut

_DAMAGE = {"underexposed": underexpose, "shaded": shade, "noisy": add_noise}
_DAMAGE_BY_DEPTH = {
    "darkened": darken,
    "night": nightfall,
    "misty": add_mist,
    "hazy": add_haze,
    "plain-hazy": add_plain_haze,
    "thick-hazy": add_thick_haze,
    "foggy": add_fog,
    "gloomy": add_tinted_haze,
}


@contextmanager
def seeded(*key: int) -> Iterator[np.random.Generator]:
    """Make all draws in the block, NumPy's and torch's, depend on `key` alone."""
    rng = np.random.default_rng(key)
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(int(rng.integers(2**63)))
        yield rng


def make_examples(
    portion: Portion, sources: Sequence[Source], store: PictureStore, recipe: Recipe, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    ingredient, view = portion.ingredient, portion.ingredient.view
    views = [cut(store.get(source, view), view, recipe.crop, recipe.mirror, rng) for source in sources]
    pictures = torch.cat([one[:, :3] for one in views]).contiguous()
    if ingredient.kind == "unchanged":
        return pictures, pictures
    if ingredient.kind == "pairs":
        if ingredient.reexpose:
            pictures = torch.lerp(pictures, camera.reexpose(pictures), chance(pictures, ingredient.reexpose))
        return pictures, torch.cat([one[:, 3:] for one in views]).contiguous()
    if portion.camera:
        damaged, target = portion.camera.shoot(recolour(pictures))
    elif ingredient.kind in _DAMAGE:
        damaged, target = _DAMAGE[ingredient.kind](recolour(pictures))
    else:
        depth = torch.cat([invent_depth(one) if one.shape[1] == 3 else one[:, 3:] for one in views])
        damaged, target = _DAMAGE_BY_DEPTH[ingredient.kind](recolour(pictures), depth)
    return camera.store(damaged, ingredient.jpeg) if ingredient.jpeg else damaged, target
