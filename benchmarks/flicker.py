"""Compare the flicker of steadied frames with that of frames restored one by one.

python benchmarks/flicker.py CLIP...

Flicker is the mean change from frame to frame, on a scale of 255: of the whole frame's brightness, and of each of
8x8 areas'. Real motion counts too, and equally on both sides.
"""

import argparse
from pathlib import Path

import numpy as np

from unmurk import Enhancer
from unmurk.live import LiveEnhancer
from unmurk.media.video.source import Clip


def areas(frame: np.ndarray) -> np.ndarray:
    return np.array([[area.mean() for area in np.array_split(band, 8, 1)] for band in np.array_split(frame, 8)])


def flicker(frames: list[np.ndarray]) -> str:
    changes = np.diff(frames, axis=0)
    return f"{np.abs(changes.mean((1, 2))).mean():.2f} / {np.abs(changes).mean():.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+", type=Path)
    enhancer = Enhancer()
    print("| Clip | One by one, whole / areas | Steadied, whole / areas |\n|---|---|---|")
    for path in parser.parse_args().clips:
        live, alone, steadied = LiveEnhancer(enhancer), [], []
        clip = Clip(path)
        with clip.open() as reader:
            for frame in clip.frames(reader):
                rgb = frame.pixels()
                alone.append(areas(enhancer.enhance(rgb)))
                steadied.append(areas(live.enhance(rgb, frame.seconds)))
        print(f"| {path.name} | {flicker(alone)} | {flicker(steadied)} |", flush=True)


if __name__ == "__main__":
    main()
