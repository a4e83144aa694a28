"""What tuning seeks: the batch size, epochs and learning rate that give the least 1/PSNR on held-out scenes."""

import hashlib
import math
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from optuna import Trial

from unmurk.engine.models import WEIGHTS, ModelRecord, find_model
from unmurk.errors import UsageError
from unmurk.training.loop import Diverged, train
from unmurk.training.recipe import Recipe
from unmurk.training.sources import TrainingData


@dataclass(frozen=True)
class Bounds:
    """The least and the most of each setting. All are searched on a log scale."""

    batch: tuple[int, int]
    epochs: tuple[int, int]
    learning_rate: tuple[float, float]

    def __post_init__(self) -> None:
        for name, (least, most) in asdict(self).items():
            if not 0 < least <= most < math.inf:
                raise UsageError(f"cannot search {name} from {least} to {most}", "give two positive bounds, low first")


@dataclass(frozen=True)
class TrialObjective:
    """An Optuna objective. A trial ends after its epochs, or sooner after `trial_minutes`."""

    recipe: Recipe
    data: TrainingData
    bounds: Bounds
    trial_minutes: float | None = None
    device: str = "auto"
    start: ModelRecord | None = None  # In place of the recipe's model.

    def __call__(self, trial: Trial) -> float:
        recipe = self.recipe.changed(
            batch=trial.suggest_int("batch", *self.bounds.batch, log=True),
            epochs=trial.suggest_int("epochs", *self.bounds.epochs, log=True),
            learning_rate=trial.suggest_float("learning_rate", *self.bounds.learning_rate, log=True),
            minutes=self.trial_minutes,
        )
        try:
            result = train(recipe, self.data, device=self.device, start=self.start)
        except Diverged:
            return math.inf
        trial.set_user_attr("steps", result.steps)
        return 1 / result.psnr if result.psnr > 0 else math.inf

    def recipe_settings(self) -> dict[str, float]:
        """The recipe's own values that lie within the bounds: the mark that the search has to beat."""
        own = {name: (getattr(self.recipe, name), bounds) for name, bounds in asdict(self.bounds).items()}
        return {name: value for name, (value, (least, most)) in own.items() if value and least <= value <= most}

    def identity(self) -> dict[str, Any]:
        """What must be equal for two trials' scores to be comparable, as JSON holds it."""
        weights = (self.start or find_model(self.recipe.model)).folder / WEIGHTS
        return {
            "recipe": self.recipe.model_dump(mode="json", exclude={"workers", "cache_gb", "keep", "tuner"}),
            "starting weights": hashlib.sha256(weights.read_bytes()).hexdigest(),
            "data": self.data.digest(),
            "bounds": {name: list(bounds) for name, bounds in asdict(self.bounds).items()},
            "time limit": self.trial_minutes,
        }


def sample_of(data: TrainingData, size: int) -> TrainingData:
    """At most `size` pictures of each folder, the same for every worker."""
    return replace(
        data,
        pair_sets=[_sample(pairs, size) for pairs in data.pair_sets],
        photo_sets=[_sample(photos, size) for photos in data.photo_sets],
    )


def _sample[Item](items: list[Item], size: int) -> list[Item]:
    return [items[index] for index in sorted(np.random.default_rng(0).permutation(len(items))[:size])]
