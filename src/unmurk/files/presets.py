"""Presets: options in a TOML file. The command and the page each check the values as they do their own."""

import io
import json
import tomllib
from typing import Any

from unmurk.errors import UsageError

FORMAT = 1  # A preset may state it, as `version`.


def parse_preset(content: bytes) -> dict[str, Any]:
    """The values by name, spelled as the library does: `--strip-metadata` and `strip-metadata` are `strip_metadata`.

    Raises:
        UsageError: for a file that is not TOML, is of another version, or sets an option twice.
    """
    try:
        table = tomllib.loads(io.TextIOWrapper(io.BytesIO(content), json.detect_encoding(content)).read())
    except UnicodeDecodeError as error:
        raise UsageError("it is not Unicode text", "save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(str(error), 'write lines such as task = "dark" and strength = 0.8') from error
    if (version := table.pop("version", FORMAT)) != FORMAT:
        raise UsageError(f"it has version {version!r}", f"this release reads version {FORMAT}")
    values = {}
    for key, value in table.items():
        if (name := key.lstrip("-").replace("-", "_")) in values:
            raise UsageError(f"{key} is set twice")
        values[name] = value
    return values
