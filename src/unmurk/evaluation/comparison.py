"""Compare methods on sets of pictures."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation.measures import Measure, choose_measures
from unmurk.evaluation.methods import Folder, Method
from unmurk.evaluation.pairs import listing
from unmurk.evaluation.protocols import STANDARD, Protocol
from unmurk.evaluation.results import find_results
from unmurk.evaluation.scoring import LeftOut, Scored, Scorer
from unmurk.evaluation.sets import PictureSet, Sample
from unmurk.evaluation.summary import Summary, summarise
from unmurk.media import upright_size

_MOST_PANELS = 300  # in a page, which then takes some tens of megabytes

log = logging.getLogger(__name__)


@dataclass
class Evaluation:
    """The methods' scores on one set. All are scored on the same pictures, and on the same part of each."""

    pictures: PictureSet
    scorer: Scorer
    left_out: list[LeftOut]
    rows: list[Scored] = field(default_factory=list)

    @property
    def names(self) -> list[str]:
        return [method.name for method in self.scorer.methods]

    @property
    def measures(self) -> list[Measure]:
        return self.scorer.measures

    @cached_property
    def overall(self) -> list[Summary]:
        return summarise(self.rows, self.measures)

    @cached_property
    def subsets(self) -> dict[str, list[Summary]]:
        names = dict.fromkeys(row.sample.subset for row in self.rows if row.sample.subset)
        return {name: summarise([r for r in self.rows if r.sample.subset == name], self.measures) for name in names}


@dataclass(frozen=True)
class Comparison:
    """`chosen` is whether the measures were named, and not the usual ones."""

    evaluations: list[Evaluation]
    protocol: Protocol
    chosen: bool


def compare(
    sets: Sequence[PictureSet],
    methods: Sequence[Method],
    measures: Sequence[str] = (),
    *,
    protocol: Protocol = STANDARD,
    common: bool = False,
    illustrated: bool = False,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Comparison:
    """Score each method on each set. All files are matched, and their headers read, before anything is scored.

    Args:
        measures: names from `MEASURES`. By default, a set gets the full-reference scores if it has references.
        common: where a folder lacks a result or has a cropped one, score what all methods have in common.
        illustrated: keep some pictures for the page.
        progress: is told how many pictures are done, and of how many.

    Raises:
        UnmurkError: naming the results that are missing, in doubt or of another size.
    """
    for kind, named in (("set", sets), ("method", methods)):
        if not named:
            raise UsageError(f"there is no {kind} to compare")
        if twice := [name for name, count in Counter(each.name for each in named).items() if count > 1]:
            raise UsageError(f"the {kind} {twice[0]} is named twice", "leave one out, or name it as NAME=VALUE")
    degraded = [sample.degraded for each in sets for sample in each.samples]
    files: dict[Method, dict[Path, Path]] = {
        method: find_results(degraded, method.path, method.pattern) for method in methods if isinstance(method, Folder)
    }
    if empty := [method.name for method, found in files.items() if not found]:
        raise UnmurkError(f"found no results in {empty[0]}", f"expected a picture whose name holds {degraded[0].stem}")
    evaluations = [_planned(each, methods, files, measures, protocol, common) for each in sets]

    done, total = 0, len(degraded) - sum(len(each.left_out) for each in evaluations)
    for evaluation in evaluations:
        absent = {each.sample for each in evaluation.left_out}
        samples = [sample for sample in evaluation.pictures.samples if sample not in absent]
        panels = len(sets) * (1 + len(evaluation.names) + evaluation.pictures.has_references)
        for row in evaluation.scorer.score(samples, illustrated * max(1, _MOST_PANELS // panels)) if samples else ():
            if isinstance(row, Scored):
                evaluation.rows.append(row)
            else:
                evaluation.left_out.append(row)
            progress(done := done + 1, total)
        _tell_what_is_left_out(evaluation)
    return Comparison(evaluations, protocol, bool(measures))


def _planned(
    pictures: PictureSet,
    methods: Sequence[Method],
    files: Mapping[Method, Mapping[Path, Path]],
    names: Iterable[str],
    protocol: Protocol,
    common: bool,
) -> Evaluation:
    if not (measures := choose_measures(names, pictures.has_references)):
        raise UsageError(f"found no references in {pictures.name}", "name them with --references, or measure niqe")
    if common:  # A tool that was not run on this set would otherwise leave nothing in common.
        methods = [m for m in methods if m not in files or any(s.degraded in files[m] for s in pictures.samples)]
    if not methods:
        raise UnmurkError(f"no folder holds results for {pictures.name}")
    results = {method: files[method] for method in methods if method in files}
    left_out = [LeftOut(s, "; ".join(found)) for s in pictures.samples if (found := [*_faults(s, results, common)])]
    if left_out and not common:
        raise UnmurkError(
            f"cannot score all of {pictures.name}",
            listing([each.reason for each in left_out], "With --common, what all methods have in common is scored."),
        )
    return Evaluation(pictures, Scorer(list(methods), results, measures, protocol), left_out)


def _faults(sample: Sample, results: Mapping[Method, Mapping[Path, Path]], any_size: bool) -> Iterator[str]:
    wanted = upright_size(sample.degraded) if results else (0, 0)
    for method, found in results.items():
        if not (result := found.get(sample.degraded)):
            yield f"{sample.degraded} has no result in {method.name}"
            continue
        try:
            if (size := upright_size(result)) != wanted and not any_size:
                yield f"{result} is {size[0]}x{size[1]}, but {sample.degraded} is {wanted[0]}x{wanted[1]}"
        except UnmurkError as error:
            yield str(error)


def _tell_what_is_left_out(evaluation: Evaluation) -> None:
    name, reasons = evaluation.pictures.name, listing([each.reason for each in evaluation.left_out])
    if not evaluation.rows:
        raise UnmurkError(f"the methods have no picture of {name} in common", reasons)
    if reasons:
        log.warning("Left out of %s, for every method:%s", name, reasons)
    if cropped := [str(row.sample.degraded) for row in evaluation.rows if row.is_cropped]:
        log.warning("Scored on the part that every result covers:%s", listing(cropped))
