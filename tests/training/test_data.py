import shutil
import tracemalloc
from collections import Counter
from itertools import chain
from typing import get_args

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from unmurk.errors import UnmurkError, UsageError
from unmurk.training.batches import Batches
from unmurk.training.mix import portion_out
from unmurk.training.pictures import PictureStore
from unmurk.training.recipe import Kind
from unmurk.training.sources import find_data
from unmurk.training.views import cut

PAIRS = [{"kind": "pairs"}]


@pytest.fixture(scope="module")
def data(pairs_folder, photos_folder):
    return find_data([pairs_folder], photos=[photos_folder])


def sources_in(batches, steps):
    return [source for step in steps for source in chain(*batches.sources_at(step).values())]


def test_validation_shares_no_scene_with_training(pairs_folder, tiny):
    (portion,) = portion_out(tiny(mix=PAIRS, validation_share=0.25), find_data([pairs_folder]))
    held_out, training = ({pair.reference for pair in pairs} for pairs in (portion.held_out, portion.training))
    assert (len(held_out), len(training), held_out & training) == (3, 9, set())
    assert len({pair.reference for pair in portion.held_out[:3]}) == 3


def test_a_scene_that_recurs_under_another_name_stays_on_one_side(tmp_path, scenes, write_pictures):
    references = {
        f"{n}-{take}.png": scene * gain for n, scene in enumerate(scenes) for take, gain in enumerate([1, 0.7])
    }
    write_pictures(tmp_path / "high", references)
    write_pictures(tmp_path / "low", {name: pixels / 4 for name, pixels in references.items()})
    held_out = find_data([tmp_path]).pair_scenes.held_out(0.25, 16)
    assert list(Counter(pair.reference.stem.partition("-")[0] for pair in held_out).values()) == [2, 2, 2]


def test_a_fixed_camera_still_gets_a_split(tmp_path, scenes, write_pictures):
    for side in ("low", "high"):
        write_pictures(tmp_path / side, {f"{n}.png": scenes[0] for n in range(10)})
    assert len(find_data([tmp_path]).pair_scenes.held_out(0.2, 16)) == 2


def test_an_epoch_shows_each_picture_once_and_the_next_has_another_order(pairs_folder, tiny):
    recipe = tiny(mix=PAIRS)
    portions = portion_out(recipe, find_data([pairs_folder]))
    batches = Batches(recipe, portions)
    first, second = sources_in(batches, range(11)), sources_in(batches, range(11, 22))
    assert Counter(first) == Counter(second) == Counter(portions[0].training)
    assert first != second


def test_the_mix_has_its_shares(data, tiny):
    recipe = tiny(batch=10, mix=[{"kind": "pairs", "share": 0.99}, {"kind": "darkened", "share": 0.01}])
    sources = sources_in(Batches(recipe, portion_out(recipe, data)), range(500))
    assert sum(source in data.photos for source in sources) == pytest.approx(50, abs=15)


@pytest.mark.parametrize("kind", [kind for kind in get_args(Kind) if kind != "camera"])  # See test_camera.py.
def test_every_kind_makes_a_batch_and_only_one_leaves_photos_alone(kind, pairs_folder, photos_folder, tiny):
    data = find_data([pairs_folder]) if kind == "pairs" else find_data(photos=[photos_folder])
    recipe = tiny(mix=[{"kind": kind, "reexpose": 0.5}], batch=4, crop=(35, 50))
    inputs, targets = Batches(recipe, portion_out(recipe, data))[0]
    assert inputs.shape == targets.shape == (4, 3, 35, 50)
    assert targets.isfinite().all()
    assert torch.equal(inputs, targets) == (kind == "unchanged")


def test_processes_share_out_the_batch_of_one_process(data, tiny):
    recipe = tiny(batch=4)
    portions = portion_out(recipe, data)
    whole, first, second = (Batches(recipe, portions, *place) for place in [(0, 1), (0, 2), (1, 2)])
    assert Counter(sources_in(first, [5]) + sources_in(second, [5])) == Counter(sources_in(whole, [5]))
    with pytest.raises(UsageError, match="does not divide among 3"):
        Batches(recipe, portions, 0, 3)


def test_a_batch_depends_only_on_its_step_and_seed(data, tiny):
    recipe = tiny("dark", batch=8)
    portions = portion_out(recipe, data)
    stream = Batches(recipe, portions).starting_at(0)
    expected = [next(stream) for _ in range(4)][-1]
    torch.testing.assert_close(Batches(recipe.changed(cache_gb=0), portions)[3], tuple(expected), rtol=0, atol=0)
    torch.testing.assert_close(next(Batches(recipe, portions, workers=1).starting_at(3)), expected)
    assert not torch.equal(Batches(recipe.changed(seed=1), portions)[3][0], expected[0])


@given(st.integers(1, 90), st.integers(1, 90), st.sampled_from(["crop", "zoom", "whole"]))
def test_both_sides_of_a_pair_get_the_same_view_at_either_depth(height, width, view):
    rng = np.random.default_rng([height, width])
    pixels = rng.integers(60, 200, (height, width, 3), np.uint8)
    planes = cut([pixels, pixels.astype(np.uint16) * 257], view, (32, 48), True, rng)
    assert planes.shape == (1, 6, 32, 48)
    torch.testing.assert_close(planes[:, :3], planes[:, 3:], atol=2 / 255, rtol=0)


