import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unmurk
from unmurk.engine import render
from unmurk.engine.models import SHIPPED
from unmurk.engine.tiles import tiles


@given(
    st.integers(1, 900), st.integers(1, 900), st.integers(0, 70), st.sampled_from([1, 2, 8]), st.integers(500, 10**5)
)
def test_tiles_own_every_pixel_once_and_see_their_reach(height, width, reach, multiple, most):
    owners = np.zeros((height, width), int)
    for tile in tiles(height, width, reach, multiple, most):
        owners[tile.read][tile.keep] += 1
        for read, write, size in zip(tile.read, tile.write, (height, width), strict=True):
            assert read.start % multiple == 0
            assert read.start <= max(0, write.start - reach)
            assert read.stop >= min(size, write.stop + reach)
    assert (owners == 1).all()


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
@pytest.mark.parametrize("options", [*({"model": name} for name in SHIPPED), {"task": "both"}, {"fast": True}])
def test_tiles_match_one_pass(dark_photo, monkeypatch, options, dtype):
    photo = dark_photo[:37, :531].astype(dtype) * (np.iinfo(dtype).max // 255)
    for picture in (photo, photo.transpose(1, 0, 2)):
        whole = unmurk.enhance(picture, **options)
        with monkeypatch.context() as patch:
            patch.setattr(render, "tiles", lambda *sizes, **more: tiles(*sizes[:-1], 7000, **more))
            tiled = unmurk.enhance(picture, **options)
        assert np.abs(tiled.astype(int) - whole).max() <= 1
