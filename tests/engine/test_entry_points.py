"""The same picture gets the same result, however it arrives."""

import io
import subprocess
from dataclasses import dataclass

import imagecodecs
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from unmurk import Enhancer, LiveEnhancer, PictureInfo, Settings
from unmurk.batch import EnhanceBatch
from unmurk.engine.orientation import as_stored, upright
from unmurk.files import FileOptions, restore_file
from unmurk.media.stills import read_picture
from unmurk.web.previews import Original

LINEAR = imagecodecs.cms_profile(
    "rgb", whitepoint=(0.3127, 0.329), primaries=(0.64, 0.33, 0.3, 0.6, 0.15, 0.06), gamma=1
)


@dataclass
class Case:
    stored: np.ndarray
    info: PictureInfo
    settings: Settings

    @property
    def enhancer(self):
        return Enhancer.from_settings(self.settings)

    def saved(self, path):
        exif = Image.Exif()
        exif[0x0112] = self.info.orientation
        Image.fromarray(self.stored).save(path, exif=exif, icc_profile=self.info.icc)
        return path


@pytest.fixture(scope="module")
def photos(dark_photo, hazy_photo, fine_photo):
    return {"dark": dark_photo[::4, ::4], "hazy": hazy_photo[::4, ::4], "fine": fine_photo[::4, ::4]}


@st.composite
def cases(draw, photos):
    pixels = photos[draw(st.sampled_from(list(photos)))]
    pixels = np.pad(pixels, [(0, 0), (draw(st.sampled_from([0, 40])),) * 2, (0, 0)])
    rows, columns = np.indices(pixels.shape[:2])
    if draw(st.booleans()):
        pixels = np.dstack([pixels, 255 * (rows + columns > 70)]).astype(np.uint8)
    info = PictureInfo(draw(st.integers(1, 8)), icc=draw(st.sampled_from([b"", b"", LINEAR])))
    settings = Settings(
        task=draw(st.sampled_from(["auto", "auto", "dark", "haze", "both"])),
        strength=draw(st.sampled_from([1, 0.6, 1.3])),
        fast=draw(st.booleans()),
        mask=draw(st.sampled_from([None, rows + columns < 200])),
    )
    return Case(np.ascontiguousarray(as_stored(pixels, info.orientation)), info, settings)


def as_file(case, folder):
    restore_file(case.saved(folder / "in.png"), folder / "out.png", case.enhancer)
    return np.asarray(Image.open(folder / "out.png"))


def as_pil_image(case, folder):
    with Image.open(case.saved(folder / "in.png")) as image:
        return np.asarray(case.enhancer(image))


def as_tensor(case, folder):
    batch = torch.tensor(case.stored).permute(2, 0, 1)[None].contiguous()
    return case.enhancer(batch, case.info)[0].permute(1, 2, 0).numpy()


def as_frame(case, folder):
    return LiveEnhancer(case.enhancer, info=case.info)(case.stored)


def as_planned(case, folder):
    return case.enhancer.apply(case.stored, case.enhancer.plan(case.stored, info=case.info))


def as_ray_batch(case, folder):
    return EnhanceBatch(info=case.info, **case.settings.as_keywords())({"image": case.stored[None]})["image"][0]


@given(st.data())
def test_every_entry_point_gives_one_answer(photos, tmp_path_factory, data):
    case, folder = data.draw(cases(photos)), tmp_path_factory.mktemp("entry")
    expected = case.enhancer(case.stored, case.info)
    for entry in (as_file, as_pil_image, as_tensor, as_frame, as_planned, as_ray_batch):
        assert np.array_equal(entry(case, folder), expected), entry.__name__

    # A preview is upright, and is a JPEG unless it has alpha.
    shown = upright(expected, case.info.orientation)
    original = Original(read_picture(folder / "in.png").frames[0], case.settings, 1)
    preview = original.finished(case.settings, 1000, 1).content
    difference = np.asarray(Image.open(io.BytesIO(preview))).astype(int) - shown
    assert abs(difference.mean()) < 0.5
    assert np.abs(difference).mean() <= (0 if shown.shape[2] == 4 else 5)

    # How the pixels lie decides nothing, although a denoiser's filters are not quite symmetric.
    turned_first = case.enhancer(upright(case.stored, case.info.orientation), PictureInfo(icc=case.info.icc))
    assert np.abs(turned_first.astype(int) - shown).mean() < (0.1 if case.settings.fast else 4)


@pytest.mark.parametrize("name", ["dark", "hazy"])
def test_a_clip_of_one_picture_gives_that_answer_too(dark_photo, hazy_photo, name, tmp_path):
    """With bars and a mask. A clip is stored as YUV and measured from fewer pixels, so it is close and not equal."""
    picture = np.pad(dark_photo if name == "dark" else hazy_photo, [(0, 0), (150, 150), (0, 0)])
    enhancer = Enhancer(fast=True, mask=np.indices(picture.shape[:2])[0] >= 80)
    Image.fromarray(picture).save(tmp_path / "in.png")

    def ffmpeg(arguments):
        subprocess.run(["ffmpeg", "-v", "error", *arguments.split()], cwd=tmp_path, check=True)

    ffmpeg("-loop 1 -i in.png -frames:v 6 -c:v ffv1 -pix_fmt yuv444p in.mkv")
    restore_file(tmp_path / "in.mkv", tmp_path / "out.mkv", enhancer, FileOptions(codec="ffv1"))
    for clip in ("in", "out"):
        ffmpeg(f"-i {clip}.mkv -frames:v 1 {clip}-frame.png")
    before, after = (np.asarray(Image.open(tmp_path / f"{clip}-frame.png")) for clip in ("in", "out"))
    assert np.abs(after.astype(int) - enhancer(before)).mean() < 3 < np.abs(after.astype(int) - before).mean() / 5
    assert not after[:, :149].any()
