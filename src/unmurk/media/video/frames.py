"""A clip's frames as the pipeline sees them, and restored pixels as an encoder takes them."""

import av
import numpy as np
from av.video.frame import PictureType

from unmurk.media import hdr
from unmurk.media.samples import resized
from unmurk.media.video.colour import BT2020, UNSPECIFIED, Colour, Planes, as_planar
from unmurk.media.video.encoding import Encoding
from unmurk.media.video.track import VideoTrack
from unmurk.pipeline import Frame


class OutgrownError(Exception):
    """A frame is larger than its track's size."""


class ClipFrame(Frame):
    """A decoded frame, which gives its pixels as SDR RGB.

    Args:
        stretch: its pixel aspect over that of the track's first frame.
        bt709: whether HDR is given in BT.709's primaries, from which it cannot return.
    """

    def __init__(self, track: VideoTrack, frame: av.VideoFrame, stretch: float, *, bt709: bool) -> None:
        super().__init__(None, frame.time or 0, track.index, track.picture_info)
        self.track, self._stretch, self._bt709 = track, stretch, bt709
        self._colour = Colour.of(frame)  # Recordings that were joined may differ.
        self._frame = as_planar(frame, self._colour)

    @property
    def size(self) -> tuple[int, int]:
        """What it takes up in the track's pixels, with its shape and all of its resolution."""
        return round(self._frame.width * max(self._stretch, 1)), round(self._frame.height / min(self._stretch, 1))

    def pixels(self) -> np.ndarray:
        return self._as_sdr(self._rgb, bt709=self._bt709)

    def reduced(self, side: int) -> np.ndarray:
        rgb = Planes.of(self._frame, self._colour).sampled(side).to_rgb()
        return self._as_sdr(rgb, bt709=True)

    def _as_sdr(self, rgb: np.ndarray, *, bt709: bool) -> np.ndarray:
        converts = bt709 and self._colour.primaries in (BT2020, UNSPECIFIED)
        return hdr.to_sdr(rgb, self._colour.transfer, bt2020_to_bt709=converts) if self._colour.is_hdr else rgb

    def encodable(self, restored: np.ndarray | None, encoding: Encoding) -> av.VideoFrame:
        """These pixels, or the frame's own, in the encoder's format. The frame is used up."""
        if self.track.can_grow and any(side > room for side, room in zip(self.size, self.track.size, strict=True)):
            raise OutgrownError
        frame = self._frame
        frame.pict_type = PictureType.NONE  # Or the encoder would repeat the source's choices.
        layout = frame.format.name, (frame.width, frame.height), self._colour
        fits = layout == (encoding.pixel_format, encoding.size, encoding.colour) and self._stretch == 1
        if fits and restored is None:
            return frame
        rgb = self.pixels() if restored is None else restored
        if encoding.colour.is_hdr:
            rgb = hdr.from_sdr(rgb, self._rgb if self._colour.is_hdr else None, encoding.colour.transfer)
        rgb = fitted(rgb, self.track.size, self.size)
        if encoding.size != self.track.size:
            rgb = np.pad(rgb, [(0, rgb.shape[0] % 2), (0, rgb.shape[1] % 2), (0, 0)], "edge")
        # The new pixels go into the old frame, or a copy of it, which brings along its timing, fields and captions.
        if not fits:
            frame = frame.reformat(*encoding.size, encoding.pixel_format, interpolation="POINT")
            encoding.colour.tag(frame)
        frame.make_writable()
        Planes.of(frame, encoding.colour).fill(rgb)
        return frame

    @property
    def _rgb(self) -> np.ndarray:
        if self._pixels is None:
            self._pixels = Planes.of(self._frame, self._colour).to_rgb()
        return self._pixels


def fitted(rgb: np.ndarray, room: tuple[int, int], shape: tuple[int, int] | None = None) -> np.ndarray:
    """A picture as large as fits the room, between black bars. `shape` is the size it is shown at, if not its own."""
    shape = shape or (rgb.shape[1], rgb.shape[0])
    scale = min(room[0] / shape[0], room[1] / shape[1])
    width, height = (max(round(side * scale), 1) for side in shape)
    if (height, width) != rgb.shape[:2]:
        rgb = resized(rgb, (width, height))
    if (width, height) == room:
        return rgb
    bars = [(spare // 2, spare - spare // 2) for spare in (room[1] - height, room[0] - width, 0)]
    return np.pad(rgb, bars)
