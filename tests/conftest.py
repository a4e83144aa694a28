import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings
from skimage import data

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
# With every tool installed on Linux, only these may lack: data that may not be shared, the internet, a GPU or none,
# and Windows.
EXPECTED_SKIPS = (
    "../shared/data is absent",
    "the model hub is out of reach",
    "needs CUDA",
    "needs this provider",
    "needs a CPU whose 8-bit sums do not saturate",
    "needs a machine without CUDA",
    "there is a GPU",
    "elsewhere the shell expands wildcards",
)


def pytest_addoption(parser):
    parser.addoption("--strict-skips", action="store_true", help="Fail a test that skips for an unexpected reason.")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return judged((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return judged((yield), collector.config)


def judged(report, config):
    if report.skipped and config.getoption("--strict-skips") and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2].removeprefix("Skipped: ")
        if reason not in EXPECTED_SKIPS:
            report.outcome, report.longrepr = "failed", f"Skipped for a reason that is not expected: {reason}"
    return report


def frozen(pixels):
    pixels = np.ascontiguousarray(pixels.round().clip(0, 255), np.uint8)
    pixels.flags.writeable = False
    return pixels


@pytest.fixture(scope="session")
def shared_data():
    """Research data that may not be redistributed. Tests that need it skip without it."""
    if not SHARED_DATA.is_dir():
        pytest.skip("../shared/data is absent")
    return SHARED_DATA


@pytest.fixture(scope="session")
def fine_photo():
    """A well-exposed public-domain photo: uint8, 400 x 600 x 3."""
    return frozen(data.coffee())


@pytest.fixture(scope="session")
def dark_photo(fine_photo):
    return frozen(fine_photo * 0.15 + np.random.default_rng(0).normal(0, 1, fine_photo.shape))


@pytest.fixture(scope="session")
def hazy_photo(fine_photo):
    transmission = np.linspace(0.25, 0.5, len(fine_photo))[:, None, None]
    return frozen(fine_photo * transmission + 215 * (1 - transmission))


@pytest.fixture(scope="session")
def run_unmurk():
    """Run the command in a process of its own, as a user would."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "unmurk", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, check=False, **{"timeout": 600} | options)

    return run


@pytest.fixture(scope="session")
def eventually():
    def wait(condition, seconds=60):
        deadline = time.monotonic() + seconds
        while not condition():
            assert time.monotonic() < deadline, "this never came about"
            time.sleep(0.02)

    return wait


@pytest.fixture
def with_fault(monkeypatch):
    """Mark a picture's bytes so that its decoder misbehaves in processes started from now on: see `faults/`."""
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("faults")), prepend=os.pathsep)
    return lambda content, fault, stage: content + f"FAULT {fault} {stage}".encode()
