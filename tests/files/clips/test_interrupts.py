"""The first Ctrl-C ends a run, even where Python or a library drops its KeyboardInterrupt."""

import subprocess
import sys

import pytest
from PIL import Image

# Runs the command, and sends the signal from the main thread as the first call of a function ends.
STRUCK = """
import signal, weakref
from pkgutil import resolve_name
from unmurk.cli import main

def plainly():
    signal.raise_signal(signal.SIGINT)

def in_a_finaliser():
    weakref.finalize(set(), plainly)

def under_except():
    try:
        plainly()
    except BaseException:
        pass

def as_another_error():
    try:
        plainly()
    except BaseException as error:
        raise ImportError from error

def struck(*arguments, **options):
    setattr(owner, "{name}", original)
    result = original(*arguments, **options)
    {how}()
    return result

owner = resolve_name("{owner}")
original = getattr(owner, "{name}")
setattr(owner, "{name}", struck)
main()
"""


@pytest.mark.parametrize(
    ("function", "how", "arguments"),
    [
        # Here the runner's threads are freed, which calls the callbacks of their weak references.
        ("unmurk.batch.runner.Runner.run", "in_a_finaliser", "a.png --watch"),
        ("unmurk.batch.runner.Runner.__init__", "under_except", "a.png --watch"),
        ("unmurk.batch.plan.Planner.__init__", "in_a_finaliser", "a.png"),
        ("unmurk.batch.runner.Runner.__init__", "as_another_error", "a.png"),
        ("unmurk.cli.streams._standard_input", "in_a_finaliser", "- -o b.png"),
    ],
)
def test_the_first_ctrl_c_is_never_lost(tmp_path, dark, function, how, arguments):
    Image.fromarray(dark).save(tmp_path / "a.png")
    owner, _, name = function.rpartition(".")
    command = sys.executable, "-c", STRUCK.format(owner=owner, name=name, how=how), "enhance", *arguments.split()
    with (tmp_path / "a.png").open("rb") as pipe:
        done = subprocess.run([*command, "--fast"], cwd=tmp_path, stdin=pipe, capture_output=True, timeout=60)
    assert (done.returncode, b"Traceback" in done.stderr) == (130, False)
    assert len(list(tmp_path.glob("*.png"))) == 1 + (name == "run")
