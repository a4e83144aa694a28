"""The `dark` and `haze` networks: a tone stage that sees a thumbnail, a curve, and a denoiser."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from unmurk.engine.constants import DENOISE_IN_HAZE, GAIN_STEP, eased
from unmurk.networks.curve import apply_maps, base_maps, bent, brightness, curve_maps, lift_for
from unmurk.networks.detail import Depth, Detail, ToldDetail
from unmurk.networks.meter import NoiseMeter, mosaic, noise_map
from unmurk.networks.tone import Tone, quartered, thumbnail

USUAL_KEY = 0.42  # the level of the darker half of a well-exposed photo, once its shadows have been opened
MOST_LIFT = 14
NIGHT_BLACK = 0.006
LEAST_LEVEL = 0.44  # the mean brightness towards which a picture is lifted when its haze has gone
MOST_LIFT_OVER_GAIN = 2.2  # A larger lift would hardly brighten the picture, and would turn its black to grey.


class Restorer(nn.Module):
    """A subclass says what the tone network's outputs mean."""

    architecture: str
    task: str
    default_tone_widths: tuple[int, ...]
    detail: Detail
    denoise = 1.0  # the amount of it that goes with a usual correction
    side = 128  # of the picture that the maps are made from; they have half of that
    sees_half = False  # whether the tone network, too, works at half of that

    def __init__(
        self, tone_widths: Sequence[int] = (), detail_widths: Sequence[int] = (32, 32, 64), detail_depth: Depth = 1
    ) -> None:
        super().__init__()
        tone_widths = list(tone_widths or self.default_tone_widths)
        self.config = {"tone_widths": tone_widths, "detail_widths": list(detail_widths), "detail_depth": detail_depth}
        self.tone = Tone(tone_widths)
        self._add_denoiser(detail_widths, detail_depth)

    def _add_denoiser(self, widths: Sequence[int], depth: Depth) -> None:
        self.meter, self.detail = NoiseMeter(), ToldDetail(widths, depth)

    def maps(self, thumb: Tensor) -> tuple[Tensor, Tensor]:
        """The curve's maps, and the local maps that they are made from."""
        thumb = thumb if thumb.shape[2] == self.side else F.avg_pool2d(thumb, 2)
        half = F.avg_pool2d(thumb, 2)
        exposure = self._exposure(half)
        seen = ((half if self.sees_half else thumb) * exposure).clamp(max=1)
        local, scene = self.tone(seen.contiguous(memory_format=torch.channels_last))
        with torch.autocast(thumb.device.type, enabled=False):  # half precision would show as bands in a sky
            return self._curve(half, exposure, local.contiguous(), scene)

    def _exposure(self, thumb: Tensor) -> Tensor:
        """A gain that brings the picture into the range that the network knows. It is part of the result."""
        return thumb.new_ones(())

    def _curve(self, thumb: Tensor, exposure: Tensor, local: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
        """`thumb` has the size of the maps."""
        raise NotImplementedError

    def toned(self, image: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The picture after the curve, what the detail stage is given beside it, and the local maps."""
        thumb = thumbnail(image)
        maps, local = self.maps(thumb)
        return apply_maps(image, maps), self._guide(image, thumb, maps), local

    @torch.no_grad()
    def _guide(self, image: Tensor, thumb: Tensor, maps: Tensor) -> Tensor:
        """The noise map, as `engine.noise` makes it."""
        thumb = quartered(thumb)
        above, below = (apply_maps(thumb + shift, maps).clamp(0, 1).mean(1, keepdim=True) for shift in (GAIN_STEP, 0))
        gain = F.relu(above - below) / GAIN_STEP
        noise = self.denoise * self.meter.estimate(mosaic(image))
        told = noise_map(noise, eased(gain, gain.mean((2, 3), keepdim=True)), thumb)
        return F.interpolate(told, image.shape[2:], mode="bilinear")

    def forward(self, image: Tensor) -> Tensor:
        return self.detail(*self.toned(image)[:2])


class ShadowLifter(Restorer):
    """One gain for all colours, which gives way in the highlights, above a black point."""

    architecture, task = "lifter", "dark"
    default_tone_widths = (16, 32, 48, 64)
    sees_half = True  # its one local map is very coarse

    def _curve(self, thumb: Tensor, exposure: Tensor, local: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
        boldness, white, black, vividness, tint, _ = scene.split([1, 1, 1, 1, 3, 11], 1)  # (N, 1 or 3, 1, 1)
        local, cells = _smoothed(local[:, :1], 8), F.avg_pool2d(thumb, 2)
        top = brightness(cells).amax((2, 3), keepdim=True).clamp(max=0.7)
        # Small lights in the dark make a night, whose black must stay black, unless the network sees a window.
        bright_share = (8 * brightness(cells) - 3).clamp(0, 1).mean((2, 3), keepdim=True)
        is_night = (
            (2.5 * top - 0.75).clamp(0, 1) * (1.2 - 8 * bright_share).clamp(0, 1) * (-1.5 * boldness - 1.5).sigmoid()
        )
        # The black point deepens by no more than the darkest part allows, and not at all where little is lifted.
        darkest = cells.amin((2, 3), keepdim=True).clamp(max=0.08)
        black = (2 * black - 0.5).sigmoid() * (0.7 * darkest + 0.3 * darkest.mean(1, keepdim=True) + 0.012)
        black = torch.maximum(black * (0.3 + top), NIGHT_BLACK * is_night)
        black = black * (1 - _shadow_key(cells) / USUAL_KEY).clamp(min=0.1)
        slope, offset = _neutralised(cells, black, tint, 1 - is_night)
        base = base_maps(F.relu(thumb * slope + offset).detach(), 1)
        reach = 1.7 * (white + 0.8).sigmoid()  # the gain is spent where the base picture reaches 1 / reach
        reach = torch.maximum(reach, 1.72 * top)
        # The network chooses how far to go towards a usual key. With more freedom, it is erratic.
        key = _shadow_key(F.relu(cells - black))
        share = (0.74 + 0.33 * (boldness + 0.5).sigmoid() - 0.06 * is_night) * (0.3 + 0.7 * _has_shapes(thumb))
        gain = (USUAL_KEY / key).clamp(min=1.6) ** share
        lift = lift_for(gain, reach * key.clamp(max=0.16), MOST_LIFT_OVER_GAIN * gain)
        # Beside a highlight, what needs more than this holds only noise.
        most = MOST_LIFT * (0.7 - 0.2 * is_night) / top.clamp(min=0.15)
        lift = torch.minimum((lift.log() * (1.12 + 0.16 * local.tanh())).exp(), most)
        # sRGB's straight toe exaggerates colour in the deepest shadows, and in the last few levels it is mere error.
        level = base[:, 1:] / (1.001 - base[:, :1])
        saturation = (1 + 0.3 * vividness.tanh() / (1 + (level / 0.08) ** 2)) * (1 - 0.5 / (1 + (level / 0.01) ** 2))
        return curve_maps(local, slope, offset, 1, saturation, reach * base, lift, 1), local


def _shadow_key(cells: Tensor) -> Tensor:
    """The geometric mean of the darker parts, so that a bright sky does not hide what is below it."""
    levels = (brightness(cells) + 0.02).log()
    weights = (3 * (levels.mean((2, 3), keepdim=True) - levels) + 1.5).sigmoid()
    return _weighted_mean(levels, weights).exp() - 0.012


def _neutralised(cells: Tensor, black: Tensor, tint: Tensor, share: Tensor) -> tuple[Tensor, Tensor]:
    """The slope and the offset that take off `black`, and `share` of a faint picture's cast.

    A picture of only a few levels takes its hue from the camera's errors, and only then may the hue change.
    """
    level = cells.mean(1, keepdim=True)
    faintness = 1 / (1 + (level.mean((2, 3), keepdim=True) / 0.04) ** 2)
    share = share * (2.5 * faintness - 0.5).clamp(0, 1)
    # Rounding loses a level or two of red and blue, which turns the shadows green. Light seldom does.
    red, green, blue = _weighted_mean(cells, 1 / (level + 0.002)).split(1, 1)
    beyond = torch.minimum(green - (red + blue) / 2, 3 * (green - torch.maximum(red, blue))).clamp(0, 0.006)
    black = black + share * torch.cat([-beyond, beyond, -beyond], 1) / 2
    tint = (0.3 * faintness * (tint - tint.mean(1, keepdim=True)).tanh()).exp()
    # A camera cannot find its white balance in the dark, so the palest parts go some of the way to grey.
    lit = _weighted_mean(F.relu(cells - black) * tint, (cells.amin(1, keepdim=True) + level + 1e-3) ** 4) + 0.004
    tint = tint * (lit.mean(1, keepdim=True) / lit).clamp(0.6, 1.6) ** (0.5 * share)
    return tint / (1 - black), -tint * black / (1 - black)


def _has_shapes(thumb: Tensor) -> Tensor:
    """From 1 for a scene to 0 for an even ground with points on it, such as stars: lifting that gives only grey."""
    ground = F.avg_pool2d((0.012 - F.max_pool2d(-brightness(thumb), 2)).clamp(min=0.012).log(), 2)
    spread = (ground - ground.mean((2, 3), keepdim=True)).abs().mean((2, 3), keepdim=True)
    return (spread / 0.12 - 0.5).clamp(0, 1)


def _weighted_mean(planes: Tensor, weights: Tensor) -> Tensor:
    return (planes * weights).mean((2, 3), keepdim=True) / weights.mean((2, 3), keepdim=True)


class Unveiler(Restorer):
    """The scattering model undone, then a lift that gives back the brightness that went with the haze."""

    architecture, task = "unveiler", "haze"
    default_tone_widths = (16, 32, 64, 64, 96)
    denoise = DENOISE_IN_HAZE

    def _exposure(self, thumb: Tensor) -> Tensor:
        """Haze is judged at a normal exposure, at which the brighter parts of the picture average 0.55 or more."""
        bright = brightness(F.avg_pool2d(thumb, 2)).square().square().mean((2, 3), keepdim=True).add(1e-12) ** 0.25
        return (0.55 / (bright + 1e-3)).clamp(1, 4)

    def _curve(self, thumb: Tensor, exposure: Tensor, local: Tensor, scene: Tensor) -> tuple[Tensor, Tensor]:
        airlight, tilt, balance, rest = scene[:, :3], scene[:, 3:6], scene[:, 6:9], scene[:, 9:16]
        overall, level, bend, stops, vividness, fading, brighter = rest.split(1, 1)
        small = thumb * exposure
        thickness = F.softplus(2 * _smoothed(local[:, :1], 32) + 0.5 * overall + 0.3, 6)
        # Trained on guessed depths, the network is timid about the distance.
        thickness = (thickness + 0.2 * F.relu(thickness - thickness.mean((2, 3), keepdim=True))).clamp(max=2.3)
        unveil = (thickness * (1 + 0.1 * tilt)).exp()  # 1 / transmission
        # The airlight starts from the colour of the brightest parts. It varies slowly, as around a lamp.
        glow = _smoothed(local[:, 1:], 4)
        brightest = small.square().square().square().mean((2, 3), keepdim=True).add(1e-12) ** 0.125
        airlight = brightest + 0.08 + 0.05 * airlight + 0.1 * level + 0.3 * glow
        balance = (0.05 * (balance - balance.mean(1, keepdim=True)) + 0.1 * F.softplus(brighter, 6)).exp()
        slope, offset = balance * unveil, balance * airlight * (1 - unveil)
        # Haze adds in linear light, so undoing it in sRGB takes a curve that bends with its thickness.
        # A picture with no haze to take off still gains some depth, so that asking for it shows.
        lacking = F.relu(0.2 - thickness.mean((2, 3), keepdim=True))
        bend = (0.2 * bend * thickness - lacking).clamp(-1, 1).exp()
        cleared = bent(small * slope + offset, bend).detach().clamp(0, 1)
        base, lift = base_maps(cleared, 1), F.softplus(0.5 * stops, 6).clamp(max=1.5).exp()
        # A view with little sky in it would come out gloomy.
        before, after = (brightness(each).mean((2, 3), keepdim=True) + 0.01 for each in (small, cleared))
        lift = torch.maximum(lift, lift_for(((0.9 * before).clamp(max=LEAST_LEVEL) / after) ** 0.7, 1.25 * after, 1.7))
        # Thick haze multiplies any error in the airlight's colour, so colour is trusted less there.
        saturation = (0.15 * vividness.tanh() - 0.5 * (fading - 1).sigmoid() * thickness).exp()
        maps = curve_maps(local, slope * exposure, offset, bend, saturation, 1.25 * base, lift, 1)
        return maps, torch.cat([thickness, glow], 1)


def _smoothed(planes: Tensor, cells: int) -> Tensor:
    """Only what changes no more than `cells` times across the picture. A map that coarse can leave no halo."""
    coarse = F.interpolate(F.avg_pool2d(planes, int(planes.shape[2]) // cells), scale_factor=2.0, mode="bilinear")
    return F.interpolate(coarse, (Restorer.side // 2,) * 2, mode="bilinear")
