"""Draw "dead leaves": overlapping shapes whose sizes follow a power law, as those of things in photos do.

They have no noise of their own, and more hard edges and fine lines than any set of photos.
"""

import numpy as np
from PIL import Image, ImageChops, ImageDraw, ImageFont

SIDE, OVERSAMPLING = 384, 2
LETTERS = list("ABCDEFGHKLMNPRSTUVWXYZabcdefghkmnoprstuwxyz0123456789")


def dead_leaves(palette: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Discs, polygons, lines and words in the colours of a photo, under that photo's smooth shading."""
    side = SIDE * OVERSAMPLING
    colours = np.asarray(palette.resize((24, 24))).reshape(-1, 3)
    canvas = Image.new("RGB", (side, side), tuple(colours[0]))
    pen, smallest = ImageDraw.Draw(canvas), rng.uniform(3, 16)
    for radius in np.minimum(smallest / rng.random(int(6e4 / smallest**2) + 40) ** 0.6, side / 3):
        centre, colour, kind = rng.uniform(0, side, 2), tuple(colours[rng.integers(len(colours))]), rng.random()
        if kind < 0.45:
            pen.circle(tuple(centre), radius, colour)
        elif kind < 0.85:
            pen.polygon([tuple(centre + radius * rng.normal(size=2)) for _ in range(rng.integers(3, 5))], colour)
        elif kind < 0.96:
            pen.line([*centre, *(centre + 8 * radius * rng.normal(size=2))], colour, int(rng.integers(2, 7)))
        else:
            font = ImageFont.load_default(int(rng.integers(16, 70)))
            pen.text(tuple(centre), "".join(rng.choice(LETTERS, 7)), colour, font)
    shading = Image.fromarray(rng.integers(170, 256, (6, 6), np.uint8)).resize(canvas.size, Image.Resampling.BICUBIC)
    return ImageChops.multiply(canvas, shading.convert("RGB")).resize((SIDE, SIDE), Image.Resampling.LANCZOS)
