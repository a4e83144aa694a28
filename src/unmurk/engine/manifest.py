"""The manifest of a model folder: its stages, their graphs and tile sizes, and its terms.

A folder may come from anywhere, and the pixel loops rely on these numbers, so every field is checked on reading.
"""

import json
import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import chain
from typing import Any

from unmurk.engine.constants import DENOISE_IN_HAZE

FORMAT = 2
MODEL_TASKS = ("dark", "haze", "noise")
PRECISIONS = ("float32", "int8")
# The kinds of stage that a model may be made of, in order.
LAYOUTS = (("curve",), ("curve", "denoise"), ("curve", "detail"), ("denoise",), ("network",))
SAFE_WEIGHT_BITS = 7  # AVX2 adds two products of a byte and a weight in 16 bits, which a wider weight can saturate.
MAX_TILE_PIXELS = 2_100_000  # A 1080p frame is one tile.


class NewerFormatError(ValueError):
    """The manifest was written by a later release."""


@dataclass(frozen=True)
class Variant:
    """A stage's graph in one precision, and the size of tile that bounds its working memory.

    A network may have a `measure` graph of its own here. That gives a column: its values, and then the restored pixels.
    """

    graph: str
    tile_pixels: int
    weight_bits: int = 32
    measure: str | None = None

    def __post_init__(self) -> None:
        for name in self.graphs:
            _check_graph_name(name)
        _check_whole("tile_pixels", self.tile_pixels, 1000, MAX_TILE_PIXELS)
        _check_whole("weight_bits", self.weight_bits, 1, 32)

    @property
    def graphs(self) -> list[str]:
        return [self.graph] if self.measure is None else [self.graph, self.measure]


@dataclass(frozen=True)
class StageSpec:
    """One stage of a model. Graphs are named as the ONNX files beside the manifest are, without the suffix.

    A "curve" is applied pixel by pixel, with the maps that its `measure` graph makes from the thumbnail. A "denoise"
    stage runs once, after all curves, and is told the noise that its `measure` graph reads. A "detail" stage corrects
    its own curve's result, given the original. A "network" restores a tile by itself; its `measure` graph, if it has
    one, gives it values that hold for the whole picture.
    """

    kind: str
    measure: str | None = None
    precisions: dict[str, Variant] = field(default_factory=dict)
    reach: int = 0  # How far one pixel's influence goes, in pixels.
    multiple: int = 1  # Tiles start and end on multiples of this.

    def __post_init__(self) -> None:
        _check_whole("reach", self.reach, 0, 512)
        _check_whole("multiple", self.multiple, 1, 128)
        if self.measure is not None or self.kind in ("curve", "denoise"):
            _check_graph_name(self.measure)
        allowed = () if self.kind == "curve" else PRECISIONS
        if set(self.precisions) - set(allowed) or (allowed and "float32" not in self.precisions):
            raise ValueError(f"a {self.kind} stage cannot have the precisions {list(self.precisions)}")
        if self.kind in ("detail", "denoise") and self.multiple % 2:
            raise ValueError(f"multiple is {self.multiple}, but a detail stage works on 2x2 blocks")

    def share(self, denoise: float) -> float:
        """How much of a detail stage's correction to apply. It has no meter, and was taught to apply all of it."""
        return min(denoise / DENOISE_IN_HAZE, 1)


@dataclass(frozen=True)
class About:
    """Where a model came from, and on which terms it may be used. `training` holds whatever else its maker noted."""

    summary: str = ""
    source: str = ""
    data: str = ""
    terms: str = ""
    commercial_use: bool | None = None  # None where the maker does not say.
    training: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name in ("summary", "source", "data", "terms"):
            _check_type(name, getattr(self, name), str)
        if self.commercial_use is not None:
            _check_type("commercial_use", self.commercial_use, bool)

    @classmethod
    def of(cls, facts: dict[str, Any]) -> About:
        """From the flat form that a manifest holds."""
        own = {each.name for each in fields(cls)} - {"training"}
        training = {name: value for name, value in facts.items() if name not in own}
        return cls(**{name: facts[name] for name in own if name in facts}, training=training)

    def flat(self) -> dict[str, Any]:
        stated = {name: value for name, value in vars(self).items() if name != "training" and value not in ("", None)}
        return stated | self.training


