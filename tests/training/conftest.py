import numpy as np
import pytest
import torch
from PIL import Image
from skimage import data

from unmurk.training.recipe_files import load_recipe

SIDE = 64


@pytest.fixture(scope="package", autouse=True)
def one_thread():
    """These tensors are too small to gain from threads, which only wait for each other on a busy machine."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield
    torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def scenes():
    """Twelve different small photos."""
    halves = [photo[::2, ::2] for photo in (data.coffee(), data.astronaut(), data.chelsea())]
    corners = [(10, 20), (10, 130), (80, 20), (80, 130)]
    return [half[top : top + SIDE, left : left + SIDE] for half in halves for top, left in corners]


@pytest.fixture(scope="session")
def write_pictures():
    def write(folder, pictures):
        folder.mkdir(parents=True, exist_ok=True)
        for name, pixels in pictures.items():
            Image.fromarray(np.asarray(pixels).astype(np.uint8)).save(folder / name)
        return folder

    return write


@pytest.fixture(scope="session")
def pairs_folder(tmp_path_factory, scenes, write_pictures):
    """Two exposures of each scene."""
    folder = tmp_path_factory.mktemp("pairs")
    write_pictures(folder / "high", {f"{n}.png": scene for n, scene in enumerate(scenes)})
    for take, (gain, suffix) in enumerate([(0.25, "png"), (0.3, "webp")]):
        write_pictures(folder / "low", {f"{n}_{take}.{suffix}": scene * gain for n, scene in enumerate(scenes)})
    return folder


@pytest.fixture(scope="session")
def photos_folder(tmp_path_factory, scenes, write_pictures):
    return write_pictures(tmp_path_factory.mktemp("photos"), {f"{n}.jpg": scene for n, scene in enumerate(scenes)})


@pytest.fixture(scope="session")
def tiny():
    """A named recipe, cut down to a few small steps."""

    def recipe(name="atrous-scratch", **changes):
        return load_recipe(name).changed(**{"steps": 3, "batch": 2, "crop": (32, 32), "workers": 0, **changes})

    return recipe
