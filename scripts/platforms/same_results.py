"""Restore one small picture with each model, in 8 bits and in float32. Save the results, or compare with saved ones."""

import argparse
import platform
import sys
from functools import partial
from pathlib import Path

import numpy as np

import unmurk
from unmurk.engine.backend import OnnxBackend
from unmurk.engine.models import SHIPPED, find_model

# In 8-bit levels. Processors round floats differently, and an 8-bit graph spreads each such step to its neighbours.
# Sums that saturate are far beyond both.
MEAN_LIMIT, WORST_LIMIT = 0.25, 4


def pictures() -> dict[str, np.ndarray]:
    """A noisy picture for each task. Its bright parts make the largest sums."""
    from PIL import Image

    with Image.open(Path(unmurk.__file__).with_name("sample.jpg")) as sample:
        dark = np.asarray(sample.resize((96, 64)), float)
    clear = 255 * (dark / np.percentile(dark, 90)).clip(0, 1)
    noise = np.random.default_rng(0).normal(0, 1, dark.shape)
    made = {"dark": dark + 2 * noise, "haze": 0.4 * clear + 135 + 4 * noise, "noise": clear + 12 * noise}
    return {task: pixels.round().clip(0, 255).astype(np.uint8) for task, pixels in made.items()}


def cases(models: list[str]) -> list[tuple[str, str]]:
    found = {(model, each) for model in models for stage in find_model(model).stages for each in stage.precisions}
    return sorted(found)


def restored(pixels: np.ndarray, model: str, precision: str) -> np.ndarray:
    backend = partial(OnnxBackend, int8=precision == "int8")
    return unmurk.Enhancer(model=model, threads=1, backend=backend)(pixels)


def save(file: Path, models: list[str]) -> None:
    made = pictures()
    inputs = {model: made[find_model(model).task] for model in models}
    results = {f"{model} {precision}": restored(inputs[model], model, precision) for model, precision in cases(models)}
    np.savez(file, models=models, **inputs, **results)


def compare(file: Path) -> bool:
    saved, agree = np.load(file), True
    print(f"{platform.machine()}, in levels:\n{'':32} changed by    differs by: mean  worst")
    for model, precision in cases(saved["models"].tolist()):
        pixels, expected = saved[model], saved[f"{model} {precision}"].astype(int)
        change, difference = np.abs(expected - pixels).mean(), np.abs(restored(pixels, model, precision) - expected)
        # In a deep graph, one such step can grow to the size of all the rounding that 8 bits do.
        limit = max(MEAN_LIMIT, np.abs(expected - saved[f"{model} float32"]).mean())
        # A model that left its picture alone would agree, and prove nothing.
        is_right = change > 4 * MEAN_LIMIT and difference.mean() <= limit and difference.max() <= WORST_LIMIT
        figures = f"{change:10.1f} {difference.mean():19.4f} {difference.max():6}"
        print(f"{model:24} {precision:7} {figures}  {'ok' if is_right else 'WRONG'}", flush=True)
        agree &= is_right
    return agree


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["save", "compare"])
    parser.add_argument("file", type=Path)
    parser.add_argument("models", nargs="*", default=list(SHIPPED), help="names or folders to save; all that ship")
    arguments = parser.parse_args()
    if arguments.action == "save":
        save(arguments.file, arguments.models)
    else:
        sys.exit(not compare(arguments.file))
