"""The library's entry points."""

import os
import sys
from functools import cache
from types import ModuleType
from typing import Any, TypeVar, cast

import numpy as np

from unmurk.engine import passes
from unmurk.engine.analysis import Analysis, analyse
from unmurk.engine.cores import usable_cores
from unmurk.engine.graphs import Graph, onnx_graph
from unmurk.engine.info import PictureInfo
from unmurk.engine.models import ModelRecord, find_model
from unmurk.engine.native import sums_bytes_exactly
from unmurk.engine.orientation import as_stored, upright
from unmurk.engine.pixels import Pixels, check_range, with_channels
from unmurk.engine.plan import Plan, Step
from unmurk.engine.render import render
from unmurk.engine.runners import Runner, TwoStageRunner, WholePictureRunner
from unmurk.engine.thumbnail import thumbnail
from unmurk.errors import UsageError, needs_extra
from unmurk.settings import CORRECTIONS, Settings

Picture = TypeVar("Picture")

MAX_STRENGTH = 1.5

_shipped = cache(find_model)


def enhance(
    image: Picture,
    task: str = "auto",
    strength: float = 1.0,
    fast: bool = False,
    model: str | os.PathLike[str] | None = None,
    device: str = "auto",
    **controls: Any,
) -> Picture:
    """Make a dark or hazy picture clear. The result is new, and has the type, shape and dtype of `image`.

    Args:
        image: a PIL image; a NumPy array, height x width x channel (grey, RGB, or either with alpha); or a torch
            tensor with channels first, batched or not. Samples are uint8, uint16, or float in [0, 1].
        task: "dark", "haze" or "both". "auto" chooses, and leaves a fine picture as it is.
        strength: from 0 (the original) through 1 to 1.5.
        fast: skip the detail stage, which removes noise.
        model: a shipped model's name or a folder that `unmurk train` wrote. It is applied whatever the task.
        device: "cpu" or "cuda". "auto" runs a tensor where it is, and all else on the CPU.
    """
    return Enhancer(task, strength, fast, model, device, **controls).enhance(image)


