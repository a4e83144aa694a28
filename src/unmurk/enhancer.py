"""The library's entry points. Each takes the same four steps: prepare, measure, decide and render."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cached_property, partial
from numbers import Integral
from typing import Any, cast

import numpy as np

from unmurk.engine.adapters import as_array, copy_of, info_of, is_tensor, like, tensor_batch
from unmurk.engine.amounts import Amounts
from unmurk.engine.analysis import Analysis, analyse, decide
from unmurk.engine.backend import Backend, OnnxBackend
from unmurk.engine.cores import Once, in_order, side_by_side, usable_cores
from unmurk.engine.framing import Framing, find_framing
from unmurk.engine.info import PictureInfo
from unmurk.engine.mask import Mask
from unmurk.engine.matching import uniform_stages
from unmurk.engine.measure import check_model, denoiser_for, for_pixels, head_start, likely_model, measure
from unmurk.engine.models import ModelRecord, find_model
from unmurk.engine.noise import read_noise
from unmurk.engine.pixels import Pixels, is_neutral
from unmurk.engine.plan import Plan, Stage
from unmurk.engine.prepare import Prepared
from unmurk.engine.render import is_blank, render
from unmurk.errors import UsageError, needs_extra
from unmurk.reference import Reference
from unmurk.settings import CONTROLS, CORRECTIONS, Settings

type ModelName = str | os.PathLike[str]

log = logging.getLogger(__name__)


def enhance[Picture](
    image: Picture,
    task: str = Settings.task,
    strength: float = Settings.strength,
    fast: bool = Settings.fast,
    model: ModelName | None = Settings.model,
    device: str = Settings.device,
    *,
    info: PictureInfo | None = None,
    **controls: Any,
) -> Picture:
    """Make a dark or hazy picture clear.

    Args:
        image: a PIL image; a NumPy array, height x width x channel (grey, RGB, or either with alpha); or a torch
            tensor with channels first, batched or not. Samples are uint8, uint16, or float in [0, 1].
        task: "dark", "haze", "both" or "noise". "auto" corrects as much as the picture needs, and leaves alone a fine
            photo and all that is not a photo.
        strength: from 0 (the original) through 1 to 1.5.
        fast: skip the denoiser.
        model: a shipped model's name or a folder that `unmurk train` wrote. It is applied to every picture.
        device: "cpu", "cuda" (through torch), "openvino", "webgpu" or the name of any ONNX Runtime execution provider.
            "auto" runs a tensor where it is, and all else on the CPU.
        info: the picture's orientation, colour profile and the like. A PIL image brings its own.
        **controls: the other fields of `Settings`. `shadows`, `dehaze`, `denoise` and `white_balance` are "auto" or
            an amount from 0 to 2, and `exposure` is in stops. `best` uses the larger denoiser. `dark_model` and
            `haze_model` replace the shipped models behind a task.
            `mask` is a picture or an array; `image` is measured and restored only where that is white.
            `like` is a picture or its path. `image` gets the amounts of that one, in curves that are the same all over.

    Returns:
        A new picture with the type, shape, dtype, orientation and colour space of `image`.

    Raises:
        UsageError: for a wrong option, range or layout.
        UnmurkError: for a damaged model or a missing device.

    Example:
        >>> import numpy, unmurk
        >>> night = numpy.random.default_rng(0).integers(5, 25, (90, 120, 3), "uint8")
        >>> bool(unmurk.enhance(night, "dark").mean() > 2 * night.mean())
        True
    """
    return Enhancer(task, strength, fast, model, device, **controls).enhance(image, info)


class Enhancer:
    """`enhance` with its options fixed. Threads may share one. Models load on first use and stay loaded.

    Args:
        threads: how many cores one picture may use; all, by default. It never changes the pixels.
        backend: makes the `Backend` that runs the models, given the threads. By default, `device` chooses it.

    The other arguments are those of `enhance`.
    """

    def __init__(
        self,
        task: str = Settings.task,
        strength: float = Settings.strength,
        fast: bool = Settings.fast,
        model: ModelName | None = Settings.model,
        device: str = Settings.device,
        threads: int | None = None,
        *,
        backend: Callable[[int], Backend] | None = None,
        **controls: Any,
    ) -> None:
        if unknown := [name for name in controls if name not in CONTROLS]:
            raise UsageError(f"there is no option {unknown[0]!r}", f"choose from {', '.join(CONTROLS)}")
        if threads is not None and not (isinstance(threads, Integral) and threads >= 1):
            raise UsageError(f"threads is {threads!r}", "use a whole number from 1, or None for all cores")
        self.settings = settings = Settings(task, strength, fast, cast(str, model), device, **controls)
        if backend and settings.device != "auto":
            raise UsageError("both a device and a back end are given", "the back end decides the device, so give one")
        self.threads = int(threads or usable_cores())
        self._make_backend = backend
        by_device = _torch_backend if settings.device == "cuda" else partial(OnnxBackend, device=settings.device)
        self._backend = (backend or by_device)(self.threads)
        self._models = {correction: find_model(name) for correction, name in settings.model_names().items()}
        self._mask = None if settings.mask is None else Mask.of(settings.mask).array()
        self._reference = None if settings.like is None else Reference.of(settings.like)
        self.model = find_model(settings.model) if settings.model else None

    @classmethod
    def from_settings(cls, settings: Settings, threads: int | None = None) -> Enhancer:
        return cls(threads=threads, **settings.as_keywords())

    def replace(self, **changes: Any) -> Enhancer:
        """Another enhancer, with these of its arguments changed."""
        arguments = {"threads": self.threads, "backend": self._make_backend, **self.settings.as_keywords()}
        return Enhancer(**arguments | changes)

    @property
    def task(self) -> str:
        return self.settings.task

    @property
    def strength(self) -> float:
        return self.settings.strength

    @property
    def fast(self) -> bool:
        return self.settings.fast

    @property
    def device(self) -> str:
        """Where arrays, PIL images and files are restored."""
        return self._backend.device

    @property
    def chooses_task(self) -> bool:
        """Whether each picture decides its own task, and so may be left as it is."""
        return self.task == "auto" and not self.model and not self._reference

    def enhance[Picture](self, image: Picture, info: PictureInfo | None = None) -> Picture:
        """Restore one picture, or a batch in a tensor. See `unmurk.enhance`."""

        def planned(enhancer: Enhancer, pixels: Pixels, backend: Backend) -> tuple[Plan, Prepared]:
            prepared = enhancer._prepare(pixels, info_of(image, info))
            return enhancer._plan(prepared, backend, for_now=True), prepared

        return self._restore(image, planned)

    __call__ = enhance

    def map[Picture](self, images: Iterable[Picture], info: PictureInfo | None = None) -> Iterator[Picture]:
        """Restore many pictures, one on each core, and yield them in order. That is faster than a loop over `enhance`.

        A few are read ahead, and copied, so `images` may be endless and may reuse its buffer.
        """
        calls = (partial(self._on_one_core.enhance, copy_of(image), info_of(image, info)) for image in images)
        return in_order(calls, self.threads)

    def analyze(self, image: Any, info: PictureInfo | None = None) -> Analysis:
        """Say what `task="auto"` would choose for one picture, with its scores."""
        return analyse(self.prepare(image, info), self.settings, self._models)

    def prepare(self, image: Any, info: PictureInfo | None = None, *, earlier: Framing | None = None) -> Prepared:
        """The first step alone. `analyze` and `plan` take its result in place of a picture, and then share its work.

        `earlier` is the framing of the frame before, which keeps a clip's bars steady.
        """
        return image if isinstance(image, Prepared) else self._prepare(as_array(image), info_of(image, info), earlier)

    def plan(
        self,
        pixels: Any,
        visible: Pixels | None = None,
        task: str | Amounts | None = None,
        *,
        info: PictureInfo | None = None,
    ) -> Plan:
        """Decide once for a whole picture, so that `apply` gives it the same tone at any size.

        Args:
            pixels: one picture, of any kind that `enhance` takes.
            visible: height x width, and zero or False where the picture holds no data. Those pixels stay as they are.
            task: "dark", "haze", "both", "noise" or "fine", or the very amounts, in place of this enhancer's choice.
            info: as for `enhance`.
        """
        if visible is not None:
            info = replace(info_of(pixels, info), visible=visible)
        return self._plan(self.prepare(pixels, info), self._backend_for(pixels), task)

    def apply[Picture](self, pixels: Picture, plan: Plan) -> Picture:
        """Carry out a plan, which may have been made from the same picture at another size. The result is new."""
        if not isinstance(plan, Plan):
            raise UsageError(f"a {type(plan).__name__} is not a plan", "pass what Enhancer.plan returned")

        def checked(enhancer: Enhancer, array: Pixels, backend: Backend) -> tuple[Plan, Prepared]:
            prepared = Prepared(array, plan.framing)
            if plan.changes_pixels:
                prepared.check_range()
            return plan, prepared

        return self._restore(pixels, checked)

    def read_noise(self, pixels: Pixels, plan: Plan) -> Pixels:
        """What the meter of the denoiser that ends this plan reads in an array."""
        return read_noise(plan.stages[-1].model, Prepared(pixels, plan.framing), self._backend)

    def _prepare(self, pixels: Pixels, info: PictureInfo, earlier: Framing | None = None) -> Prepared:
        return Prepared(pixels, find_framing(pixels, info, self._mask, earlier), self.threads)

    def _plan(
        self, prepared: Prepared, backend: Backend, task: str | Amounts | None = None, *, for_now: bool = False
    ) -> Plan:
        """A plan `for_now` is rendered at once, on these pixels and with these settings, and need suit no others."""
        decided = partial(Once(), "amounts", partial(self._decide, prepared, task, for_now and self.fast))
        is_grey, has_spare_core = is_neutral(prepared.thumbnail), self.threads > 1
        chooses = self.chooses_task and task in (None, "auto")
        likely = likely_model(prepared, self._models) if chooses and has_spare_core else None

        def planned() -> Plan:
            if likely:
                head_start(prepared, likely, backend)
            amounts, wanted, curves = decided()
            stages = measure(prepared, wanted, self._models, backend, curves)
            log.debug("planned %s inside %s", amounts, prepared.window)
            return Plan(amounts.task, stages, is_grey, prepared.framing, amounts)

        def denoiser() -> ModelRecord | None:
            _, wanted, _ = decided()
            return denoiser_for(wanted, self._models) if for_now else None

        def decide_and_meter() -> None:
            if model := denoiser():
                read_noise(model, prepared, backend)

        if has_spare_core and (likely or denoiser()):
            return cast(Plan, side_by_side(planned, decide_and_meter)[0])
        return planned()

    def _decide(
        self, prepared: Prepared, task: str | Amounts | None, skips_noise: bool
    ) -> tuple[Amounts, Amounts, tuple[Stage, ...]]:
        """The amounts, those of them that are left to measure, and the curves that `like` gives for the others."""
        curves: tuple[Stage, ...] = ()
        if self._reference and task != "fine":
            amounts, curves = self._treatment if prepared.is_photo or self._checked(None) != "auto" else (Amounts(), ())
            wanted = Amounts(denoise=amounts.denoise)
        else:
            wanted = amounts = (
                task
                if isinstance(task, Amounts)
                else decide(prepared, self.settings, self._models, self._checked(task))
            )
        return amounts, replace(wanted, denoise=0) if skips_noise else wanted, curves

    @cached_property
    def _on_one_core(self) -> Enhancer:
        return self.replace(threads=1) if self.threads > 1 else self

    @cached_property
    def _treatment(self) -> tuple[Amounts, tuple[Stage, ...]]:
        """What the photo of `like` gets, and so every picture does."""
        assert self._reference
        photo = self._reference.prepared()
        amounts = decide(photo, self.settings, self._models, self._checked(None))
        return amounts, uniform_stages(photo, amounts, self._models, self._backend)

    def _checked(self, task: str | None) -> str:
        task = task or self.task
        if task == "auto":
            return self.model.task if self.model else task
        if task not in CORRECTIONS:
            raise UsageError(f"there is no task {task!r}", f"choose from {', '.join(CORRECTIONS)}")
        if self.model and task != "fine" and self.model.task not in (*CORRECTIONS[task], "noise"):
            raise UsageError(f"{self.model.name} is a {self.model.task} model, but the task is {task}")
        return task

    def _restore(self, image: Any, plan_for: Callable[[Enhancer, Pixels, Backend], tuple[Plan, Prepared]]) -> Any:
        backend = self._backend_for(image)
        if not is_tensor(image):
            pixels = as_array(image)
            result = np.empty(pixels.shape, pixels.dtype)
            self._render(pixels, result, *plan_for(self, pixels, backend), backend)
            return like(image, pixels, result)
        # Each picture is measured on the CPU, and rendered straight into its place in the result.
        batch = tensor_batch(image)
        if not backend.takes_tensors:
            batch = batch.cpu().half() if "bfloat" in str(batch.dtype) else batch.cpu()
        results = batch.new_empty(batch.shape)
        if backend.takes_tensors:
            for picture, result in zip(batch, results, strict=True):
                views = picture.movedim(0, -1), result.movedim(0, -1)
                self._render(*views, *plan_for(self, as_array(picture), backend), backend)
        else:
            cores = self.threads if len(batch) >= self.threads else 1  # Fewer pictures share all the cores in turn.
            each = self._on_one_core if cores > 1 else self

            def restore(pixels: Pixels, result: Pixels) -> None:
                each._render(pixels, result, *plan_for(each, pixels, each._backend), each._backend)

            pairs = zip(map(as_array, batch), map(as_array, results), strict=True)
            list(in_order((partial(restore, *pair) for pair in pairs), cores))
        return results.reshape(image.shape).to(image.device, image.dtype)

    def _render(self, source: Any, result: Any, plan: Plan, prepared: Prepared, backend: Backend) -> None:
        """`source` is the prepared picture in a form that the back end takes."""
        plan = for_pixels(plan, prepared, backend, self.fast)
        if not plan.changes_pixels or self.strength == 0:
            result[:] = source
        elif is_blank(render(source, result, plan, backend, self.strength, prepared.window, best=self.settings.best)):
            for model in {stage.model.folder: stage.model for stage in plan.stages}.values():
                check_model(model, backend, prepared.pixels.dtype.type)

    def _backend_for(self, image: Any) -> Backend:
        stays = is_tensor(image) and self.settings.device != "cpu" and not self._make_backend
        if stays and image.device.type != "cpu" and self.settings.device in ("auto", image.device.type):
            return _torch_backend(self.threads, image.device)
        return self._backend


def _torch_backend(threads: int, device: Any = "cuda") -> Backend:
    with needs_extra("train"):
        from unmurk.networks.backend import TorchBackend
    return TorchBackend(threads, device)
