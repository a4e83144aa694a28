"""Noise as cameras and phones leave it.

A sensor's shot and read noise is white. What reaches a file has been through demosaicing, white balance, the colour
matrix, the camera's own noise reduction and sharpening, perhaps a digital zoom, a tone curve and JPEG.
"""

import torch
import torch.nn.functional as F
from torch import Tensor

from unmurk.training.degradations.camera import store
from unmurk.training.degradations.colour import to_linear, to_srgb
from unmurk.training.degradations.draws import between, chance, happens, uniform
from unmurk.training.degradations.filters import blurred

_SHARING_A_CAMERA = 2  # pictures of a batch that get the same filters, which are slow to vary one by one


def add_noise(clean: Tensor) -> tuple[Tensor, Tensor]:
    """Clean photos -> (noisy, noiseless), both as the camera exposed them: well, darkly, or through a veil."""
    shots = [_shoot(_through_a_lens(some)) for some in clean.split(_SHARING_A_CAMERA)]
    noisy, noiseless = (torch.cat(pictures) for pictures in zip(*shots, strict=True))
    return noisy, noiseless


def _through_a_lens(photos: Tensor) -> Tensor:
    """Reduced photos are sharper than any camera is at 100%, so most are enlarged or blurred."""
    if photos.shape[2] == photos.shape[3] and happens(0.5):
        photos = photos.transpose(2, 3)
    if happens(0.55):
        height, width = photos.shape[2:]
        zoom = between(1.1, 1.8) ** 2
        photos = F.interpolate(photos[..., : int(height / zoom), : int(width / zoom)], (height, width), mode="bicubic")
    return (blurred(photos, between(0.4, 1.1)) if happens(0.3) else photos).clamp(0, 1).contiguous()


def _shoot(photos: Tensor) -> tuple[Tensor, Tensor]:
    dark = chance(photos, 0.55)
    veil = (1 - dark) * chance(photos, 0.25) * uniform(photos, 0.2, 0.8)
    light = to_linear(torch.lerp(photos, uniform(photos, 0.5, 0.9), veil))
    light = light * torch.exp2(-dark * uniform(photos, 0, 7.5))
    mean = light.mean((1, 2, 3), keepdim=True) + 3e-4
    # The ratio of noise to signal at the mean level. Dark shots are noisier, and a few of any kind are clean.
    ratio = 10 ** (uniform(photos, -1.9, -0.8) - 0.25 * mean.log10().clamp(max=-0.5)) * chance(photos, 0.94)
    read_share = uniform(photos, 0, 0.8) ** 2
    level = torch.lerp(light, light.mean(1, keepdim=True), uniform(photos, 0.3, 1))
    size = ratio * mean * torch.lerp(level / mean, torch.ones(()), read_share).sqrt()
    # A camera's curve flattens noise in the highlights.
    size = size * (1 - uniform(photos, 0, 0.95) * level)
    # Reduced, with no noise reduction and no JPEG, noise is white in every colour. A narrow network needs much of it.
    if happens(0.35):
        noise = torch.randn_like(photos)
        noise = torch.lerp(noise, 1.5 * noise.mean(1, keepdim=True), uniform(photos, 0, 0.6) ** 2)
        return store(to_srgb(light + 1.5 * size * noise), 0), to_srgb(light)
    if happens(0.55):
        size = size * _left_by_noise_reduction(photos)
    noisy = to_srgb(light + size * _unit_noise(photos))
    return store(noisy, 0.6), to_srgb(light)


def _left_by_noise_reduction(photos: Tensor) -> Tensor:
    """A camera smooths what is flat and spares what has texture, so most noise lies where it is hardest to measure."""
    grey = photos.mean(1, keepdim=True)
    texture = blurred((grey - blurred(grey, 1.5)).abs(), 2)
    spared = texture / (texture + uniform(photos, 0.004, 0.02))
    return torch.lerp(uniform(photos, 0.25, 0.8), torch.tensor(1.7), spared)


def _unit_noise(like: Tensor) -> Tensor:
    height, width = like.shape[2:]
    zoom = between(1, 1.7) ** 2 if happens(0.35) else 1  # phones enlarge what their sensors bin
    noise = _demosaiced(torch.randn(len(like), 1, int(height / zoom), int(width / zoom)))
    if happens(0.2):  # a reduced picture's is nearly white
        noise = torch.lerp(noise, torch.randn_like(noise), uniform(like, 0.4, 1))
    if happens(0.1):  # rows that are read out unevenly
        noise = noise + uniform(like, 0, 0.3) * torch.randn_like(noise[:, :1, :, :1])
    noise = noise * torch.cat([uniform(like, 1, 1.6), uniform(like, 1, 1), uniform(like, 1, 1.8)], 1)  # white balance
    luma = noise.mean(1, keepdim=True)
    chroma = (noise - luma) * uniform(like, 0.8, 1.9) * chance(like, 0.95)  # the colour matrix
    if happens(0.7):  # noise reduction leaves blotches of colour
        radius = between(0.8, 2) ** 2
        chroma = torch.lerp(chroma, blurred(chroma, radius) * radius ** between(0, 1), uniform(like, 0.6, 1))
    soft = blurred(luma, between(0.6, 1.5))
    luma = soft + (luma - soft) * uniform(like, 0, 1.25) ** 2  # smoothed, or sharpened
    if happens(0.25):  # noise reduction that keeps edges also keeps the largest specks
        luma = torch.lerp(luma, luma * luma.abs() / luma.std((1, 2, 3), keepdim=True), uniform(like, 0, 0.6))
    if happens(0.65):  # and it cannot reach the coarsest grain, which stays as mottling
        radius = between(1.1, 1.9) ** 2
        luma = luma + uniform(like, 0.1, 1.5) * radius * blurred(torch.randn_like(luma), radius)
    noise = luma + chroma
    return noise if zoom == 1 else F.interpolate(noise, (height, width), mode="bicubic")


def _demosaiced(sites: Tensor) -> Tensor:
    """A Bayer sensor's values -> RGB. Red and blue borrow some of green's detail, as good demosaicing has them do."""
    rows, columns = (torch.arange(size) % 2 for size in sites.shape[2:])
    red, green, blue = (((rows[:, None] + columns) == kind).float() for kind in range(3))
    tent = torch.tensor([0.5, 1, 0.5])
    cross = torch.tensor([[0, 0.25, 0], [0.25, 1, 0.25], [0, 0.25, 0]])
    greens = F.conv2d(sites * green, cross[None, None], padding=1)
    borrowed = uniform(sites, 0.3, 1) * greens
    differences = (sites - borrowed) * torch.stack([red, blue])
    others = borrowed + F.conv2d(differences, torch.outer(tent, tent).expand(2, 1, 3, 3), padding=1, groups=2)
    return torch.cat([others[:, :1], greens, others[:, 1:]], 1)
