"""`--preset FILE`: a command's options from a TOML file. Those on the command line win."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

from unmurk.cli.options import FILE, ControlType, Decorator
from unmurk.errors import UsageError

FORMAT = 1  # A preset may state it, as `version`.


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
    import tomllib

    try:
        content = path.read_bytes()
        table = tomllib.loads(content.decode(json.detect_encoding(content)))
    except OSError as error:
        raise UsageError(error.strerror or str(error)) from error
    except UnicodeDecodeError as error:
        raise UsageError("it is not Unicode text", "save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(str(error), 'write lines such as task = "dark" and strength = 0.8') from error
    if (version := table.pop("version", FORMAT)) != FORMAT:
        raise UsageError(f"it has version {version!r}", f"this release reads version {FORMAT}")
    return table


def _defaults(
    table: dict[str, Any], parameters: Mapping[Any, click.Parameter], folder: Path, ctx: click.Context
) -> dict[str, Any]:
    defaults: dict[str, Any] = {}
    for key, value in table.items():
        name = key.lstrip("-").replace("-", "_")
        if name not in parameters:
            known = ", ".join(name.replace("_", "-") for name in parameters)
            raise UsageError(f"there is no key {key!r}", f"choose from {known}")
        if name in defaults:
            raise UsageError(f"{key} is set twice")
        defaults[name] = _checked(key, value, parameters[name], folder, ctx)
    return defaults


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
