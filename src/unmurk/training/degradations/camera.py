"""What a camera adds to a scene: noise, a tone curve, 8 bits and JPEG."""

import io

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from unmurk.training.degradations.draws import between, blotches, chance, uniform


def grain(batch: Tensor) -> Tensor:
    """Unit noise as demosaicing and in-camera filters leave it: part white, part blotchy, part grey."""
    noise = torch.lerp(torch.randn_like(batch), 1.5 * blotches(batch, 1.7, 3), uniform(batch, 0, 1))
    noise += blotches(batch, 5, 3) * (1.5 * uniform(batch, 0, 0.6) ** 2)
    return torch.lerp(noise, 1.5 * noise.mean(1, keepdim=True), uniform(batch, 0, 0.8))


def add_sensor_noise(linear: Tensor) -> Tensor:
    """Shot noise, which grows with the light, and read noise, which does not."""
    shot = 10 ** uniform(linear, -5.5, -3.2)
    read = shot * uniform(linear, 0.5, 3)
    return linear + grain(linear) * (shot * linear + read**2).sqrt()


def press_shadows(srgb: Tensor) -> Tensor:
    """The toe of a camera's tone curve."""
    toe = uniform(srgb, 0, 0.08) * chance(srgb, 0.6) + 1e-4
    return srgb * (srgb + 0.4 * toe) / (srgb + toe) * ((1 + toe) / (1 + 0.4 * toe))


def store(pictures: Tensor, jpeg_chance: float = 0.7) -> Tensor:
    """Round to 8 bits, and put some of the pictures through JPEG."""
    stored = (pictures * 255).round_().clamp_(0, 255).to("cpu", torch.uint8)
    for picture in stored:
        if torch.rand(()) < jpeg_chance:
            file = io.BytesIO()
            # Cameras write high qualities, often with full colour resolution. The web brings the low ones.
            quality = round(99 - 44 * between(0, 1) ** 2)
            colour = "4:2:0" if quality < 85 else ("4:4:4", "4:2:2", "4:2:0")[int(between(0, 3))]
            Image.fromarray(picture.permute(1, 2, 0).numpy()).save(file, "JPEG", quality=quality, subsampling=colour)
            picture.copy_(torch.from_numpy(np.array(Image.open(file))).permute(2, 0, 1))
    return stored.to(pictures.device) / 255


def reexpose(pictures: Tensor) -> Tensor:
    """The same shot a little brighter or darker, stored again."""
    return store(pictures * torch.exp(uniform(pictures, -0.4, 0.4) * (1 - pictures)), 0.6)
