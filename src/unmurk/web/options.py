"""A request's options. They derive from the library's controls, so a new control is offered with no change here."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter, ValidationError

from unmurk.errors import UsageError
from unmurk.files import FILE_CONTROLS, FileOptions, check_target, output_suffix
from unmurk.settings import CONTROLS, Control, Settings

# Where the work is done is the server's choice.
_OFFERED = [control for control in (*CONTROLS.values(), *FILE_CONTROLS.values()) if control.changes_pixels]

# A client never gives a path. It names a shipped model, and it uploads a picture such as a mask.
PICTURE_FIELDS = {control.name: control for control in _OFFERED if control.takes_path and not control.choices}
_FIELDS = {
    **{control.name: replace(control, takes_path=False) for control in _OFFERED if control.name not in PICTURE_FIELDS},
    "compare": Control("compare", False, "Answer with a JPEG of before and after, side by side."),
}
_FLAG = TypeAdapter(bool)

FILE_SCHEMA = {"type": "string", "format": "binary"}


@dataclass(frozen=True)
class Options:
    settings: Settings
    files: FileOptions
    compare: bool = False
    pictures: tuple[Path, ...] = ()  # The uploaded files that the settings name.

    @classmethod
    def parse(cls, fields: Mapping[str, Any], server: Settings) -> Self:
        """Check text from a form or a query, JSON values, and the stored `Path` of each uploaded picture.

        Raises:
            UsageError: for an unknown field, a wrong value, or two that contradict each other.
        """
        given = {name.replace("-", "_"): value for name, value in fields.items() if value not in ("", None)}
        values = {name: checked(name, value) for name, value in given.items()}
        settings = _with_defaults({name: values[name] for name in values if name in CONTROLS}, server)
        files = FileOptions(**{name: values[name] for name in values if name in FILE_CONTROLS})
        pictures = tuple(values[name] for name in values if name in PICTURE_FIELDS)
        return cls(settings, files, values.get("compare", False), pictures)

    def suffix_for(self, name: str) -> str:
        suffix = self.files.suffix or output_suffix(name, self.files)
        check_target(name, f"result{suffix}", self.files)
        return suffix


def form_schema() -> dict[str, Any]:
    """The JSON schema of the API's form."""
    pictures = {name: {**FILE_SCHEMA, "description": control.help} for name, control in PICTURE_FIELDS.items()}
    fields = {name: _schema(control) for name, control in _FIELDS.items()}
    properties = {"file": FILE_SCHEMA, **fields, **pictures}
    return {"type": "object", "required": ["file"], "properties": properties, "additionalProperties": False}


def checked(name: str, value: Any) -> Any:
    """One field's value, as its control takes it."""
    if name in PICTURE_FIELDS:
        if not isinstance(value, Path):
            raise UsageError(f"{name} is not a file", "upload the picture in the form field of that name")
        return value
    if not (control := _FIELDS.get(name)):
        raise UsageError(f"there is no option {name!r}", f"choose from {', '.join(form_schema()['properties'])}")
    if not control.is_flag:
        return control.parse(value) if isinstance(value, str) else control.checked(value)
    try:
        return _FLAG.validate_python(value)
    except ValidationError:
        raise UsageError(f"{name} is {value!r}", "use true or false") from None


def _with_defaults(asked: dict[str, Any], server: Settings) -> Settings:
    """The request's settings, with each of the server's that does not contradict them.

    So a server that was started with a model for darkness uses the shipped one for a request whose task is haze.
    """
    server.model_names()  # A model folder that has gone is an error, and no reason to use another model.
    settings = Settings(**asked)
    settings.model_names()
    for name, value in server.as_keywords().items():
        if name not in asked and value != CONTROLS[name].default:
            with suppress(UsageError):
                candidate = replace(settings, **{name: value})
                candidate.model_names()
                settings = candidate
    return settings


def _schema(control: Control) -> dict[str, Any]:
    kinds: list[dict[str, Any]] = [{"type": "boolean"}] if control.is_flag else []
    if control.choices:
        kinds.append({"type": "string", "enum": list(control.choices)})
    if control.limits:
        low, high = control.limits
        kind = "integer" if isinstance(control.checked(high), int) else "number"
        kinds.append({"type": kind, "minimum": low, "maximum": high})
    default = {} if control.default is None else {"default": control.default}
    return {**(kinds[0] if len(kinds) == 1 else {"anyOf": kinds}), **default, "description": control.help}
