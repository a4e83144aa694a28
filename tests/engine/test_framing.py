"""What counts as the picture: bars, borders, text, masks, transfer curves and panoramas."""

import io

import imagecodecs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from skimage import data

import unmurk
from unmurk import Enhancer, LiveEnhancer, PictureInfo, UsageError
from unmurk.engine.bars import find_bars
from unmurk.engine.info import wraps_by_xmp
from unmurk.engine.overlays import text_boxes
from unmurk.engine.thumbnail import thumbnail
from unmurk.media import read_rgb

FAST = Enhancer(fast=True)


@pytest.fixture(scope="module")
def night(dark_photo):
    return dark_photo[::2, ::2]


def framed(photo, widths, level=0):
    return np.pad(photo, (*widths, (0, 0)), constant_values=level)


def inside(picture, widths):
    (top, bottom), (left, right) = widths
    return picture[top : len(picture) - bottom, left : picture.shape[1] - right]


def through_jpeg(pixels, quality):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=quality)
    return np.asarray(Image.open(file))


def stamped(pixels, text="2027-01-02 03:14:15 CAM01", place=(0.02, 0.02), colour="white"):
    image = Image.fromarray(pixels)
    font = ImageFont.load_default(len(pixels) // 18)
    ImageDraw.Draw(image).text(np.multiply(place, image.size).tolist(), text, colour, font, stroke_width=0.4)
    return np.asarray(image)


@given(st.integers(0, 150), st.integers(0, 150), st.sampled_from([0, 16, 255]), st.sampled_from(["u1", ">u2", "f4"]))
def test_centred_bars_are_found_to_the_pixel(night, above, beside, level, dtype):
    widths = (above, above), (beside, beside)
    scale = {"u1": 1, ">u2": 257, "f4": 1 / 255}[dtype]
    bars = find_bars((framed(night, widths, level).astype(float) * scale).astype(dtype))
    assert (bars.widths if bars else ((0, 0), (0, 0))) == widths


@pytest.mark.parametrize(
    ("widths", "level"), [(((0, 0), (150, 150)), 0), (((15, 50), (15, 15)), 255), (((0, 30), (0, 0)), 0)]
)
def test_bars_change_nothing_and_stay_as_they_are(night, hazy_photo, widths, level):
    for photo in (night, hazy_photo[::2, ::2]):
        assert np.array_equal(
            unmurk.enhance(framed(photo, widths, level)), framed(unmurk.enhance(photo), widths, level)
        )


def test_a_good_photo_between_bars_is_left_alone():
    picture = framed(data.astronaut()[::2, 100:400:2], ((0, 0), (160, 160)))
    assert np.array_equal(unmurk.enhance(picture), picture)


def test_bars_are_found_through_a_codec_and_under_text(dark_photo):
    widths = (61, 61), (0, 0)
    picture = through_jpeg(stamped(framed(dark_photo, widths), "Where are you going tonight?", (0.2, 0.91)), 85)
    result = FAST(picture)
    assert inside(result, widths).mean() == pytest.approx(FAST(through_jpeg(dark_photo, 85)).mean(), rel=0.02)
    assert np.array_equal(result[:59], picture[:59])
    assert np.array_equal(result[-59:], picture[-59:])


@pytest.mark.parametrize("width", range(60, 100, 7))
def test_a_timestamp_across_the_edge_of_a_nearly_black_picture_does_not_move_it(dark_photo, width):
    widths = (0, 0), (width, width)
    assert find_bars(stamped(framed(dark_photo // 16 + 1, widths))).widths == widths


@pytest.mark.parametrize("quality", [None, 85])
def test_a_night_sky_and_a_backdrop_are_not_bars(fine_photo, quality):
    rows, columns = np.indices(fine_photo.shape[:2])
    moon, dome = (np.hypot(rows - 200, columns - 300) < radius for radius in (60, 200))
    skyline, horizon = rows > 150 + 40 * np.sin(columns / 30), rows > 200
    for shown in (moon, dome, skyline, horizon):
        picture = fine_photo * shown[..., None]
        assert find_bars(through_jpeg(picture, quality) if quality else picture) is None


def test_a_plan_from_a_small_copy_finds_the_exact_edge(dark_photo):
    widths = (0, 0), (203, 203)
    picture = framed(dark_photo, widths)
    result = FAST.apply(picture, FAST.plan(picture[::4, ::4]))
    assert not result[:, :203].any()
    assert not result[:, -203:].any()
    assert (inside(result, widths).mean((0, 2))[[0, -1]] > 2 * dark_photo.mean((0, 2))[[0, -1]]).all()


def test_a_clip_keeps_its_bars_while_its_scene_is_as_black_as_they_are(night):
    live, widths = LiveEnhancer(Enhancer("dark", fast=True)), ((0, 0), (90, 90))
    crushed = night * (np.abs(np.arange(300) - 150) < np.arange(200)[:, None] * 0.6)[..., None]
    assert find_bars(framed(crushed, widths)) is None
    frames = [framed(photo, widths) for photo in (night, crushed, night)]
    assert [live.look(frame).plan.framing.window(frame)[1] for frame in frames] == [slice(90, 390)] * 3
    wide = np.pad(night, ((0, 0), (90, 90), (0, 0)), "reflect")
    assert live.look(wide).plan.framing.bars is None


@pytest.mark.parametrize(("place", "colour"), [((0.02, 0.01), "white"), ((0.4, 0.9), "yellow")])
def test_a_timestamp_hardly_changes_the_rest(dark_photo, place, colour):
    picture = stamped(dark_photo // 2, place=place, colour=colour)
    assert len(text_boxes(thumbnail(picture), picture)) == 1
    assert FAST(picture)[60:340].mean() == pytest.approx(FAST(dark_photo // 2)[60:340].mean(), rel=0.02)


def test_a_subtitle_is_found_although_its_letters_have_tails(dark_photo):
    picture = stamped(dark_photo // 2, "Are you going jogging tonight, Peggy?", (0.1, 0.88))
    assert len(text_boxes(thumbnail(picture), picture)) == 1


def test_texture_in_ordinary_photos_is_not_text(shared_data):
    photos = {path.name: read_rgb(path) for name in ("good", "real-dark") for path in (shared_data / name).iterdir()}
    assert [name for name, photo in photos.items() if text_boxes(thumbnail(photo), photo)] == []


def test_a_row_of_lamps_is_not_text(dark_photo):
    image = Image.fromarray(dark_photo)
    for left in range(30, 570, 60):
        ImageDraw.Draw(image).ellipse((left, 40, left + 16, 56), "white")
    assert not text_boxes(thumbnail(np.asarray(image)), np.asarray(image))


@pytest.mark.parametrize("form", ["bool", "uint8", "float32", "int64", "channels", "half size", "image", "file"])
def test_a_mask_of_any_kind_says_what_counts(night, form, tmp_path):
    picture, mask = night.copy(), np.ones(night.shape[:2], bool)
    picture[:, 200:], mask[:, 200:] = np.random.default_rng(0).integers(100, 256, (200, 100, 3)), False
    Image.fromarray(mask).save(tmp_path / "mask.png")
    forms = {"channels": np.dstack([mask] * 3), "half size": mask[::2, ::2], "image": Image.fromarray(mask)}
    given = (forms | {"file": tmp_path / "mask.png"}).get(form)
    given = mask.astype(form) * 7 if given is None else given
    expected = np.hstack([FAST(night[:, :200]), picture[:, 200:]])
    for restore in (FAST.replace(mask=given), LiveEnhancer(mask=given)):
        assert np.abs(restore(picture).astype(int) - expected).max() <= 1


def test_pixels_without_data_may_hold_anything(night):
    photo, visible = night / np.float32(255), np.random.default_rng(0).random(night.shape[:2]) > 0.05
    hidden = np.broadcast_to(~visible[..., None], photo.shape)
    for junk in (np.nan, -9999):
        result = unmurk.enhance(np.ma.MaskedArray(np.where(hidden, junk, photo), hidden, fill_value=junk))
        assert np.array_equal(result.mask, hidden)
        assert np.array_equal(result.data[hidden], np.full(hidden.sum(), junk), equal_nan=True)
        assert result.mean() == pytest.approx(unmurk.enhance(photo).mean(), rel=0.1)
    plan = FAST.plan(night, visible=visible.astype(np.uint8) * 255)
    assert np.array_equal(FAST.apply(night, plan)[~visible], night[~visible])


@pytest.mark.parametrize(
    ("mask", "message"),
    [
        (np.ones((50, 50)), "other proportions"),
        (np.zeros((200, 300)), "whole picture"),
        ("nowhere.png", "cannot be read"),
        (np.ones(5), "height x width"),
    ],
)
def test_a_wrong_mask_is_explained(night, mask, message):
    with pytest.raises(UsageError, match=message):
        unmurk.enhance(night, mask=mask)


def light(pixels):
    values = pixels / 255
    return np.where(values <= 0.04045, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def profile(gamma):
    primaries = (0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
    return imagecodecs.cms_profile("rgb", whitepoint=(0.3127, 0.329), primaries=primaries, gamma=gamma)


@pytest.mark.parametrize(
    ("gamma", "said"), [(1, {"transfer": 8}), (1, {"icc": profile(1)}), (1.8, {"icc": profile(1.8)}), (3, {"gamma": 3})]
)
def test_a_picture_is_seen_through_its_curve_and_comes_back_in_it(fine_photo, night, gamma, said):
    def stored(pixels):
        return (light(pixels) ** (1 / gamma)).astype(np.float32)

    good, enhancer, info = stored(fine_photo[::2, ::2]), Enhancer(strength=0.8), PictureInfo(**said)
    assert np.array_equal(enhancer(good, info), good)
    assert np.abs(enhancer(stored(night), info) - stored(255 * enhancer(night / 255))).mean() < 0.2 / 255


@pytest.mark.parametrize("said", [{"icc": b"junk"}, {"icc": imagecodecs.cms_profile("srgb")}, {"gamma": 2.2}])
def test_srgb_and_a_useless_profile_change_nothing(night, said):
    assert np.array_equal(FAST(night, PictureInfo(**said)), FAST(night))


@pytest.mark.parametrize("tags", [{"gamma": 1.0}, {"icc_profile": profile(1)}])
def test_a_pil_image_brings_its_own_curve(fine_photo, tags):
    image = Image.fromarray((255 * light(fine_photo[::2, ::2] * 0.85)).round().astype(np.uint8))
    assert FAST.analyze(image).task == "dark"
    image.info.update(tags)
    assert FAST.analyze(image).task == "fine"


@pytest.mark.parametrize("said", [None, True])
@pytest.mark.parametrize("task", ["dark", "haze"])
def test_a_panorama_gets_no_seam(fine_photo, task, said):
    half = fine_photo[::2, 200::2] / 255
    scene, veil = np.hstack([half, half[:, ::-1]]), 0.45 + 0.25 * np.sin(np.linspace(0, 2 * np.pi, 400))[:, None]
    panorama = np.roll(scene * veil * 0.3 if task == "dark" else scene * veil + 0.85 * (1 - veil), 60, 1)

    def step(result, column):
        return np.abs(result[:, column] - result[:, column - 1]).mean()

    # Turned half way round, the same two columns lie in the middle.
    natural = step(Enhancer(task)(np.roll(panorama, 200, 1)), 200)
    joined, apart = (step(Enhancer(task)(panorama, PictureInfo(wraps=wraps)), 0) for wraps in (said, False))
    assert joined < natural + 0.5 / 255 < apart


def test_only_a_picture_whose_edges_meet_is_a_panorama(fine_photo):
    assert not FAST.plan(fine_photo[:300]).framing.wraps
    tags = b'GPano:ProjectionType="equirectangular" GPano:FullPanoWidthPixels="900" GPano:CroppedAreaImageWidthPixels='
    assert [wraps_by_xmp(xmp) for xmp in (tags + b'"900"', tags + b'"500"', b"")] == [True, False, None]
