import json

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

from unmurk.cli.commands.evaluate import command


@pytest.fixture
def lay_out(tmp_path, fine_photo):
    """Write small pictures at the given paths; each is a different crop unless its pixels are given."""

    def write(*names, pixels=None, size=(32, 24)):
        for offset, name in enumerate(names):
            path = tmp_path / name
            path.parent.mkdir(parents=True, exist_ok=True)
            crop = fine_photo[100 : 100 + size[1], 7 * offset : 7 * offset + size[0]]
            Image.fromarray(np.array(crop if pixels is None else pixels)).save(path)
        return tmp_path

    return write


@pytest.fixture
def evaluate(tmp_path, monkeypatch):
    """Run `unmurk evaluate` in this process and in `tmp_path`, and return what it prints. Errors are raised."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return json.loads(done.stdout, parse_constant=pytest.fail) if "--json" in arguments else done.stdout

    return run


@pytest.fixture
def paired(lay_out, dark_photo, fine_photo):
    """Write a set of dark pictures with references, and return each picture's two arrays by its name."""

    def write(folder, names="123456", size=(48, 64)):
        pairs = {}
        for number, name in enumerate(names):
            crop = np.s_[40 * number : 40 * number + size[0], 60 * number + 100 : 60 * number + 100 + size[1]]
            pairs[name] = dark_photo[crop], fine_photo[crop]
            for side, pixels in zip(("low", "high"), pairs[name], strict=True):
                lay_out(f"{folder}/{side}/{name}.png", pixels=pixels)
        return pairs

    return write