def test_a_crop_keeps_the_sensors_own_pixels():
    pixels = np.arange(100 * 100, dtype=np.uint16).reshape(100, 100, 1)
    crop = (cut([pixels], "crop", (32, 32), False, np.random.default_rng(0))[0, 0] * 65535).round().numpy()
    np.testing.assert_array_equal(crop - crop[0, 0], pixels[:32, :32, 0])


def test_a_set_larger_than_the_store_streams(tmp_path, fine_photo, write_pictures):
    write_pictures(tmp_path, {f"{n}.jpg": fine_photo for n in range(30)})
    photos, store = find_data(photos=[tmp_path]).photos, PictureStore((256, 256), 3 * fine_photo.nbytes)
    tracemalloc.start()
    shapes = {store.get(photo, "crop")[0].shape for photo in photos}
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shapes == {fine_photo.shape}
    assert 3 * fine_photo.nbytes < peak < 10 * fine_photo.nbytes


def test_a_large_picture_is_decoded_seldom_and_crops_still_reach_all_of_it(tmp_path, write_pictures):
    ramp = np.tile(np.linspace(0, 255, 2000).round(), (200, 1))
    (photo,) = find_data(photos=[write_pictures(tmp_path, {"wide.png": ramp})]).photos
    store, excerpts = PictureStore((32, 32), 1e6), []
    for epoch in range(0, 320, 8):
        store.set_epoch(epoch)
        excerpts += store.get(photo, "crop")
    assert excerpts[0] is excerpts[1]
    assert min(excerpt.min() for excerpt in excerpts) < 30
    assert max(excerpt.max() for excerpt in excerpts) > 225
    assert store.get(photo, "zoom")[0].shape == (76, 762, 3)

    resumed = PictureStore((32, 32), 0)
    resumed.set_epoch(312)
    np.testing.assert_array_equal(resumed.get(photo, "crop")[0], excerpts[-1])


def test_depth_beside_the_photos_is_found_at_any_size_and_unit(tmp_path, scenes, write_pictures):
    write_pictures(tmp_path / "rgb", {"a.jpg": scenes[0]})
    (tmp_path / "Depth").mkdir()
    Image.fromarray(np.tile(np.linspace(0, 4000, 16).astype(np.uint16), (16, 1))).save(tmp_path / "Depth" / "A.png")
    (photo,) = find_data(photos=[tmp_path]).photos
    _, depth = PictureStore((32, 32), 0).get(photo, "crop")
    assert (depth.shape, depth[0, 0, 0], depth[0, -1, 0]) == ((64, 64, 1), 0, 255)


def test_depth_in_subfolders_goes_with_the_photo_of_that_subfolder(tmp_path, scenes, write_pictures):
    for folder in ("rgb/day1", "rgb/day2", "depth/day1", "depth/day2"):
        write_pictures(tmp_path / folder, {"0001.png": scenes[0]})
    assert [photo.depth.parent.name for photo in find_data(photos=[tmp_path]).photos] == ["day1", "day2"]


def test_bad_photos_are_named_before_any_work(tmp_path, scenes, write_pictures):
    write_pictures(tmp_path / "rgb", {"a.png": scenes[0], "lonely.png": scenes[1]})
    write_pictures(tmp_path / "maps", {"a.png": scenes[0], "broken.png": scenes[0]})
    (tmp_path / "rgb" / "broken.png").write_text("not a picture")
    with pytest.raises(UnmurkError) as raised:
        find_data(photos=[tmp_path / "rgb"], depth=tmp_path / "maps")
    assert "broken.png" in str(raised.value)
    assert "lonely.png has no depth" in str(raised.value)


def test_data_that_the_recipe_would_ignore_is_refused(data, tiny):
    with pytest.raises(UsageError, match="no use for some of these photos"):
        portion_out(tiny("rsend-paper"), data)
    with pytest.raises(UsageError, match="no use for some of these pairs"):
        portion_out(tiny("haze-tone"), data)


def test_the_digest_survives_a_move_but_not_a_new_file(tmp_path, photos_folder):
    moved = shutil.copytree(photos_folder, tmp_path / "moved")
    assert find_data(photos=[moved]).digest() == find_data(photos=[photos_folder]).digest()
    shutil.copy(moved / "0.jpg", moved / "new.jpg")
    assert find_data(photos=[moved]).digest() != find_data(photos=[photos_folder]).digest()


def test_an_ingredient_can_take_one_folder_of_photos(tmp_path, photos_folder, scenes, write_pictures, tiny):
    write_pictures(tmp_path, {"a.png": scenes[0]})
    write_pictures(tmp_path / "depth", {"a.png": scenes[1]})
    recipe = tiny(mix=[{"kind": "thick-hazy", "folder": 2}, {"kind": "hazy"}], batch=26, validation_share=0)
    portions = portion_out(recipe, find_data(photos=[photos_folder, tmp_path]))
    assert [len(portion.training) for portion in portions] == [1, 13]
    assert Batches(recipe, portions)[0][0].shape == (26, 3, 32, 32)  # with and without depth maps, in one batch
