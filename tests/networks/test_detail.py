import pytest
import torch

from unmurk.errors import UnmurkError
from unmurk.networks import build_network


@pytest.mark.parametrize("depth", [0, 2, [0, 1, 1], [1, 1, 0], [0, 2, 0], [0, 0, 0]])
def test_no_pixel_acts_beyond_the_stated_reach(depth):
    torch.manual_seed(0)
    detail = build_network("denoiser", detail_widths=[8, 8, 8], detail_depth=depth).detail
    for parameter in detail.parameters():
        torch.nn.init.uniform_(parameter, 0.01, 0.1)
    image = torch.full((1, 3, 8, 2 * detail.reach + 24), 0.8, requires_grad=True)
    result, first = detail(image, torch.ones(1, 4, *image.shape[2:])), detail.reach + 8
    # Tiles start and end on multiples of 8, so the reach counts from the edges of such a block.
    (gradient,) = torch.autograd.grad(result[..., first : first + 8].sum(), image)
    columns = gradient.abs().sum((0, 1, 2)).nonzero()
    assert detail.reach - 16 < max(first - columns.min(), columns.max() - first - 7) <= detail.reach


@pytest.mark.parametrize("depth", [[2, 1, 1], [1, 1]])
def test_a_depth_that_cannot_be_built_is_refused(depth):
    with pytest.raises(UnmurkError, match="not settings of denoiser"):
        build_network("denoiser", detail_depth=depth)
