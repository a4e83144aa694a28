"""Every measure that an evaluation can report."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from unmurk.errors import UsageError
from unmurk.evaluation import look
from unmurk.evaluation.colour import ciede2000
from unmurk.evaluation.look import Look, Restore
from unmurk.evaluation.metrics import Scores, score, to_8_bits
from unmurk.evaluation.niqe import niqe
from unmurk.evaluation.protocols import Protocol


@dataclass
class Truth:
    """What every method's result for one picture is held against."""

    degraded: np.ndarray
    reference: np.ndarray | None
    protocol: Protocol

    @cached_property
    def look(self) -> Look:
        return Look(self.degraded)


@dataclass
class Attempt:
    """One method's result for one picture. `restore` is None where the result was read from a file."""

    truth: Truth
    result: np.ndarray
    restore: Restore | None

    @property
    def reference(self) -> np.ndarray:
        assert self.truth.reference is not None
        return self.truth.reference

    @cached_property
    def scores(self) -> Scores:
        return score(*map(self.truth.protocol.prepare, (self.result, self.reference)))

    @cached_property
    def look(self) -> Look:
        return Look(self.result)


class Measure(NamedTuple):
    """`better` is 1 where higher is better, -1 where lower is, and 0 where neither is. `take` may give NaN."""

    name: str
    heading: str
    decimals: int
    better: int
    needs_reference: bool
    take: Callable[[Attempt], float]


def _score(name: str, decimals: int, better: int) -> Measure:
    return Measure(name, name.upper(), decimals, better, True, lambda attempt: getattr(attempt.scores, name))


def _look(function: Callable[..., float]) -> Measure:
    def take(attempt: Attempt) -> float:
        if function in look.OF_A_RESULT:
            return function(attempt.truth.look, attempt.look)
        if not (restore := attempt.restore):
            return math.nan
        return function(lambda pixels: to_8_bits(restore(pixels.copy())), attempt.truth.look.pixels)

    # None has a best value: doing nothing keeps every highlight, and a harsh method gains the most contrast.
    return Measure(function.__name__, function.__name__.replace("_", " ").capitalize(), 2, 0, False, take)


_ALL = (
    _score("psnr", 2, 1),
    _score("ssim", 4, 1),
    _score("mse", 1, -1),
    _score("mae", 2, -1),
    _score("ad", 2, 0),
    _score("md", 1, -1),
    Measure("ciede2000", "CIEDE2000", 2, -1, True, lambda attempt: ciede2000(attempt.result, attempt.reference)),
    Measure("niqe", "NIQE", 2, -1, False, lambda attempt: niqe(attempt.result)),
    *map(_look, (*look.OF_A_RESULT, *look.OF_A_METHOD)),
)
MEASURES = {measure.name: measure for measure in _ALL}
_USUAL_WITHOUT_REFERENCES = ("niqe", *(function.__name__ for function in look.OF_A_RESULT))


def choose_measures(names: Iterable[str], has_references: bool) -> list[Measure]:
    """The named measures that a set allows, or with no names, its usual ones."""
    names = list(dict.fromkeys(names))
    if unknown := [name for name in names if name not in MEASURES]:
        raise UsageError(f"there is no measure {unknown[0]!r}", f"choose from {', '.join(MEASURES)}")
    if not names and has_references:
        return [measure for measure in _ALL if measure.needs_reference]
    chosen = [MEASURES[name] for name in names or _USUAL_WITHOUT_REFERENCES]
    return [measure for measure in chosen if has_references or not measure.needs_reference]
