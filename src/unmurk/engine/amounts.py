"""The few numbers that say how much of each correction a picture gets, as an editor's sliders do."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Amounts:
    """Each runs from 0 (off) through 1 (a usual amount) to 2, but `exposure`, which is in stops.

    They have the names of the controls, so `enhance(image, **vars(amounts))` repeats a result.
    """

    exposure: float = 0.0
    shadows: float = 0.0
    dehaze: float = 0.0
    denoise: float = 0.0
    white_balance: float = 0.0

    @property
    def task(self) -> str:
        """A word for what they do. With all at zero, the picture is "fine"."""
        if self.shadows or self.dehaze:
            return "both" if self.shadows and self.dehaze else "dark" if self.shadows else "haze"
        if self.exposure or self.white_balance:
            return "adjusted"
        return "noise" if self.denoise else "fine"
