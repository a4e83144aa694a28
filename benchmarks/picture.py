"""Make the README's picture from scikit-image's public-domain photos: python benchmarks/picture.py OUT.jpg

All three kinds of damage are simulated, by other rules than those that the models were trained on.
"""

import sys

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from skimage import data

import unmurk

HEIGHT, WIDTH, GAP = 300, 420, 6


def stored(pixels: np.ndarray) -> np.ndarray:
    return pixels.round().clip(0, 255).astype(np.uint8)


def grain(level: float) -> np.ndarray:
    noise = gaussian_filter(np.random.default_rng(0).normal(size=(HEIGHT, WIDTH, 3)), (0.6, 0.6, 0.6))
    return level * noise / noise.std()


def fitted(photo: np.ndarray) -> np.ndarray:
    return np.asarray(Image.fromarray(photo).resize((WIDTH, HEIGHT), Image.Resampling.LANCZOS))


def main(output: str) -> None:
    transmission = np.linspace(0.3, 0.5, HEIGHT)[:, None, None]
    cases = {
        "Dark": (0.2 * fitted(data.coffee()[:, 20:580]) + grain(1), "auto"),
        "Noise, at 100%": (data.astronaut()[:HEIGHT, 20 : 20 + WIDTH] + grain(13), "noise"),
        "Haze": (transmission * fitted(data.rocket()[:, 20:620]) * 1.25 + 215 * (1 - transmission), "auto"),
    }
    sheet = Image.new("RGB", (3 * WIDTH + 2 * GAP, 2 * HEIGHT + GAP), "white")
    for column, (name, (damaged, task)) in enumerate(cases.items()):
        pictures = {f"{name} (simulated)": stored(damaged), "unmurk": unmurk.enhance(stored(damaged), task)}
        for row, (label, pixels) in enumerate(pictures.items()):
            picture = Image.fromarray(pixels)
            ImageDraw.Draw(picture).text((10, HEIGHT - 28), label, font_size=17, stroke_width=2, stroke_fill="black")
            sheet.paste(picture, (column * (WIDTH + GAP), row * (HEIGHT + GAP)))
    sheet.save(output, quality=90, subsampling=0)


if __name__ == "__main__":
    main(sys.argv[1])
