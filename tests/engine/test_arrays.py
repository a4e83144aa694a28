"""What `unmurk.enhance` promises for NumPy arrays."""

from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.transform import resize

import unmurk
from unmurk.engine.models import SHIPPED

DTYPES = ["uint8", "uint16", ">u2", "float16", "float32", "float64"]


def as_dtype(pixels, dtype):
    dtype = np.dtype(dtype)
    return (pixels / 255 if dtype.kind == "f" else pixels.astype(int) * (np.iinfo(dtype).max // 255)).astype(dtype)


def levels(pixels):
    return pixels.astype(float) * (255 if pixels.dtype.kind == "f" else 255 / np.iinfo(pixels.dtype).max)


@given(
    height=st.integers(1, 70),
    width=st.integers(1, 70),
    channels=st.sampled_from([(), (1,), (2,), (3,), (4,)]),
    dtype=st.sampled_from(DTYPES),
    model=st.sampled_from(SHIPPED),
    fast=st.booleans(),
)
def test_shape_dtype_and_alpha_are_kept(height, width, channels, dtype, model, fast):
    image = as_dtype(np.random.default_rng(0).integers(1, 60, (height, width, *channels)), dtype)
    original = image.copy()
    result = unmurk.enhance(image, model=model, fast=fast)
    assert (result.shape, result.dtype) == (image.shape, image.dtype)
    assert 0 <= levels(result).min() <= levels(result).max() <= 255
    assert np.array_equal(image, original)
    if channels in ((2,), (4,)):
        assert np.array_equal(result[..., -1], image[..., -1])


@pytest.mark.parametrize("model", SHIPPED)
def test_a_single_pixel_works(model):
    assert unmurk.enhance(np.full((1, 1, 3), 20, np.uint8), model=model).shape == (1, 1, 3)


@pytest.mark.parametrize("dtype", DTYPES[1:])
def test_every_dtype_gives_the_same_picture(dark_photo, dtype):
    difference = levels(unmurk.enhance(as_dtype(dark_photo, dtype))) - unmurk.enhance(dark_photo)
    assert np.abs(difference).mean() < 1.2


@pytest.mark.parametrize(
    "view",
    [np.asfortranarray, lambda x: x[..., ::-1], lambda x: x[::-1], lambda x: x[5:90:2, 7:120], lambda x: x[:, ::-3]],
)
def test_memory_layout_does_not_matter(dark_photo, view):
    image = view(dark_photo[:120, :150])
    assert np.array_equal(unmurk.enhance(image, "dark"), unmurk.enhance(image.copy("C"), "dark"))


def test_dark_and_hazy_photos_come_closer_to_the_original(fine_photo, dark_photo, hazy_photo):
    for photo in (dark_photo, hazy_photo):
        before, after = (np.abs(levels(x) - fine_photo).mean() for x in (photo, unmurk.enhance(photo)))
        assert after < 0.5 * before


def test_a_fine_photo_comes_back_as_an_equal_copy(fine_photo):
    result = unmurk.enhance(fine_photo)
    assert np.array_equal(result, fine_photo)
    assert not np.shares_memory(result, fine_photo)


def test_a_named_model_is_applied_whatever_the_picture(dark_photo):
    assert np.array_equal(unmurk.enhance(dark_photo, model="dark"), unmurk.enhance(dark_photo, "dark"))


@pytest.mark.parametrize("task", ["dark", "haze", "both"])
def test_strength_moves_every_pixel_one_way(dark_photo, hazy_photo, task):
    photo = (hazy_photo if task == "haze" else dark_photo)[::3, ::3]
    results = [unmurk.enhance(photo, task, strength).astype(int) for strength in (0, 0.1, 0.5, 0.9, 1, 1.2, 1.5)]
    assert np.array_equal(results[0], photo)
    for weaker, stronger in pairwise(results):
        assert ((stronger - weaker) * (results[-1] - photo) >= 0).all()
        assert np.abs(stronger - photo).mean() > np.abs(weaker - photo).mean()


def test_extra_strength_clips_nothing_more(dark_photo):
    normal, strong = (unmurk.enhance(dark_photo / 255, strength=strength) for strength in (1, 1.5))
    assert (strong[normal < 0.99] < 1).all()


def test_grey_stays_grey_however_it_is_stored(dark_photo):
    grey = dark_photo[..., 1]
    as_rgb = unmurk.enhance(np.dstack([grey] * 3))
    assert all(np.array_equal(as_rgb[..., colour], unmurk.enhance(grey)) for colour in range(3))
    assert as_rgb.mean() > 2 * grey.mean()


def test_a_transparent_ground_does_not_look_like_night(fine_photo):
    cut_out = np.zeros((800, 1200, 4), np.uint8)
    cut_out[200:600, 300:900] = np.dstack([fine_photo, np.full(fine_photo.shape[:2], 255, np.uint8)])
    assert np.array_equal(unmurk.enhance(cut_out), cut_out)


def test_sixteen_bits_keep_their_precision():
    ramp = np.linspace((600, 700, 900), (2600, 2900, 3300), 1500).astype(np.uint16)
    for fast in (False, True):
        result = unmurk.enhance(np.tile(ramp, (64, 1, 1)), "dark", fast=fast)
        assert len(np.unique(result[32, :, 1])) > 1000


@pytest.mark.parametrize("task", ["dark", "haze"])
def test_a_smooth_sky_gains_no_bands(dark_photo, hazy_photo, task):
    """Dither hides the input's own steps, so any that are left were made by the 8-bit graphs."""
    photo = (dark_photo if task == "dark" else hazy_photo).copy()
    sky = np.linspace((10, 14, 20), (20, 24, 30), 600) + (0 if task == "dark" else 180)
    photo[:200] = sky + np.random.default_rng(0).random((200, 600, 3))
    error = unmurk.enhance(photo, task) - levels(unmurk.enhance(photo / 255, task))
    assert np.abs(np.diff(error[20:180, 8:-8].mean((0, 2)))).max() < 1


@pytest.mark.parametrize("task", ["dark", "haze"])
def test_tone_and_texture_do_not_depend_on_size(dark_photo, hazy_photo, task):
    small = (dark_photo if task == "dark" else hazy_photo) / np.float32(255)
    texture = np.kron(np.random.default_rng(0).normal(0, 0.008, (25, 25, 1)), np.ones((2, 2, 1)))
    tones, contrasts = [], []
    for scale in (1, 4):
        plain = small.repeat(scale, 0).repeat(scale, 1)
        textured, patch = plain.copy(), np.s_[60 * scale - 25 : 60 * scale + 25, 520 * scale - 25 : 520 * scale + 25]
        textured[patch] += texture
        result = unmurk.enhance(plain, task, fast=True)
        tones.append(resize(result, (50, 75)))
        contrasts.append((unmurk.enhance(textured.clip(0, 1), task, fast=True) - result)[patch].std())
    assert np.abs(tones[0] - tones[1]).mean() < 2 / 255
    assert contrasts[1] == pytest.approx(contrasts[0], rel=0.1)


@pytest.mark.parametrize("task", ["dark", "haze"])
def test_the_number_of_threads_changes_no_pixel(dark_photo, hazy_photo, task):
    photo = (dark_photo if task == "dark" else hazy_photo)[::2, ::2] / np.float32(255)
    first, *others = (unmurk.Enhancer(task, threads=threads)(photo) for threads in (1, 2, 3, 7))
    assert all(np.array_equal(first, other) for other in others)


def test_threads_share_an_enhancer(dark_photo, hazy_photo):
    enhancer = unmurk.Enhancer()
    photos = [photo[: 100 + 9 * index, :200] for index in range(4) for photo in (dark_photo, hazy_photo)]
    with ThreadPoolExecutor(8) as pool:
        results = list(pool.map(enhancer, photos))
    assert all(np.array_equal(result, enhancer(photo)) for result, photo in zip(results, photos, strict=True))


def test_the_number_of_threads_never_changes_the_pixels(dark_photo):
    photo = np.tile(dark_photo, (2, 1, 1))
    assert np.array_equal(*(unmurk.Enhancer(threads=threads)(photo) for threads in (1, 3)))


@pytest.mark.parametrize(
    ("image", "fix"),
    [
        (np.full((8, 8, 3), 200.0), "divide by 255"),
        (np.full((8, 8, 3), -0.5), "scale or clip"),
        (np.full((8, 8, 3), np.nan), "nan_to_num"),
        (np.zeros((3, 8, 8), np.uint8), r"transpose\(1, 2, 0\)"),
        (np.zeros((2, 8, 8, 3), np.uint8), "one picture at a time"),
        (np.zeros((8, 8, 6), np.uint8), "RGB bands"),
        (np.zeros((0, 8, 3), np.uint8), "height x width"),
        (np.zeros((8, 8, 3), np.int64), "uint8"),
        ("photo.jpg", "open a file first"),
    ],
)
def test_a_wrong_picture_gets_an_error_with_the_fix(image, fix):
    with pytest.raises(unmurk.UsageError, match=fix):
        unmurk.enhance(image)


@pytest.mark.parametrize(
    "options", [{"task": "fog"}, {"strength": 2}, {"strength": np.nan}, {"model": "nowhere"}, {"device": "tpu"}]
)
def test_a_wrong_option_is_named(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        unmurk.Enhancer(**options)
