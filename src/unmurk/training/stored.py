"""What a stored run or study needs to go on as it began, after the shipped recipes and networks have changed."""

import json
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open

from unmurk.engine.manifest import parse_manifest
from unmurk.engine.models import MANIFEST, ModelRecord, find_model
from unmurk.errors import UsageError
from unmurk.training.recipe import FORMAT, Recipe

CHECKPOINT = "checkpoint.safetensors"
_FORMAT_1_MODELS = Path(__file__).with_name("format_1")


def checkpoint_notes(folder: Path) -> dict[str, Any]:
    """All that a checkpoint holds but its tensors."""
    with safe_open(folder / CHECKPOINT, "numpy") as file:
        return dict(json.loads(file.metadata()["unmurk"]))


def stored_run(folder: Path) -> Mapping[str, Any]:
    """The recipe's keys and the data's digest of the run in a folder, if any. `Checkpoint` reports damage."""
    with suppress(OSError, SafetensorError, KeyError, TypeError, ValueError):
        return dict(checkpoint_notes(folder)["run"])
    return {}


def recipe_for(stored: Mapping[str, Any], choose: Callable[[int], Recipe]) -> Recipe:
    """A command's recipe: with the named recipes of format 1 if that gives the stored one, and else with today's.

    Args:
        stored: the keys of the recipe that the output folder holds, or nothing.
        choose: reads the command, with the named recipes of the given format.
    """
    if stored:
        with suppress(UsageError):
            earlier = choose(1)
            if all(stored.get(key, value) == value for key, value in earlier.model_dump(mode="json").items()):
                return earlier
    return choose(FORMAT)


def format_1_start(model: str) -> ModelRecord:
    """The model that a checkpoint or a study of format 1 means by this name or folder."""
    if model not in ("dark", "haze"):
        return find_model(model)
    return record_of((_FORMAT_1_MODELS / model / MANIFEST).read_text(), _FORMAT_1_MODELS / model)


def record_of(manifest: str, folder: Path) -> ModelRecord:
    """A record for training, which needs none of a model's graphs."""
    return ModelRecord(**vars(parse_manifest(manifest.encode())), folder=folder)
