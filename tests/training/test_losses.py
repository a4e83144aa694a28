import pytest
import torch
from huggingface_hub.errors import LocalEntryNotFoundError
from safetensors.torch import save_file

from unmurk.errors import UnmurkError, UsageError
from unmurk.networks import build_network
from unmurk.training import losses
from unmurk.training.perceptual import load_perceptual_loss
from unmurk.training.views import as_batch


def flat(red, green, blue):
    return torch.tensor([red, green, blue]).view(1, 3, 1, 1).expand(1, 3, 32, 32)


def test_spatial_consistency_is_equation_6():
    result, source = torch.rand(2, 1, 3, 12, 16, generator=torch.Generator().manual_seed(0))
    after, before = (picture.view(3, 3, 4, 4, 4).mean((0, 2, 4)) for picture in (result, source))
    regions = [(row, column) for row in range(3) for column in range(4)]
    expected = sum(
        ((after[i] - after[j]).abs() - (before[i] - before[j]).abs()) ** 2
        for i in regions
        for j in regions
        if abs(i[0] - j[0]) + abs(i[1] - j[1]) == 1
    )
    assert losses.spatial_consistency(result, source) == pytest.approx(float(expected) / len(regions), rel=1e-4)


def test_terms_have_their_worked_values():
    grey, orange = flat(0.5, 0.5, 0.5), flat(0.8, 0.4, 0.0)
    assert losses.exposure_control(orange) == pytest.approx(0.2, rel=1e-4)
    assert losses.colour_constancy(orange) == pytest.approx(0.4**2 + 0.4**2 + 0.8**2)
    assert losses.colour_constancy(grey) == 0
    assert losses.charbonnier(grey, grey) == pytest.approx(1e-3)
    assert losses.charbonnier(orange, grey) == pytest.approx(0.3, rel=1e-4)
    assert losses.log_mse(grey + 0.1, grey) == pytest.approx(4 - 2, abs=0.01)  # 20 dB


def test_feature_range_counts_only_what_is_past_the_limit():
    assert losses.feature_range(list(torch.tensor([[-2.0, 1.0], [-5.0, 3.0]]).view(2, 1, 1, 1, 2))) == 2


def test_rounding_noise_is_white_and_spares_the_axes_that_hardly_vary():
    slow = torch.linspace(-1, 1, 64).expand(2, 1, 64, 64)
    features = torch.cat([slow, 5 + slow], 1)
    noise = losses.as_rounded(features, 0.1) - features
    assert noise.std().item() == pytest.approx(0.1 * slow.std().item(), rel=0.05)
    assert noise.diff(dim=2).std().item() == pytest.approx(2**0.5 * noise.std().item(), rel=0.05)
    assert noise.diff(dim=1).abs().max() < 1e-5


def test_matched_terms_see_noise_but_not_exposure(scenes):
    photo = as_batch(scenes[0])
    noisy = photo + 0.1 * torch.randn(photo.shape, generator=torch.Generator().manual_seed(0))
    assert losses.dissimilarity(losses.matched(0.6 * photo, photo), photo) == pytest.approx(0, abs=1e-4)
    assert losses.dissimilarity(losses.matched(noisy, photo), photo) > 0.3


def test_the_objective_weighs_its_terms(tiny):
    untrained = build_network("atrous")  # It passes its input through.
    objective = losses.Objective(untrained, tiny(losses={"mae": 2, "exposure": 50}))
    assert objective(flat(0.2, 0.2, 0.2), flat(0.5, 0.5, 0.5)).item() == pytest.approx(2 * 0.3 + 50 * 0.4, rel=1e-4)


def test_tone_losses_need_a_tone_stage(tiny):
    with pytest.raises(UsageError, match="tone stage"):
        losses.Objective(build_network("rsend"), tiny("dark"))


def test_real_resnet_features_mind_blur_more_than_an_equal_shift(fine_photo):
    try:
        loss = load_perceptual_loss("resnet18", None)
    except UnmurkError:
        pytest.skip("the model hub is out of reach")
    photo = as_batch(fine_photo[100:228, 200:328])
    blurred = torch.nn.functional.avg_pool2d(photo, 5, 1, 2, count_include_pad=False)
    assert loss(photo, photo) == 0
    assert loss(blurred, photo) > 3 * loss(photo + (blurred - photo).abs().mean(), photo)


@pytest.mark.parametrize("name", ["model.safetensors", "vgg19.pth"])
def test_vgg_weights_load_from_a_folder(tmp_path, name):
    """The published layout, with weights that make each layer give its own index."""
    indices = [0, 2, 5, 7, 10, 12, 14, 16, 19, 21, 23, 25, 28, 30, 32, 34]
    widths = [3, 64, 64, 128, 128, *[256] * 4, *[512] * 8]
    weights = {"classifier.0.bias": torch.zeros(1)}
    for index, inputs, outputs in zip(indices, widths, widths[1:], strict=False):
        weights[f"features.{index}.weight"] = torch.zeros(outputs, inputs, 3, 3, dtype=torch.int8)
        weights[f"features.{index}.bias"] = torch.full((outputs,), float(index))
    (save_file if name.endswith("safetensors") else torch.save)(weights, tmp_path / name)
    stages = load_perceptual_loss("vgg19", str(tmp_path)).backbone(flat(0.5, 0.5, 0.5))
    assert [(stage.shape[2], stage.mean()) for stage in stages] == [(32, 2), (16, 7), (8, 16), (4, 25), (2, 34)]


def test_features_are_never_left_random(tmp_path):
    with pytest.raises(UnmurkError, match="found no weights"):
        load_perceptual_loss("resnet18", str(tmp_path))
    save_file({"conv1.weight": torch.zeros(64, 3, 7, 7)}, tmp_path / "model.safetensors")
    with pytest.raises(UnmurkError, match="does not hold the weights of ResNet-18"):
        load_perceptual_loss("resnet18", str(tmp_path))


def test_without_vgg_the_error_offers_resnet(monkeypatch):
    def unreachable(*_):
        raise LocalEntryNotFoundError("no connection")

    monkeypatch.setattr("huggingface_hub.hf_hub_download", unreachable)
    with pytest.raises(UnmurkError, match=r"cannot get the VGG-19 weights.*--features resnet18"):
        load_perceptual_loss("vgg19", None)
