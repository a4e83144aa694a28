"""Step 2: what each stage of each model needs to know about the whole picture. The cost does not grow with its size."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from unmurk.engine.backend import Backend, padded
from unmurk.engine.constants import THUMBNAIL_SIDE, gate_stride
from unmurk.engine.framing import Framing
from unmurk.engine.kernels import MAPS
from unmurk.engine.manifest import StageSpec
from unmurk.engine.models import ModelRecord
from unmurk.engine.orientation import as_stored, upright
from unmurk.engine.panorama import seamless
from unmurk.engine.pixels import Pixels
from unmurk.engine.plan import Plan, Stage
from unmurk.engine.prepare import Prepared
from unmurk.engine.render import is_blank, render

_NOTHING = np.empty(0, np.float32)


def measure(prepared: Prepared, models: Iterable[ModelRecord], backend: Backend) -> tuple[Stage, ...]:
    """The stages of these models, in order. Each measures the picture as those before it will leave it."""
    stages: list[Stage] = []
    for model in models:
        for spec in model.stages:
            stages.append(Stage(model, spec, _measured(prepared, stages, model, spec, backend)))
    orientation = prepared.framing.orientation
    return tuple(
        replace(stage, measured=np.ascontiguousarray(as_stored(stage.measured, orientation)))
        if stage.has_maps
        else stage
        for stage in stages
    )


def check_model(model: ModelRecord, backend: Backend, dtype: type) -> None:
    """Refuse a model that turns a test card blank. That tells a damaged model from a picture with nothing in it."""
    waves = np.sin(np.arange(THUMBNAIL_SIDE // 2, dtype=np.float32) / 6)
    card = (0.5 + 0.4 * waves[:, None] * waves)[..., None] * np.float32([1, 0.9, 0.8])
    card = (255 * card).astype(np.uint8) if dtype is np.uint8 else card
    plan = Plan(model.task, measure(Prepared(card, Framing()), [model], backend))
    if is_blank(render(card, np.empty_like(card), plan, backend)):
        raise model.damaged("it turns every picture black, white or flat")


def _measured(
    prepared: Prepared, earlier: Sequence[Stage], model: ModelRecord, spec: StageSpec, backend: Backend
) -> Pixels:
    if spec.measure is None:
        return _NOTHING
    if spec.kind == "curve":
        make_maps = partial(_maps, backend, model, spec.measure)
        thumb = _after(earlier, prepared.thumbnail, backend)
        return seamless(make_maps, thumb) if prepared.framing.wraps else make_maps(thumb)
    step = gate_stride(*prepared.shape)
    sample = upright(
        prepared.sample(*(np.arange(0, size, step) for size in prepared.shape)), prepared.framing.orientation
    )
    return backend.run(model, spec.measure, padded(_after(earlier, sample, backend), spec.multiple))


def _maps(backend: Backend, model: ModelRecord, graph: str, thumb: Pixels) -> Pixels:
    maps = backend.run(model, graph, thumb)
    if maps.shape != (len(maps), len(maps), MAPS) or not 2 <= len(maps) <= THUMBNAIL_SIDE:
        raise model.damaged(f"its graph {graph} gave the shape {maps.shape}, and not {MAPS} square maps")
    return maps


def _after(stages: Sequence[Stage], small: Pixels, backend: Backend) -> Pixels:
    """A small upright copy with the tone that these stages give it."""
    if not stages:
        return small
    toned = np.empty(small.shape, np.float32)
    render(small, toned, Plan("", tuple(stages)), backend, fast=True)
    return toned
