import pytest
import torch

from unmurk import Enhancer
from unmurk.training.loop import train
from unmurk.training.sources import find_data

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")


@pytest.mark.parametrize("precision", ["bf16", "fp16", "fp32"])
@pytest.mark.parametrize("name", ["dark", "haze", "haze-tone", "noise", "noise-meter", "rsend", "atrous"])
def test_a_model_trained_on_cuda_runs_on_the_cpu(name, precision, tiny, photos_folder, dark_photo, tmp_path):
    recipe = tiny(name, steps=8, crop=(48, 48), patch=32, precision=precision, validation_pictures=2)
    assert train(recipe, find_data(photos=[photos_folder]), tmp_path, device="cuda").psnr > 5
    assert Enhancer(model=tmp_path, device="cpu")(dark_photo[:64, :64]).std() > 0
