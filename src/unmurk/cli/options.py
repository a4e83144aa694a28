"""Options that several commands share."""

from collections.abc import Callable, Iterable
from functools import reduce
from pathlib import Path
from typing import Any

import click
from click import option

from unmurk.settings import CONTROLS, Control

type Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

# The code that opens a path says what is wrong with it.
PATH = click.Path(readable=False, path_type=Path)
FILE = click.Path(readable=False, dir_okay=False, path_type=Path)
FOLDER = click.Path(readable=False, file_okay=False, path_type=Path)


def flag(*names: str, help: str) -> Decorator:
    return option(*names, is_flag=True, help=help)


def _together(*options: Decorator) -> Decorator:
    return lambda function: reduce(lambda decorated, decorate: decorate(decorated), reversed(options), function)


class ControlType(click.ParamType):
    """Checks and completes a value as its control says."""

    name = "value"

    def __init__(self, control: Control) -> None:
        self.control = control

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return self.control.parse(value) if isinstance(value, str) else self.control.checked(value)

    def shell_complete(self, ctx: click.Context, param: click.Parameter, incomplete: str) -> list[Any]:
        from click.shell_completion import CompletionItem

        choices = [CompletionItem(choice) for choice in self.control.choices if choice.startswith(incomplete)]
        return choices or [CompletionItem(incomplete, type="file")] * self.control.takes_path


def spelled(name: str) -> str:
    """The option for a field: `--strip-metadata` for `strip_metadata`."""
    return "--" + name.replace("_", "-")


def controls(declared: Iterable[Control]) -> Decorator:
    """An option for each control. The command gets them as keywords with the controls' names."""

    def as_option(control: Control) -> Decorator:
        if control.is_flag:
            return flag(spelled(control.name), help=control.help)
        limits = ["{:g}..{:g}".format(*control.limits)] if control.limits else []
        metavar = control.metavar or "|".join([*control.choices, *limits])
        kind = ControlType(control)
        return option(spelled(control.name), type=kind, default=control.default, metavar=metavar, help=control.help)

    return _together(*map(as_option, declared))


restoring = controls(CONTROLS.values())

references = option("--references", type=PATH, metavar="DIR", help="The references, where PAIRS holds only inputs.")

training = _together(
    click.argument("pairs", nargs=-1, type=PATH),
    references,
    option("--photos", type=PATH, multiple=True, metavar="DIR", help="Good photos, to be darkened or hazed."),
    option("--depth", type=PATH, metavar="DIR", help="Depth maps named like the photos; bright is far."),
    option("--model", metavar="NAME|DIR", help="dark (the default), haze, rsend, atrous or a model folder."),
    flag("--from-scratch", help="Start from random weights."),
    option("--recipe", metavar="NAME|FILE", help="A named recipe, such as rsend-paper, or a TOML file."),
    option("--set", "settings", multiple=True, metavar="KEY=VALUE", help="Any key of the recipe, in TOML: seed=1."),
    controls([Control("device", "auto", "Where the network is trained.", choices=("auto", "cpu", "cuda"))]),
)