class Enhancer:
    """`enhance` with its options fixed. Threads may share one. Models load on first use and stay loaded.

    `threads` is how many cores one picture may use: all, by default. It never changes the pixels.
    """

    def __init__(
        self,
        task: str = "auto",
        strength: float = 1.0,
        fast: bool = False,
        model: str | os.PathLike[str] | None = None,
        device: str = "auto",
        threads: int | None = None,
        **controls: Any,
    ) -> None:
        self.settings = settings = Settings(task, strength, fast, model, device, **controls)  # type: ignore[arg-type]
        if threads is not None and threads < 1:
            raise UsageError(f"threads is {threads}", "use 1 or more, or None for all cores")
        self.task, self.strength, self.fast = settings.task, settings.strength, settings.fast
        self._records = {correction: find_model(name) for correction, name in settings.model_names().items()}
        self.model: ModelRecord | None = None if model is None else find_model(model)
        self.device: str = "cuda" if device == "cuda" else "cpu"  # what runs arrays and PIL images
        self.threads: int = threads or usable_cores()
        self._moves_tensors: bool = device != "auto"
        if device == "cuda":
            _torch_backend().check_cuda()

    @classmethod
    def from_settings(cls, settings: Settings, threads: int | None = None) -> "Enhancer":
        return cls(threads=threads, **settings.as_keywords())

    def replace(self, **changes: Any) -> "Enhancer":
        """Another enhancer, with these options changed."""
        return Enhancer(**{"threads": self.threads, **self.settings.as_keywords(), **changes})

    @property
    def chooses_task(self) -> bool:
        """Whether each picture decides its own task, and so may be left as it is."""
        return self._fixed_task() is None

    def enhance(self, image: Picture, info: PictureInfo | None = None) -> Picture:
        """Restore one picture, or a batch in a tensor. See `unmurk.enhance`."""
        picture: Any = image
        if _is_instance(picture, "torch", "Tensor"):
            picture = self._enhance_tensors(picture)
        elif _is_instance(picture, "PIL.Image", "Image"):
            from unmurk.engine.pil import through_array

            picture = through_array(picture, self.enhance)
        else:
            picture = self.apply(picture, self.plan(picture, info=info))
        return cast(Picture, picture)

    __call__ = enhance

    def analyze(self, image: Any, info: PictureInfo | None = None) -> Analysis:
        """Say what `task="auto"` would choose for one picture."""
        if _is_instance(image, "torch", "Tensor"):
            thumbs = _torch_backend().thumbnails(_torch_backend().as_rgb_batch(image))
            if len(thumbs) > 1:
                raise UsageError(f"the tensor holds {len(thumbs)} pictures", "analyze them one at a time")
            return analyse(thumbs[0])
        if _is_instance(image, "PIL.Image", "Image"):
            from unmurk.engine.pil import to_array

            image = to_array(image)
        return analyse(upright(self._thumbnail(image), info.orientation if info else 1).copy())

    def plan(
        self, pixels: Pixels, visible: Pixels | None = None, task: str | None = None, *, info: PictureInfo | None = None
    ) -> Plan:
        """Decide once for the whole picture. `visible` is False where it holds no data; `task` overrides the choice."""
        info = info or PictureInfo()
        visible = info.visible if visible is None else visible
        thumb = upright(self._thumbnail(pixels, visible), info.orientation).copy()
        neutral = _is_neutral(thumb)
        task = self._fixed_task(task) or analyse(thumb).task
        steps: list[Step] = []
        for model in self._models(task):
            if steps:  # haze is measured on the picture as the first step will leave it
                passes.apply_curve(thumb.copy(), steps[-1].scene, passes.Place(0, 0, *thumb.shape[:2]), thumb, 1)
            steps.append(Step(model, self._runner(model, pixels).look(with_channels(pixels), thumb)))
        steps = [
            Step(s.model, as_stored(s.scene, info.orientation).copy()) if s.model.has_tone_stage else s for s in steps
        ]
        return Plan(task, tuple(steps), neutral, visible)

    def apply(self, pixels: Pixels, plan: Plan) -> Pixels:
        """Carry out a plan, which may have been made from the same picture at another size."""
        layered = with_channels(pixels)
        if not plan.changes_pixels or self.strength == 0:
            return pixels.copy()
        runners = [self._runner(step.model, pixels) for step in plan.steps]
        result = render(layered, plan, runners, self.strength, self.threads)
        if plan.visible is not None:
            rows, columns = (
                np.arange(new) * old // new for new, old in zip(pixels.shape, plan.visible.shape, strict=False)
            )
            np.copyto(result, layered, where=~plan.visible[rows][:, columns, None])
        return result.reshape(pixels.shape)

    def _thumbnail(self, pixels: Pixels, visible: Pixels | None = None) -> Pixels:
        if with_channels(pixels).dtype.kind == "f":
            check_range(pixels.min(), pixels.max())
        return thumbnail(pixels, visible, self.threads)

    def _fixed_task(self, asked: str | None = None) -> str | None:
        """The task, unless the picture must decide it."""
        task = self.model.task if self.model and self.task == "auto" else asked or self.task
        return None if task == "auto" else task

    def _models(self, task: str) -> list[ModelRecord]:
        _check_choice("task", task, tuple(CORRECTIONS))
        return [self._records.get(name) or _shipped(name) for name in CORRECTIONS[task]]

    def _runner(self, model: ModelRecord, pixels: Pixels) -> Runner:
        # Deeper pictures keep their precision by staying in floating point.
        in_bytes = pixels.dtype == np.uint8 and self.device == "cpu" and sums_bytes_exactly()

        def graph(name: str) -> Graph:
            if self.device == "cuda":
                return cast(Graph, _torch_backend().TorchGraph(model, name, self.device))
            suffix = "-int8" if in_bytes and f"{name}-int8" in model.graphs else ""
            # Split among more threads, the tone graph's logarithms round differently, and so would some pixels.
            threads = min(self.threads, 4) if name == "tone" else self.threads
            return onnx_graph(model.folder / f"{name}{suffix}.onnx", threads)

        if model.has_tone_stage:
            return TwoStageRunner(model, graph, self.threads, self.fast)
        return WholePictureRunner(model, graph, self.threads)

    def _enhance_tensors(self, images: Any) -> Any:
        backend = _torch_backend()
        moved = images.to(self.device) if self._moves_tensors and images.device.type != self.device else images
        batch, task = backend.as_rgb_batch(moved), self._fixed_task()
        tasks = [task] * len(batch) if task else [analyse(thumb).task for thumb in backend.thumbnails(batch)]
        chains = [self._models(task) for task in tasks]
        return backend.restore_tensors(moved, batch, chains, self.strength, self.fast).to(images.device)


def _torch_backend() -> ModuleType:
    with needs_extra("train"):
        from unmurk.networks import backend
    return backend


def _is_instance(value: object, module: str, name: str) -> bool:
    """`isinstance` that imports nothing: a caller who holds such a value has imported its module."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _check_choice(option: str, value: str, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise UsageError(f"there is no {option} {value!r}", f"choose from {', '.join(choices)}")


def _is_neutral(thumb: Pixels) -> bool:
    return np.array_equal(thumb[..., 0], thumb[..., 1]) and np.array_equal(thumb[..., 1], thumb[..., 2])
