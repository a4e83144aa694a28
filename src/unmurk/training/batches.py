"""The stream of training batches. Each depends only on its step, so a run resumes with no state but that number."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count

import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from unmurk.errors import UsageError
from unmurk.training.examples import make_examples, seeded
from unmurk.training.mix import Portion
from unmurk.training.pictures import PictureStore, Source
from unmurk.training.recipe import Recipe


class Batches(Dataset[tuple[Tensor, Tensor]]):
    """Step -> this process's part of that step's batch. An epoch has as many examples as there are pictures."""

    def __init__(
        self, recipe: Recipe, portions: list[Portion], process: int = 0, processes: int = 1, workers: int = 0
    ) -> None:
        if recipe.batch % processes:
            raise UsageError(f"a batch of {recipe.batch} does not divide among {processes} processes", "set --batch")
        self._recipe, self._portions, self._workers = recipe, portions, workers
        self._process, self._processes = process, processes
        self._store = PictureStore(recipe.crop, recipe.cache_gb * 1e9 / max(1, workers))
        self.epoch_size = len({source for portion in portions for source in portion.training})
        self._planned_epoch, self._plan = -1, np.empty((0, 2), int)

    def __getitem__(self, step: int) -> tuple[Tensor, Tensor]:
        self._store.set_epoch(step * self._recipe.batch // self.epoch_size)
        with seeded(self._recipe.seed, step, self._process) as rng:
            groups = [
                make_examples(self._portions[portion], sources, self._store, self._recipe, rng)
                for portion, sources in self.sources_at(step).items()
            ]
        inputs, targets = zip(*groups, strict=True)
        return torch.cat(inputs), torch.cat(targets)

    def starting_at(self, step: int) -> Iterator[tuple[Tensor, Tensor]]:
        # A forked worker would inherit OpenMP's and CUDA's state without their threads.
        context = "spawn" if self._workers else None
        return iter(
            DataLoader(self, None, sampler=count(step), num_workers=self._workers, multiprocessing_context=context)
        )

    def sources_at(self, step: int) -> dict[int, list[Source]]:
        """The pictures of a step, under the index of their portion."""
        sources, first = defaultdict(list), step * self._recipe.batch
        for position in range(first + self._process, first + self._recipe.batch, self._processes):
            epoch, place = divmod(position, self.epoch_size)
            if epoch != self._planned_epoch:
                self._planned_epoch, self._plan = epoch, self._plan_epoch(epoch)
            portion, index = self._plan[place]
            sources[portion].append(self._portions[portion].training[index])
        return sources

    def _plan_epoch(self, epoch: int) -> np.ndarray:
        """Rows of (portion, index of a picture in it). A portion repeats no picture until it has used them all."""
        rng = np.random.default_rng([self._recipe.seed, epoch])
        bounds = np.cumsum([0, *(portion.ingredient.share for portion in self._portions)])
        # The random offset gives a small share its turn even in an epoch of a few pictures.
        counts = np.diff((bounds / bounds[-1] * self.epoch_size + rng.random()).astype(int))
        indices = [np.resize(rng.permutation(len(p.training)), n) for p, n in zip(self._portions, counts, strict=True)]
        return rng.permutation(np.column_stack([np.repeat(range(len(counts)), counts), np.concatenate(indices)]))
