"""A recipe: everything that defines a training run, but for its data. docs/training.md explains each key."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, StrictFloat, StrictInt, ValidationError, model_validator

from unmurk.errors import UsageError
from unmurk.training.tuners import Tuner

FORMAT = 2  # Format 1 has the same keys, but its `based_on` names the recipes of release 0.1.0.
BUDGETS = ("minutes", "epochs", "steps")

Kind = Literal[
    "pairs",
    "underexposed",
    "shaded",
    "darkened",
    "night",
    "misty",
    "noisy",
    "camera",
    "hazy",
    "plain-hazy",
    "thick-hazy",
    "foggy",
    "gloomy",
    "unchanged",
]
View = Literal["crop", "zoom", "most", "whole"]
LossName = Literal[
    "charbonnier",
    "colour",
    "exposure",
    "feature_range",
    "highlights",
    "log_mse",
    "log_noise",
    "noise_reading",
    "mae",
    "matched_charbonnier",
    "matched_ssim",
    "perceptual",
    "roughness",
    "shadows",
    "spatial",
    "tone",
]
Share = Annotated[StrictFloat, Field(ge=0, le=1)]
Decay = Annotated[StrictFloat, Field(ge=0, lt=1)]
Positive = Annotated[StrictFloat, Field(gt=0)]
NotNegative = Annotated[StrictFloat, Field(ge=0)]
Count = Annotated[StrictInt, Field(ge=1)]
Side = Annotated[StrictInt, Field(ge=32, le=4096)]


class _Checked(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Ingredient(_Checked):
    """One way of making examples, and its share of each epoch."""

    kind: Kind
    share: Positive = 1
    view: View = "zoom"
    folder: Count | None = None  # only the nth folder of pairs, or of photos
    reexpose: Share = 0
    jpeg: Share = 0


class Recipe(_Checked):
    model: str
    from_scratch: bool = False
    network: dict[str, Any] = {}
    stage: Literal["both", "tone", "meter", "detail"] = "both"

    minutes: Positive | None = None
    epochs: Positive | None = None
    steps: Count | None = None

    mix: Annotated[tuple[Ingredient, ...], Field(min_length=1)]
    batch: Annotated[StrictInt, Field(ge=1, le=4096)] = 8
    crop: tuple[Side, Side] = (256, 256)
    patch: Side = 64
    patches_per_picture: Count = 64
    mirror: bool = True
    seed: Annotated[StrictInt, Field(ge=0)] = 0

    losses: Annotated[dict[LossName, NotNegative], Field(min_length=1)]
    features: Literal["vgg19", "resnet18"] = "vgg19"
    features_folder: str | None = None

    optimizer: Literal["adamw", "muon", "sgd"] = "adamw"
    learning_rate: Positive
    momentum: Decay = 0.9
    second_momentum: Decay = 0.99
    weight_decay: NotNegative = 0.05
    clip: NotNegative = 1
    warm_up: Share = 0.05
    hold: Share = 0
    floor: Share = 0.01
    averaging: Decay = 0.997
    freeze_norms: bool = False

    validation_share: Annotated[StrictFloat, Field(ge=0, le=0.5)] = 0.1
    validation_pictures: Count = 16
    keep: Literal["best", "last"] | None = None  # None: the best when fine-tuning, and the last from scratch
    tuner: Tuner | None = None  # for `unmurk tune`

    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto"
    workers: Annotated[StrictInt, Field(ge=0)] | None = None
    cache_gb: NotNegative = 2
    checkpoint_seconds: NotNegative = 10

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if not any(getattr(self, budget) for budget in BUDGETS):
            raise ValueError("set a budget in minutes, epochs or steps")
        if not any(self.losses.values()):
            raise ValueError("give at least one loss a weight")
        for key, value in self.network.items():
            if not isinstance(value, int | list):
                raise ValueError(f"network.{key} is {value!r}, not true, false, a whole number or a list")
        if self.stage == "detail" and self.patch > min(self.crop):
            raise ValueError("patch is larger than crop")
        if self.warm_up + self.hold > 1:
            raise ValueError("warm_up and hold add up to more than the whole run")
        if self.uses_camera and not (self.stage in ("detail", "meter") and self.is_noise_alone):
            raise ValueError("the kind camera mixes only with noisy, and needs the stage detail or meter")
        return self

    @property
    def uses_camera(self) -> bool:
        return any(ingredient.kind == "camera" for ingredient in self.mix)

    @property
    def is_noise_alone(self) -> bool:
        """Whether every target differs from its input only in noise."""
        return all(ingredient.kind in ("noisy", "camera") for ingredient in self.mix)

    def changed(self, **changes: Any) -> Recipe:
        """A copy with other values. Naming a budget drops the old ones; a run with several ends at the first."""
        return checked(overlaid(self.model_dump(), changes), "the settings")


def overlaid(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    dropped = BUDGETS if any(budget in changes for budget in BUDGETS) else ()
    return {key: value for key, value in base.items() if key not in dropped} | changes


def checked(values: dict[str, Any], origin: str) -> Recipe:
    try:
        return Recipe.model_validate(values)
    except ValidationError as error:
        raise UsageError(f"cannot use {origin}", "; ".join(map(_fault, error.errors()))) from None


def _fault(error: Any) -> str:
    key = ".".join(str(part) for part in error["loc"] if part != "[key]")
    match error["type"]:
        case "extra_forbidden":
            return f"there is no key {key!r}"
        case "missing":
            return f"{key} is missing"
        case "value_error":
            return str(error["ctx"]["error"])
    return f"{key} is {error['input']!r} ({error['msg']})"
