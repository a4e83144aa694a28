"""How results look on real photos, which have no reference: the first tables of docs/quality.md.

    python benchmarks/look.py DATA     # DATA holds real-dark, real-haze and good

The measures are those of `unmurk.evaluation.look`. Unlike `unmurk evaluate`, this reduces each photo before it is
restored, and prints the 10th percentile, the median and the 90th.
"""

import sys
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from unmurk.evaluation.look import (
    OF_A_RESULT,
    SIDE,
    Look,
    Restore,
    between_bars,
    black_level,
    colour_kept,
    dim_mist,
    dusk_step,
    far_contrast,
    highlights_kept,
    reframed,
    shadows_lifted,
)

MEASURES = {
    "real-dark": (highlights_kept, colour_kept, shadows_lifted, black_level, reframed, between_bars),
    "real-haze": (far_contrast, dim_mist, reframed),
    "good": (dusk_step,),
}


def load(path: Path, side: int = SIDE) -> np.ndarray:
    return Look(np.asarray(ImageOps.exif_transpose(Image.open(path)).convert("RGB")), side).pixels


def measure(fix: Restore, data: str | Path, folders: Iterable[str] = MEASURES) -> dict[tuple[str, str], np.ndarray]:
    """{(folder, measure): (10th percentile, median, 90th percentile)}"""
    figures = {}
    for folder in folders:
        rows = []
        for photo in map(load, sorted(Path(data, folder).iterdir())):
            looks = Look(photo), Look(fix(photo))
            rows.append([one(*looks) if one in OF_A_RESULT else one(fix, photo) for one in MEASURES[folder]])
        for one, values in zip(MEASURES[folder], zip(*rows, strict=True), strict=True):
            figures[folder, one.__name__] = np.nanquantile(values, (0.1, 0.5, 0.9))
    return figures


if __name__ == "__main__":
    import unmurk

    for (folder, name), figures in measure(unmurk.enhance, sys.argv[1]).items():
        print(f"{folder:10} {name:16}", *(f"{figure:6.2f}" for figure in figures))
