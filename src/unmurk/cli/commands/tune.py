"""`unmurk tune`: search for the batch size, epochs and learning rate that train a model best."""

import json
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

import click
from click import option

from unmurk.atomic import atomic_write
from unmurk.cli import options
from unmurk.cli.options import FOLDER, flag
from unmurk.engine.models import find_model
from unmurk.errors import needs_extra
from unmurk.training.tuners import Tuner

_OPTIMISERS = click.Choice(get_args(Tuner))
_WHOLE, _AMOUNT = click.IntRange(0), click.FloatRange(0)


@click.command()
@options.training
@option("-o", "--output", type=FOLDER, default="tuning", help="The study's folder.")
@flag("--json", "as_json", help="Print the best trial as JSON.")
@option(
    "--optimiser", "--optimizer", type=_OPTIMISERS, help="What picks the trials: the study's own, the recipe's, or tpe."
)
@option("--swarm", type=click.IntRange(4), help="Members of the swarm: the study's own, or 6.")
@option("--seed", type=_WHOLE, help="Makes one worker's search repeatable.")
@option("--batch", type=(int, int), default=(2, 48), metavar="LOW HIGH", help="Pictures in a step.")
@option("--epochs", type=(int, int), default=(1, 80), metavar="LOW HIGH", help="Passes over the sample.")
@option("--learning-rate", type=(float, float), default=(1e-5, 1.0), metavar="LOW HIGH", help="The schedule's peak.")
@option("--trials", type=click.IntRange(1), default=24, help="Trials in the whole study.")
@option("--minutes", type=_AMOUNT, default=10, help="This worker starts no trial after so long.")
@option("--trial-minutes", type=_AMOUNT, default=0.5, help="Cut each trial short here; 0 for never.")
@option("--sample", type=_WHOLE, default=32, help="Pictures to take from each folder; 0 for all.")
@option("--crop", type=_WHOLE, default=96, help="The side of the patches; 0 for the recipe's.")
def command(
    pairs: tuple[Path, ...],
    references: Path | None,
    photos: tuple[Path, ...],
    depth: Path | None,
    model: str | None,
    from_scratch: bool,
    recipe: str | None,
    settings: Sequence[str],
    device: str,
    output: Path,
    as_json: bool,
    optimiser: str | None,
    swarm: int | None,
    seed: int | None,
    batch: tuple[int, int],
    epochs: tuple[int, int],
    learning_rate: tuple[float, float],
    trials: int,
    minutes: float,
    trial_minutes: float,
    sample: int,
    crop: int,
) -> None:
    """Search batch size, epochs and learning rate for the least 1/PSNR. Run it again to resume or add a worker."""
    with needs_extra("train"):
        import optuna

        from unmurk.training.recipe_files import choose_recipe, with_settings
        from unmurk.training.sources import find_data
        from unmurk.training.stored import format_1_start, recipe_for
        from unmurk.tuning.objective import Bounds, TrialObjective, sample_of
        from unmurk.tuning.search import best_trial, completed, describe, draw_plots, search
        from unmurk.tuning.studies import choose_method, open_study, stored_study

    optuna.logging.set_verbosity(optuna.logging.CRITICAL)
    settings = [f"crop=[{crop},{crop}]"] * bool(crop) + list(settings)
    stored = stored_study(output)
    chosen = recipe_for(
        stored.get("job", {}).get("recipe", {}),
        lambda format: with_settings(choose_recipe(model, recipe, from_scratch, format), list(settings)),
    )
    start = (format_1_start if stored.get("format") == 1 else find_model)(chosen.model)
    bounds, data = Bounds(batch, epochs, learning_rate), find_data(pairs, references, photos, depth)
    objective = TrialObjective(
        chosen, sample_of(data, sample) if sample else data, bounds, trial_minutes or None, device, start
    )
    method = choose_method(stored, optimiser, swarm, chosen.tuner)
    study = open_study(output, objective.identity(), method, trials, seed)
    click.echo(f"Searching with {method.optimiser}", err=True)
    if start != find_model(chosen.model):
        click.echo(f"This study goes on with the {start.name} of release 0.1.0. `train` starts from today's.", err=True)
    for trial in search(study, objective, trials, minutes):
        click.echo(_line(describe(trial)), err=True)
    if len(completed(study)) < trials:
        click.echo(f"Out of time after {len(completed(study))} of {trials} trials. Run it again to go on.", err=True)

    best = describe(best_trial(study))
    # Steps carry over from a sample, or from a trial cut short, where epochs would not.
    found = {"batch": best["batch"], "steps": best["steps"], "learning-rate": best["learning_rate"]}
    given = {"model": model, "recipe": recipe, "references": references, "depth": depth}
    arguments = [f"--{name}={value}" for name, value in (given | found).items() if value]
    arguments += [f"--photos={folder}" for folder in photos]
    arguments += ["--from-scratch"] * from_scratch + [f"--set={setting}" for setting in settings]
    best["command"] = shlex.join(["unmurk", "train", *map(str, pairs), *arguments, "-o", str(output / "model")])
    with atomic_write(output / "best.json") as partial:
        partial.write_text(json.dumps(best, indent=2))
    draw_plots(study, output)
    click.echo(json.dumps(best, indent=2) if as_json else f"Best: {_line(best)}\nTo train with it: {best['command']}")


def _line(trial: dict[str, Any]) -> str:
    outcome = "diverged" if trial["psnr"] is None else f"{trial['psnr']:.2f} dB after {trial['steps']} steps"
    return "trial {trial}, batch {batch}, {epochs} epochs, rate {learning_rate:.2g}: ".format(**trial) + outcome
