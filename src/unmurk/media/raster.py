"""Rasters: TIFF pages with bands that are not colours, colours out of order, or a value that means no data."""

from dataclasses import dataclass

import numpy as np

from unmurk.engine.pixels import colour_of


@dataclass(frozen=True)
class Raster:
    """A page's own samples, kept so that restored colours can be put back among them."""

    samples: np.ndarray  # Height x width x bands.
    bands: list[int]  # The band that each channel of the pixels came from.
    nodata: float | None
    extra_samples: tuple[int, ...]  # TIFF's code for each band after the first one or three.

    @property
    def has_other_bands(self) -> bool:
        return len(self.bands) < self.samples.shape[2]

    def _missing(self, samples: np.ndarray) -> np.ndarray:
        missing = ~np.isfinite(samples) if samples.dtype.kind == "f" else np.zeros(samples.shape, bool)
        return missing if self.nodata is None else missing | (samples == self.nodata)

    def extracted(self) -> tuple[np.ndarray, np.ndarray | None]:
        """The pixels, and where they hold data."""
        pixels = np.ascontiguousarray(self.samples[..., self.bands])
        missing = self._missing(pixels)
        if pixels.dtype.kind == "f":
            pixels[missing] = 0
        visible = np.asarray(~colour_of(missing).all(axis=2))
        return pixels, None if visible.all() else visible

    def filled(self, pixels: np.ndarray) -> np.ndarray:
        """The samples with new colours. Readers test each sample for nodata, so none may become it or cease to be."""
        samples = self.samples.copy()
        for channel, band in enumerate(self.bands):
            old, new = self.samples[..., band], pixels[..., channel]
            if self.nodata is not None and (collides := new == self.nodata).any():
                step = np.finfo(new.dtype).eps if new.dtype.kind == "f" else 1
                new = np.where(collides, self.nodata + (step if self.nodata <= 0 else -step), new)
            samples[..., band] = np.where(self._missing(old), old, new)
        return samples


def colour_bands(count: int, alpha: int | None, named: dict[str, int]) -> list[int]:
    """The bands to show: those that GDAL names, or else the first three, or else the first; then alpha."""
    named = {name: band for name, band in named.items() if band < count}
    alpha = named.get("alpha", alpha)
    if {"red", "green", "blue"} <= named.keys():
        colours = [named["red"], named["green"], named["blue"]]
    else:
        others = [band for band in range(count) if band != alpha]
        colours = others[: 3 if len(others) > 2 else 1]
    return colours if alpha is None else [*colours, alpha]
