"""Read and write stills, whatever their format."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from unmurk.errors import UnmurkError
from unmurk.media.codec import Codec, Reader, ReadOptions, WriteOptions
from unmurk.media.contents import Contents
from unmurk.media.formats import identify
from unmurk.media.grade import as_sdr
from unmurk.media.metadata import Metadata
from unmurk.media.picture import Picture, Size, check_size

_log = logging.getLogger(__name__)

# With no handler at all, Python would print these libraries' remarks on odd files.
for _library in ("imagecodecs", "tifffile"):
    logging.getLogger(_library).addHandler(logging.NullHandler())


def read_sizes(path: Path) -> list[Size]:
    """The upright size of each page or frame, from the header alone."""
    with _opened(path, identify(path)) as reader:
        return reader.sizes


def read_contents(path: Path, codec: Codec) -> Contents:
    """What a file of this format holds besides its frames, from the header alone."""
    with _opened(path, codec) as reader:
        return reader.contents()


def read_picture(path: Path, options: ReadOptions | None = None) -> Picture:
    """Decode a file to its frames, as they are stored. HDR ones come as SDR grades: see `media.grade`.

    Raises:
        UnmurkError: for a file that is damaged, too large or no picture.
    """
    with _opened(path, identify(path)) as reader:
        picture = reader.decode(options or ReadOptions())
        picture.contents |= reader.contents()
    if picture.is_animation:  # Its metadata is the first frame's. The others need only their colours.
        shared = Metadata(picture.frames[0].metadata.icc, picture.frames[0].metadata.hdr)
        for frame in picture.frames[1:]:
            frame.metadata = shared
    picture.frames = [as_sdr(frame) for frame in picture.frames]
    return picture


def write_picture(picture: Picture, codec: Codec, path: Path, options: WriteOptions) -> None:
    """Encode a picture that `media.fit` has made ready for this format."""
    with path.open("wb") as file, _failing_as(f"the result could not be encoded as {codec.name}"):
        codec.module.write(picture, file, options)


def write_stripped(source: Path, codec: Codec, path: Path) -> None:
    """Write only what shows the picture of `source`, with no re-encoding."""
    with _failing_as(f"the {codec.name} file is damaged or truncated"):
        path.write_bytes(codec.module.strip(source.read_bytes()))


@contextmanager
def _opened(path: Path, codec: Codec) -> Iterator[Reader]:
    with _failing_as(f"the {codec.name} file is damaged or truncated"):
        reader = codec.module.Reader(path)
        if not reader.sizes or not all(width > 0 and height > 0 for width, height in reader.sizes):
            raise ValueError("it holds no pixels")
        _log.debug("%r is %s: %d frame(s), the first %dx%d", path.name, codec.name, len(reader.sizes), *reader.sizes[0])
        check_size(reader.sizes)
        yield reader


@contextmanager
def _failing_as(summary: str) -> Iterator[None]:
    """Given bad bytes, the codecs raise nearly every type of exception there is."""
    try:
        yield
    except UnmurkError, MemoryError:
        raise
    except Exception as error:
        if isinstance(error, OSError) and error.errno:
            raise
        _log.debug("%s", summary, exc_info=True)
        raise UnmurkError(summary, str(error).strip().partition("\n")[0]) from error
