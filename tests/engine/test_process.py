"""How the library behaves in a process of the user's."""

import os
import subprocess
import sys
from functools import partial
from importlib.metadata import version

import numpy as np
import pytest

import unmurk
from unmurk.engine.cores import cpu_quota, side_by_side

RESTORE = """
import sys, numpy, unmurk
photo = (numpy.indices((90, 70, 3)).sum(0) % 40).astype("uint8")
print(int(unmurk.enhance(photo, "dark").sum()), *sorted({"numba", "torch"} & set(sys.modules)))
"""


def run(code, **variables):
    inherited = {name: value for name, value in os.environ.items() if name != "ORT_DISABLE_TELEMETRY"}
    done = subprocess.run(
        [sys.executable, "-c", code], env=inherited | variables, capture_output=True, text=True, timeout=200
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.split()


@pytest.mark.skipif(sys.platform != "linux", reason="sets the cache folder as Linux does")
def test_loops_compile_once_survive_damage_and_nothing_else_is_stored(tmp_path):
    home = {"HOME": str(tmp_path), "XDG_CACHE_HOME": str(tmp_path / ".cache")}
    total, compiler = run(RESTORE, **home)
    assert compiler == "numba"
    assert run(RESTORE, **home) == [total]
    # ONNX Runtime's telemetry would have left a device id and a queue of events.
    files = [path for path in tmp_path.rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {tmp_path / ".cache" / "unmurk"}
    files[0].write_bytes(files[0].read_bytes()[:200])
    assert run(RESTORE, **home) == [total, "numba"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_worker_can_restore():
    code = """
import multiprocessing, numpy, unmurk, warnings
warnings.simplefilter("ignore")
photo = numpy.full((600, 600, 3), 20, "uint8")
first = unmurk.enhance(photo, "dark")
with multiprocessing.get_context("fork").Pool(1) as pool:
    print(numpy.array_equal(first, pool.apply(unmurk.enhance, (photo, "dark"))))
"""
    assert run(code) == ["True"]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_user_with_no_home_folder_can_restore(tmp_path):
    """As in a container that runs under a user id of which it has no record."""
    homeless = f"""
import os, pwd
os.chdir({str(tmp_path)!r})
for name in ("HOME", "XDG_CACHE_HOME"):
    os.environ.pop(name, None)
pwd.getpwuid = {{}}.__getitem__
"""
    assert run(homeless + RESTORE)[0] == run(RESTORE)[0]
    assert not list(tmp_path.iterdir())


def test_the_public_signatures_can_be_read():
    """Annotations are evaluated only now, so a name that was imported for the type checker alone would fail."""
    code = """
import inspect, unmurk, unmurk.files
public = [unmurk.files.restore_file, unmurk.enhance_frames, *(getattr(unmurk, name) for name in unmurk.__all__)]
for each in [*public, *(member for owner in public for member in vars(owner).values())]:
    if inspect.isfunction(each):
        inspect.signature(each)
print(len(public))
"""
    assert int(run(code)[0]) > 10


def test_a_bare_import_is_enough():
    code = "import unmurk; print(unmurk.__version__, unmurk.files.restore_file.__name__, 'enhance' in dir(unmurk))"
    assert run(code) == [version("unmurk"), "restore_file", "True"]


@pytest.mark.parametrize(
    ("groups", "files", "cores"),
    [
        ("0::/", {"cpu.max": "150000 100000"}, 2),
        ("0::/", {"cpu.max": "max 100000"}, None),
        ("0::/pod/app", {"pod/cpu.max": "300000 100000", "pod/app/cpu.max": "800000 100000"}, 3),
        ("0::/not/mounted/here", {"cpu.max": "50000 100000"}, 1),
        ("5:memory:/\n4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "400000", "cpu/cpu.cfs_period_us": "100000"}, 4),
        ("4:cpu,cpuacct:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, None),
    ],
)
def test_a_containers_quota_limits_the_cores(tmp_path, groups, files, cores):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert cpu_quota(tmp_path, groups) == cores


def test_numpy_scalars_serve_as_numbers(dark_photo):
    photo = dark_photo[::4, ::4]
    given = unmurk.Enhancer(strength=np.float32(0.5), fast=np.True_, threads=np.int64(2))
    live = unmurk.LiveEnhancer(given, fps=np.int32(25), info=unmurk.PictureInfo(np.uint8(6)))
    expected = unmurk.enhance(photo, strength=0.5, fast=True, info=unmurk.PictureInfo(6))
    assert np.array_equal(live(photo, np.int64(3)), expected)


def test_the_steps_are_logged_for_debugging_and_nothing_is_printed(dark_photo, caplog, capfd):
    with caplog.at_level("DEBUG", "unmurk"):
        unmurk.enhance(dark_photo[::4, ::4])
    assert {"unmurk.enhancer", "unmurk.engine.render"} <= {record.name for record in caplog.records}
    assert capfd.readouterr() == ("", "")


def test_shared_work_is_all_done_once_even_when_every_thread_is_busy():
    done = []

    def shares_more(outer):
        return side_by_side(*(partial(done.append, (outer, inner)) for inner in range(5))) and outer

    assert side_by_side(*(partial(shares_more, outer) for outer in range(40))) == list(range(40))
    assert sorted(done) == [(outer, inner) for outer in range(40) for inner in range(5)]
    with pytest.raises(ZeroDivisionError):
        side_by_side(lambda: 1, lambda: 1 / 0)
