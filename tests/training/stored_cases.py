"""The commands behind `format_1/`, and their data. Running this file with release 0.1.0 writes that folder."""

import json
import os
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import mkdtemp
from unittest.mock import patch

from PIL import Image
from skimage import data

from unmurk.cli import main
from unmurk.training.learner import Learner

STORED = Path(__file__).resolve().with_name("format_1")
_SMALL = "--steps 4 --batch 2 --set crop=[32,32] --set precision=fp32 --set checkpoint_seconds=0"
_SMALL += " --from-scratch --set network.tone_widths=[4,4,4,4,4]"
_STUDY = "tune pairs --crop 32 --batch 2 3 --epochs 1 1 --learning-rate 1e-5 1e-3 --set precision=fp32"
COMMANDS = {
    "dark": f"train pairs {_SMALL} --set network.detail_widths=[4,4,4]",
    "haze-tone": f"train --photos pairs/high --recipe haze-tone {_SMALL}",  # It keeps the shipped detail stage.
    "study": f"{_STUDY} --trial-minutes 0",
}


def write_pairs():
    """BMP files, whose sizes do not depend on a compressor: a run knows its data by names and sizes."""
    for side, divisor in (("low", 4), ("high", 1)):
        Path("pairs", side).mkdir(parents=True)
        for number in range(4):
            scene = data.coffee()[80 * number :: 2, 120 * number :: 2][:48, :48]
            Image.fromarray(scene // divisor).save(f"pairs/{side}/{number}.bmp")


def run(name, *more):
    with patch("sys.argv", ["unmurk", *COMMANDS[name].split(), *map(str, more)]):
        try:
            main()
        except SystemExit as exit:
            return exit.code or 0


def stopped_at(last):
    def learn(self, inputs, targets, step, rate, learn=Learner.learn):
        if step == last:
            raise KeyboardInterrupt
        return learn(self, inputs, targets, step, rate)

    return patch.object(Learner, "learn", learn)


def write_stored():
    from unmurk.training.recipe_files import load_recipe, recipe_names

    os.chdir(mkdtemp())
    write_pairs()
    for name in ("dark", "haze-tone"):
        with stopped_at(2), suppress(KeyboardInterrupt):
            run(name, "-o", name)
        (STORED / name).mkdir(parents=True, exist_ok=True)
        (STORED / name / "checkpoint.safetensors").write_bytes(Path(name, "checkpoint.safetensors").read_bytes())
    run("dark", "-o", "dark")
    (STORED / "dark-history.csv").write_bytes(Path("dark/history.csv").read_bytes())
    run("study", "--trials", 1, "-o", "study")
    (STORED / "study").mkdir(exist_ok=True)
    (STORED / "study/study.log").write_bytes(Path("study/study.log").read_bytes())
    lines = (f"{json.dumps(name)}: {load_recipe(name).model_dump_json()}" for name in recipe_names())
    (STORED / "recipes.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    sys.exit(write_stored())
