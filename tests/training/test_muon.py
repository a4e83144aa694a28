import pytest
import torch

from unmurk.training.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(8, 72), (40, 6)])
def test_singular_values_come_near_one(shape):
    matrix = torch.randn(shape, generator=torch.Generator().manual_seed(0)) * torch.logspace(-1, 0, shape[1])
    values = torch.linalg.svdvals(orthogonalised(torch.stack([matrix, 1000 * matrix.flip(0)])))
    assert 0.6 < values.min() <= values.max() < 1.25


def test_kernels_step_as_matrices_do_in_pytorch_and_biases_as_in_adamw():
    torch.manual_seed(0)
    kernel, bias = torch.randn(8, 4, 3, 3).to(memory_format=torch.channels_last), torch.randn(8)
    matrix, other_bias = kernel.flatten(1).clone(), bias.clone()
    optimizers = (
        Muon([{"params": [kernel, bias], "weight_decay": 0.1}], 0.1, (0.9, 0.99), torch.float32),
        torch.optim.Muon([matrix], 0.1, 0.1, 0.9, adjust_lr_fn="match_rms_adamw"),
        torch.optim.AdamW([other_bias], 0.1, (0.9, 0.99), weight_decay=0.1),
    )
    for _ in range(3):
        kernel.grad, bias.grad = torch.randn_like(kernel), torch.randn_like(bias)
        matrix.grad, other_bias.grad = kernel.grad.flatten(1).clone(), bias.grad.clone()
        for optimizer in optimizers:
            optimizer.step()
    torch.testing.assert_close(kernel.flatten(1), matrix, rtol=0, atol=5e-3)  # PyTorch's works in bf16
    torch.testing.assert_close(bias, other_bias)
