"""Find a model's folder and read its record."""

import hashlib
import os
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from unmurk.engine.manifest import FORMAT, Manifest, NewerFormatError, parse_manifest
from unmurk.errors import UnmurkError, UsageError

MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
SHIPPED_FOLDER = Path(__file__).parents[1] / "weights"
SHIPPED = ("dark", "haze", "noise", "noise-best", "rsend", "atrous")
CLASSIFIER = SHIPPED_FOLDER / "classifier.onnx"


@dataclass(frozen=True)
class ModelRecord(Manifest):
    """A manifest, and the folder that it describes."""

    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def leaves_cast(self) -> bool:
        """Whether it leaves the tint of sand or water to the white balance. Others treat colour as taught."""
        return self.folder == SHIPPED_FOLDER / "haze"

    def graph_file(self, graph: str) -> Path:
        return self.folder / f"{graph}.onnx"

    def digest(self) -> str:
        """A short hash of the graphs, which changes when the model is trained again."""
        return _digest([self.graph_file(name) for name in self.graphs])

    def damaged(self, cause: str) -> UnmurkError:
        return UnmurkError(f"the model {self.folder} is damaged", cause)


Models = Mapping[str, ModelRecord]  # By correction, in place of the shipped ones.


def find_model(model: str | os.PathLike[str]) -> ModelRecord:
    """Read the record of a shipped model, by name, or of a folder that `unmurk train` wrote.

    Raises:
        UsageError: if there is no such model.
        UnmurkError: if its manifest is damaged or too new, or a graph is missing.
    """
    if model in SHIPPED:
        return _shipped(model)
    folder = os.path.realpath(os.path.expanduser(model))  # noqa: PTH111 (pathlib raises where there is no home folder)
    if not os.path.isfile(Path(folder, MANIFEST)):  # noqa: PTH113 (and for a name that is too long)
        raise UsageError(
            f"there is no model {os.fspath(model)!r}", f"choose from {', '.join(SHIPPED)}, or a folder with {MANIFEST}"
        )
    return _read(Path(folder))


def classifier_digest() -> str:
    return _digest([CLASSIFIER])


@cache
def _shipped(name: str) -> ModelRecord:
    return _read(SHIPPED_FOLDER / name)


def _read(folder: Path) -> ModelRecord:
    try:
        record = ModelRecord(**vars(parse_manifest(_content(folder / MANIFEST))), folder=folder)
    except NewerFormatError as error:
        raise UnmurkError(
            f"{folder} has model format {error}", f"this release reads up to {FORMAT}; upgrade unmurk"
        ) from None
    except ValueError as error:
        raise UnmurkError(f"{folder / MANIFEST} is damaged", str(error)) from error
    for file in map(record.graph_file, record.graphs):
        if not file.is_file():
            raise UnmurkError(f"{file} is missing", "the model folder is incomplete")
    return record


def _digest(files: list[Path]) -> str:
    hashed = hashlib.sha256()
    for file in files:
        hashed.update(_content(file))
    return hashed.hexdigest()[:16]


def _content(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise UnmurkError(f"{file} cannot be read", error.strerror or str(error)) from error
