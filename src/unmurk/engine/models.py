"""Model records: what a model folder holds, where it came from, and how it may be tiled."""

import hashlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from unmurk.errors import UnmurkError, UsageError

FORMAT = 1
MANIFEST = "model.json"
WEIGHTS = "weights.safetensors"
SHIPPED_FOLDER = Path(__file__).parents[1] / "weights"
SHIPPED = ("dark", "haze", "rsend", "atrous")
CLASSIFIER = SHIPPED_FOLDER / "judge.onnx"


@dataclass(frozen=True)
class ModelRecord:
    folder: Path
    architecture: str
    config: dict[str, Any]
    task: str
    reach: int  # how far one pixel's influence goes, in pixels
    multiple: int  # tiles start and end on multiples of this
    graphs: list[str]  # the ONNX files beside the weights, without their suffix
    about: dict[str, Any]  # source, terms and training facts

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def has_tone_stage(self) -> bool:
        return self.architecture in ("dark", "haze")

    def digest(self) -> str:
        """A short hash of the graphs, which changes when the model is trained again."""
        return _digest([self.folder / f"{name}.onnx" for name in self.graphs])

    def manifest(self) -> str:
        fields = {name: value for name, value in asdict(self).items() if name != "folder"}
        return json.dumps({"format": FORMAT, **fields}, indent=2, default=str) + "\n"


def classifier_digest() -> str:
    return _digest([CLASSIFIER])


def _digest(files: list[Path]) -> str:
    hashed = hashlib.sha256()
    for file in files:
        hashed.update(file.read_bytes())
    return hashed.hexdigest()[:16]


def find_model(model: str | os.PathLike[str]) -> ModelRecord:
    """Read the record of a shipped model, by name, or of a folder that `unmurk train` wrote."""
    folder = SHIPPED_FOLDER / model if model in SHIPPED else Path(model).expanduser().resolve()
    manifest = folder / MANIFEST
    if not manifest.is_file():
        raise UsageError(
            f"there is no model {os.fspath(model)!r}", f"choose from {', '.join(SHIPPED)}, or a folder with {MANIFEST}"
        )
    try:
        fields = json.loads(manifest.read_bytes())
        if (version := fields.pop("format")) != FORMAT:
            raise UnmurkError(f"{folder} has model format {version}", f"this release reads {FORMAT}; upgrade unmurk")
        return ModelRecord(folder, **fields)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise UnmurkError(f"{manifest} is damaged", str(error)) from error
