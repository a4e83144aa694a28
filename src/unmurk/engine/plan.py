"""What was decided for a whole picture, and holds for it at any size."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from unmurk.engine.amounts import Amounts
from unmurk.engine.framing import Framing
from unmurk.engine.manifest import StageSpec
from unmurk.engine.models import ModelRecord
from unmurk.engine.pixels import Pixels
from unmurk.errors import UsageError


class Pass(NamedTuple):
    """What a network made of a picture."""

    precision: str
    source: Pixels
    restored: Pixels


@dataclass(frozen=True, eq=False)
class Stage:
    """One stage of one model, and what it measured: maps, a network's gates, or nothing (an empty array)."""

    model: ModelRecord
    spec: StageSpec
    measured: Pixels
    amount: float = 1  # How much of its change to make. A curve has its amount in its maps instead.
    precision: str = "float32"  # Which of its graphs runs. `render` chooses, for the pixels and the back end.
    done: Pass | None = None  # The pass that measured a network's gates. Those very pixels need no second one.

    @property
    def kind(self) -> str:
        return self.spec.kind

    @property
    def graph(self) -> str:
        """The name of the graph that runs on tiles."""
        return self.spec.precisions[self.precision].graph

    @property
    def has_maps(self) -> bool:
        """Whether `measured` lies over the picture, side x side x map, so that it turns and stretches with it."""
        return self.kind in ("curve", "denoise")

    @property
    def removes_noise(self) -> bool:
        return self.kind in ("detail", "denoise")


@dataclass(frozen=True, eq=False)
class Plan:
    """What `Enhancer.plan` returns and `Enhancer.apply` carries out. It does not depend on `strength` or `fast`."""

    task: str  # "dark", "haze", "both", "noise", "adjusted" or "fine"
    stages: tuple[Stage, ...] = ()  # In the order in which they run. Their maps lie as the pixels are stored.
    neutral: bool = False  # The picture has no colour, so it must gain none.
    framing: Framing = field(default_factory=Framing)
    amounts: Amounts = field(default_factory=Amounts)

    @property
    def changes_pixels(self) -> bool:
        return bool(self.stages)

    def blend(self, other: Plan, weight: float) -> Plan:
        """The plan `weight` of the way from this one to `other`, which must have the same stages."""
        if [(stage.model, stage.kind) for stage in self.stages] != [
            (stage.model, stage.kind) for stage in other.stages
        ]:
            raise UsageError(f"these plans, for {self.task} and {other.task}, have other stages and cannot be blended")

        def between(old: Any, new: Any) -> Any:
            return old + float(weight) * (new - old)

        stages = (
            replace(
                new, measured=between(old.measured, new.measured), amount=between(old.amount, new.amount), done=None
            )
            for old, new in zip(self.stages, other.stages, strict=True)
        )
        return replace(other, stages=tuple(stages))
