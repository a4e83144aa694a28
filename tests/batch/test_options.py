"""How options reach a run: from the declared controls, from a preset, and through the shell's completion."""

import codecs
import os
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from unmurk.cli.commands.enhance import command
from unmurk.engine.models import SHIPPED_FOLDER
from unmurk.errors import UsageError
from unmurk.files import FILE_CONTROLS
from unmurk.settings import CONTROLS

pytestmark = pytest.mark.usefixtures("here")


def parsed(*arguments):
    return command.make_context("enhance", list(arguments)).params


def with_preset(content, *arguments):
    Path("presets").mkdir(exist_ok=True)
    Path("presets/night.toml").write_bytes(content if isinstance(content, bytes) else content.encode())
    return parsed("--preset", "presets/night.toml", *arguments)


def test_every_control_is_an_option_with_its_default():
    controls, given = {**CONTROLS, **FILE_CONTROLS}, parsed()
    assert {name: given[name] for name in controls} == {name: each.default for name, each in controls.items()}


def test_own_models_go_behind_auto_and_a_changed_mask_is_redone(pictures, enhance, contents):
    pictures("a.png")
    shutil.copytree(SHIPPED_FOLDER / "rsend", "mine")
    Image.new("L", (150, 100), 255).save("mask.png")
    enhance("a.png", "-o", "shipped")
    arguments = ("a.png", "-o", "out", "--dark-model", "mine", "--mask", "mask.png", "--threads", "1")
    assert enhance(*arguments).lines["a.png"]["task"] == "dark"
    assert contents("out") != contents("shipped")
    Image.fromarray(np.tri(100, 150, dtype=np.uint8) * 255).save("mask.png")
    assert enhance(*arguments).statuses == {"a.png": "restored"}


PRESET = '# Für die Nacht\r\ntask = "dark"\r\nstrength = 0.8\r\nstrip-metadata = true\r\nexclude = ["é*", "masks"]\r\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_a_preset_gives_what_its_options_would_however_it_was_saved(encoding):
    typed = ["--task", "dark", "--strength", "0.8", "--strip-metadata", "--exclude", "é*", "--exclude", "masks"]
    assert with_preset(PRESET.encode(encoding)) == parsed(*typed)


def test_the_command_line_wins_and_paths_start_at_the_preset():
    Path("presets").mkdir()
    Path("presets/mask.png").touch()
    given = with_preset('strength = 0.5\nquality = 80\nmask = "mask.png"\nmodel = "dark"', "--strength", "1.2")
    expected = [1.2, 80, str(Path("presets/mask.png").absolute()), "dark"]
    assert [given[name] for name in ("strength", "quality", "mask", "model")] == expected


@pytest.mark.parametrize(
    ("content", "named"),
    [
        ("strenght = 1", "strenght"),
        ("overwrite = true", "overwrite"),
        ("strength = 7", "strength is 7"),
        ("strength = true", "strength is True"),
        ("strength = nan", "strength is nan"),
        ('fast = "false"', "fast is 'false'"),
        ("threads = 0", "threads is 0"),
        ("exclude = [1]", "exclude is"),
        ("[enhance]\nfast = true", "enhance"),
        ("copy_others = true\ncopy-others = false", "twice"),
        ("fast = true\nstrength = 0,8", "line 2"),
        ("version = 2", "version 2"),
        (codecs.encode("# Für", "cp1252"), "UTF-8"),
    ],
)
def test_what_is_wrong_in_a_preset_is_named(content, named):
    with pytest.raises(UsageError, match=rf"night\.toml.*{named}"):
        with_preset(content)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("unmurk enh", "plain,enhance"),
        ("unmurk enhance --strip", "plain,--strip-metadata"),
        ("unmurk enhance --task ha", "plain,haze"),
        ("unmurk enhance pho", "file,pho"),
    ],
)
def test_the_shell_completes_commands_options_choices_and_files(run_unmurk, line, expected):
    asked = {"_UNMURK_COMPLETE": "bash_complete", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
    assert run_unmurk(env=os.environ | asked).stdout.split() == [expected]
