"""Score denoising over time against denoising each frame alone, and against ffmpeg's filters after the same curve.

python benchmarks/temporal.py [--photo PHOTO] [--frames 24] [--noise 2.5] [--no-peers]

The footage is cut from a clean photo, underexposed by four stops, and given a sensor's shot and read noise. Every
method gets the same plan, and is scored by its PSNR against the clean footage after that plan's curve, over all frames.
Each of ffmpeg's filters is tried at several strengths, and its best is shown.
"""

import argparse
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from unmurk import Enhancer, LiveEnhancer
from unmurk.live import Look

WIDTH, HEIGHT = 256, 192
PEERS = {
    "hqdn3d": [f"hqdn3d={space}:{space}:{time}:{time}" for space in (6, 14, 24) for time in (10, 24, 45)],
    "atadenoise": [
        "atadenoise=s=15:" + ":".join(f"{plane}a={min(level, 0.3)}:{plane}b={3 * level}" for plane in range(3))
        for level in (0.06, 0.12, 0.2, 0.3)
    ],
    "nlmeans": [f"nlmeans={strength}:5:5:9:9" for strength in (4, 7, 11)],
}


def scenes(photo: Image.Image) -> dict[str, Callable[[int], np.ndarray]]:
    """Each gives the clean frame with a number."""

    def view(left: float, top: float, source: Image.Image = photo) -> np.ndarray:
        box = left, top, left + 1.25 * WIDTH, top + 1.25 * HEIGHT
        return np.array(source.resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS, box))

    def walk(number: int) -> np.ndarray:
        frame, left = view(100, 60), 10 + 5 * number % (WIDTH - 60)
        frame[50:170, left : left + 40] = data.astronaut()[60:300:2, 180:260:2]
        return frame

    turns = [photo, *map(photo.transpose, (Image.Transpose.ROTATE_180, Image.Transpose.FLIP_LEFT_RIGHT))]
    return {
        "still": lambda n: view(100, 60),
        "slow pan": lambda n: view(100 + 1.7 * n % 150, 60 + 0.4 * n % 90),
        "walking figure": walk,
        "fast motion": lambda n: view(135 + 130 * np.sin(n / 2.5), 75 + 70 * np.cos(n / 1.7)),
        "a cut every 2 frames": lambda n: view(40 * (n // 2 % 5), 60, turns[n // 2 % 3]),
    }


def filmed(frame: np.ndarray, noise: float, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The dark frame without noise, in floats, and as a camera stores it."""

    def encoded(light: np.ndarray) -> np.ndarray:
        return np.where(light < 0.0031308, 12.92 * light, 1.055 * np.abs(light) ** (1 / 2.4) - 0.055).clip(0, 1)

    light = (frame / 255) ** 2.2 / 16
    noisy = light + noise * random.normal(size=light.shape) * np.sqrt(2e-4 * light + 4e-4**2)
    return encoded(light).astype(np.float32), np.rint(255 * encoded(noisy)).astype(np.uint8)


def psnr(frames: list[np.ndarray] | np.ndarray, clean: np.ndarray) -> float:
    return float(-10 * np.log10(np.mean((np.array(frames, np.float32) / 255 - clean) ** 2)))


def through_ffmpeg(frames: np.ndarray, filter: str) -> np.ndarray:
    raw = "-f", "rawvideo", "-pix_fmt", "rgb24"
    command = "ffmpeg", "-v", "error", *raw, "-s", f"{WIDTH}x{HEIGHT}", "-i", "-", "-vf", f"format=yuvj444p,{filter}"
    output = subprocess.run([*command, *raw, "-"], input=frames.tobytes(), capture_output=True, check=True).stdout
    return np.frombuffer(output, np.uint8).reshape(frames.shape)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photo", type=Path, help="of at least 600x400")
    parser.add_argument("--frames", type=int, default=24)
    parser.add_argument("--noise", type=float, default=2.5)
    parser.add_argument("--no-peers", action="store_true")
    arguments = parser.parse_args()
    photo = Image.open(arguments.photo).convert("RGB") if arguments.photo else Image.fromarray(data.coffee())
    enhancer, curve = Enhancer("dark", threads=1), Enhancer("dark", fast=True, threads=1)
    peers = {} if arguments.no_peers else PEERS
    print("| Scene | Curve only | Frame by frame | Over time |", *(f"`{name}` |" for name in peers))
    print("|---" * (4 + len(peers)) + "|")
    for name, scene in scenes(photo).items():
        random, live, rows = np.random.default_rng(0), LiveEnhancer(enhancer), []
        for number in range(arguments.frames):
            clean, noisy = filmed(scene(number), arguments.noise, random)
            look = live.look(noisy)
            averaged, told = live.denoise(noisy, look)
            pairs = (look, curve, clean), (look, curve, noisy), (look, enhancer, noisy), (told, enhancer, averaged)
            rows.append([Look.apply(*each) for each in pairs])
        clean, *results = map(np.array, zip(*rows, strict=True))
        scores = [psnr(result, clean) for result in results]
        scores += [max(psnr(through_ffmpeg(results[0], each), clean) for each in tried) for tried in peers.values()]
        print(f"| {name} |", *(f"{score:.2f} |" for score in scores), flush=True)


if __name__ == "__main__":
    main()
