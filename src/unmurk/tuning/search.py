"""Run an objective's trials in a shared study, and write down what they found."""

import math
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import optuna
from optuna.exceptions import ExperimentalWarning
from optuna.trial import FrozenTrial, TrialState

from unmurk.atomic import atomic_write
from unmurk.errors import UnmurkError
from unmurk.tuning.objective import TrialObjective


def completed(study: optuna.Study) -> list[FrozenTrial]:
    return study.get_trials(deepcopy=False, states=[TrialState.COMPLETE])


def search(study: optuna.Study, objective: TrialObjective, trials: int, minutes: float) -> Iterator[FrozenTrial]:
    """Yield this worker's trials, until all workers have completed `trials` or its `minutes` have passed."""
    deadline, ended = time.monotonic() + 60 * minutes, []
    study.enqueue_trial(objective.recipe_settings(), skip_if_exists=True)
    while len(completed(study)) < trials and time.monotonic() < deadline:
        study.optimize(objective, n_trials=1, callbacks=[lambda _, trial: ended.append(trial)])
        yield ended.pop()


def describe(trial: FrozenTrial) -> dict[str, Any]:
    """A completed trial's settings and score. A diverged one has no PSNR."""
    psnr = 1 / trial.values[0] if math.isfinite(trial.values[0]) else None
    return {"trial": trial.number, **trial.params, "steps": trial.user_attrs.get("steps"), "psnr": psnr}


def best_trial(study: optuna.Study) -> FrozenTrial:
    if not any(math.isfinite(trial.values[0]) for trial in completed(study)):
        raise UnmurkError("no trial has given a score", "allow more --trials or --minutes, or a lower --learning-rate")
    return study.best_trial


def draw_plots(study: optuna.Study, folder: Path) -> None:
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    plots = optuna.visualization.matplotlib
    kinds: dict[str, Callable[..., object]] = {"history": plots.plot_optimization_history, "settings": plots.plot_slice}
    for name, plot in kinds.items():
        with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
            plot(study, target_name="1 / PSNR")
        with atomic_write(folder / f"{name}.png") as partial:
            pyplot.savefig(partial, format="png", bbox_inches="tight")
        pyplot.close()
