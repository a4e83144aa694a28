"""The command, on files that make a real worker crash, loop or allocate."""

import io
import json
import subprocess
import sys
from contextlib import contextmanager, suppress

import psutil
import pytest
from PIL import Image
from systems import OWN_TERMINAL, WINDOWS, WINE, ctrl_c

# A second thread makes the command start its workers as it does on macOS and Windows.
COMMAND = """
import os, sys, threading
os.environ["OPENBLAS_NUM_THREADS"] = "1"
if sys.argv.pop(1) == "spawn":
    threading.Thread(target=threading.Event().wait, daemon=True).start()
from unmurk.cli import main
from unmurk.scheduler import extent
extent.HEADER_SECONDS, extent.BASE_BYTES = 3, 5e8
main()
"""


@pytest.fixture(scope="module")
def photo(dark_photo):
    file = io.BytesIO()
    Image.fromarray(dark_photo).save(file, "JPEG")
    return file.getvalue()


@contextmanager
def enhancing(folder, files, start="fork"):
    (folder / "in").mkdir()
    for name, content in files.items():
        (folder / "in" / name).write_bytes(content)
    inputs = "in" if len(files) > 1 else f"in/{name}"
    command = [sys.executable, "-c", COMMAND, start, "enhance", inputs, "-o", "out/", "--fast", "--json"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, cwd=folder, **OWN_TERMINAL, **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def test_each_bad_file_is_named_and_its_neighbours_finish(tmp_path, photo, with_fault):
    crash, abort = ("exit status",) * 2 if WINDOWS else ("Segmentation fault", "Abort")
    faults = {} if WINE else {"1.jpg": ("loop", "header", "no progress")}
    faults |= {"3.jpg": ("crash", "pixels", crash), "5.jpg": ("allocate", "pixels", "took over 0.5 GB")}
    faults |= {"7.jpg": ("abort", "result", abort)}
    files = {f"{number}.jpg": photo for number in range(9)}
    files |= {name: with_fault(photo, fault, stage) for name, (fault, stage, _) in faults.items()}
    with enhancing(tmp_path, files) as process:
        lines, errors = process.communicate(timeout=300)
    reasons = {line["input"][3:]: line["reason"] for line in map(json.loads, lines.splitlines())}
    assert (process.returncode, reasons.keys(), "Traceback" in errors) == (1, files.keys(), False)
    for name, (*_, cause) in faults.items():
        assert cause in reasons[name]
    assert {path.name for path in (tmp_path / "out").glob("[0-9]*")} == files.keys() - faults.keys()
    assert not list((tmp_path / "out").rglob("*.part"))


def test_a_single_file_that_crashes_is_named(tmp_path, photo, with_fault):
    with enhancing(tmp_path, {"a.jpg": with_fault(photo, "crash", "header")}) as process:
        errors = process.communicate(timeout=300)[1]
    assert (process.returncode, "a.jpg: failed: the file is probably damaged" in errors) == (1, True)


@pytest.mark.parametrize(("start", "ending"), [("fork", "kill -9"), ("spawn", "kill -9"), ("fork", "Ctrl-C")])
def test_no_process_outlives_the_command(tmp_path, photo, with_fault, eventually, start, ending):
    def has_ended(process):
        with suppress(psutil.NoSuchProcess):
            return process.status() == psutil.STATUS_ZOMBIE
        return True

    def interrupted():
        ctrl_c(process)  # The first lets the picture go on.
        return process.poll() is not None

    with enhancing(
        tmp_path, {name: with_fault(photo, "loop", "pixels") for name in ("a.jpg", "b.jpg")}, start
    ) as process:
        said = next(line for line in process.stderr if line.startswith("fault in process"))  # Libraries may print too.
        worker = psutil.Process(int(said.split()[-1]))
        children = psutil.Process(process.pid).children(recursive=True)
        assert worker in children
        assert ("--multiprocessing-fork" in worker.cmdline()) == (start == "spawn" or sys.platform != "linux")
        process.kill() if ending == "kill -9" else eventually(interrupted)
        try:
            eventually(lambda: all(map(has_ended, children)))
        finally:
            for child in children:
                with suppress(psutil.NoSuchProcess):
                    child.kill()
