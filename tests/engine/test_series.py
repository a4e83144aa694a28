"""A shoot that matches: `like`, and series."""

from itertools import pairwise

import numpy as np
import pytest
from PIL import Image
from skimage import data

import unmurk
from unmurk import Enhancer, LiveEnhancer, UsageError


def exposed(scene, gain, seed=0):
    noise = np.random.default_rng(seed).normal(0, 1, scene.shape)
    return (scene * gain + noise).round().clip(0, 255).astype(np.uint8)


def means(pictures):
    return np.array([picture.mean() for picture in pictures])


@pytest.fixture(scope="module")
def wide(fine_photo):
    """A night that is five times as bright at one end."""
    return exposed(fine_photo[::2, ::2], np.linspace(0.08, 0.4, 300)[:, None])


@pytest.mark.parametrize("fast", [True, False])
def test_like_gives_a_wall_one_brightness_in_every_frame(wide, fast):
    frames = [wide[:, left : left + 180] for left in (0, 60, 120)]
    results = [unmurk.enhance(frame, like=frames[1], fast=fast) for frame in frames]
    walls = np.array([result[:, 120 - 60 * index :][:, :60] for index, result in enumerate(results)], float)
    patches = walls.reshape(3, 10, 20, 3, 20, 3).mean((2, 4, 5))
    assert (np.ptp(patches, axis=0) / patches.mean(0)).max() < 0.04
    assert results[1].mean() == pytest.approx(unmurk.enhance(frames[1], fast=fast).mean(), rel=0.02)
    assert results[1].mean() > 1.5 * frames[1].mean()


def test_like_takes_a_file_or_a_picture_and_reaches_live_frames(tmp_path, wide, fine_photo):
    Image.fromarray(wide).save(tmp_path / "a.png")
    photo = fine_photo[::4, ::4]
    result = unmurk.enhance(photo, like=wide, fast=True)
    assert result.mean() > photo.mean() + 20
    assert np.array_equal(unmurk.enhance(photo, like=tmp_path / "a.png", fast=True), result)
    live = LiveEnhancer(like=wide)
    assert all(np.array_equal(live(photo, seconds), result) for seconds in range(3))


def test_like_a_fine_photo_changes_nothing_and_a_label_mask_is_never_changed(wide, fine_photo):
    assert np.array_equal(unmurk.enhance(wide, like=fine_photo), wide)
    labels = np.kron(np.random.default_rng(0).choice(np.uint8([0, 1, 2, 7]), (6, 9)), np.ones((20, 20), np.uint8))
    assert np.array_equal(unmurk.enhance(labels, like=wide), labels)


def test_what_cannot_be_matched_is_named(tmp_path, wide):
    with pytest.raises(UsageError, match=r"none\.jpg.*(No such file|not found)"):
        Enhancer(like=tmp_path / "none.jpg")
    with pytest.raises(UsageError, match="no curve"):
        unmurk.enhance(wide, like=wide, model="rsend")
    with pytest.raises(UsageError, match="iterator"):
        next(unmurk.enhance_series(iter([wide])))


def test_a_dusk_never_steps_and_its_day_keeps_its_pixels(fine_photo):
    scene = fine_photo[::5, ::5]
    gains = [1] * 4 + list(np.linspace(1, 0.15, 70) + np.random.default_rng(0).uniform(-0.001, 0.001, 70))
    frames = [exposed(scene, gain, seed) for seed, gain in enumerate(gains)]
    results = list(unmurk.enhance_series(frames, Enhancer(fast=True)))
    assert np.abs(np.diff(means(frames))).max() < 1.5
    assert np.abs(np.diff(means(results))).max() < 1.5
    assert np.array_equal(results[0], frames[0])
    assert results[-1].mean() == pytest.approx(unmurk.enhance(frames[-1], fast=True).mean(), rel=0.15)


def test_in_a_fast_pan_walls_keep_their_brightness_and_a_fine_one_keeps_its_pixels(wide, fine_photo):
    enhancer = Enhancer(fast=True)
    results = list(unmurk.enhance_series([wide[:, left : left + 120] for left in range(0, 180, 12)], enhancer))
    steps = [new[:, :-12].mean() - old[:, 12:].mean() for old, new in pairwise(results)]
    assert np.abs(steps).max() < 2.5
    day = [fine_photo[::2, left : left + 500 : 2] for left in range(0, 100, 20)]
    assert all(map(np.array_equal, unmurk.enhance_series(day, enhancer), day, strict=True))


def test_a_pan_never_steps_and_a_new_scene_starts_afresh(wide):
    pan = [wide[:, left : left + 180] for left in range(0, 120, 6)]
    other = [exposed(data.astronaut()[::4, ::4], 0.2, seed) for seed in range(2)]
    enhancer = Enhancer(fast=True)
    results = list(unmurk.enhance_series(pan + other, enhancer))
    assert np.abs(np.diff(means(pan))).max() < 1.5
    assert np.abs(np.diff(means(results[:20]))).max() < 1.5
    assert all(map(np.array_equal, results[20:], unmurk.enhance_series(other, enhancer), strict=True))
    assert results[20].mean() == pytest.approx(enhancer(other[0]).mean(), abs=1)
