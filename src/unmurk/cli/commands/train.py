"""`unmurk train`: fit a model to pairs, to good photos, or to both."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from click import option

from unmurk.cli import options
from unmurk.cli.options import FOLDER, PATH, flag
from unmurk.errors import needs_extra


@click.command()
@options.training
@option("--camera", type=PATH, metavar="DIR", help="One camera's dark photos: learn to remove its noise.")
@option("-o", "--output", type=FOLDER, required=True, help="The model folder to write.")
@option("--minutes", type=float, help="A budget in minutes. The first budget that is spent ends the run.")
@option("--epochs", type=float, help="A budget in passes over the pictures.")
@option("--steps", type=int, help="A budget in updates of the weights.")
@option("--batch", type=int, help="Pictures in a step, over all processes.")
@option("--learning-rate", type=float, help="The peak of the schedule.")
@option("--features", metavar="vgg19|resnet18", help="The network behind the perceptual loss.")
@option("--features-folder", metavar="DIR", help="Where its weights are.")
@flag("--overwrite", help="Replace another run or model in the folder.")
@flag("--dry-run", help="Print the whole recipe as JSON, and stop.")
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
    camera: Path | None,
    output: Path,
    overwrite: bool,
    dry_run: bool,
    **recipe_keys: Any,
) -> None:
    """Fit a model to your own pictures. Run the same command again to resume.

    PAIRS are data sets, such as a folder with low/ beside high/.
    """
    with needs_extra("train"):
        from unmurk.training.recipe import FORMAT, Recipe
        from unmurk.training.recipe_files import choose_recipe, with_settings
        from unmurk.training.stored import recipe_for, stored_run

    recipe = recipe or ("dark-camera" if camera else None)

    def choose(format: int) -> Recipe:
        named = with_settings(choose_recipe(model, recipe, from_scratch, format), list(settings))
        return named.changed(**{key: value for key, value in recipe_keys.items() if value is not None})

    chosen = recipe_for(stored := stored_run(output), choose)
    if dry_run:
        click.echo(chosen.model_dump_json(indent=2, exclude_none=True))
        return
    with needs_extra("train"):
        from unmurk.training.display import train_with_display
        from unmurk.training.sources import find_data

    data = find_data(pairs, references, photos, depth, camera)
    if overwrite and stored.get("data") != data.digest():  # That is a new run, even by the stored one's command.
        chosen = choose(FORMAT)
    train_with_display(chosen, data, output, device, overwrite)
