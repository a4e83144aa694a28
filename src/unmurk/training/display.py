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
    console.print(_verdict(run))


def _verdict(run: Run) -> str:
    history, kept = run.progress.history, run.progress.kept
    first, last = history[0], history[-1]
    if kept.psnr > first.psnr:
        when = "" if kept is last else f" at step {kept.step}, whose weights were kept"
        gain = f"from {first.psnr:.2f} to {kept.psnr:.2f} dB{when}"
        return f"Validation PSNR went {gain}. Use the model with --model {run.output}"
    held = "the starting weights" if kept is first else f"the weights of step {kept.step}"
    instead = "" if run.recipe.from_scratch else f", so go on using {run.recipe.model}"
    return (
        f"Training did not help: validation PSNR went from {first.psnr:.2f} to {last.psnr:.2f} dB{instead}. "
        f"{run.output} holds {held}. More scenes or a lower --learning-rate may help."
    )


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
