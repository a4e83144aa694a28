"""`--preset FILE`: a command's options from a TOML file. Those on the command line win."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from unmurk.cli.options import FILE, ControlType, Decorator
from unmurk.errors import UsageError


def preset_option(*allowed: str) -> Decorator:
    """The option `--preset`, whose file may set the options with these parameter names."""

    def apply(ctx: click.Context, _: click.Parameter, path: Path | None) -> None:
        if path and not ctx.resilient_parsing:
            parameters = {each.name: each for each in ctx.command.params if each.name in allowed}
            try:
                ctx.default_map = _defaults(_read(path), parameters, path.parent, ctx)
            except UsageError as error:
                raise UsageError(f"cannot use the preset {path}", str(error)) from error

    help = "Read options from this TOML file. Those given here win."
    return click.option("--preset", type=FILE, is_eager=True, expose_value=False, callback=apply, help=help)


def _read(path: Path) -> dict[str, Any]:
    from unmurk.files.presets import parse_preset

    try:
        return parse_preset(path.read_bytes())
    except OSError as error:
        raise UsageError(error.strerror or str(error)) from error


def _defaults(
    values: dict[str, Any], parameters: Mapping[Any, click.Parameter], folder: Path, ctx: click.Context
) -> dict[str, Any]:
    keys = {name: name.replace("_", "-") for name in (*parameters, *values)}
    if unknown := [keys[name] for name in values if name not in parameters]:
        known = ", ".join(keys[name] for name in parameters)
        raise UsageError(f"there is no key {unknown[0]!r}", f"choose from {known}")
    return {name: _checked(keys[name], value, parameters[name], folder, ctx) for name, value in values.items()}


def _checked(key: str, value: Any, parameter: click.Parameter, folder: Path, ctx: click.Context) -> Any:
    if getattr(parameter, "is_flag", False):
        if not isinstance(value, bool):
            raise UsageError(f"{key} is {value!r}", "use true or false, without quotes")
        return value
    if parameter.multiple:
        values = value if isinstance(value, list) else [value]
        if not all(isinstance(each, str) for each in values):
            raise UsageError(f"{key} is {value!r}", "use text in quotes, or a list of such")
        return values
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        raise UsageError(f"{key} is {value!r}", "use a number, or text in quotes")
    kind, text = parameter.type, str(value)
    if isinstance(kind, ControlType) and kind.control.takes_path and text not in kind.control.choices:
        # From the preset's own folder, so that it means the same wherever it is used.
        text = str(folder / os.path.expanduser(text))  # noqa: PTH111 (pathlib raises where there is no home folder)
    try:
        return kind.convert(text, parameter, ctx)
    except click.BadParameter as error:
        raise UsageError(f"{key} is {value!r}", error.message) from error
