"""The record of the controls."""

import json
import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from unmurk import Enhancer, Settings, UsageError
from unmurk.engine.models import SHIPPED_FOLDER
from unmurk.settings import Control


def test_it_is_a_value_even_with_an_array_for_a_mask():
    first, second = (Settings(strength=np.float32(0.5), mask=np.eye(9, dtype=kind)) for kind in (bool, float))
    assert first == second == pickle.loads(pickle.dumps(first))
    assert hash(first) == hash(second)
    assert type(first.strength) is float
    assert first != Settings(strength=0.5, mask=np.ones((9, 9)))


def test_importing_it_loads_nothing_heavy():
    code = "import sys, unmurk.settings as s; s.Settings().fingerprint(); assert 'numpy' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_control_may_be_auto_or_a_number():
    amount = Control("dehaze", "auto", "", choices=("auto",), limits=(0, 2))
    assert [amount.parse(text) for text in ("auto", "0", "1.5")] == ["auto", 0, 1.5]
    for text in ("3", "nan", "much"):
        with pytest.raises(UsageError, match="use auto or a number from 0 to 2"):
            amount.parse(text)


@pytest.mark.parametrize(
    ("options", "models"),
    [
        ({}, {"dark": "dark", "haze": "haze"}),
        ({"haze_model": "atrous"}, {"dark": "dark", "haze": "atrous"}),
        ({"model": "rsend"}, {"dark": "rsend"}),
        ({"model": "rsend", "task": "both"}, {"dark": "rsend", "haze": "haze"}),
    ],
)
def test_named_models_stand_in_for_the_shipped_ones(options, models):
    assert Settings(**options).model_names() == models


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "rsend", "task": "haze"}, "rsend is a dark model, but the task is haze"),
        ({"haze_model": "atrous", "task": "dark"}, "atrous is a haze model, but the task is dark"),
        ({"dark_model": "atrous"}, "cannot be the dark model"),
        ({"model": "rsend", "dark_model": "dark"}, "two dark models"),
        ({"model": "rsend", "haze_model": "atrous"}, "atrous would never run"),
    ],
)
def test_no_model_or_task_is_ignored_in_silence(options, message):
    with pytest.raises(UsageError, match=message):
        Enhancer(**options)


def test_the_fingerprint_follows_content_and_holds_no_path(tmp_path):
    folder = shutil.copytree(SHIPPED_FOLDER / "atrous", tmp_path / "mine")
    before = Settings(model=folder).fingerprint()
    assert before == Settings(model="atrous", device="cpu").fingerprint()
    assert "mine" not in json.dumps(before)
    with (folder / "tile.onnx").open("ab") as graph:
        graph.write(b"\0")
    others = [{"model": folder}, {}, {"task": "both"}, {"strength": 0.5}, {"fast": True}, {"mask": np.eye(3)}]
    prints = [before, *(Settings(**options).fingerprint() for options in others)]
    assert len(set(map(json.dumps, prints))) == len(prints)
