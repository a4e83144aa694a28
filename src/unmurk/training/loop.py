"""The training loop, for every architecture, on one process or several."""

import math
import os
from collections.abc import Callable
from itertools import chain, count, islice
from pathlib import Path
from time import monotonic
from typing import NamedTuple, cast

import torch
from torch import Tensor, nn

from unmurk.engine.models import ModelRecord, find_model
from unmurk.errors import UnmurkError
from unmurk.networks.folder import save_model
from unmurk.networks.restorer import Restorer
from unmurk.training.batches import Batches
from unmurk.training.checkpoint import Checkpoint
from unmurk.training.curved import CurvedBatches
from unmurk.training.hardware import loader_workers, make_accelerator
from unmurk.training.learner import Learner, learning_rate
from unmurk.training.mix import portion_out
from unmurk.training.patches import Patches
from unmurk.training.progress import TrainingProgress
from unmurk.training.recipe import Recipe
from unmurk.training.report import write_report
from unmurk.training.sources import TrainingData
from unmurk.training.validation import Validation

_CALIBRATION_PICTURES = 32
_CALIBRATION_PATCHES = 256
_MOST_ROWS = 40
_TRAINING_PER_VALIDATION = 10  # in pixels


class Diverged(UnmurkError):
    """The loss or the network's output is no longer a number."""


class TrainingResult(NamedTuple):
    """The validation scores of the weights that a run kept, the length of the whole run, and the network."""

    psnr: float
    ssim: float
    steps: int
    seconds: float
    network: nn.Module


type Watcher = Callable[[TrainingProgress, float], None]


def train(
    recipe: Recipe,
    data: TrainingData,
    output: str | os.PathLike[str] | None = None,
    device: str = "auto",
    overwrite: bool = False,
    watch: Watcher | None = None,
    start: ModelRecord | None = None,
) -> TrainingResult:
    """Train, or resume the run in `output`, and write a model there.

    Without `output` nothing is written, and only the end is validated. On the first process, `watch` is called after
    each step with the progress and the used share of the budget. `start` stands in for the recipe's model.
    """
    return Run(recipe, data, None if output is None else Path(output), device, overwrite, start).finish(watch)


