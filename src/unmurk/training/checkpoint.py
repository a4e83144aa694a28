"""A run's whole state in one safetensors file, which is replaced atomically and holds no code."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from accelerate import Accelerator
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from unmurk.atomic import atomic_write
from unmurk.engine.models import MANIFEST, ModelRecord
from unmurk.errors import UnmurkError, UsageError
from unmurk.training.learner import Learner
from unmurk.training.progress import Row, TrainingProgress
from unmurk.training.recipe import BUDGETS, Recipe
from unmurk.training.stored import CHECKPOINT, checkpoint_notes, format_1_start, record_of

FORMAT = 2  # Format 1 had no best weights, and only named the starting model, whose manifest is now held.
_FREE_TO_CHANGE = {
    *BUDGETS,
    "precision",
    "workers",
    "cache_gb",
    "checkpoint_seconds",
    "features_folder",
    "keep",
    "tuner",
}
_WAY_OUT = "choose another folder, or add --overwrite to replace it"


class Checkpoint:
    def __init__(self, folder: Path, recipe: Recipe, data_digest: str) -> None:
        self._folder, self._path, self._recipe = folder, folder / CHECKPOINT, recipe
        self._run = recipe.model_dump(mode="json", exclude=_FREE_TO_CHANGE) | {"data": data_digest}

    def save(self, learner: Learner, progress: TrainingProgress) -> None:
        start = {"name": learner.start.name, "manifest": learner.start.manifest()}
        notes = json.dumps({"format": FORMAT, "run": self._run, "start": start, "progress": asdict(progress)})
        tensors = {key: tensor.cpu().contiguous() for key, tensor in learner.state().items()}
        with atomic_write(self._path) as partial:
            partial.write_bytes(save(tensors, {"unmurk": notes}))

    def resume(self, accelerator: Accelerator, overwrite: bool) -> tuple[Learner, TrainingProgress] | None:
        """This same run where it stopped, or None. Anything else in the folder is replaced only with `overwrite`."""
        try:
            return self._load(accelerator)
        except UnmurkError:
            if overwrite:
                return None
            raise

    def _load(self, accelerator: Accelerator) -> tuple[Learner, TrainingProgress] | None:
        if not self._path.exists():
            if (self._folder / MANIFEST).exists():
                raise UsageError(f"{self._folder} already holds a model", _WAY_OUT)
            return None
        try:
            notes = checkpoint_notes(self._folder)
            self._check_same_run(notes)
            progress = TrainingProgress(**notes["progress"])
            progress.history = [Row(*row) for row in progress.history]
            return Learner(self._recipe, accelerator, self._start(notes), load_file(self._path)), progress
        except UnmurkError:
            raise
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise UnmurkError(f"{self._path} is damaged ({error})", _WAY_OUT) from error

    def _start(self, notes: dict[str, Any]) -> ModelRecord:
        if notes["format"] == 1:
            return format_1_start(self._recipe.model)
        return record_of(notes["start"]["manifest"], Path(notes["start"]["name"]))

    def _check_same_run(self, notes: dict[str, Any]) -> None:
        if notes["format"] not in range(1, FORMAT + 1):
            raise UnmurkError(
                f"{self._path} has format {notes['format']}, and this release reads up to {FORMAT}", _WAY_OUT
            )
        if differing := [key for key, value in self._run.items() if notes["run"][key] != value]:
            raise UsageError(f"{self._folder} holds a run that differs in {', '.join(differing)}", _WAY_OUT)
