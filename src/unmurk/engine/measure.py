"""Step 2: what each stage of each model needs to know about the whole picture. The cost does not grow with its size."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from unmurk.engine import maps as curve
from unmurk.engine.amounts import Amounts
from unmurk.engine.analysis import DARK_KEY, RAISED_BLACK, cast_gain, range_gain
from unmurk.engine.backend import Backend, padded
from unmurk.engine.constants import GAIN_STEP, THUMBNAIL_SIDE, eased, gate_stride
from unmurk.engine.framing import Framing
from unmurk.engine.kernels import MAPS
from unmurk.engine.manifest import StageSpec
from unmurk.engine.models import ModelRecord, Models, find_model
from unmurk.engine.noise import told
from unmurk.engine.orientation import as_stored, upright
from unmurk.engine.panorama import seamless
from unmurk.engine.pixels import Pixels
from unmurk.engine.plan import Pass, Plan, Stage
from unmurk.engine.prepare import Prepared
from unmurk.engine.render import is_blank, precision_for, render
from unmurk.errors import UnmurkError

_NOTHING = np.empty(0, np.float32)


def measure(
    prepared: Prepared,
    amounts: Amounts,
    models: Models,
    backend: Backend,
    given: Sequence[Stage] = (),
) -> tuple[Stage, ...]:
    """The stages for these amounts, in order. Each measures the picture as those before it will leave it.

    Args:
        given: stages that come first, and are the same whichever way the picture is turned.
    """
    stages = list(given)
    if amounts.white_balance:
        stages.append(_gain_stage(cast_gain(prepared.thumbnail) ** amounts.white_balance))
    # Haze goes first, as lifting the shadows would turn a dim veil into a bright one.
    for correction, amount in ("haze", amounts.dehaze), ("dark", amounts.shadows):
        if not amount:
            continue
        model = models.get(correction) or find_model(correction)
        for spec in model.stages:
            if spec.kind == "detail" and amounts.denoise and "noise" not in models:
                stages.append(Stage(model, spec, _NOTHING, spec.share(amounts.denoise)))
            elif spec.kind == "curve":
                stages.append(Stage(model, spec, curve.scaled(_maps(prepared, stages, model, spec, backend), amount)))
            elif spec.kind == "network":
                stages.append(_with_gates(Stage(model, spec, _NOTHING, min(amount, 1)), prepared, stages, backend))
    if amounts.exposure:
        stages.append(_gain_stage(curve.gain_for(amounts.exposure)))
    if denoiser := denoiser_for(amounts, models):
        stages.append(Stage(denoiser, denoiser.stages[-1], _gain_and_level(prepared, stages, backend), amounts.denoise))
    orientation = prepared.framing.orientation
    return tuple(
        replace(stage, measured=np.ascontiguousarray(as_stored(stage.measured, orientation)))
        if stage.has_maps
        else stage
        for stage in stages
    )


def denoiser_for(amounts: Amounts, models: Models) -> ModelRecord | None:
    """The model whose denoise stage ends the plan: the one for "noise", or else that of the last correction."""
    last = "dark" if amounts.shadows else "haze" if amounts.dehaze else "noise"
    model = models.get("noise") or models.get(last) or find_model(last)
    return model if amounts.denoise and model.has_meter else None


def likely_model(prepared: Prepared, models: Models) -> ModelRecord | None:
    """The one whose maps a glance says will be needed."""
    glance = prepared.thumbnail[8::16, 8::16]
    model = models.get("dark" if glance.mean() < DARK_KEY[0] else "haze" if glance.min() > RAISED_BLACK[0] else "")
    return model if model and model.has_tone_stage else None


def head_start(prepared: Prepared, model: ModelRecord, backend: Backend) -> None:
    """Make a model's maps while another core decides the amounts."""
    with suppress(UnmurkError):  # It is raised again if the maps are needed.
        _maps(prepared, (), model, model.stages[0], backend)


def for_pixels(plan: Plan, prepared: Prepared, backend: Backend, fast: bool) -> Plan:
    """The plan as it runs on these very pixels: with their noise read, and without the stages that have no work."""
    stages = [stage for stage in plan.stages if not (fast and stage.removes_noise)]
    if stages and stages[-1].kind == "denoise":
        stages[-1] = told(stages[-1], prepared, backend)
    return replace(plan, stages=tuple(stage for stage in stages if stage.amount))


