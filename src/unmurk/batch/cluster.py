"""Run jobs on a Ray cluster, as a Ray Data pipeline over a pool of actors. Only names pass through the driver."""

import os
import pickle
import sys
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import islice

from unmurk.batch.connection import check_address, connected, native_log_muted
from unmurk.batch.jobs import Job, Outcome, Report
from unmurk.errors import UnmurkError
from unmurk.files import FileOptions, is_clip
from unmurk.settings import Settings

# Ray Data takes no generator, so the plan goes to it in waves. They are long enough to make a pool's start cheap.
WAVE_PER_ACTOR = 1000
SHORTEST_WAVE = 20_000
# Pictures travel in parcels, since each task costs the driver some milliseconds. A parcel is reported when all of it
# is done, so only a large pool, which reports often anyway, gets large ones.
SMALL_PARCEL, LARGE_PARCEL = 32, 256

# Workers must reach the store that the driver listed, as the same user.
_S3_SETTINGS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_ENDPOINT_URL",
    "AWS_ENDPOINT_URL_S3",
    "AWS_DEFAULT_REGION",
    "AWS_PROFILE",
    "AWS_EC2_METADATA_DISABLED",
    "FSSPEC_S3_ENDPOINT_URL",
)


class ClusterRunner:
    """Runs jobs as `Runner` does, on the cluster at `address`, or on a new one here if that is "local".

    It connects when there is first a job to do, and uses at most `cores` actors.
    """

    def __init__(self, address: str, settings: Settings, options: FileOptions, cores: int | None = None) -> None:
        check_address(address)
        self._address, self._settings, self._options, self._cores = address, settings.by_value(), options, cores
        self._connection = ExitStack()
        self._environment: dict[str, str] | None = None

    def run(self, jobs: Iterable[Job], report: Report) -> None:
        jobs = iter(jobs)
        for first in jobs:
            if self._environment is None:
                self._environment = self._connection.enter_context(connected(self._address))
            actors = min(_room_for_actors(self._settings.device), self._cores or sys.maxsize)
            wave = [first, *islice(jobs, max(SHORTEST_WAVE, WAVE_PER_ACTOR * actors) - 1)]
            _run_parcels(list(_parcels(wave, actors)), self._settings, self._options, self._environment, actors, report)

    def close(self) -> None:
        self._connection.close()


def _room_for_actors(device: str) -> int:
    import ray

    resources = ray.cluster_resources()
    if device == "cuda" and not resources.get("GPU"):
        raise UnmurkError("the Ray cluster has no GPU", "leave out --device cuda")
    return max(1, int(resources.get("GPU" if device == "cuda" else "CPU", 0)))


def _parcels(wave: Sequence[Job], actors: int) -> Iterator[list[Job]]:
    """Clips first and singly, then pictures in parcels that shrink, so that the actors end together."""
    yield from ([job] for job in wave if is_clip(job.source.name))
    pictures = [job for job in wave if not is_clip(job.source.name)]
    start, largest = 0, min(max(actors, SMALL_PARCEL), LARGE_PARCEL)
    while start < len(pictures):
        size = min(max((len(pictures) - start) // (4 * actors), 1), largest)
        yield pictures[start : start + size]
        start += size


def _run_parcels(
    parcels: list[list[Job]],
    settings: Settings,
    options: FileOptions,
    environment: dict[str, str],
    actors: int,
    report: Report,
) -> None:
    import ray.data
    from ray.exceptions import RayError

    from unmurk.batch.actors import Attempts, Restore

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    context.execution_no_progress_timeout_s = -1  # One clip may take hours.

    rows = [
        {"number": number, "jobs": pickle.dumps([job.absolute() for job in parcel])}
        for number, parcel in enumerate(parcels)
    ]
    uses_store = not all(job.is_local for parcel in parcels for job in parcel)
    environment = environment | {name: os.environ[name] for name in _S3_SETTINGS if uses_store and name in os.environ}
    # Ray logs an error, once a process, when a restartable actor takes an argument from the object store, as all of
    # Ray Data's do. It is a false alarm while the argument is held. This actor sets it off where it can be muted.
    no_attempts = ray.put(Counter[str]())
    with native_log_muted():
        attempts = ray.remote(num_cpus=0, max_restarts=-1, max_task_retries=-1)(Attempts).remote(no_attempts)
    answers = ray.data.from_items(rows, override_num_blocks=len(rows)).map_batches(
        Restore,
        fn_constructor_args=(settings, options, environment, attempts),
        batch_size=1,
        compute=ray.data.ActorPoolStrategy(size=min(actors, len(rows)), max_tasks_in_flight_per_actor=2),
        num_cpus=1,
        num_gpus=int(settings.device == "cuda"),
    )
    try:
        for answer in answers.iter_rows():
            for job, outcome in zip(parcels[answer["number"]], pickle.loads(answer["outcomes"]), strict=True):
                report(_as_spelled(job, outcome))
    except RayError as error:
        raise UnmurkError("the Ray workers failed", str(error).strip().splitlines()[-1]) from error


def _as_spelled(job: Job, outcome: Outcome) -> Outcome:
    """`outcome` with its paths as the user gave them. Workers were sent absolute ones."""
    target, comparison = outcome.target and job.target, outcome.comparison and job.comparison
    return replace(outcome, source=job.source, target=target, comparison=comparison)
