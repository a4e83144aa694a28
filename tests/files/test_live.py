import numpy as np
import pytest

from unmurk import Enhancer, UsageError
from unmurk.live import LiveEnhancer

FAST = Enhancer(fast=True)


@pytest.fixture(scope="module")
def scene(fine_photo):
    return fine_photo[::2, ::2].astype(np.float32)


def filmed(light, seed=0):
    return (light + np.random.default_rng(seed).normal(0, 2, light.shape)).round().clip(0, 255).astype(np.uint8)


@pytest.mark.parametrize("period", [1, 12])
def test_a_blinking_lamp_leaves_the_rest_steady(scene, period):
    live, rest, means = LiveEnhancer(), np.ones(scene.shape[:2], bool), []
    rest[20:50, 30:60] = False
    for number in range(36):
        frame = filmed(scene * 0.12, number)
        frame[~rest] = 255 if number // period % 2 else frame[~rest]
        means.append(live.enhance(frame)[rest].mean())
    assert np.abs(np.diff(means)).max() < 1
    assert min(means) > 2 * frame[rest].mean()


def test_a_cut_starts_afresh(scene):
    live = LiveEnhancer()
    for shot, task in ((scene * 0.1, "dark"), (scene[::-1, ::-1] * 0.2, "dark"), (scene, "fine")):
        assert np.array_equal(live.enhance(filmed(shot)), FAST.enhance(filmed(shot)))
        for number in range(5):
            live.enhance(filmed(shot, number))
        assert live.task == task


def test_a_moving_thing_leaves_no_ghost(scene):
    live, background = LiveEnhancer(), filmed(scene * 0.12)
    for left in [0] * 10 + list(range(0, 220, 10)):
        frame = background.copy()
        frame[70:130, left : left + 60] = 200
        result = live.enhance(frame)
    change = result.astype(float) - FAST.enhance(frame)
    assert abs(change[70:130, 60:170].mean() - change[:40, 60:170].mean()) < 3


def test_the_task_does_not_flip_back_and_forth(scene):
    """The light swings slowly around the level at which a photo's task would change."""
    gains = np.linspace(0.1, 1, 40)
    border = next(gain for gain in gains if FAST.analyze(filmed(scene * gain)).task == "fine")
    live, tasks = LiveEnhancer(fps=10), []
    for number in range(60):
        live.enhance(filmed(scene * border * (1 + 0.12 * np.sin(number / 3)), number))
        tasks.append(live.task)
    assert len(set(tasks)) == 1


def test_a_slow_walk_into_daylight_ends_untouched_and_without_a_jump(scene):
    live, means = LiveEnhancer(fps=10), []
    for gain in [*np.geomspace(0.15, 1, 40), *[1] * 35]:
        frame = filmed(scene * gain)
        result = live.enhance(frame)
        means.append(result.mean())
    assert np.array_equal(result, frame)
    assert np.abs(np.diff(means)).max() < 8


def test_black_stays_black():
    assert not LiveEnhancer().enhance(np.zeros((20, 30, 3), np.uint8)).any()


@pytest.mark.parametrize("frame", [np.full((1, 1), 0.1), np.full((9, 7, 4), 3000, np.uint16)])
def test_frames_keep_their_shape_and_type(frame):
    live = LiveEnhancer(Enhancer("dark"))
    assert all((result.shape, result.dtype) == (frame.shape, frame.dtype) for result in map(live, [frame] * 2))


def test_a_wrong_frame_is_explained():
    with pytest.raises(UsageError, match="channels last"):
        LiveEnhancer().enhance(np.zeros((3, 20, 30), np.uint8))
