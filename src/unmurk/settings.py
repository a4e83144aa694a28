"""The controls of a restoration, declared once.

The library, the command, the HTTP API, Ray and the record of a rerun all derive their options from `CONTROLS`, so a
new field of `Settings` reaches every one of them. This module imports nothing heavy.
"""

# ruff: noqa: RUF009 (`_control` returns a dataclass field)

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from numbers import Real
from pathlib import Path
from typing import TYPE_CHECKING, Any

from unmurk.engine.models import SHIPPED, classifier_digest, find_model
from unmurk.errors import UsageError

# ruff: noqa: UP037
if TYPE_CHECKING:  # These stay in quotes, so that `inspect.signature` can read the public annotations.
    from unmurk.engine.mask import Mask
    from unmurk.reference import Reference

# The corrections that each task makes. Each is also the name of the shipped model that makes it.
CORRECTIONS = {"dark": ("dark",), "haze": ("haze",), "both": ("dark", "haze"), "noise": ("noise",), "fine": ()}
TASKS = ("auto", *(task for task, corrections in CORRECTIONS.items() if corrections))
AMOUNTS = ("exposure", "shadows", "dehaze", "denoise", "white_balance")
_PICTURES = ("mask", "like")  # The controls that take a picture, or its path.


@dataclass(frozen=True)
class Control:
    """What an interface needs to know to offer one field of `Settings`.

    A control with a bool default is a flag. Any other takes one of its `choices`, a number within its `limits`, or a
    path if it `takes_path`. These combine: "auto or a number" has both `choices=("auto",)` and `limits`.
    """

    name: str
    default: Any
    help: str
    choices: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None
    is_whole: bool = False  # Its numbers are integers.
    metavar: str = ""  # How a usage line shows the value, where the choices alone do not say it.
    ending: str = ""  # Any name that ends so is a choice too.
    takes_path: bool = False  # A server must offer only the choices, since a path names one of its own files.
    changes_pixels: bool = True  # False for a control that only says where the work is done.

    @property
    def is_flag(self) -> bool:
        return isinstance(self.default, bool)

    def parse(self, text: str) -> Any:
        """The checked value for text from a command line or a request. Flags are left to the interface's parser."""
        try:
            value: str | float = float(text) if self.limits else text
        except ValueError:
            value = text
        return self.checked(value)

    def checked(self, value: Any) -> Any:
        """`value` as plain Python (so NumPy's scalars work too), or a `UsageError` that says what is allowed."""
        if value is None and self.default is None:
            return None
        if self.is_flag:
            return bool(value)
        if isinstance(value, str) and (value in self.choices or (self.ending and value.endswith(self.ending))):
            return str(value)
        if self.takes_path and isinstance(value, str | os.PathLike):
            path = Path(os.path.expanduser(value))  # noqa: PTH111 (pathlib raises where there is no home folder)
            # An absolute path means the same in a worker with another working folder. A wrong name stays as typed.
            return value if isinstance(value, str) and not os.path.exists(path) else str(path.absolute())  # noqa: PTH110
        if self.limits is None:
            allowed = [*self.choices, *["a path"] * self.takes_path, *[f"any {self.ending}"] * bool(self.ending)]
            raise UsageError(f"there is no {self.name} {value!r}", f"choose from {', '.join(allowed)}")
        low, high = self.limits
        if isinstance(value, Real) and low <= float(value) <= high and not (self.is_whole and float(value) % 1):
            return int(float(value)) if self.is_whole else float(value)
        allowed = [*self.choices, f"a {'whole ' * self.is_whole}number from {low:g} to {high:g}"]
        raise UsageError(f"{self.name} is {value!r}", f"use {' or '.join(allowed)}")


def _control(default: Any, help: str, **facts: Any) -> Any:
    return field(default=default, metadata={"help": help, **facts})


def _amount_control(help: str) -> Any:
    return _control("auto", f"{help}: from 0 (off) through 1 to 2.", choices=("auto",), limits=(0, 2), metavar="auto|N")


def _model_control(help: str) -> Any:
    return _control(None, help, choices=SHIPPED, takes_path=True, metavar="NAME|DIR")


