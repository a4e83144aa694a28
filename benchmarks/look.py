"""How results look on real photos, which have no reference.

    python benchmarks/look.py DATA     # DATA holds real-dark, real-haze and good

Each measure takes a function from uint8 RGB to uint8 RGB, and a photo. They guard against known faults, and are no
substitute for looking: a picture can meet them all and be ugly.
"""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from scipy.ndimage import gaussian_filter, minimum_filter

Photo = np.ndarray
Fix = Callable[[Photo], Photo]


def load(path: Path, side: int = 640) -> Photo:
    image = ImageOps.exif_transpose(Image.open(path)).convert("RGB")
    image.thumbnail((side, side))
    return np.array(image)


def exposed(photo: Photo, stops: float) -> Photo:
    x = photo / 255
    x = (np.where(x <= 0.04045, x / 12.92, ((x + 0.055) / 1.055) ** 2.4) * 2.0**stops).clip(0, 1)
    return (255 * np.where(x <= 0.0031308, 12.92 * x, 1.055 * x ** (1 / 2.4) - 0.055)).round().astype("u1")


def level(photo: Photo, sigma: float = 4) -> np.ndarray:
    return gaussian_filter(photo.mean(2), sigma)


def texture(photo: Photo) -> np.ndarray:
    return np.abs(level(photo, 1) - level(photo, 4))


def over(values: np.ndarray, where: np.ndarray) -> float:
    return values[where].mean() if where.mean() > 0.01 else np.nan


def highlights_kept(fix: Fix, photo: Photo) -> float:
    """Texture after / before, inside areas that were already bright."""
    bright = minimum_filter(level(photo, 1), 15) > 130
    return over(texture(fix(photo)), bright) / over(texture(photo), bright)


def colour_kept(fix: Fix, photo: Photo) -> float:
    """Saturation after / before, where the colour was clear."""
    before, after = (gaussian_filter(p.astype(float), (2, 2, 0)) + 1e-6 for p in (photo, fix(photo)))
    clear = (before.max(2) > 40) & (np.ptp(before, axis=2) > 0.3 * before.max(2))
    return over(np.ptp(after, axis=2) / after.max(2), clear) / over(np.ptp(before, axis=2) / before.max(2), clear)


def shadows_lifted(fix: Fix, photo: Photo) -> float:
    """Brightness after / before, in shadows that hold detail."""
    shade = (level(photo) > 8) & (level(photo) < 45)
    return over(level(fix(photo)), shade) / over(level(photo), shade)


def black_level(fix: Fix, photo: Photo) -> float:
    """What becomes of black, of 255."""
    return over(level(fix(photo)), level(photo) < 3)


def far_contrast(fix: Fix, photo: Photo) -> float:
    """Texture after / before, in the haziest quarter of what is not flat sky."""
    seen, veil = gaussian_filter(texture(photo), 6) > 0.8, minimum_filter(photo.min(2), 15)
    far = seen & (veil >= np.quantile(veil[seen], 0.75))
    return over(texture(fix(photo)), far) / over(texture(photo), far)


def dim_mist(fix: Fix, photo: Photo) -> float:
    """The share of the veil that remains when the photo was taken two stops darker."""
    result = fix(exposed(photo, -2))
    return (result.min(2).mean() / result.std()) / (photo.min(2).mean() / photo.std())


def reframed(fix: Fix, photo: Photo) -> float:
    """How much the brightness of the same pixels differs among four overlapping crops."""
    (height, width), means = photo.shape[:2], []
    y, x = height // 5, width // 5
    for top, left in ((0, 0), (0, x), (y, 0), (y, x)):
        result = fix(photo[top : top + height - y, left : left + width - x].copy())
        means.append(result[y - top : height - y - top, x - left : width - x - left].mean())
    return max(means) / min(means) - 1


def between_bars(fix: Fix, photo: Photo) -> float:
    """How much black bars at its sides change a picture's brightness."""
    width = photo.shape[1]
    framed = fix(np.pad(photo, ((0, 0), (width // 2,) * 2, (0, 0))))
    return abs(framed[:, width // 2 : width // 2 + width].mean() / fix(photo).mean() - 1)


def dusk_step(fix: Fix, photo: Photo) -> float:
    """The largest step in brightness beyond the input's own, of 255, as a good photo fades by 4 stops in tenths."""
    frames = [exposed(photo[::2, ::2], -step / 10) for step in range(41)]
    before, after = np.abs(np.diff([[frame.mean() for frame in frames], [fix(frame).mean() for frame in frames]]))
    return (after - before).max()


MEASURES = {
    "real-dark": (highlights_kept, colour_kept, shadows_lifted, black_level, reframed, between_bars),
    "real-haze": (far_contrast, dim_mist, reframed),
    "good": (dusk_step,),
}


def measure(fix: Fix, data: str | Path, folders: Iterable[str] = MEASURES) -> dict[tuple[str, str], np.ndarray]:
    """{(folder, measure): (10th percentile, median, 90th percentile)}"""
    figures = {}
    for folder in folders:
        photos = [load(path) for path in sorted(Path(data, folder).iterdir())]
        for one in MEASURES[folder]:
            figures[folder, one.__name__] = np.nanquantile([one(fix, photo) for photo in photos], (0.1, 0.5, 0.9))
    return figures


if __name__ == "__main__":
    import unmurk

    for (folder, name), figures in measure(unmurk.enhance, sys.argv[1]).items():
        print(f"{folder:10} {name:16}", *(f"{figure:6.2f}" for figure in figures))
