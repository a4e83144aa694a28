"""The networks as parts of someone else's training."""

import re
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F
from torch import nn

from unmurk import Enhancer
from unmurk.engine.models import SHIPPED, find_model
from unmurk.networks.folder import load_network

PAGE = Path(__file__).parents[2] / "docs/training.md"


@pytest.mark.parametrize("model", SHIPPED)
def test_gradients_are_finite_and_reach_the_input_and_all_but_the_meter(model):
    network = load_network(model)
    pictures = torch.rand(3, 3, 37, 50, generator=torch.Generator().manual_seed(0))
    pictures = (pictures * torch.tensor([0.2, 0, 9]).view(3, 1, 1, 1)).clamp(max=1).requires_grad_()
    network(pictures).square().mean().backward()
    assert pictures.grad.isfinite().all()
    assert pictures.grad[0].any()
    for name, weights in network.named_parameters():
        assert weights.grad is None if name.startswith("meter.") else weights.grad.isfinite().all(), name


def scenes(count):
    """Red squares to find and green ones to pass over, on uneven ground; and which 8x8 cells hold a red one."""
    ground = F.interpolate(0.2 + 0.5 * torch.rand(count, 1, 3, 3), (48, 48), mode="bilinear")
    kinds = torch.randint(6, (count, 1, 6, 6))
    red, green = (F.interpolate((kinds == kind).float(), (48, 48)) for kind in (0, 1))
    return ground + 0.12 * torch.cat([red - green, green - red, 0 * red], 1), (kinds == 0).float()


def at_night(pictures, labels):
    return (0.1 * pictures + 0.01 * torch.randn_like(pictures)).clamp(0, 1), labels


def test_the_documented_example_makes_a_frozen_detector_better_in_the_dark(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    detector = nn.Sequential(nn.Conv2d(3, 8, 4, 4), nn.BatchNorm2d(8), nn.ReLU(), nn.Conv2d(8, 1, 2, 2))
    loss, optimizer = nn.BCEWithLogitsLoss(), torch.optim.Adam(detector.parameters(), 0.03)
    for pictures, labels in (scenes(8) for _ in range(100)):
        optimizer.zero_grad()
        loss(detector(pictures), labels).backward()
        optimizer.step()

    example = next(
        text for text in re.findall(r"```python\n(.*?)```", PAGE.read_text("utf-8"), re.S) if "detector" in text
    )
    exec(example, {"detector": detector, "detection_loss": loss, "batches": [at_night(*scenes(2)) for _ in range(20)]})

    frames, labels = at_night(*scenes(8))
    before, after = (Enhancer(task="dark", model=model).enhance(frames) for model in ("dark", "for-detector"))
    assert loss(detector(after), labels) < 0.7 * loss(detector(before), labels)
    assert find_model("for-detector").about.terms == find_model("dark").about.terms
