"""Run the detector under each condition. A condition's boxes are kept in one file, so that a run resumes."""

import hashlib
import json
from collections.abc import Callable, Iterable
from itertools import product
from pathlib import Path

import numpy as np
from damage import DAMAGE
from PIL import Image

import unmurk
from unmurk.evaluation.baselines import BASELINES

METHODS = BASELINES | {"unmurk": unmurk.enhance}
# A clean picture is only given to the one method that claims to leave it alone.
CONDITIONS = [(d, m) for d, m in product(DAMAGE, METHODS) if d != "clean" or m in ("input", "unmurk")]


def cache_of(work: Path, condition: tuple[str, str]) -> Path:
    return work / f"{'-'.join(condition)}.jsonl"


def read_cache(path: Path) -> dict[str, dict]:
    """Each picture's newest record. A last line that was cut short has no newline, and is left out."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return {record["picture"]: record for record in map(json.loads, lines)}


def detect_all(coco: Path, pictures: list[str], work: Path, methods: Iterable[str], detector: Callable) -> None:
    """Boxes are found by the digest of the pixels, so new weights cost only the pictures that they change."""
    work.mkdir(parents=True, exist_ok=True)
    caches = {condition: read_cache(cache_of(work, condition)) for condition in CONDITIONS}
    known = {record["pixels"]: record["boxes"] for cache in caches.values() for record in cache.values()}
    for damage, method in (condition for condition in CONDITIONS if condition[1] in methods):
        path = cache_of(work, (damage, method))
        print(path.stem, flush=True)
        path.write_text("".join(f"{json.dumps(record)}\n" for record in caches[damage, method].values()))
        for picture in pictures:
            photo = np.asarray(Image.open(coco / picture).convert("RGB"))
            pixels = METHODS[method](DAMAGE[damage](photo, np.random.default_rng(int(Path(picture).stem))))
            digest = hashlib.sha256(pixels.tobytes()).hexdigest()
            if digest not in known:
                known[digest] = detector(pixels).tolist()
            with path.open("a") as file:
                print(json.dumps({"picture": picture, "pixels": digest, "boxes": known[digest]}), file=file)
