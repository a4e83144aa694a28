"""What runs on a cluster's nodes."""

import os
import pickle
from collections import Counter
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
import ray

from unmurk import Enhancer
from unmurk.batch.jobs import Action, Job, Outcome, Status
from unmurk.batch.runner import Runner
from unmurk.batch.storage import Kind, LocalPath
from unmurk.files import FileOptions
from unmurk.settings import Settings

# How often an actor may die with one file in hand before the file counts as failed. Decoders run in a process below
# the actor, so this is for what takes both down, as Ray does when a node runs out of memory.
LIVES = 2


class Attempts:
    """Counts work that was begun and not ended. Ray retries a dead worker's task for ever, and does not say so."""

    def __init__(self, begun: Counter[Hashable]) -> None:
        self._open = begun

    def begin(self, key: Hashable) -> int:
        """Returns how many attempts came before this one."""
        self._open[key] += 1
        return self._open[key] - 1

    def end(self, key: Hashable) -> None:
        del self._open[key]


class Restore:
    """Answers each row, a numbered parcel of pickled jobs, with their outcomes in order."""

    def __init__(self, settings: Settings, options: FileOptions, environment: Mapping[str, str], attempts: Any) -> None:
        os.environ.update(environment)
        Enhancer.from_settings(settings)  # A model that this node cannot find ends the run, not each file.
        self._runner = Runner(settings, options, cores=1)
        self._attempts = attempts

    def __call__(self, rows: Mapping[str, np.ndarray]) -> dict[str, Any]:
        parcels = zip(rows["number"].tolist(), map(pickle.loads, rows["jobs"]), strict=True)
        return {"number": rows["number"], "outcomes": [pickle.dumps(self._run_parcel(*parcel)) for parcel in parcels]}

    def _run_parcel(self, number: int, jobs: list[Job]) -> list[Outcome]:
        is_retry = ray.get(self._attempts.begin.remote(number))
        # After a death the files go singly, so that if one of them was the cause, it fails alone.
        return [self._run_alone(job) for job in jobs] if is_retry else self._run(jobs)

    def _run_alone(self, job: Job) -> Outcome:
        if ray.get(self._attempts.begin.remote(job.source.address)) >= LIVES:
            return Outcome(job.source, Status.FAILED, "its worker died each time, perhaps for lack of memory")
        (outcome,) = self._run([job])
        ray.get(self._attempts.end.remote(job.source.address))
        return outcome

    def _run(self, jobs: list[Job]) -> list[Outcome]:
        outcomes = {}
        for job in jobs:
            # The driver made the folder. Making it again here would leave the result on this node's own disk.
            if (
                job.action is not Action.READ
                and isinstance(job.target, LocalPath)
                and job.target.parent.kind() is Kind.MISSING
            ):
                reason = f"a worker cannot see {job.target.parent}; use a path that all nodes share, or a bucket"
                outcomes[job.source] = Outcome(job.source, Status.FAILED, reason)
        reachable = [job for job in jobs if job.source not in outcomes]
        self._runner.run(reachable, lambda outcome: outcomes.update({outcome.source: outcome}))
        return [outcomes[job.source] for job in jobs]
