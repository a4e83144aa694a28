"""`unmurk export`: one ONNX file for other runtimes."""

from pathlib import Path

import click
from click import option

from unmurk.atomic import atomic_write
from unmurk.cli.options import PATH, flag
from unmurk.engine.models import MANIFEST, WEIGHTS, find_model
from unmurk.errors import UsageError, needs_extra
from unmurk.terminal import printable


@click.command()
@option("--model", default="dark", metavar="NAME|DIR", help="A shipped model, or a folder that train wrote.")
@option("-o", "--output", type=PATH, help="The file to write; NAME.onnx or NAME-fast.onnx by default.")
@flag("--fast", help="Leave out the removal of noise.")
@flag("--overwrite", help="Replace the file if it exists.")
def command(model: str, output: Path | None, fast: bool, overwrite: bool) -> None:
    """Write a model as one ONNX file for other runtimes: float32 RGB in [0, 1], N x 3 x H x W, in and out."""
    record = find_model(model)
    if fast and not record.has_tone_stage:
        raise UsageError(f"{record.name} has no curve to run by itself", "leave out --fast")
    output = output or Path()
    if output.is_dir():
        output /= f"{record.name}{'-fast' * fast}.onnx"
    own = [MANIFEST, WEIGHTS, *(f"{name}.onnx" for name in record.graphs)]
    if output.exists() and any(output.samefile(record.folder / name) for name in own):
        raise UsageError(f"{output} is part of the model", "choose another name")
    if output.exists() and not overwrite:
        raise UsageError(f"{output} exists", "add --overwrite to replace it")
    with needs_extra("train"):
        from unmurk.networks.export import whole_graph
        from unmurk.networks.folder import load_network
    with atomic_write(output) as temporary:
        temporary.write_bytes(whole_graph(load_network(record), record.about, fast=fast))
    click.echo(f"Wrote {output}", err=True)
    if record.about.terms:
        click.echo(f"Terms of its weights: {printable(record.about.terms)}", err=True)
