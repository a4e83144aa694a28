"""Clips are made, and read back, with the ffmpeg and ffprobe programs."""

import numpy as np
import pytest
from PIL import Image

from unmurk.media.boxes import box, children


@pytest.fixture(autouse=True)
def no_warnings(recwarn):
    """PyAV warns of options that nothing used, and of what its next version drops."""
    yield
    assert not [str(each.message) for each in recwarn if each.category is not ResourceWarning]


@pytest.fixture
def make_clip(tmp_path, ffmpeg, dark):
    """A 10-frame clip with sound, from a photo."""

    def make(name, options="", photo=dark, seconds=0.4, extra=()):
        Image.fromarray(photo[:96, :128]).save(tmp_path / "photo.png")
        sources = "-loop", 1, "-t", seconds, "-i", tmp_path / "photo.png", "-f", "lavfi", "-i", f"sine=d={seconds}"
        ffmpeg(*sources, *extra, "-pix_fmt", "yuv420p", *options.split(), tmp_path / name)
        return tmp_path / name

    return make


@pytest.fixture
def streams(ffprobe):
    return lambda path, kind="": ffprobe(path, "-show_streams", *["-select_streams", kind] * bool(kind))["streams"]


@pytest.fixture
def times(ffprobe):
    def read(path):
        frames = ffprobe(path, "-select_streams", "v:0", "-show_entries", "frame=best_effort_timestamp_time")["frames"]
        return [float(frame["best_effort_timestamp_time"]) for frame in frames]

    return read


@pytest.fixture
def decoded(ffmpeg):
    """The first frame as a player shows it."""

    def read(path, filters="null"):
        options = "-vf", filters, "-sws_flags", "accurate_rnd+full_chroma_int", "-frames:v", 1, "-pix_fmt", "rgb24"
        return np.frombuffer(ffmpeg("-i", path, *options, "-f", "rawvideo", "-"), np.uint8).reshape(-1, 3).astype(float)

    return read


@pytest.fixture
def add_boxes():
    """Add boxes to the first box on a path, in a file whose `moov` comes last, as ffmpeg's does."""
    fields = {b"stsd": 8, b"avc1": 78, b"hvc1": 78, b"hev1": 78}

    def added(data, path, new):
        if not path:
            return data + new
        found = children(data)
        at = [kind for kind, _ in found].index(path[0])
        start, content = fields.get(path[0], 0), found[at][1]
        found[at] = path[0], content[:start] + added(content[start:], path[1:], new)
        return b"".join(box(*each) for each in found)

    def add(file, path, *new):
        path = path.replace("entry", "moov/trak/mdia/minf/stbl/stsd")
        file.write_bytes(added(file.read_bytes(), [kind.encode() for kind in path.split("/") if kind], b"".join(new)))

    return add


@pytest.fixture
def sphere():
    """The boxes of an over-under 360 clip, written by a camera named SECRET."""
    projection = box(b"proj", box(b"prhd", bytes(16)), box(b"equi", bytes(20)))
    return box(b"st3d", bytes(4), b"\1"), box(b"sv3d", box(b"svhd", bytes(4), b"SECRET\0"), projection)
