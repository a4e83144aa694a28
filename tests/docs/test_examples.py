"""Run every fenced example of the Markdown pages, so that a new example is tested with no more work.

A page's commands run in order in one folder of inputs, and then its Python blocks run as one program. An example that
names a new file needs it in `inputs` below, and one that uses a new variable needs it in `run_python.py`.
"""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import sysconfig
import tomllib
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

import pytest
from batch.conftest import bucket, no_cloud, s3_server, wait_until  # noqa: F401 (fixtures)
from batch.test_cluster import cluster  # noqa: F401
from markdown_it import MarkdownIt
from PIL import Image

from unmurk.cli import main
from unmurk.training.recipe_files import load_recipe

ROOT = Path(__file__).parents[2]
PAIRS = ["LOLdataset", "LOL-v2/Synthetic", "SOTS", "RESIDE/ITS", "my-pairs", "sice/train", "sice/test"]
# Later options win, so these cut a run of hours down to a moment. The perceptual loss would download its network.
_TINY = ["--set", "crop=[32, 32]", "--set", "losses.perceptual=0", "--set", "precision=fp32"]
_TINY += ["--set", "patch=32"]
SHORTENED = {
    "train": [*_TINY, "--steps", "1", "--batch", "2"],
    "tune": [*_TINY, "--trials", "1", "--epochs", "1", "2", "--batch", "2", "3", "--crop", "32"],
    "export": [],
    "evaluate": [],
}
# These install the project or run this suite, which .ci/run does.
RUN_BY_CI = ("python3.14 -m venv", "scripts/check", ".ci/run", ". .venv/bin/activate", "pytest")
# These install it in other ways, which scripts/check-install and scripts/check-image do.
RUN_BY_SCRIPTS = ("pipx ", "uvx ", "uv ", "docker ")
# Two processes are tested in tests/training, and a machine with several GPUs is not at hand.
LAUNCHER = re.compile(r"^(torchrun|accelerate launch) .*?-m (?=unmurk)")


def examples(page):
    """Each fenced block's language, first line number and text. Commands count as `sh` whether or not they say so."""
    blocks = []
    for token in MarkdownIt().parse(page.read_text("utf-8")):
        if token.type == "fence":
            is_command = token.info == "bash" or (not token.info and re.match(r"(unmurk|pip) ", token.content))
            blocks.append(("sh" if is_command else token.info, token.map[0] + 2, token.content))
    return [block for block in blocks if block[0] not in ("", "text", "mermaid", "powershell")]


PAGES = [page for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]) if examples(page)]


@pytest.fixture(scope="module")
def inputs(tmp_path_factory, dark_photo, hazy_photo, fine_photo):
    folder = tmp_path_factory.mktemp("inputs")
    dark, hazy, fine = (Image.fromarray(photo[::4, ::4][:96, :128]) for photo in (dark_photo, hazy_photo, fine_photo))
    mask = Image.new("L", dark.size)
    mask.paste(255, (0, 10, *dark.size))
    files = {"night.jpg": dark, "fog.jpg": hazy, "mask.png": mask, "photos/fog.jpg": hazy, "photos/noon.jpg": fine}
    files["nights/0.png"] = Image.fromarray(dark_photo)
    for number in range(4):
        files |= {f"frames/{number}.png": dark, f"other-tool/output/{number}.png": fine}
        files |= {f"holiday/{number}.png": fine.rotate(number)}
        for name in PAIRS:
            files |= {f"{name}/low/{number}.png": dark.rotate(number), f"{name}/high/{number}.png": fine.rotate(number)}
    for name, picture in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        picture.save(folder / name)
    shutil.copy(folder / "night.jpg", folder / "night.heic")  # A format is told by content, and Pillow writes no HEIC.
    subprocess.run(shlex.split("ffmpeg -v error -i frames/%d.png -pix_fmt yuv420p night.mp4"), cwd=folder, check=True)
    return folder


