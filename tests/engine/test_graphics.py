"""Under `auto`, only photographs are restored."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import unmurk
from unmurk.engine.graphics import is_graphic
from unmurk.media import read_rgb

ROWS, COLUMNS = np.indices((240, 320))


def regions(count):
    """The number of the nearest of some random points."""
    points = np.random.default_rng(0).random((count, 2, 1, 1))
    return np.hypot(ROWS - 240 * points[:, 0], COLUMNS - 320 * points[:, 1]).argmin(0)


def screenshot(ground, ink):
    image = Image.new("RGB", (480, 320), ground)
    draw = ImageDraw.Draw(image)
    draw.rectangle((0, 0, 90, 320), tuple(level + 9 for level in ground))
    draw.text((110, 20), "An ordinary line of text in a window\n" * 14, ink, ImageFont.load_default(15))
    return np.asarray(image)


def depth():
    """A floor that runs away, and a ball on it, in millimetres."""
    ball = 2500 - (ROWS - 150) ** 2 - (COLUMNS - 120) ** 2
    return np.where(ball > 0, 2000 - 4 * np.sqrt(np.abs(ball)), 600_000 / (ROWS + COLUMNS / 5 + 90))


def sensed_depth():
    noisy = depth() + np.random.default_rng(0).normal(0, 8, ROWS.shape)
    return np.where(regions(90) % 5 == 0, 0, noisy).astype(np.uint16)


def through_jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


GRAPHICS = {
    "class ids": lambda: np.uint8([0, 1, 2, 7])[regions(12) % 4],
    "two classes": lambda: (regions(30) % 2).astype(np.uint8),
    "instance ids": lambda: regions(80).astype(np.uint16),
    "an empty mask": lambda: np.zeros((240, 320), np.uint8),
    "a coloured mask": lambda: np.uint8([[0, 0, 0], [128, 0, 0], [0, 128, 0], [64, 64, 0]])[regions(12) % 4],
    "depth": lambda: depth().astype(np.uint16),
    "depth in bytes": lambda: (depth() / 80).astype(np.uint8),
    "depth with holes": sensed_depth,
    "a ramp": lambda: (500 + 19 * ROWS).astype(np.uint16),
    "a dark window": lambda: screenshot((30, 30, 36), "silver"),
    "a pale window": lambda: screenshot((200, 204, 208), "dimgrey"),
    "a JPEG of a window": lambda: through_jpeg(screenshot((30, 30, 36), "silver"), 90),
}


@pytest.mark.parametrize("name", GRAPHICS)
def test_what_is_not_a_photograph_keeps_its_values(name):
    picture = GRAPHICS[name]()
    assert is_graphic(np.atleast_3d(picture))
    assert np.array_equal(unmurk.enhance(picture, fast=True), picture)


def test_a_named_task_or_the_callers_word_overrides_that():
    picture = GRAPHICS["a dark window"]() // 2
    for options in ({"task": "dark"}, {"info": unmurk.PictureInfo(is_photo=True)}):
        assert not np.array_equal(unmurk.enhance(picture, fast=True, **options), picture)


def poor_copies(photo):
    grey = photo[..., 1]
    return {
        "as it is": photo,
        "grey": grey,
        "dim": photo // 8,
        "dim and grey": grey // 8,
        "12 bits in 16": grey.astype(np.uint16) * 16,
        "starved": through_jpeg(photo, 30),
        "enlarged": photo[::4, ::4].repeat(10, 0).repeat(10, 1),
    }


def mistaken(photo):
    return [name for name, copy in poor_copies(photo).items() if is_graphic(np.atleast_3d(copy))]


def test_no_poor_photo_is_taken_for_a_graphic(dark_photo, hazy_photo):
    on_black = data.astronaut() // 3 * (np.hypot(*(np.indices((512, 512)) - 256)) < 120)[..., None]
    assert [mistaken(photo) for photo in (dark_photo, hazy_photo, data.rocket(), on_black)] == [[]] * 4


def test_no_real_photo_is_taken_for_a_graphic(shared_data):
    files = [
        file for folder in ("real-dark", "real-haze", "lolv1/test/low") for file in (shared_data / folder).iterdir()
    ]
    assert {file.name: found for file in files if (found := mistaken(read_rgb(file)))} == {}
