"""Apply a recipe's mix to the data: which pictures each ingredient trains on, and which are held out."""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

from unmurk.errors import UsageError
from unmurk.training.camera_noise import CameraNoise
from unmurk.training.pictures import Source
from unmurk.training.recipe import Ingredient, Recipe
from unmurk.training.sources import TrainingData


class Portion(NamedTuple):
    ingredient: Ingredient
    training: Sequence[Source]
    held_out: Sequence[Source]
    camera: CameraNoise | None = None


def portion_out(recipe: Recipe, data: TrainingData) -> list[Portion]:
    """Ingredients with no data drop out, so that one recipe serves for pairs, for photos and for both."""
    if recipe.uses_camera and not data.camera_photos:
        raise UsageError("this recipe needs a camera's dark photos", "name their folder with `unmurk train --camera`")
    if data.camera_photos and not recipe.uses_camera:
        raise UsageError("this recipe has no use for --camera", "leave out --recipe, or base yours on dark-camera")
    held_out: list[Source] = [
        *data.pair_scenes.held_out(recipe.validation_share, recipe.validation_pictures),
        *data.photo_scenes.held_out(recipe.validation_share, recipe.validation_pictures),
    ]
    portions, unseen = [], set(held_out)
    for ingredient in recipe.mix:
        sources = dict.fromkeys(_sources(ingredient, data))
        if training := [source for source in sources if source not in unseen]:
            camera = data.camera_noise if ingredient.kind == "camera" else None
            portions.append(Portion(ingredient, training, [source for source in held_out if source in sources], camera))
    used = unseen.union(*(portion.training for portion in portions))
    if not used.issuperset(data.photos):
        raise UsageError("this recipe has no use for some of these photos", "leave out --photos, or add to its mix")
    if not used.issuperset(chain(*data.pair_sets)):
        raise UsageError("this recipe has no use for some of these pairs", "leave them out, or add them to its mix")
    return portions


def _sources(ingredient: Ingredient, data: TrainingData) -> Sequence[Source]:
    sets = data.pair_sets if ingredient.kind == "pairs" else data.photo_sets
    return list(chain(*(sets if ingredient.folder is None else sets[ingredient.folder - 1 : ingredient.folder])))
