"""`unmurk models`: what is shipped, and on which terms."""

import json

import click

from unmurk.cli.options import flag
from unmurk.engine.models import SHIPPED, find_model

_PICTURES = {"dark": "dark", "haze": "hazy", "noise": "noisy"}


@click.command()
@click.argument("models", nargs=-1, metavar="[NAME|DIR]...")
@flag("--json", "as_json", help="Print each whole record as a line of JSON.")
def command(models: tuple[str, ...], as_json: bool) -> None:
    """List the shipped models, with what they were trained on and their terms."""
    for record in map(find_model, models or SHIPPED):
        if as_json:
            click.echo(json.dumps({"name": record.name, **json.loads(record.manifest())}))
            continue
        click.echo(f"{record.name}: for {_PICTURES[record.task]} pictures")
        for key in ("summary", "source", "data", "terms"):
            if text := getattr(record.about, key):
                click.echo(f"  {key:8} {text}")