def check_model(model: ModelRecord, backend: Backend, dtype: type) -> None:
    """Refuse a model that turns a test card blank. That tells a damaged model from a picture with nothing in it."""
    waves = np.sin(np.arange(THUMBNAIL_SIDE // 2, dtype=np.float32) / 6)
    card = (0.5 + 0.4 * waves[:, None] * waves)[..., None] * np.array([1, 0.9, 0.8], np.float32)
    card += np.random.default_rng(0).uniform(-0.04, 0.04, card.shape)  # so that a denoiser runs
    card = (255 * card).astype(np.uint8) if dtype is np.uint8 else card
    amounts = Amounts(shadows=model.task == "dark", dehaze=model.task == "haze", denoise=1)
    prepared = Prepared(card, Framing())
    plan = Plan(model.task, measure(prepared, amounts, {model.task: model}, backend))
    plan = for_pixels(plan, prepared, backend, fast=False)
    if plan.changes_pixels and is_blank(render(card, np.empty_like(card), plan, backend)):
        raise model.damaged("it turns every picture black, white or flat")


def _gain_stage(gain: Pixels | float) -> Stage:
    """A curve that no network measures. It is credited to `dark`, whose curve it shares."""
    model = find_model("dark")
    return Stage(model, model.stages[0], curve.uniform_gain(gain))


def _maps(
    prepared: Prepared, earlier: Sequence[Stage], model: ModelRecord, spec: StageSpec, backend: Backend
) -> Pixels:
    def maps_of(thumb: Pixels) -> Pixels:
        make_maps = partial(_run_tone_graph, backend, model, str(spec.measure))
        return seamless(make_maps, thumb) if prepared.framing.wraps else make_maps(thumb)

    def first_maps() -> Pixels:
        if not model.has_meter or (gain := range_gain(prepared)) == 1:
            return maps_of(prepared.thumbnail)
        maps = maps_of(prepared.thumbnail * np.float32(gain))
        maps[..., curve.SLOPE] *= gain
        return maps

    if earlier:
        return maps_of(toned(earlier, prepared.thumbnail, backend))
    return prepared.once((backend, model.folder, spec.measure), first_maps)


def _run_tone_graph(backend: Backend, model: ModelRecord, graph: str, thumb: Pixels) -> Pixels:
    maps = backend.run(model, graph, thumb)
    side, columns, count = maps.shape
    if columns != side or not 2 <= side <= THUMBNAIL_SIDE or count not in (MAPS, curve.FORMAT_1_MAPS):
        raise model.damaged(f"its graph {graph} gave the shape {maps.shape}, and not {MAPS} square maps")
    return curve.completed(maps)


def _with_gates(stage: Stage, prepared: Prepared, earlier: Sequence[Stage], backend: Backend) -> Stage:
    if stage.spec.measure is None:
        return stage
    precision = precision_for(stage.spec, prepared.pixels.dtype, backend)
    variant = stage.spec.precisions[precision]
    is_one_pass = variant.measure and math.prod(prepared.shape) <= variant.tile_pixels
    step = 1 if is_one_pass else gate_stride(*prepared.shape)
    sample = prepared.sample(*(np.arange(0, size, step) for size in prepared.shape))
    sample = padded(toned(earlier, upright(sample, prepared.framing.orientation), backend), stage.spec.multiple)
    graph = variant.measure or stage.spec.measure
    output = backend.run(stage.model, graph, sample)
    if len(output) == 1:  # Older graphs give the gates alone.
        return replace(stage, measured=output)
    if output.size <= sample.size:
        raise stage.model.damaged(f"its graph {graph} gave the shape {output.shape}, and not gates and a picture")
    gates, restored = np.split(output.ravel(), [-sample.size])
    done = Pass(precision, sample, restored.reshape(sample.shape)) if is_one_pass else None
    return replace(stage, measured=gates[None, None].copy(), done=done)


def _gain_and_level(prepared: Prepared, earlier: Sequence[Stage], backend: Backend) -> Pixels:
    """64 x 64 x 2: how much these stages amplify noise, and how bright the source is."""
    thumb, grey = prepared.thumbnail, np.full(3, 1 / 3, np.float32)
    first, second = (thumb[start::4].take(np.arange(start, len(thumb), 4), 1) for start in (1, 2))
    small = (first + second) / 2
    above, below = (toned(earlier, small + shift, backend) @ grey for shift in (GAIN_STEP, 0))
    gain = np.maximum(above - below, 0) / GAIN_STEP
    return np.dstack([eased(gain, gain.mean()), small @ grey])


def toned(stages: Sequence[Stage], small: Pixels, backend: Backend) -> Pixels:
    """A small upright copy with the tone that these stages give it."""
    if not (toning := tuple(stage for stage in stages if not stage.removes_noise)):
        return small
    result = np.empty(small.shape, np.float32)
    render(small, result, Plan("", toning), backend)
    return result
