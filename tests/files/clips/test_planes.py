import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unmurk.media import hdr
from unmurk.media.video.colour import BT709, FULL, HLG, LIMITED, PQ, Colour, Planes

FORMATS = st.sampled_from(["yuv420p", "yuv422p", "yuv444p", "yuv420p10le", "yuv444p12le"])
SIDES, LEVELS = st.integers(1, 70), st.integers(0, 255)


@given(FORMATS, SIDES, SIDES, st.sampled_from([LIMITED, FULL]), st.tuples(LEVELS, LEVELS, LEVELS))
def test_a_colour_comes_back_at_any_size(format, width, height, range, rgb):
    planes = Planes.of(av.VideoFrame(width, height, format), Colour(BT709, range, BT709, BT709))
    planes.fill(np.full((height, width, 3), rgb, np.uint8))
    assert np.abs(planes.to_rgb() / (257 if planes.bits > 8 else 1) - rgb).max() <= 2


def test_the_levels_are_those_of_the_standard():
    planes = Planes.of(av.VideoFrame(3, 1, "yuv444p"), Colour(BT709, LIMITED, BT709, BT709))
    planes.fill(np.array([[[0, 0, 0], [255, 255, 255], [255, 0, 0]]], np.uint8))
    assert np.dstack(planes[:3]).tolist() == [[[16, 128, 128], [235, 128, 128], [63, 102, 240]]]


@pytest.mark.parametrize("transfer", [HLG, PQ])
def test_the_sdr_grade_is_undone_to_within_a_10_bit_level(transfer):
    ramp = np.arange(0, 65536, 16, np.uint16).repeat(3).reshape(1, -1, 3)
    assert np.abs(hdr.from_sdr(hdr.to_sdr(ramp, transfer), ramp, transfer) - ramp.astype(int)).max() < 64
