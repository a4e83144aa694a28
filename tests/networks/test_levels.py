import pytest
import torch

from unmurk.networks.levels import byte_weights, levels_for, shared_shape, summary


@torch.no_grad()
def test_a_bias_behind_a_layer_that_is_always_zero_fits_in_32_bits():
    layer = torch.nn.Conv2d(4, 4, 3)
    layer.bias.copy_(torch.tensor([0.5, -0.5, 0.2, 0.1]))
    source, result = summary(torch.zeros(4, 100)), summary(layer.bias[:, None].expand(4, 100))
    before, after = (levels_for(seen, shared_shape([seen])) for seen in (source, result))
    _, steps, bias = byte_weights(layer, before, after, source.mean, torch.zeros(36, 36))
    assert bias.abs().max() < 2**31
    assert (bias * before.step * steps * after.shape).tolist() == pytest.approx(layer.bias.tolist(), rel=1e-4)