class Reader:
    """Follows one page, with local stand-ins for the reader's server, bucket, cluster and shared disk."""

    def __init__(self, request, stack):
        self._request, self._stack = request, stack
        self._server = None

    def run_commands(self, text, line):
        for command in text.replace("\\\n", " ").splitlines():
            command = LAUNCHER.sub("", re.sub(r"(^|\s)#.*", "", command).strip())
            if command and not command.startswith(RUN_BY_CI + RUN_BY_SCRIPTS):
                print(f"line {line}: {command}")
                self._run(re.sub(r"\bDIR\b", f"folder-{line}", command))

    def run_python(self, page, blocks):
        blocks = [(line, self._made_local(text)) for line, text in blocks]
        subprocess.run(
            [sys.executable, Path(__file__).with_name("run_python.py"), page, json.dumps(blocks)], check=True
        )

    def _run(self, command):
        program, subcommand, *words = [*shlex.split(command), ""]
        if (program, subcommand) == ("pip", "install"):
            extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"]
            assert set(",".join(re.findall(r"\[(.*?)\]", command)).split(",")) <= {"", *extras}
        elif subcommand.startswith("benchmarks/"):  # They take minutes, and need other people's models.
            usage = subprocess.check_output([sys.executable, ROOT / subcommand, "--help"], text=True)
            assert [word for word in words if word.startswith("--") and word not in usage] == []
        elif (program, subcommand) == ("unmurk", "serve"):
            self._serve(words[:-1])
        elif program == "unmurk" and subcommand in SHORTENED and not re.search("[|<>]", command):
            # In this process, which has imported torch already.
            arguments = [program, subcommand, *words[:-1], *SHORTENED[subcommand]]
            with patch("sys.argv", arguments), pytest.raises(SystemExit) as exit:
                main()
            assert not exit.value.code
        else:
            subprocess.run(["bash", "-o", "pipefail", "-ec", self._made_local(command)], check=True, timeout=600)

    def _serve(self, options):
        command = ["unmurk", "serve", *options, "--host", "127.0.0.1", "--port", "0"]
        server = self._stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        self._stack.callback(server.terminate)
        self._server = re.search(r"127\.0\.0\.1:\d+", server.stdout.readline())[0]

    def _made_local(self, text):
        text = text.replace("/mnt/", f"{Path.cwd()}/")
        if "s3://" in text:
            url = self._request.getfixturevalue("bucket")
            text = re.sub(r"s3://[\w.-]+", url, text)
            self._request.getfixturevalue("s3_server").put(
                "photos", re.search(r"s3://[\w./-]+", text)[0], recursive=True
            )
        if re.search(r"\bray\b", text):  # Else Ray would start a cluster of its own, or join any that it finds.
            address = self._request.getfixturevalue("cluster").address
            text = re.sub(r"--ray (?!local)\S+", f"--ray {address}", text)
            self._stack.enter_context(patch.dict(os.environ, {} if "--ray" in text else {"RAY_ADDRESS": address}))
        if "127.0.0.1:8765" in text:
            assert self._server, "the page must start its server first"
            text = text.replace("127.0.0.1:8765", self._server)
        for url in re.findall(r"\w+://[^/\s]+", text):
            assert url.startswith("s3://") or url.endswith(f"//{self._server}"), f"{url} needs a local stand-in here"
        return text


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_examples_run(page, inputs, tmp_path, monkeypatch, request):
    monkeypatch.chdir(shutil.copytree(inputs, tmp_path / "reader"))
    monkeypatch.setenv("PATH", sysconfig.get_path("scripts"), prepend=os.pathsep)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    python = []
    with ExitStack() as stack:
        reader = Reader(request, stack)
        for language, line, text in examples(page):
            if language == "sh":
                reader.run_commands(text, line)
            elif language == "python":
                python.append((line, text))
            elif language == "toml":
                Path("recipe.toml").write_text(text)
                load_recipe("recipe.toml")
            else:
                assert (language, bool(json.loads(text))) == ("json", True)
        if python:
            reader.run_python(page, python)
