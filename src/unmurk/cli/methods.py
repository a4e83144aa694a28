"""Turn the options of `unmurk evaluate` into the methods that it compares."""

import os
import shlex
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import unmurk
from unmurk.cli import options
from unmurk.errors import UsageError
from unmurk.evaluation.baselines import BASELINES
from unmurk.evaluation.methods import Folder, Function, Method
from unmurk.settings import CONTROLS, Settings

AUTO = "auto"


def choose_methods(
    baselines: Iterable[str], results: Iterable[str], models: Iterable[str], variants: Iterable[str], shared: Settings
) -> list[Method]:
    """`shared` holds the options that every model and variant starts from."""
    others: list[Method] = [*(Function(name, BASELINES[name]) for name in baselines), *map(_folder, results)]
    ours = [(name, replace(shared, model=None if model == AUTO else model)) for name, model in map(named, models)]
    ours += [(name, replace(shared, **_parsed(words))) for name, words in map(named, variants)]
    if not ours and (_described(shared) or not others):
        ours = [("", shared)]
    return others + [_restorer(name, settings) for name, settings in ours]


def named(text: str) -> tuple[str, str]:
    """Split NAME=VALUE. The name is empty where there is none, or where the whole is a path or an option."""
    name, sign, value = text.partition("=")
    paths = [str(path) for path in (text, _without_wildcard(text)) if sign in str(path)]
    is_whole = not sign or text.startswith("-") or any(map(os.path.exists, paths))
    return ("", text) if is_whole else (name, value)


def as_path(text: str) -> Path:
    """A shell leaves the ~ of NAME=~/folder as it is."""
    if not text:
        raise UsageError("the name of a folder is empty")
    return Path(os.path.expanduser(text))  # noqa: PTH111 (pathlib raises where there is no home folder)


def _without_wildcard(text: str) -> Path:
    return Path(text).parent if "*" in Path(text).name else Path(text)


def _folder(text: str) -> Folder:
    name, value = named(text)
    path = as_path(value)
    folder = path if path.is_dir() else _without_wildcard(str(path))
    return Folder(name or str(path), folder, "*" if folder == path else path.name)


def _parsed(variant: str) -> dict[str, Any]:
    """The controls that a variant's words set."""
    parser = click.command(add_help_option=False)(options.restoring(lambda: None))
    words = shlex.shlex(variant, posix=True)
    words.whitespace_split, words.commenters, words.escape = True, "", ""  # A backslash is part of a Windows path.
    try:
        context = parser.make_context("", list(words))
    except (click.ClickException, ValueError) as error:
        raise UsageError(f"cannot read the variant {variant!r}", str(error)) from error
    typed = click.core.ParameterSource.COMMANDLINE
    return {name: value for name, value in context.params.items() if context.get_parameter_source(name) == typed}


def _restorer(name: str, settings: Settings) -> Function:
    enhancer = unmurk.Enhancer.from_settings(settings, threads=1)
    name = name or f"{_short(settings.model or 'unmurk')} {_described(settings)}".strip()
    return Function(name, enhancer.enhance, time.thread_time if enhancer.device == "cpu" else time.perf_counter)


def _described(settings: Settings) -> str:
    """The options, apart from the model, by which these settings give other pixels than the defaults do."""
    words = []
    for name, control in CONTROLS.items():
        if name != "model" and control.changes_pixels and (value := getattr(settings, name)) != control.default:
            words += [options.spelled(name)] if control.is_flag else [options.spelled(name), _short(str(value))]
    return " ".join(words)


def _short(value: str) -> str:
    """`value`, without the working folder if it is a path in there. Settings make paths absolute."""
    return value.removeprefix(f"{Path.cwd()}{os.sep}")
