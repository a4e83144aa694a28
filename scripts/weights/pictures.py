"""Sort and reduce the openly licensed pictures into the sets that the recipes train on."""

from pathlib import Path

import numpy as np
from depth import invented_depth
from drawings import dead_leaves
from panoramas import developed, views
from PIL import Image

from unmurk.media import read_rgb

DRAWINGS = 80
SMALL_SIDE = 288  # the tone stages and the classifier see 128 pixels


def write_sharp(photos: list[Path], folder: Path) -> None:
    """For the denoisers: photos reduced until their own noise and JPEG blocks are gone, and drawings."""
    folder.mkdir(parents=True, exist_ok=True)
    rng, kept = np.random.default_rng(0), []
    for path in photos:
        photo = Image.fromarray(read_rgb(path))
        scale = 0.75 if path.suffix == ".png" else min(0.55, 1400 / max(photo.size))
        photo = photo.resize([round(side * scale) for side in photo.size], Image.Resampling.LANCZOS)
        if min(photo.size) < 200 or colourfulness(photo) < 0.04:
            continue
        # A large photo counts as several, as it holds more to learn from.
        across, down = (max(1, side // 420) for side in photo.size)
        width, height = photo.width // across, photo.height // down
        for row, column in np.ndindex(down, across):
            part = photo.crop((column * width, row * height, (column + 1) * width, (row + 1) * height))
            part.save(folder / f"{path.stem}-{row}{column}.png", compress_level=1)
        kept.append(photo.resize((24, 24)))
    for index in range(DRAWINGS):
        dead_leaves(kept[rng.integers(len(kept))], rng).save(folder / f"drawn-{index}.png", compress_level=1)


def write_small(photos: list[Path], panoramas: list[Path], clear: Path, any_key: Path) -> None:
    """For the tone stages and the classifier: the clear, well-exposed pictures with a depth, and those of any key."""
    for folder in (clear / "depth", any_key):
        folder.mkdir(parents=True, exist_ok=True)
    rng = np.random.default_rng(0)

    def write(picture: Image.Image, name: str, may_be_clear: bool = True) -> None:
        picture.save(any_key / name, compress_level=1)
        if may_be_clear and is_clear(picture):
            picture.save(clear / name, compress_level=1)
            invented_depth(picture, rng).save(clear / "depth" / name)

    for path in photos:
        photo = Image.fromarray(read_rgb(path))
        photo.thumbnail((SMALL_SIDE, SMALL_SIDE))
        write(photo, f"{path.stem}.png")
    for path in panoramas:
        for index, light in enumerate(views(path, 10, rng)):
            is_metered = index < 5
            stops = rng.uniform(-0.2, 0.5) if is_metered else rng.uniform(-4, -1)
            write(developed(light, stops, rng), f"view-{path.stem}-{index}.png", is_metered)


def is_clear(photo: Image.Image) -> bool:
    """Well exposed, with some deep shadows, and with things to see in much of it."""
    pixels = np.asarray(photo) / 255
    has_texture = (np.abs(np.diff(pixels.mean(2))) > 0.015).mean() > 0.2
    return 0.28 < pixels.mean() < 0.68 and np.quantile(pixels.min(2), 0.01) < 0.14 and has_texture


def colourfulness(photo: Image.Image) -> float:
    """How much hue varies. It is near 0 for monochrome and toned prints."""
    pixels = np.asarray(photo.resize((32, 32)), float).reshape(-1, 3)
    shares = pixels / (pixels.mean(1, keepdims=True) + 20)
    return float((shares - shares.mean(1, keepdims=True)).std(0).mean() * 2)
