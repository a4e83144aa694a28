from functools import partial

import numpy as np
import pytest
import torch

import unmurk
from unmurk.engine import render
from unmurk.engine.backend import OnnxBackend
from unmurk.engine.tiles import tiles
from unmurk.networks.backend import TorchBackend

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.fixture
def photos(fine_photo, dark_photo, hazy_photo):
    return np.stack([photo[::2, ::2] for photo in (dark_photo, fine_photo, hazy_photo, hazy_photo // 5)])


@pytest.fixture(params=["onnx", "cpu", pytest.param("cuda", marks=needs_cuda)])
def backend(request):
    """The default for CPU tensors, and the code that CUDA tensors run, which can be tried on a CPU too."""
    return None if request.param == "onnx" else partial(TorchBackend, device=request.param)


@pytest.mark.parametrize("options", [{}, {"fast": True}, {"strength": 0.4}, {"strength": 1.5}])
def test_each_picture_of_a_batch_gets_what_it_would_as_an_array(photos, options, backend, monkeypatch):
    floats = photos / np.float32(255)
    expected = np.stack([unmurk.enhance(photo, **options) for photo in floats])
    monkeypatch.setattr(render, "tiles", lambda *sizes, **more: tiles(*sizes[:-1], 30_000, **more))
    batch = torch.from_numpy(floats).permute(0, 3, 1, 2).contiguous().requires_grad_()
    with torch.autocast("cpu", torch.bfloat16):
        result = unmurk.Enhancer(backend=backend, **options)(batch)
    assert not result.requires_grad
    assert np.abs(result.permute(0, 2, 3, 1).numpy() - expected).max() < 1e-3


def test_a_transparent_ground_does_not_look_like_night(photos, backend):
    cut_out = torch.zeros(4, 400, 600, dtype=torch.uint8)
    cut_out[:3, 50:250, 80:380], cut_out[3, 50:250, 80:380] = torch.from_numpy(photos[1]).permute(2, 0, 1), 255
    assert torch.equal(unmurk.Enhancer(backend=backend)(cut_out), cut_out)


def test_the_torch_back_end_takes_arrays_too(photos):
    enhancer = unmurk.Enhancer(backend=partial(TorchBackend, device="cpu"))
    deep = photos[0, ..., 1].astype(">u2") * 257
    in_floats = unmurk.Enhancer(backend=partial(OnnxBackend, int8=False))
    assert np.abs(enhancer(deep).astype(int) - in_floats(deep)).max() < 20


@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float16, torch.bfloat16, torch.float64])
@pytest.mark.parametrize("channels", [[0], [0, 1, 2], [0, 1, 2, 0]])
def test_shape_dtype_and_alpha_are_kept(photos, dtype, channels, backend):
    image = torch.from_numpy(photos[0, :64, :64]).permute(2, 0, 1)[channels].float()
    image = (image / 255 * (1 if dtype.is_floating_point else torch.iinfo(dtype).max)).to(dtype)
    result = unmurk.Enhancer("dark", backend=backend)(image)
    assert (result.shape, result.dtype, result.device) == (image.shape, dtype, image.device)
    assert result[0].float().mean() > 1.5 * image[0].float().mean()
    assert torch.equal(result[3:].float(), image[3:].float())


@pytest.mark.parametrize(("tensor", "fix"), [(torch.rand(8, 8, 3), "movedim"), (torch.full((3, 8, 8), 90.0), "255")])
def test_a_wrong_tensor_gets_an_error_with_the_fix(tensor, fix):
    with pytest.raises(unmurk.UsageError, match=fix):
        unmurk.enhance(tensor)


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_missing_device_is_an_error_and_not_a_silent_cpu():
    with pytest.raises(unmurk.UnmurkError, match="CUDA is not available"):
        unmurk.Enhancer(device="cuda")


@needs_cuda
def test_cuda_matches_the_cpu(photos):
    batch = torch.from_numpy(photos).permute(0, 3, 1, 2)
    result = unmurk.enhance(batch.cuda())
    assert result.is_cuda
    assert (result.cpu().float() - unmurk.enhance(batch)).abs().mean() < 1
    assert np.abs(unmurk.enhance(photos[0], device="cuda") - unmurk.enhance(photos[0]).astype(int)).mean() < 1.5


@needs_cuda
@pytest.mark.parametrize("dtype", [torch.uint8, torch.uint16, torch.float16, torch.bfloat16, torch.float32])
@pytest.mark.parametrize("model", ["dark", "haze", "noise", "noise-best", "rsend", "atrous"])
def test_every_model_gives_on_cuda_what_it_gives_on_the_cpu(photos, model, dtype):
    white = 1 if dtype.is_floating_point else torch.iinfo(dtype).max
    picture = torch.from_numpy(photos[2 if model in ("haze", "atrous") else 0] / 255 * white).permute(2, 0, 1).to(dtype)
    with torch.autocast("cuda"):
        result = unmurk.enhance(picture.cuda(), model=model)
    assert (result.is_cuda, result.dtype) == (True, dtype)
    expected = unmurk.enhance(picture.float() / white, model=model, device="cpu")
    assert (result.cpu().float() / white - expected).abs().max() < 1 / 255


@needs_cuda
def test_a_long_strip_with_transparent_parts_is_restored_on_cuda(photos):
    strip = np.dstack([np.tile(photos[0, :40], (1, 100, 1)), np.full((40, 30_000), 255, np.uint8)])
    strip[:, :500, 3] = 0
    result = unmurk.enhance(torch.from_numpy(strip).permute(2, 0, 1).cuda()).permute(1, 2, 0).cpu().numpy()
    assert np.abs(result.astype(int) - unmurk.enhance(strip)).mean() < 1.5
