"""Muon (Jordan et al. 2024) for convolutions. PyTorch's own takes only matrices, and no biases."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

_NEWTON_SCHULZ = 3.4445, -4.7750, 2.0315
_ADAMW_STEP = 0.2  # the usual RMS of AdamW's steps, so that both take the same rates (Liu et al. 2025)


class Muon(torch.optim.AdamW):
    """Kernels step by their momentum with all its singular values made equal. All else is left to AdamW.

    Pictures vary far more in brightness than in texture, so plain gradients say little about texture.
    """

    def __init__(self, groups: list[dict[str, Any]], rate: float, betas: tuple[float, float], dtype: torch.dtype):
        super().__init__(groups, rate, betas)
        self._dtype = dtype

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # Kernels of one shape go together, as launching so many small products would keep a GPU waiting.
            by_shape = defaultdict(list)
            for kernel in (p for p in group["params"] if p.ndim > 1 and p.grad is not None):
                by_shape[kernel.shape].append(kernel)
            for kernels in by_shape.values():
                directions = torch.stack([self._direction(kernel, group["betas"][0]) for kernel in kernels])
                size = group["lr"] * _ADAMW_STEP * max(directions.shape[1:]) ** 0.5
                for kernel, update in zip(kernels, orthogonalised(directions.to(self._dtype)), strict=True):
                    kernel.mul_(1 - group["lr"] * group["weight_decay"]).sub_(update.reshape(kernel.shape), alpha=size)
                    kernel.grad = None  # so that AdamW passes it over
        super().step()

    def _direction(self, kernel: Any, decay: float) -> Tensor:
        """Nesterov's momentum, as a matrix."""
        if not self.state[kernel]:  # AdamW loads no state that lacks a step.
            self.state[kernel] = {"step": torch.zeros(()), "momentum": torch.zeros_like(kernel)}
        momentum = self.state[kernel]["momentum"].lerp_(kernel.grad, 1 - decay)
        return kernel.grad.lerp(momentum, decay).flatten(1)


def orthogonalised(matrices: Tensor) -> Tensor:
    """A batch of matrices, with their singular values brought near 1."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalised(matrices.mT).mT
    a, b, c = _NEWTON_SCHULZ
    matrices = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        matrices = torch.baddbmm(matrices, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), matrices, beta=a)
    return matrices
