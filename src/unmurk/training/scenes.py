"""Hold out whole scenes, so that validation never scores a scene that training has seen."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np
import torch.nn.functional as F

from unmurk.engine.cores import usable_cores
from unmurk.media import read_rgb
from unmurk.training.views import as_batch

_LOOK_SIDE = 16
_ALIKE = 0.6  # the correlation above which two references show the same scene


def look(path: Path) -> np.ndarray:
    """A unit vector for a picture's layout. It hardly changes with the exposure or the file format."""
    pixels = read_rgb(path)
    stride = max(1, min(pixels.shape[:2]) // (8 * _LOOK_SIDE))
    grey = F.adaptive_avg_pool2d(as_batch(pixels[::stride, ::stride]).mean(1), _LOOK_SIDE).sqrt()
    # Steps between neighbours tell scenes apart better than levels do: most have a bright top and a dark bottom.
    steps = np.concatenate([grey.diff(dim=axis).numpy().ravel() for axis in (1, 2)])
    return steps / (np.linalg.norm(steps) + 1e-6)


class Scenes[Item]:
    """Items grouped by scene. `look_of` also finds scenes that recur under other names, as they do in LOL."""

    def __init__(
        self,
        items: Iterable[Item],
        scene_of: Callable[[Item], Hashable],
        look_of: Callable[[Item], np.ndarray] | None = None,
    ) -> None:
        groups = defaultdict(list)
        for item in items:
            groups[scene_of(item)].append(item)
        self._groups = list(groups.values())
        self._looks = None
        if look_of and groups:
            with ThreadPoolExecutor(min(8, usable_cores())) as pool:
                self._looks = np.stack(list(pool.map(look_of, (group[0] for group in self._groups))))

    def held_out(self, share: float, most_scenes: int) -> list[Item]:
        """About `share` of the scenes, the same in every run. The list takes one item from each scene in turn."""
        count = len(self._groups)
        if count < 2 or share == 0:
            return []
        wanted = max(1, round(share * count))
        order = np.random.default_rng(0).permutation(count).tolist()
        held: dict[int, list[Item]] = {}
        families: list[list[Item]] = []
        for index in order[: 10 * most_scenes]:
            if len(held) >= wanted or len(families) == most_scenes:
                break
            family = {other: self._groups[other] for other in self._alike(index) if other not in held}
            if index not in held and len(held) + len(family) <= count // 2:
                held |= family
                families.append(list(chain(*family.values())))
        if not families:  # A fixed camera: every picture is like the others, so only their names can part them.
            families = [self._groups[index] for index in order[: min(wanted, most_scenes)]]
        return [item for item in chain(*zip_longest(*families)) if item is not None]

    def _alike(self, index: int) -> list[int]:
        if self._looks is None:
            return [index]
        return [index, *np.flatnonzero(self._looks @ self._looks[index] > _ALIKE).tolist()]
