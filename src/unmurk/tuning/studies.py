"""Open the stored study that one search's workers share."""

from pathlib import Path
from typing import Any

import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage

from unmurk.errors import UnmurkError, UsageError
from unmurk.tuning.sampler import SwarmSampler

STUDY_FORMAT = 2  # Format 1 did not record the starting weights.
STUDY_NAME = "unmurk"
JOURNAL_NAME = "study.log"


def make_sampler(optimiser: str, swarm_size: int, budget: int, seed: int | None) -> BaseSampler:
    if optimiser == "tpe":
        return TPESampler(n_startup_trials=swarm_size, seed=seed)
    return RandomSampler(seed) if optimiser == "random" else SwarmSampler(optimiser, swarm_size, budget, seed)


def stored_study(folder: Path) -> dict[str, Any]:
    """The `format` of the folder's study, and as its `job` the identity of its objective. Empty for a new one."""
    return _study(folder).user_attrs.get("unmurk", {}) if (folder / JOURNAL_NAME).exists() else {}


def open_study(folder: Path, identity: dict[str, Any], sampler: BaseSampler) -> optuna.Study:
    """Start the folder's study, or join it if it has the same `identity`: all that makes scores comparable."""
    folder.mkdir(parents=True, exist_ok=True)
    study = _study(folder, sampler)
    if "unmurk" not in study.user_attrs:
        study.set_user_attr("unmurk", {"format": STUDY_FORMAT, "job": identity})
    stored = study.user_attrs["unmurk"]
    if stored["format"] not in range(1, STUDY_FORMAT + 1):
        raise UnmurkError(
            f"the study in {folder} has format {stored['format']}", f"this release reads up to {STUDY_FORMAT}"
        )
    if changed := [name for name, value in stored["job"].items() if identity[name] != value]:
        raise UsageError(f"the study in {folder} differs in its {', '.join(changed)}", "name another folder with -o")
    if study.trials:
        sampler.reseed_rng()  # With the same seed, TPE and random search would repeat the earlier trials.
    return study


def _study(folder: Path, sampler: BaseSampler | None = None) -> optuna.Study:
    path = str(folder / JOURNAL_NAME)
    # The default lock is a symbolic link, for which Windows asks a privilege. Both kinds exclude each other.
    storage = JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path)))
    return optuna.create_study(storage=storage, study_name=STUDY_NAME, sampler=sampler, load_if_exists=True)
