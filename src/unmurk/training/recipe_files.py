"""Read recipes from TOML files: those that ship with unmurk by name, others by path."""

import os
import re
import tomllib
from pathlib import Path
from typing import Any

from unmurk.engine.models import SHIPPED, find_model
from unmurk.errors import UsageError
from unmurk.training.recipe import FORMAT, Recipe, checked, overlaid

_SHIPPED = Path(__file__).with_name("recipes")
_FORMAT_1 = Path(__file__).with_name("format_1")


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _SHIPPED.glob("*.toml"))


def load_recipe(recipe: str | os.PathLike[str], format: int = FORMAT) -> Recipe:
    """A file, or a named recipe as it is in this format."""
    return checked(_values(_locate(recipe, Path(), format), ()), f"the recipe {os.fspath(recipe)}")


def choose_recipe(
    model: str | os.PathLike[str] | None = None,
    recipe: str | os.PathLike[str] | None = None,
    from_scratch: bool = False,
    format: int = FORMAT,
) -> Recipe:
    """The named recipe, or else the default for the model's architecture. With neither, the one for `dark`.

    With `format=1`, names and defaults are those of release 0.1.0, as resuming one of its runs needs.
    """
    if recipe is None:
        recipe = _default_recipe(model or "dark") + ("-scratch" if from_scratch else "")
    chosen = load_recipe(recipe, format)
    model = os.fspath(model or chosen.model)
    find_model(model)
    return chosen.changed(model=model, from_scratch=from_scratch or chosen.from_scratch)


def _default_recipe(model: str | os.PathLike[str]) -> str:
    """A paper's network has a recipe of its own name. The others share that of their task."""
    record = find_model(model)
    return record.architecture if record.architecture in recipe_names() else record.task


def with_settings(recipe: Recipe, settings: list[str]) -> Recipe:
    """Apply lines of TOML. A dotted key changes one entry of a table, and a bare word needs no quotes."""
    changes: dict[str, Any] = {}
    for setting in settings:
        line = re.sub(r"=\s*(?!true$|false$)([a-z][a-z0-9-]*)$", r'="\1"', setting)
        for key, value in _parse(line, f"the setting {setting!r}").items():
            table = changes.get(key, recipe.model_dump().get(key))
            changes[key] = table | value if isinstance(table, dict) and isinstance(value, dict) else value
    return recipe.changed(**changes)


def _parse(text: str, origin: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{origin} is not valid TOML", str(error)) from None


def _locate(recipe: str | os.PathLike[str], beside: Path, format: int) -> Path:
    # A name that only one of the two folders has means that recipe in any format.
    folders = (_SHIPPED, _FORMAT_1) if format == 1 else (_FORMAT_1, _SHIPPED)
    named: dict[object, Path] = {path.stem: path for folder in folders for path in folder.glob("*.toml")}
    path = named.get(recipe) or beside / Path(recipe).expanduser()
    if not path.is_file():
        raise UsageError(f"there is no recipe {os.fspath(recipe)!r}", f"name a file, or {', '.join(recipe_names())}")
    return path.resolve()


def _values(path: Path, dependents: tuple[Path, ...]) -> dict[str, Any]:
    """A file's keys, over those of the recipe that it is based on."""
    if path in dependents:
        raise UsageError(f"{path} is based on itself")
    try:
        values = _parse(path.read_text(encoding="utf-8-sig"), str(path))
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text", "save it as UTF-8") from None
    if (version := values.pop("format", 1)) not in range(1, FORMAT + 1):
        raise UsageError(f"{path} has recipe format {version!r}", f"this release reads up to format = {FORMAT}")
    for key in ("model", "features_folder"):
        if isinstance(folder := values.get(key), str) and folder not in SHIPPED:
            values[key] = str(path.parent / Path(folder).expanduser())
    if (base := values.pop("based_on", None)) is None:
        return values
    return overlaid(_values(_locate(str(base), path.parent, version), (*dependents, path)), values)