@dataclass(frozen=True)
class Settings:
    """How pictures are restored: a frozen, hashable and picklable record whose values have been checked.

    `unmurk.enhance` describes the fields. Models and picture files are opened by the `Enhancer` that is made from it.

    Raises:
        UsageError: for a value that its control does not allow.
    """

    task: str = _control("auto", "What to correct; auto decides for each picture.", choices=TASKS)
    strength: float = _control(1.0, "From 0, the original, through 1 to 1.5.", limits=(0, 1.5), metavar="S")
    fast: bool = _control(False, "Skip the removal of noise.")
    model: str | None = _model_control("Apply this model to every input.")
    device: str = _control(
        "auto",
        "Where the models run; PROVIDER is one of ONNX Runtime's.",
        choices=("auto", "cpu", "cuda", "openvino", "webgpu"),
        ending="ExecutionProvider",
        metavar="auto|cpu|cuda|openvino|webgpu|PROVIDER",
        changes_pixels=False,
    )
    dark_model: str | None = _model_control("Use this model for the pictures that are dark.")
    haze_model: str | None = _model_control("Use this model for the pictures that are hazy.")
    mask: "str | Mask | None" = _control(
        None, "Measure and restore only where this picture is white.", takes_path=True, metavar="PICTURE"
    )
    best: bool = _control(False, "Use the larger denoiser, which is slower.")
    exposure: float = _control(0.0, "Stops of light added to the result.", limits=(-4, 4), metavar="STOPS")
    shadows: float | str = _amount_control("Lift what is dark")
    dehaze: float | str = _amount_control("Clear haze")
    denoise: float | str = _amount_control("Remove noise")
    white_balance: float | str = _amount_control("Take out a colour cast")
    like: "str | Reference | None" = _control(
        None, "Give every input the treatment of this photo.", takes_path=True, metavar="PHOTO"
    )

    def __post_init__(self) -> None:
        for name, control in CONTROLS.items():
            value = getattr(self, name)
            if name in _PICTURES and not isinstance(value, str | os.PathLike | None):
                value = _as_value(name, value)
            else:
                value = control.checked(value)
            object.__setattr__(self, name, value)

    def as_keywords(self) -> dict[str, Any]:
        """The fields by name, as `enhance` and `Enhancer` take them."""
        return {name: getattr(self, name) for name in CONTROLS}

    def by_value(self) -> Settings:
        """With the pictures that they name read in, so that another process or machine needs none of their files."""
        return replace(self, **self._pictures())

    def _pictures(self) -> dict[str, Any]:
        return {name: _as_value(name, value) for name in _PICTURES if (value := getattr(self, name)) is not None}

    def model_names(self) -> dict[str, str]:
        """The model for each correction that these settings can ask for.

        Raises:
            UsageError: where a named model does not suit the task, so that one of the two would be ignored.
        """
        named = {"dark": self.dark_model, "haze": self.haze_model}
        for correction, name in named.items():
            if name and (made := find_model(name).task) != correction:
                raise UsageError(f"{name} is a {made} model", f"it cannot be the {correction} model")
        needed = CORRECTIONS["both" if self.task == "auto" else self.task]
        if self.model:
            made = find_model(self.model).task
            if named.get(made):
                raise UsageError(f"there are two {made} models", f"name {self.model} or {named[made]}, not both")
            named[made] = self.model
            needed = (made,) if self.task == "auto" else needed
        needed += tuple(made for made, amount in (("dark", self.shadows), ("haze", self.dehaze)) if amount != "auto")
        if self.best:
            if named.get("noise") not in (None, "noise-best"):
                raise UsageError("there are two noise models", f"name {self.model} or ask for the best, not both")
            named["noise"] = "noise-best"
        needed += ("noise",) * ("noise" in named)  # A denoiser serves every task.
        for correction, name in named.items():
            if name and correction not in needed:
                if self.task == "auto":
                    raise UsageError(
                        f"{self.model} is applied to every picture, so {name} would never run",
                        "name them as the dark model and the haze model, or set the task to both",
                    )
                raise UsageError(
                    f"{name} is a {correction} model, but the task is {self.task}", "leave out the task or the model"
                )
        return {correction: named.get(correction) or correction for correction in needed}

    def fingerprint(self) -> dict[str, Any]:
        """All that decides the pixels, as JSON values. Models and pictures appear by content, never by path.

        Controls at their default are left out, so that a new control does not outdate earlier results.
        """
        found = {
            name: getattr(self, name)
            for name, control in CONTROLS.items()
            if control.changes_pixels and not control.takes_path and getattr(self, name) != control.default
        }
        found["models"] = {correction: find_model(name).digest() for correction, name in self.model_names().items()}
        found["models"].setdefault("noise", find_model("noise").digest())
        if self.task == "auto" and not self.model:
            found["models"]["auto"] = classifier_digest()
        return found | {
            name: hashlib.sha256(repr(each).encode()).hexdigest()[:16] for name, each in self._pictures().items()
        }


def _as_value(name: str, picture: Any) -> Mask | Reference:
    from unmurk.engine.mask import Mask
    from unmurk.reference import Reference

    return Mask.of(picture) if name == "mask" else Reference.of(picture)


CONTROLS: Mapping[str, Control] = {
    each.name: Control(each.name, each.default, **each.metadata) for each in fields(Settings)
}
