"""What was decided for a whole picture, and holds for it at any size."""

from dataclasses import dataclass, replace

from unmurk.engine.models import ModelRecord
from unmurk.engine.pixels import Pixels


@dataclass(frozen=True, eq=False)
class Step:
    """One model, and what it measured: tone maps (128 x 128 x 10), RSEND's gates, or nothing (an empty array)."""

    model: ModelRecord
    scene: Pixels


@dataclass(frozen=True, eq=False)
class Plan:
    task: str  # "dark", "haze", "both" or "fine"
    steps: tuple[Step, ...] = ()
    neutral: bool = False  # the picture has no colour, so it must gain none
    visible: Pixels | None = None

    @property
    def changes_pixels(self) -> bool:
        return bool(self.steps)

    def blend(self, other: "Plan", weight: float) -> "Plan":
        """The plan `weight` of the way from this one to `other`, which must have the same task."""
        if other.task != self.task:
            raise ValueError(f"a plan for {self.task} cannot be blended with one for {other.task}")
        pairs = zip(self.steps, other.steps, strict=True)
        steps = tuple(Step(new.model, old.scene + float(weight) * (new.scene - old.scene)) for old, new in pairs)
        return replace(other, steps=steps)
