"""Match the files in another tool's output folder with the pictures that they were made from."""

from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from fnmatch import fnmatchcase
from itertools import combinations
from pathlib import Path
from typing import Any, NamedTuple

from unmurk.evaluation.layouts import DEGRADED_WORDS, REFERENCE_WORDS, folded, pictures_under, words
from unmurk.evaluation.pairs import existing_folder, refuse

type Words = tuple[str, ...]
_SIDE_WORDS = DEGRADED_WORDS | REFERENCE_WORDS


class Reading(NamedTuple):
    """One way to split a result's name: a prefix, a degraded picture's name and a suffix."""

    prefix: Words
    name: Words
    suffix: Words


def find_results(pictures: Iterable[Path], folder: Path | str, pattern: str = "*") -> dict[Path, Path]:
    """The result of each picture that has one: named as the picture, with any prefix or suffix, in any subfolder.

    Raises:
        UnmurkError: naming the pictures whose result is in doubt.
    """
    folder, pictures = existing_folder(folder), list(dict.fromkeys(pictures))
    results = [path for path in pictures_under(folder) if fnmatchcase(folded(path.name), folded(pattern))]
    picture_names = {picture: _names(picture.absolute()) for picture in pictures}
    result_names = {result: _names(result.relative_to(folder)) for result in results}

    def likeness(picture: Path, result: Path) -> tuple[int, bool]:
        """How many of the result's folders are named as the picture's, and whether it has the very name."""
        (*above, name), (*inside, other) = picture_names[picture], result_names[result]
        return sum(part in above for part in inside), name == other

    offers = defaultdict(list)
    for result, named in _pictures_named(results, pictures):
        for picture in _best(named, [likeness(picture, result) for picture in named]):
            offers[picture].append(result)
    found = {each: _best(offers[each], [likeness(each, result) for result in offers[each]]) for each in pictures}
    claims = Counter(result for chosen in found.values() for result in chosen)
    doubts = []
    for picture, chosen in found.items():
        if len(chosen) > 1:
            doubts.append(f"{picture} has several results: {', '.join(map(str, chosen))}")
        elif chosen and claims[chosen[0]] > 1:
            doubts.append(f"{chosen[0]} may be the result of {picture} or of another picture")
    refuse(doubts, folder, "Keep each set's results in a folder of its name, or pick files with 'DIR/*_out.png'.")
    return {picture: chosen[0] for picture, chosen in found.items() if chosen}


def _names(path: Path) -> list[str]:
    return [folded(name) for name in (*path.parent.parts, path.stem)]


def _pictures_named(results: list[Path], pictures: list[Path]) -> Iterator[tuple[Path, list[Path]]]:
    """The pictures that each result's name may speak of.

    `epoch2_1` holds the names of both `1` and `2`. A tool names its files alike, so the reading that wins is the one
    whose prefix and suffix explain the most files of the same folder.
    """
    by_stem, by_words, by_bare_words = defaultdict(list), defaultdict(list), defaultdict(list)
    for picture in pictures:
        said = tuple(words(picture.stem))
        by_stem[folded(picture.stem)].append(picture)
        by_words[said].append(picture)
        by_bare_words[_bare(said)].append(picture)
    known = {name: named for name, named in (by_bare_words | by_words).items() if name}
    neighbours: dict[Path, dict[Path, set[Reading]]] = defaultdict(dict)
    for result in results:
        neighbours[result.parent][result] = set(_readings(tuple(words(result.stem)), known))
    for readings in neighbours.values():
        prefixes = Counter(prefix for own in readings.values() for prefix in {each.prefix for each in own})
        suffixes = Counter(suffix for own in readings.values() for suffix in {each.suffix for each in own})
        commonest = max(prefixes.values(), default=0)
        for result, own in readings.items():
            # A stray `loss_epoch_3` must not stand in for the missing result of `3`.
            usual = [each for each in sorted(own) if not each.prefix or prefixes[each.prefix] > commonest / 2]
            best = _best(usual, [(prefixes[each.prefix] + suffixes[each.suffix], len(each.name)) for each in usual])
            named = list(dict.fromkeys(picture for each in best for picture in known[each.name]))
            yield result, by_stem.get(folded(result.stem), named)


def _readings(said: Words, known: Container[Words]) -> Iterator[Reading]:
    for start, end in combinations(range(len(said) + 1), 2):
        name = said[start:end] if said[start:end] in known else _bare(said[start:end])
        if name in known:
            yield Reading(_bare(said[:start]), name, _bare(said[end:]))


def _bare(said: Words) -> Words:
    """Without the words for a side, since a tool may call the result of `low1` `normal1`."""
    return tuple(word for word in said if word not in _SIDE_WORDS)


def _best[Item](items: list[Item], merits: list[Any]) -> list[Item]:
    best = max(merits, default=None)
    return [item for item, merit in zip(items, merits, strict=True) if merit == best]
