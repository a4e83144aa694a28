"""A step for other people's Ray Data pipelines."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from unmurk import Enhancer, PictureInfo
from unmurk.errors import UsageError


class EnhanceBatch:
    """A callable for `Dataset.map_batches` that restores a column of pictures and keeps every other column.

        ray.data.read_images(folder).map_batches(EnhanceBatch, batch_size=8, fn_constructor_kwargs={"fast": True})

    The pictures may differ in size. What was done to each goes into `task_column`, unless that is None. `threads` is
    1 because Ray gives an actor one core unless asked for more. `info` describes every picture, and `options` are those
    of `unmurk.Enhancer`.
    """

    def __init__(
        self,
        *,
        column: str = "image",
        task_column: str | None = "unmurk_task",
        threads: int | None = 1,
        info: PictureInfo | None = None,
        **options: Any,
    ) -> None:
        self._enhancer = Enhancer(threads=threads, **options)
        self._column, self._task_column, self._info = column, task_column, info

    def __call__(self, batch: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
        if self._column not in batch:
            raise UsageError(f"there is no column {self._column!r}", f"set column to one of {', '.join(batch)}")
        pictures = batch[self._column]
        restored, tasks = np.empty_like(pictures), []
        for index, picture in enumerate(pictures):
            plan = self._enhancer.plan(picture, info=self._info)
            restored[index] = self._enhancer.apply(picture, plan)
            tasks.append(plan.task)
        added = {self._task_column: np.array(tasks)} if self._task_column else {}
        return {**batch, self._column: restored, **added}