@dataclass(frozen=True)
class Manifest:
    """`architecture` and `config` say how to build the torch network. The engine reads neither."""

    architecture: str
    config: dict[str, Any]
    task: str
    stages: tuple[StageSpec, ...]
    about: About

    def __post_init__(self) -> None:
        _check_type("architecture", self.architecture, str)
        _check_type("config", self.config, dict)
        if self.task not in MODEL_TASKS:
            raise ValueError(f"task is {self.task!r}, not one of {', '.join(MODEL_TASKS)}")
        if (kinds := tuple(stage.kind for stage in self.stages)) not in LAYOUTS:
            raise ValueError(f"no model has the stages {list(kinds)}")

    @property
    def graphs(self) -> list[str]:
        """The names of all its ONNX files, without the suffix."""
        each = (chain([stage.measure], *(one.graphs for one in stage.precisions.values())) for stage in self.stages)
        return list(dict.fromkeys(name for names in each for name in names if name))

    @property
    def has_tone_stage(self) -> bool:
        return self.stages[0].kind == "curve"

    @property
    def has_meter(self) -> bool:
        """A model without one was taught the noise that goes with each level, and must see the levels as they are."""
        return self.stages[-1].kind == "denoise"

    def manifest(self) -> str:
        """The text of `model.json`."""
        stated = {"format": FORMAT, "architecture": self.architecture, "config": self.config, "task": self.task}
        stated |= {"stages": list(map(asdict, self.stages)), "about": self.about.flat()}
        return json.dumps(stated, indent=2, default=str) + "\n"


def parse_manifest(text: bytes) -> Manifest:
    """Read any format up to `FORMAT`. Raises `ValueError`, with the cause, for all that is not a valid manifest."""
    try:
        stated = json.loads(text)
        _check_type("the manifest", stated, dict)
        _check_whole("format", version := stated["format"], 1, 10**6)
        if version > FORMAT:
            raise NewerFormatError(version)
        stages = _stages_of_format_1(stated) if version == 1 else tuple(map(_stage, stated["stages"]))
        return Manifest(stated["architecture"], stated["config"], stated["task"], stages, About.of(stated["about"]))
    except KeyError as error:
        raise ValueError(f"it lacks {error}") from error
    except (TypeError, AttributeError, RecursionError) as error:
        raise ValueError(f"a field has the wrong form ({error})") from error


def stages_for(
    graphs: Collection[str],
    reach: int,
    multiple: int,
    tile_pixels: int | None = None,
    weight_bits: int = SAFE_WEIGHT_BITS,
) -> tuple[StageSpec, ...]:
    """The stages of a model whose graphs have the usual names. The rest describes the graph that runs on tiles."""
    if "detail" not in graphs:
        gates = "gates" if "gates" in graphs else None
        precisions = {"float32": Variant("tile", tile_pixels or MAX_TILE_PIXELS, measure=gates)}
        if "tile-int8" in graphs:  # Some of its layers stay in float32, and take as much memory as before.
            precisions["int8"] = Variant(
                "tile-int8", precisions["float32"].tile_pixels, weight_bits, gates and "gates-int8"
            )
        return (StageSpec("network", gates, precisions, reach, multiple),)
    precisions = {"float32": Variant("detail", tile_pixels or 800_000)}
    if "detail-int8" in graphs:
        tile_pixels = min(MAX_TILE_PIXELS, 3 * precisions["float32"].tile_pixels)
        precisions["int8"] = Variant("detail-int8", tile_pixels, weight_bits)
    kind, measure = ("denoise", "meter") if "meter" in graphs else ("detail", None)
    return *[StageSpec("curve", "tone")] * ("tone" in graphs), StageSpec(kind, measure, precisions, reach, multiple)


def _stage(stated: dict[str, Any]) -> StageSpec:
    precisions = {name: Variant(**variant) for name, variant in stated.get("precisions", {}).items()}
    return StageSpec(**{**stated, "precisions": precisions})


def _stages_of_format_1(stated: dict[str, Any]) -> tuple[StageSpec, ...]:
    """Format 1 listed only the graphs, and left the tile sizes to the release that read it."""
    _check_type("graphs", stated["graphs"], list)
    tile_pixels = {"rsend": 530_000}.get(stated["architecture"])
    *curve, last = stages_for(stated["graphs"], stated["reach"], stated["multiple"], tile_pixels, weight_bits=8)
    # Its graph of gates gave no picture.
    return *curve, replace(last, precisions={name: replace(one, measure=None) for name, one in last.precisions.items()})


def _check_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ValueError(f"{name} is {value!r:.60}, not a {kind.__name__}")


def _check_whole(name: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise ValueError(f"{name} is {value!r:.60}, not a whole number from {low} to {high}")


def _check_graph_name(name: object) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]{1,64}", name, re.ASCII):
        raise ValueError(f"{name!r:.60} is not the name of a graph")
