"""Score every method on one set, holding one picture and its results for each core."""

import math
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np

from unmurk.engine.cores import usable_cores
from unmurk.errors import UsageError
from unmurk.evaluation.alignment import Area, locate, overlap
from unmurk.evaluation.measures import Attempt, Measure, Truth
from unmurk.evaluation.methods import Function, Method
from unmurk.evaluation.metrics import SSIM_WINDOW
from unmurk.evaluation.previews import Preview, preview
from unmurk.evaluation.protocols import Protocol
from unmurk.evaluation.sets import Sample
from unmurk.media import read_rgb

_WARM_UP = np.s_[:256, :256]


class Scored(NamedTuple):
    """`values` is methods x measures. `seconds` is NaN for a result that was read from a file."""

    sample: Sample
    values: np.ndarray
    seconds: list[float]
    is_cropped: bool
    preview: Preview | None


class LeftOut(NamedTuple):
    sample: Sample
    reason: str


@dataclass(frozen=True)
class Scorer:
    """`files` holds, for each method that is a folder, each degraded picture's result."""

    methods: list[Method]
    files: Mapping[Method, Mapping[Path, Path]]
    measures: list[Measure]
    protocol: Protocol

    def score(self, samples: list[Sample], illustrated: int = 0) -> Iterator[Scored | LeftOut]:
        """Yield each sample's scores, in order. Up to `illustrated` samples, evenly spaced, come with a preview."""
        shown = set(samples[:: math.ceil(len(samples) / illustrated)] if illustrated else [])
        if functions := [method for method in self.methods if isinstance(method, Function)]:
            corner = samples[0].read()[0][_WARM_UP]
            for function in functions:  # Loading a model is no part of a picture's time.
                function.restore(corner.copy())
        with ThreadPoolExecutor(usable_cores()) as pool:
            yield from pool.map(lambda sample: self._score(sample, sample in shown), samples)

    def _score(self, sample: Sample, is_shown: bool) -> Scored | LeftOut:
        degraded, reference = sample.read()
        whole, placed, seconds = Area.of(degraded), [], []
        for method in self.methods:
            result, took = self._result(method, sample, degraded)
            if (place := locate(result, degraded)) is None:
                return LeftOut(sample, f"{self.files[method][sample.degraded]} was resized, not cropped")
            placed.append((result, place))
            seconds.append(took)
        area = overlap([whole, *(place for _, place in placed)])
        if min(area.shape) < SSIM_WINDOW:
            return LeftOut(sample, f"the results of {sample.degraded} share less than {SSIM_WINDOW} pixels a side")

        results = [area.cut(result, place) for result, place in placed]
        references = [] if reference is None else [area.cut(reference, whole)]
        truth = Truth(area.cut(degraded, whole), next(iter(references), None), self.protocol)
        attempts = (
            Attempt(truth, result, method.restore if isinstance(method, Function) else None)
            for method, result in zip(self.methods, results, strict=True)
        )
        values = np.array([[measure.take(attempt) for measure in self.measures] for attempt in attempts])
        shown = preview(truth.degraded, results + references) if is_shown else None
        return Scored(sample, values, seconds, area != whole, shown)

    def _result(self, method: Method, sample: Sample, degraded: np.ndarray) -> tuple[np.ndarray, float]:
        if not isinstance(method, Function):
            return read_rgb(self.files[method][sample.degraded]), math.nan
        own = degraded.copy()  # A function that works in place must not spoil the next one's input.
        start = method.clock()
        result = method.restore(own)
        took = method.clock() - start
        if result.shape != degraded.shape:
            raise UsageError(f"{method.name} changed the shape of {sample.degraded}", f"it gave {result.shape}")
        return result, took
