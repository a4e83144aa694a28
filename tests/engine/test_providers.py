"""Execution providers other than the CPU's."""

import numpy as np
import pytest

import unmurk
from unmurk.engine.providers import OPENVINO, installed_providers

needs_openvino = pytest.mark.skipif(OPENVINO not in installed_providers(), reason="needs onnxruntime-openvino")


def test_a_provider_is_chosen_by_its_full_name(dark_photo):
    photo, enhancer = dark_photo[:60, :90], unmurk.Enhancer(device="CPUExecutionProvider")
    assert np.array_equal(enhancer(photo), unmurk.enhance(photo, device="cpu"))


def test_a_missing_provider_stops_the_command_and_names_those_that_are_there(run_unmurk, tmp_path):
    done = run_unmurk("enhance", "--sample", "--device", "AbacusExecutionProvider", cwd=tmp_path, timeout=100)
    assert done.returncode
    assert "AbacusExecutionProvider is not available" in done.stderr
    assert "CPUExecutionProvider" in done.stderr
    assert not list(tmp_path.iterdir())


@needs_openvino
@pytest.mark.parametrize(("model", "device"), [("dark", "openvino"), ("rsend", "auto"), ("atrous", "auto")])
def test_openvino_stays_within_a_level_with_any_threads(dark_photo, caplog, capfd, model, device):
    photo = dark_photo[::4, ::4][:64, :96] / 255
    with caplog.at_level("DEBUG", "unmurk"):
        first, second = (unmurk.Enhancer(model=model, device=device, threads=count)(photo) for count in (1, 3))
    assert OPENVINO in caplog.text
    assert capfd.readouterr() == ("", "")
    assert np.array_equal(first, second)
    assert 255 * np.sqrt(np.mean((first - unmurk.enhance(photo, model=model, device="cpu")) ** 2)) < 1
