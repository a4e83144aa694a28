"""Denoising over time, on clean footage with noise added."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from unmurk import Enhancer, LiveEnhancer, UsageError
from unmurk.engine import temporal_kernels
from unmurk.engine.motion import find_motion
from unmurk.engine.temporal import History, TemporalFilter

SIGMA = 5
NOISE = SIGMA / 255 * np.array([3**-0.5, 3**-0.5 / 2, 0.3], np.float32)  # As the meter reads white noise.


@pytest.fixture(scope="module")
def view(fine_photo):
    photo = Image.fromarray(fine_photo)
    return lambda x=100, y=60: 0.2 * np.array(photo.resize((163, 121), box=(x, y, x + 326, y + 242)), np.float32) + 12


def filmed(frames):
    random = np.random.default_rng(0)
    return [(frame + random.normal(0, SIGMA, frame.shape)).round().clip(0, 255).astype(np.uint8) for frame in frames]


def filtered(frames, cored=False):
    first, *rest = noisy = filmed(frames)
    filter = TemporalFilter(first)
    return noisy, [first] + [filter.add(frame, NOISE) or filter.result(cored=cored) for frame in rest]


def gain(before, after, clean):
    return 10 * np.log10(np.mean((np.array(before) - clean) ** 2) / np.mean((np.array(after) - clean) ** 2))


@pytest.mark.parametrize(("down", "across"), [(0, 0), (0.3, -0.7), (-2.5, 4.2), (21.3, -33.5)])
def test_the_cameras_motion_is_found(view, down, across):
    frames = filmed([view(), view(100 + 2 * across, 60 + 2 * down)])
    motion = find_motion(*(frame.mean(2) for frame in frames))
    assert motion == pytest.approx(np.array([[down, 0, 0], [across, 0, 0]]), abs=0.2)


def test_noise_that_a_codec_leaves_standing_hides_no_pan(view):
    frames = [view(100 + shift).mean(2) for shift in (0, 1)]
    for frame in frames:
        frame[45:] = np.random.default_rng(0).normal(20, 0.2, frame[45:].shape)
    assert find_motion(*frames)[:, 0] == pytest.approx([0, 0.5], abs=0.15)


@pytest.mark.parametrize(("down", "across"), [(1, -2), (-3, 5), (0, 45), (40, -200), (-40, 200)])
def test_the_past_is_moved_with_its_edges_repeated(down, across):
    past = np.random.default_rng(0).integers(0, 16000, (9, 70, 3), np.int16)
    moved, motion = np.empty_like(past), np.array([down, 0, 0, across, 0, 0], np.float32)
    temporal_kernels.warp(past, 9, 70, motion, 32, np.empty(105, np.float32), 0.5, moved)
    assert np.array_equal(moved, past[(np.arange(9) + down).clip(0, 8)][:, (np.arange(70) + across).clip(0, 69)])


def test_coring_takes_noise_from_new_frames_and_no_texture_from_settled_ones(view):
    clean = [view()] * 16
    (_, plain), (_, cored) = filtered(clean), filtered(clean, cored=True)
    assert gain(plain[1], cored[1], clean[1]) > 2
    assert gain(plain[-1], cored[-1], clean[-1]) > -0.05


@pytest.mark.parametrize(("speed", "least"), [(0, 8), (2.7, 5)])
def test_a_still_scene_and_a_pan_lose_noise(view, speed, least):
    clean = [view(100 + speed * number, 60 + speed * number / 3) for number in range(12)]
    noisy, results = filtered(clean)
    assert gain(noisy[-1], results[-1], clean[-1]) > least


def test_cuts_and_fast_motion_lose_nothing(view):
    clean = [view(), view()[::-1], view(10, 10), view(250, 100), view(190, 130), view(120, 150)]
    for before, after, frame in zip(*filtered(clean), clean, strict=True):
        assert gain(before, after, frame) > -0.01


@pytest.mark.parametrize("contrast", [SIGMA, 4 * SIGMA])
def test_a_walking_figure_leaves_no_ghost(view, contrast):
    clean = [view() for _ in range(16)]
    for number, frame in enumerate(clean):
        frame[30:90, 6 * number : 6 * number + 24] += contrast
    error = filtered(clean)[1][-1] - clean[-1]
    behind, front = error[34:86, 84:90].mean(), error[34:86, 108:114].mean()
    assert max(abs(behind), abs(front)) < 0.25 * SIGMA


def test_live_frames_gain_over_single_ones(view):
    enhancer, noisy = Enhancer("dark"), filmed([view()] * 10)
    live = LiveEnhancer(enhancer)
    results = [live.enhance(frame) for frame in noisy]
    clean = enhancer.replace(fast=True).apply(view() / 255, enhancer.plan(noisy[0])) * 255
    assert np.array_equal(results[0], enhancer.enhance(noisy[0]))
    assert gain(enhancer.enhance(noisy[-1]), results[-1], clean) > 2


@pytest.mark.parametrize(("channels", "dtype", "top"), [(4, np.uint8, 255), (1, ">u2", 65535), (3, np.float64, 1)])
def test_masked_pixels_and_alpha_stay_as_they_are(view, channels, dtype, top):
    mask = np.ones((121, 163), bool)
    mask[40:60, 50:90] = False
    live, results = LiveEnhancer(Enhancer("dark"), mask=mask), []
    for frame in filmed([np.dstack([view(), view()[..., 0] + 100])] * 3):
        frame = (frame[..., :channels] * (top / 255)).astype(dtype)
        results.append(live.enhance(frame))
        assert results[-1].dtype == frame.dtype
        assert np.array_equal(results[-1][~mask], frame[~mask])
        assert np.array_equal(results[-1][..., 3:], frame[..., 3:])
    assert not np.array_equal(results[-1], live.enhancer.enhance(frame))


@pytest.mark.parametrize(("sigma", "rests"), [(0.4, True), (SIGMA, False)])
def test_the_denoiser_rests_only_if_a_small_figure_needs_none(view, sigma, rests):
    scene, history, random = view().mean(2, keepdims=True) + np.zeros(3), History(), np.random.default_rng(0)
    plan = Enhancer("dark").plan(filmed([scene])[0])
    gain_of_six = replace(plan.stages[-1], measured=np.full_like(plan.stages[-1].measured, 6), amount=1)
    for number in range(8):
        frame = (scene + random.normal(0, sigma, scene.shape)).clip(0, 255).astype(np.uint8)
        frame[40:60, 10 * number : 10 * number + 16] += 40
        told = history.denoise(frame, replace(plan, stages=(gain_of_six,)), lambda _: np.full(3, sigma / 255), 1)[1]
    assert (not told.stages) == rests


def test_the_denoiser_bows_out_gradually(view):
    frames, history, gains = filmed([view()] * 16), History(), []
    plan = Enhancer("dark").plan(frames[0])
    for number, frame in enumerate(frames):
        gain = 6 if number < 4 else 1.5
        denoiser = replace(plan.stages[-1], measured=np.full_like(plan.stages[-1].measured, gain), amount=1)
        told = history.denoise(frame, replace(plan, stages=(denoiser,)), lambda _: NOISE, 1)[1]
        gains.append(sum(stage.measured[..., 0].mean() for stage in told.stages) / gain)
    assert (gains[0], gains[-1]) == (1, 0)
    assert np.abs(np.diff(gains)).max() < 0.2


def test_a_resting_denoiser_wakes_only_if_averaging_keeps_failing(view):
    frames, history = filmed([view()] * 3 + [view()[::-1], view()] * 2), History()
    plan = Enhancer("dark").plan(frames[0])
    denoiser = replace(plan.stages[-1], measured=np.full_like(plan.stages[-1].measured, 1.5), amount=1)
    plans = [history.denoise(frame, replace(plan, stages=(denoiser,)), lambda _: NOISE, 1)[1] for frame in frames]
    assert [len(each.stages) for each in plans] == [1, 0, 0, 0, 0, 1, 1]


def test_a_frame_with_nan_is_refused_and_spoils_no_other(view):
    live, (good, bad) = LiveEnhancer(Enhancer("dark")), np.array(filmed([view()] * 2)) / 255
    bad[0, 0] = np.nan
    live.enhance(good)
    with pytest.raises(UsageError, match="NaN"):
        live.enhance(bad)
    assert np.isfinite(live.enhance(good)).all()


def test_a_faint_pass_averages_faintly(view):
    live = LiveEnhancer(Enhancer("dark", 0.01))
    assert all(np.abs(live.enhance(frame) - frame.astype(int)).max() <= 2 for frame in filmed([view()] * 4))


def test_bgr_frames_get_the_same_result(view):
    rgb, bgr = LiveEnhancer(Enhancer("dark")), LiveEnhancer(Enhancer("dark"), bgr=True)
    for frame in filmed([view()] * 2):
        result = bgr.enhance(frame[..., ::-1].copy())
        assert result.flags.c_contiguous
        assert np.array_equal(result[..., ::-1], rgb.enhance(frame))
