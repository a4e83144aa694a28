"""Many pictures at once, and one picture's work on several threads."""

import itertools
import pickle
import threading
from functools import partial

import numpy as np
import pytest
from PIL import Image

import unmurk
from unmurk.engine.cores import Once, in_order, side_by_side


@pytest.fixture
def photos(dark_photo, hazy_photo, fine_photo):
    return [photo[::4, ::4] for photo in (dark_photo, hazy_photo, fine_photo, hazy_photo // 5)] * 2


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("options", [{}, {"task": "dark", "fast": True}, {"like": np.full((9, 9, 3), 30, np.uint8)}])
def test_map_gives_each_picture_what_it_gets_alone(photos, threads, options):
    sideways = Image.fromarray(photos[0])
    sideways.getexif()[0x0112] = 6
    photos += [sideways, photos[1][:40, :, 1] / 255, np.ma.masked_less(photos[0], 3)]
    results = unmurk.Enhancer(threads=threads, **options).map(photos)
    for photo, result in zip(photos, results, strict=True):
        expected = unmurk.Enhancer(threads=2, **options)(photo)
        assert type(result) is type(expected)
        assert np.array_equal(result, expected)


def test_map_takes_an_endless_source_that_reuses_its_buffer(photos):
    taken, buffer, enhancer = [], np.empty_like(photos[0]), unmurk.Enhancer(threads=2, fast=True)

    def camera():
        for photo in itertools.cycle(photos):
            taken.append(photo)
            buffer[:] = photo
            yield buffer

    results = enhancer.map(camera())
    for count, (photo, result) in enumerate(zip(photos, results, strict=False)):
        assert np.array_equal(result, enhancer(photo))
        assert len(taken) <= count + 4
    results.close()
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("unmurk-picture")]


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("fault", "error"), [(lambda: "a.jpg", unmurk.UsageError), (lambda: 1 / 0, ZeroDivisionError)])
def test_the_pictures_before_a_fault_are_not_lost(photos, threads, fault, error):
    results = unmurk.Enhancer(threads=threads).map(fault() if index == 3 else photos[index] for index in range(6))
    assert len(list(itertools.islice(results, 3))) == 3
    with pytest.raises(error):
        next(results)


def test_pictures_run_at_the_same_time():
    meeting = threading.Barrier(3, timeout=60)
    assert sorted(in_order([meeting.wait] * 6, 3)) == [0, 0, 1, 1, 2, 2]


def test_a_value_is_made_once_and_holds_up_no_other():
    once, made, meeting = Once(), [], threading.Barrier(2, timeout=60)

    def make(key):
        made.append(key)
        meeting.wait()
        return key

    assert list(in_order((partial(once, key, partial(make, key)) for key in "aaabbb"), 6)) == list("aaabbb")
    assert sorted(made) == ["a", "b"]


@pytest.mark.parametrize("options", [{}, {"model": "rsend"}])
def test_what_was_measured_goes_to_another_process(photos, options):
    photo, enhancer = photos[0][:40, :60], unmurk.Enhancer(threads=2, **options)
    prepared = enhancer.prepare(photo)
    plan, (expected,) = enhancer.plan(prepared), enhancer.map([photo])
    enhancer, prepared, plan = pickle.loads(pickle.dumps((enhancer, prepared, plan)))
    for each in plan, enhancer.plan(prepared):
        assert np.array_equal(enhancer.apply(photo, each), expected)


def test_a_value_that_failed_fails_for_all_who_ask():
    with pytest.raises(ZeroDivisionError):
        side_by_side(*[partial(Once(), "key", lambda: 1 / 0)] * 2)