class Run:
    def __init__(
        self,
        recipe: Recipe,
        data: TrainingData,
        output: Path | None,
        device: str,
        overwrite: bool,
        start: ModelRecord | None = None,
    ) -> None:
        self.recipe, self.data, self.output = recipe, data, output
        self.accelerator = accelerator = make_accelerator(device, recipe.precision)
        self.checkpoint = output and Checkpoint(output, recipe, data.digest())
        resumed = self.checkpoint.resume(accelerator, overwrite) if self.checkpoint else None
        self.learner = resumed[0] if resumed else Learner(recipe, accelerator, start or find_model(recipe.model))
        self.progress = resumed[1] if resumed else TrainingProgress(keeps_best=not recipe.from_scratch)
        if recipe.keep:
            self.progress.keeps_best = recipe.keep == "best"
        self.start, network = self.learner.start, cast(Restorer, self.learner.network)
        portions, workers = portion_out(recipe, data), loader_workers(recipe, accelerator)
        self.batches = Batches(recipe, portions, accelerator.process_index, accelerator.num_processes, workers)
        self.stream: Batches | Patches = self.batches
        needs_curve = recipe.is_noise_alone and recipe.stage in ("detail", "meter") and hasattr(network, "tone")
        if recipe.stage == "detail":
            pictures = CurvedBatches(self.batches, network) if needs_curve else self.batches
            self.stream = Patches(recipe, cast(Batches, pictures), network)
        self.validation = Validation(recipe, portions, accelerator, network if needs_curve else None)
        self._saved_at = self.progress.seconds

    def finish(self, watch: Watcher | None = None) -> TrainingResult:
        progress, batches = self.progress, self.stream.starting_at(self.progress.step)
        if self.output and not progress.history:
            self._validate()
        started = monotonic() - progress.seconds
        while self._fraction() < 1:
            progress.learning_rate = learning_rate(self.recipe, self._fraction(steps_ahead=0.5))
            own_loss = self.learner.learn(*next(batches), progress.step, progress.learning_rate)
            # All processes go by their mean clock, so that they validate and stop at the same step.
            loss, progress.seconds = self._mean_over_processes(own_loss.item(), monotonic() - started)
            if not math.isfinite(loss):
                raise self._diverged()
            progress.step += 1
            progress.loss_sum += loss
            if self.output and self._is_row_due():
                self._validate()
            if progress.seconds >= self._saved_at + self.recipe.checkpoint_seconds:
                self._save_checkpoint()
            if watch and self.accelerator.is_main_process:
                watch(progress, self._fraction())
        if progress.steps_since_row:
            self._validate()
        self._save_checkpoint()
        kept = progress.kept
        network = (self.learner.average() if kept is progress.history[-1] else self.learner.best).cpu()
        if self.output and self.accelerator.is_main_process:
            save_model(network, self.output, self.start.task, self.about(), self._typical_inputs())
        self.accelerator.wait_for_everyone()
        return TrainingResult(kept.psnr, kept.ssim, progress.step, progress.seconds, network)

    def _diverged(self) -> Diverged:
        return Diverged(
            f"training diverged at step {self.progress.step}",
            "start again with a lower --learning-rate and --overwrite",
        )

    def _fraction(self, steps_ahead: float = 0) -> float:
        return self.progress.fraction(self.recipe, self.stream.epoch_size, steps_ahead)

    def _mean_over_processes(self, *values: float) -> list[float]:
        own = torch.tensor(values, dtype=torch.float64, device=self.accelerator.device)
        return (self.accelerator.reduce(own, "sum") / self.accelerator.num_processes).tolist()

    def _is_row_due(self) -> bool:
        """By work and not by the clock, so that the same weights are validated, and kept, in every like run."""
        recipe, last = self.recipe, self.progress.history[-1]
        example = recipe.patch**2 if recipe.stage == "detail" else math.prod(recipe.crop)
        trained = self.progress.steps_since_row * recipe.batch * example
        scored = sum(picture[0].numel() for picture in self.validation.inputs)
        then = TrainingProgress(last.step, last.seconds).fraction(recipe, self.stream.epoch_size)
        return trained >= _TRAINING_PER_VALIDATION * scored and self._fraction() >= then + 1 / _MOST_ROWS

    def _validate(self) -> None:
        progress = self.progress
        psnr, ssim, samples = self.validation.score(self.learner.average())
        if math.isnan(psnr):
            raise self._diverged()
        if progress.best is None or psnr > progress.history[progress.best].psnr:
            progress.best = len(progress.history)
            self.learner.remember_as_best()
        progress.add_row(progress.step * self.recipe.batch / self.stream.epoch_size, psnr, ssim)
        if self.output and self.accelerator.is_main_process:
            write_report(self.output, progress.history, samples)

    def _save_checkpoint(self) -> None:
        self._saved_at = self.progress.seconds
        if self.checkpoint and self.accelerator.is_main_process:
            self.checkpoint.save(self.learner, self.progress)

    def _typical_inputs(self) -> list[Tensor]:
        """To calibrate the 8-bit graph. Held-out pairs come first, as they are whole pictures."""
        if self.recipe.stage == "detail" and hasattr(self.learner.network, "meter"):
            return list(
                islice((patch for batch, _ in self.stream.starting_at(0) for patch in batch), _CALIBRATION_PATCHES)
            )
        training_inputs = (picture for step in count() for picture in self.batches[step][0])
        return list(islice(chain(self.validation.inputs, training_inputs), _CALIBRATION_PICTURES))

    def about(self) -> dict[str, object]:
        """Facts for the model's record. Models get shared, so it names none of the user's folders."""
        kept = self.progress.kept
        is_new = not self.learner.inherits_terms
        about = {
            "source": "trained from scratch" if is_new else f"fine-tuned from {self.start.name}",
            "pairs": sum(map(len, self.data.pair_sets)),
            "photos": len(self.data.photos),
            "steps": kept.step,
            "validation": {"psnr": round(kept.psnr, 2), "ssim": round(kept.ssim, 4)},
            "recipe": self.recipe.model_dump(mode="json", exclude={"model", "features_folder"}, exclude_none=True),
        }
        if self.data.camera_photos:
            about["camera_photos"] = len(self.data.camera_photos)
        if not is_new and self.start.about.terms:
            about |= {"terms": self.start.about.terms, "commercial_use": self.start.about.commercial_use}
        return about
