"""What the shipped weights must do to a picture, beyond any score."""

import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data

import unmurk
from unmurk.evaluation.metrics import psnr


def exposed(photo, stops):
    return (photo * 2 ** (stops / 2.2)).round().astype(np.uint8)


def saturation(pixels):
    smooth = gaussian_filter(pixels.astype(float), (2, 2, 0)) + 1e-6
    return np.ptp(smooth, axis=2) / smooth.max(2)


def with_grain(photo, level):
    """Noise that is wider than a pixel and partly grey, as a camera leaves it."""
    noise = gaussian_filter(np.random.default_rng(0).normal(size=photo.shape), (0.7, 0.7, 0.6))
    return (photo + level * noise / noise.std()).round().clip(0, 255).astype(np.uint8)


def test_colour_is_kept():
    dark = exposed(data.astronaut()[::2, ::2], -3)
    coloured = (dark.max(2) > 40) & (saturation(dark) > 0.3)
    assert 0.9 < saturation(unmurk.enhance(dark))[coloured].mean() / saturation(dark)[coloured].mean() < 1.25


def test_a_window_keeps_its_view_and_has_no_halo(fine_photo):
    room = exposed(fine_photo, -5)
    room[40:200, 380:560] = 130 + data.chelsea()[60:220, 130:310] // 2
    room[210:290, 300:600] = 20  # a plain wall below it
    result = unmurk.enhance(room, fast=True)
    assert result[:, :300].mean() > 1.8 * room[:, :300].mean()
    assert result[50:190, 390:550, 1].std() > 0.7 * room[50:190, 390:550, 1].std()
    assert result[212:222, 400:540].mean() == pytest.approx(result[270:280, 400:540].mean(), rel=0.2)


def test_night_stays_night():
    sky = np.array(data.hubble_deep_field()[:400, :600])
    assert np.median(unmurk.enhance(sky)) < 40


def test_the_moon_keeps_its_bytes():
    sky = np.random.default_rng(0).integers(1, 4, (400, 600), np.uint8)
    disc = np.hypot(*np.ogrid[-200:200, -300:300]) < 50
    sky[disc] = data.moon()[:400].repeat(2, 1)[:, :600][disc] + 50
    assert np.array_equal(unmurk.enhance(sky), sky)


@pytest.mark.parametrize("light", [(215, 150, 60), (20, 150, 160)], ids=["sand", "water"])
def test_a_coloured_veil_loses_much_of_its_cast(light):
    photo = data.astronaut()[::2, ::2]
    veiled = (np.array(light) * (0.55 + 0.55 * photo / 255)).astype(np.uint8)
    before, after = (np.ptp(np.log(each.mean((0, 1)))) for each in (veiled, unmurk.enhance(veiled)))
    assert after < 0.7 * before


def test_a_dusk_brightens_without_a_jump(fine_photo):
    frames = [exposed(fine_photo[::3, ::3], -step / 10) for step in range(41)]
    before, after = np.array([(frame.mean(), unmurk.enhance(frame, fast=True).mean()) for frame in frames]).T
    assert after[0] == before[0]
    assert after[-1] > 1.5 * before[-1]
    assert (np.abs(np.diff(after)) - np.abs(np.diff(before))).max() < 4


def test_dim_mist_is_cleared(hazy_photo):
    dim = exposed(hazy_photo, -3)
    result = unmurk.enhance(dim)
    assert result.min(2).mean() / result.std() < 0.6 * dim.min(2).mean() / dim.std()


@pytest.mark.parametrize("bits", [10, 12])
def test_a_clean_picture_stored_dim_comes_back(fine_photo, bits):
    result = unmurk.enhance(fine_photo.astype(np.uint16) << bits - 8) / 257
    assert result.mean() > 0.8 * fine_photo.mean()
    assert saturation(result).mean() == pytest.approx(saturation(fine_photo).mean(), rel=0.2)
    details = (grey - gaussian_filter(grey, 2) for grey in (result.mean(2), fine_photo.mean(2)))
    assert np.corrcoef(*map(np.ravel, details))[0, 1] > 0.9


@pytest.mark.parametrize("level", [5, 15])
def test_noise_goes_and_the_tone_stays(level):
    clean = data.astronaut()[:256, 100:356]
    noisy = with_grain(clean, level)
    usual, best = (unmurk.enhance(noisy, "noise", best=best) for best in (False, True))
    assert min(psnr(best, clean), psnr(usual, clean)) > psnr(noisy, clean) + 1.5
    assert not np.array_equal(best, usual)
    assert usual.mean((0, 1)) == pytest.approx(noisy.mean((0, 1)), abs=1.5)


def test_a_clean_picture_loses_next_to_nothing_to_the_denoiser():
    clean = data.astronaut().reshape(256, 2, 256, 2, 3).mean((1, 3)).round().astype(np.uint8)
    assert psnr(unmurk.enhance(clean, "noise"), clean) > 40


def test_a_faint_picture_loses_part_of_its_cast_and_a_dark_one_keeps_its_colours():
    grey = data.camera()[::2, ::2, None]

    def red_over_blue(level):
        red, _, blue = unmurk.enhance((grey * level * np.array([1, 0.85, 0.7])).round().astype("u1"), "dark").mean(
            (0, 1)
        )
        return red / blue

    assert red_over_blue(0.05) < 1.25
    assert red_over_blue(0.3) > 1.33


def test_white_stays_white_among_things_of_one_colour():
    red, _, blue = unmurk.enhance((data.coffee() * 0.22).round().astype(np.uint8))[194:202, 260:320].mean((0, 1))
    assert blue < red + 2


def test_white_colour_noise_leaves_no_checkerboard():
    noisy = np.random.default_rng(0).normal(20, 4, (128, 128, 3)).round().clip(0, 255).astype(np.uint8)

    def checkerboard(**options):
        blocks = unmurk.enhance(noisy, "dark", exposure=2, **options).reshape(64, 2, 64, 2, 3).astype(float)
        diagonal = np.diff(np.diff(blocks, axis=1), axis=3)
        return (diagonal - diagonal.mean(4, keepdims=True)).std()

    assert checkerboard() < 0.25 * checkerboard(fast=True)
