"""Execution providers other than the CPU's."""

from concurrent.futures import ThreadPoolExecutor
from operator import call

import numpy as np
import pytest

import unmurk
from unmurk.engine.providers import OPENVINO, WEBGPU, is_available


def on(provider, model, device):
    missing = pytest.mark.skipif(not is_available(provider), reason="needs this provider")
    return pytest.param(provider, model, device, marks=missing, id=f"{device}-{model}")


def test_a_provider_is_chosen_by_its_full_name(dark_photo):
    photo, enhancer = dark_photo[:60, :90], unmurk.Enhancer(device="CPUExecutionProvider")
    assert np.array_equal(enhancer(photo), unmurk.enhance(photo, device="cpu"))


def test_a_missing_provider_stops_the_command_and_names_those_that_are_there(run_unmurk, tmp_path):
    done = run_unmurk("enhance", "--sample", "--device", "AbacusExecutionProvider", cwd=tmp_path, timeout=100)
    assert done.returncode
    assert "AbacusExecutionProvider is not available" in done.stderr
    assert "CPUExecutionProvider" in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(is_available(WEBGPU), reason="there is a GPU")
def test_a_missing_plugin_is_an_error_that_says_what_it_needs():
    with pytest.raises(unmurk.UnmurkError, match=f"{WEBGPU} is not available.*needs a GPU"):
        unmurk.Enhancer(device="webgpu")


@pytest.mark.parametrize(
    ("provider", "model", "device"),
    [
        on(OPENVINO, "dark", "openvino"),
        *(on(OPENVINO, model, "auto") for model in ("rsend", "atrous")),
        *(on(WEBGPU, model, "webgpu") for model in ("dark", "rsend", "atrous")),
    ],
)
def test_a_plugin_stays_within_a_level_with_any_threads(dark_photo, caplog, capfd, provider, model, device):
    photo = dark_photo[::4, ::4][:64, :96] / 255
    with caplog.at_level("DEBUG", "unmurk"):
        first, second = (unmurk.Enhancer(model=model, device=device, threads=count)(photo) for count in (1, 3))
    assert provider in caplog.text
    if provider == OPENVINO:  # WebGPU's own code prints remarks on the driver's limits.
        assert capfd.readouterr() == ("", "")
    assert np.array_equal(first, second)
    assert 255 * np.sqrt(np.mean((first - unmurk.enhance(photo, model=model, device="cpu")) ** 2)) < 1


@pytest.mark.skipif(not is_available(WEBGPU), reason="needs this provider")
def test_threads_may_share_a_gpu(dark_photo):
    photos = [dark_photo[:64, left : left + 96] for left in range(0, 480, 40)]
    enhancers = [unmurk.Enhancer(device="webgpu", denoise=1, best=best) for best in (False, True)] * 6
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(call, enhancers, photos))
    assert all(map(np.array_equal, results, map(call, enhancers, photos, strict=True), strict=True))
