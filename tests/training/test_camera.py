import numpy as np
import pytest
import torch
from scipy.ndimage import gaussian_filter
from skimage import data

from unmurk.errors import UnmurkError, UsageError
from unmurk.networks.folder import load_network
from unmurk.training.camera_noise import learn_noise
from unmurk.training.curved import behind_curve
from unmurk.training.loop import Run, train
from unmurk.training.sources import find_data
from unmurk.training.views import as_batch

SCENES = [data.astronaut(), data.coffee(), data.chelsea(), data.rocket()]


def noise_of(shape, seed, grain=(0.5, 1.2)):
    """Of unit size, with grains that are wider than tall, and with blue against red."""
    first, second = gaussian_filter(np.random.default_rng(seed).normal(size=(2, *shape[:2])), (0, *grain))
    noise = np.dstack([first + second, first, first - 2 * second])
    return noise / noise.std()


def shot(scene, seed, size=3, **grain):
    return (12 + scene / 10 + size * noise_of(scene.shape, seed, **grain)).round().clip(0, 255)


def traits(noise):
    """The likeness of neighbours across and down, and that of the colours."""
    across, down = (np.corrcoef(noise.ravel(), np.roll(noise, 1, axis).ravel())[0, 1] for axis in (1, 0))
    return [across, down, *(np.cov(noise.reshape(-1, 3).T) / noise.var()).ravel()]


def added_by(camera, count=8):
    torch.manual_seed(0)
    noisy, noiseless = camera.shoot(torch.full((count, 3, 128, 160), 0.5))
    return 255 * (noisy - noiseless).permute(0, 2, 3, 1).numpy(), 255 * noiseless


@pytest.fixture(scope="module")
def camera_folder(tmp_path_factory, write_pictures):
    shots = {f"{number}.png": shot(scene, number) for number, scene in enumerate(SCENES)}
    return write_pictures(tmp_path_factory.mktemp("camera"), shots)


def test_the_size_grain_and_colour_of_noise_are_learnt_from_scenes(camera_folder):
    noise, noiseless = added_by(learn_noise(sorted(camera_folder.iterdir())))
    assert noise.std() == pytest.approx(3, rel=0.15)
    assert traits(np.vstack(noise)) == pytest.approx(traits(noise_of((256, 256), 0)), abs=0.15)
    assert 15 < noiseless.mean() < 30


def test_each_photo_has_its_own_strength_and_bars_do_not_count(tmp_path, write_pictures):
    shots = {f"{size}.png": shot(SCENES[3], size, size) for size in (2, 4)}
    for picture in shots.values():
        picture[:128], picture[-96:] = 0, 16
    camera = learn_noise(sorted(write_pictures(tmp_path, shots).iterdir()))
    assert camera.strengths.numpy() * np.interp(18 / 255, camera.levels, 255 * camera.sizes) == pytest.approx(
        [2, 4], rel=0.15
    )


@pytest.mark.parametrize("picture", [np.zeros((256, 256, 3)), np.full((256, 256, 3), 20), shot(SCENES[0][:20], 0)])
def test_photos_with_no_noise_to_read_are_refused(tmp_path, write_pictures, picture):
    with pytest.raises(UnmurkError, match="found no noise"):
        learn_noise(list(write_pictures(tmp_path, {"a.png": picture}).iterdir()))


def test_adapting_removes_more_of_that_cameras_noise_and_leaves_the_tone(tmp_path, write_pictures, tiny):
    def streaked(scene, seed):
        return shot(scene, seed, grain=(0, 3))

    photos = write_pictures(tmp_path / "good", {f"{n}.png": scene for n, scene in enumerate(SCENES)})
    folder = write_pictures(tmp_path / "dark", {f"{n}.png": streaked(scene, n) for n, scene in enumerate(SCENES)})
    recipe = tiny("dark-camera", steps=40, batch=8, crop=(64, 64), patch=32, patches_per_picture=10, learning_rate=1e-3)
    run = Run(recipe, find_data(photos=[photos], camera=folder), None, "cpu", overwrite=False)
    shipped, adapted = load_network("dark"), run.finish().network
    scene = SCENES[1][100:292, 100:292]
    noisy, noiseless = (as_batch(each.astype(np.uint8)) for each in (streaked(scene, 9), shot(scene, 9, size=0)))
    _, target = behind_curve(shipped, noisy, noiseless)
    with torch.no_grad():
        before, after = ((network(noisy) - target).square().mean() for network in (shipped, adapted))
    assert after < 0.9 * before
    torch.testing.assert_close(adapted.tone.state_dict(), shipped.tone.state_dict(), rtol=0, atol=0)
    assert run.about()["camera_photos"] == 4


def test_other_photos_of_the_camera_make_another_run(camera_folder, photos_folder):
    folders = None, camera_folder, photos_folder
    assert len({find_data(photos=[photos_folder], camera=folder).digest() for folder in folders}) == 3


def test_wrong_use_is_named(camera_folder, photos_folder, tiny):
    with pytest.raises(UsageError, match="needs good photos"):
        find_data(camera=camera_folder)
    with pytest.raises(UsageError, match="needs a camera's dark photos"):
        train(tiny("dark-camera", patch=32), find_data(photos=[photos_folder]))
    with pytest.raises(UsageError, match="no use for --camera"):
        train(tiny("dark"), find_data(photos=[photos_folder], camera=camera_folder))
    for change in {"stage": "both"}, {"mix": [{"kind": "camera"}, {"kind": "darkened"}]}:
        with pytest.raises(UsageError, match="the kind camera"):
            tiny("dark-camera", patch=32, **change)
