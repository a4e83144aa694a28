"""Open the stored study that one search's workers share."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage

from unmurk.errors import UnmurkError, UsageError
from unmurk.tuning.pso import USUAL
from unmurk.tuning.sampler import CONSTANTS, SwarmSampler

STUDY_FORMAT = 2  # Format 1 did not record the starting weights or the method.
STUDY_NAME = "unmurk"
JOURNAL_NAME = "study.log"
DEFAULT_OPTIMISER = "tpe"  # the winner in docs/tuning.md
DEFAULT_SWARM = 6


class Method(NamedTuple):
    """How a study's trials are picked. The study records it, so that it resumes alike when the defaults change."""

    optimiser: str
    swarm_size: int
    constants: Sequence[float] | None

    def sampler(self, budget: int, seed: int | None) -> BaseSampler:
        if self.optimiser == "tpe":
            return TPESampler(n_startup_trials=self.swarm_size, seed=seed)
        if self.optimiser == "random":
            return RandomSampler(seed)
        return SwarmSampler(self.optimiser, self.swarm_size, budget, seed, self.constants)


_FORMAT_1_METHOD = Method("smpso", 6, USUAL)


def make_sampler(optimiser: str, swarm_size: int, budget: int, seed: int | None) -> BaseSampler:
    return Method(optimiser, swarm_size, None).sampler(budget, seed)


def choose_method(stored: dict[str, Any], optimiser: str | None, swarm_size: int | None, tuner: str | None) -> Method:
    """What was asked for; else the stored study's own; else the recipe's `tuner`; else the default."""
    name = optimiser or tuner or DEFAULT_OPTIMISER
    method = Method(name, DEFAULT_SWARM, CONSTANTS.get(name))
    if stored:
        own = Method(**stored["method"]) if "method" in stored else _FORMAT_1_METHOD
        method = own if optimiser in (None, own.optimiser) else method._replace(swarm_size=own.swarm_size)
    return method._replace(swarm_size=swarm_size or method.swarm_size)


def stored_study(folder: Path) -> dict[str, Any]:
    """The `format` and `method` of the folder's study, and as its `job` its objective's identity. Empty if new."""
    stored = _study(folder).user_attrs.get("unmurk", {}) if (folder / JOURNAL_NAME).exists() else {}
    if stored and stored["format"] not in range(1, STUDY_FORMAT + 1):
        raise UnmurkError(
            f"the study in {folder} has format {stored['format']}", f"this release reads up to {STUDY_FORMAT}"
        )
    return stored


def open_study(folder: Path, identity: dict[str, Any], method: Method, budget: int, seed: int | None) -> optuna.Study:
    """Start the folder's study, or join it if it has the same `identity`: all that makes scores comparable."""
    folder.mkdir(parents=True, exist_ok=True)
    study = _study(folder, method.sampler(budget, seed))
    if "unmurk" not in study.user_attrs:
        study.set_user_attr("unmurk", {"format": STUDY_FORMAT, "job": identity, "method": method._asdict()})
    if changed := [name for name, value in stored_study(folder)["job"].items() if identity[name] != value]:
        raise UsageError(f"the study in {folder} differs in its {', '.join(changed)}", "name another folder with -o")
    if study.trials:
        study.sampler.reseed_rng()  # With the same seed, TPE and random search would repeat the earlier trials.
    return study


def _study(folder: Path, sampler: BaseSampler | None = None) -> optuna.Study:
    path = str(folder / JOURNAL_NAME)
    # The default lock is a symbolic link, for which Windows asks a privilege. Both kinds exclude each other.
    storage = JournalStorage(JournalFileBackend(path, JournalFileOpenLock(path)))
    return optuna.create_study(storage=storage, study_name=STUDY_NAME, sampler=sampler, load_if_exists=True)
