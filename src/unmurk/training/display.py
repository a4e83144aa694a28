"""Show a run in the terminal: a progress bar, and a line for each validation."""

from pathlib import Path

from rich import progress as widgets
from rich.console import Console

from unmurk.training.loop import Run
from unmurk.training.progress import Row, TrainingProgress
from unmurk.training.recipe import Recipe
from unmurk.training.sources import TrainingData


def train_with_display(recipe: Recipe, data: TrainingData, output: Path, device: str, overwrite: bool) -> None:
    run = Run(recipe, data, output, device, overwrite)
    console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
    console.quiet = not run.accelerator.is_main_process
    console.print(_opening(run))
    history, shown = run.progress.history, len(run.progress.history)
    columns = (
        widgets.BarColumn(),
        widgets.TaskProgressColumn(),
        widgets.TimeRemainingColumn(),
        "{task.description}",
    )
    with widgets.Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)

        def watch(progress: TrainingProgress, fraction: float) -> None:
            nonlocal shown
            for row in history[shown:]:
                console.print(_line(row))
            shown = len(history)
            loss = "" if progress.loss is None else f", loss {progress.loss:.4f}"
            bar.update(task, completed=fraction, description=f"step {progress.step}{loss}")

        run.finish(watch)
        watch(run.progress, 1)
    run.accelerator.end_training()
    before, after = history[0].psnr, history[-1].psnr
    console.print(f"Validation PSNR went from {before:.2f} to {after:.2f} dB. Use the model with --model {output}")
    if after < before and not recipe.from_scratch:
        console.print(f"{run.start.name} scored better as it was. More scenes or a lower --learning-rate may help.")


def _opening(run: Run) -> str:
    accelerator = run.accelerator
    action = "Training" if run.recipe.from_scratch else "Fine-tuning"
    if run.progress.step:
        action = f"Resuming at step {run.progress.step}:"
    precision = "fp32" if accelerator.mixed_precision == "no" else accelerator.mixed_precision
    processes = f", {accelerator.num_processes} processes" if accelerator.num_processes > 1 else ""
    hardware = f"{accelerator.device.type}, {precision}{processes}"
    return f"{action} {run.start.name} on {run.batches.epoch_size} pictures ({hardware})"


def _line(row: Row) -> str:
    loss = "" if row.loss is None else f"  loss {row.loss:.4f}"
    return f"step {row.step:>6}  epoch {row.epoch:6.1f}  PSNR {row.psnr:5.2f} dB  SSIM {row.ssim:.3f}{loss}"
