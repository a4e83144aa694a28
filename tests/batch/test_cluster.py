"""Runs on real Ray: a cluster of two nodes, and the private one that --ray local starts."""

import json
import os
import secrets
import subprocess
import sys
import time
from collections import namedtuple
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path
from threading import Thread

import numpy as np
import pytest
from PIL import Image

import unmurk
from unmurk.batch.jobs import Job
from unmurk.batch.storage import locate
from unmurk.files import FileOptions
from unmurk.settings import Settings

pytest.importorskip("ray")
psutil = pytest.importorskip("psutil")

Cluster = namedtuple("Cluster", "address process")
MANY = [f"in/{number % 3}/{number:03}.png" for number in range(18)]


@pytest.fixture(scope="module")
def cluster(no_cloud):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(16))
        patch.setenv("RAY_raylet_start_wait_time_s", "300")  # Ray gives up on a busy machine.
        patch.setenv("PYTHONPATH", str(Path(__file__).parents[1] / "faults"), prepend=os.pathsep)
        command = [sys.executable, Path(__file__).with_name("two_nodes.py")]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, cwd="/") as process:
            yield Cluster(process.stdout.readline().strip(), psutil.Process(process.pid))


def actors_under(process):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            if "MapBatches(Restore)" in " ".join(child.cmdline()):
                found.append(child)
    return found


def test_a_cluster_gives_the_results_and_the_report_of_a_local_run(
    cluster, pictures, clip, enhance, contents, fine_photo
):
    clip("in/night.mp4", frames=12)
    pictures(*MANY[:5], "in/a.jpg", "in/A.jpg", os.fsdecode(b"in/caf\xe9.jpg"))
    pictures("in/fine.jpg", pixels=fine_photo)
    Path("in/empty.jpg").touch()
    Path("in/notes.txt").touch()
    # Each of Ray's workers has one thread, and x264 writes that number into the clip.
    local = enhance("in", "-o", "out", "--compare", "--strength", "0.8", "--threads", "1")
    Path("out").rename("local")
    remote = enhance("in", "-o", "out", "--compare", "--strength", "0.8", "--ray", cluster.address)
    assert remote.returncode == local.returncode == 1
    assert remote.lines == local.lines
    assert remote.stderr.splitlines()[:-1] == local.stderr.splitlines()[:-1]
    assert contents("out") == contents("local")


@pytest.mark.parametrize("options", [["--series"], ["--like", "in/0/000.png"]], ids=["series", "like"])
def test_a_shoot_matches_on_a_cluster_as_it_does_here(cluster, pictures, enhance, contents, options):
    pictures(*MANY[:6])
    local = enhance("in", "-o", "local", "--fast", *options)
    remote = enhance("in", "-o", "out", "--fast", *options, "--ray", cluster.address)
    assert remote.statuses == local.statuses == dict.fromkeys(MANY[:6], "restored")
    assert contents("out") == contents("local")


def test_a_file_that_crashes_its_decoder_stops_only_itself_and_is_named(cluster, pictures, enhance, contents):
    pictures(*MANY[:5], "in/bad.jpg")
    Path("in/bad.jpg").write_bytes(Path("in/bad.jpg").read_bytes() + b"FAULT crash pixels")
    result = enhance("in", "-o", "out", "--ray", cluster.address)
    assert (result.returncode, result.statuses) == (1, dict.fromkeys(MANY[:5], "restored") | {"in/bad.jpg": "failed"})
    assert "crash" in result.lines["in/bad.jpg"]["reason"]
    assert contents("out").keys() == contents("in").keys() - {"bad.jpg"}

    # The records that the nodes wrote serve a run on this machine.
    assert enhance("in", "-o", "out").statuses == dict.fromkeys(MANY[:5], "skipped") | {"in/bad.jpg": "failed"}


@contextmanager
def stalling(cluster, output):
    """Hold the lock on `output`, which stalls the worker that takes it. Yields a function that finds that worker."""

    def worker():
        for actor in actors_under(cluster.process):
            with suppress(psutil.Error):
                if str(staging.with_suffix(".lock").resolve()) in [file.path for file in actor.open_files()]:
                    return actor

    Path(output).parent.mkdir(parents=True, exist_ok=True)
    with locate(output).staging() as staging:
        yield worker


def test_a_killed_worker_and_a_killed_driver_lose_nothing(
    cluster, pictures, enhance, start_enhance, contents, wait_until
):
    pictures(*MANY)
    enhance("in", "-o", "local")
    arguments = ("in", "-o", "out", "--ray", cluster.address)
    with stalling(cluster, "out/0/003.png") as early, stalling(cluster, "out/2/017.png") as late:
        driver = start_enhance(*arguments)
        killed, other = wait_until(early), wait_until(late)
        assert killed.ppid() != other.ppid()  # One on each node.
        killed.kill()
        wait_until(lambda: early() not in (None, killed))
        driver.kill()
        wait_until(lambda: not actors_under(cluster.process))

    rerun = enhance(*arguments)
    assert (rerun.returncode, set(rerun.statuses.values())) == (0, {"restored", "skipped"})
    assert contents("out") == contents("local")


def test_a_file_that_kills_every_worker_fails_alone(cluster, pictures, start_enhance, contents):
    pictures(*MANY)
    with stalling(cluster, "out/0/000.png") as worker:
        driver = start_enhance("in", "-o", "out", "--ray", cluster.address)
        while driver.poll() is None:
            if stalled := worker():
                stalled.kill()
            time.sleep(0.2)
    statuses = {line["input"]: line["status"] for line in map(json.loads, driver.stdout)}
    assert (driver.returncode, statuses.pop(MANY[0])) == (1, "failed")
    # A worker may die after it has finished a file and before it has said so. The next one then skips that file.
    assert statuses.keys() == set(MANY[1:])
    assert set(statuses.values()) <= {"restored", "skipped"}
    assert contents("out").keys() == contents("in").keys() - {"0/000.png"}


def test_workers_reach_a_bucket_with_the_drivers_keys(cluster, pictures, enhance, contents, s3_server, bucket, objects):
    pictures(*MANY[:6])
    s3_server.put("in", f"{bucket}/in", recursive=True)
    enhance("in", "-o", "local")
    result = enhance(f"{bucket}/in", "-o", f"{bucket}/out", "--ray", cluster.address)
    assert (result.returncode, list(result.statuses.values())) == (0, ["restored"] * 6)
    assert objects(f"{bucket}/out") == contents("local")
    logs = contents(Path(os.environ["RAY_TMPDIR"], "ray/session_latest/logs"))
    assert logs
    assert not [name for name, text in logs.items() if os.environ["AWS_SECRET_ACCESS_KEY"].encode() in text]


def test_a_worker_that_cannot_see_the_output_folder_does_not_make_its_own(pictures):
    from unmurk.batch.actors import Restore

    pictures("a.jpg")
    (outcome,) = Restore(Settings(), FileOptions(), {}, attempts=None)._run(
        [Job(locate("a.jpg"), locate("unshared/a.jpg"))]
    )
    assert "a worker cannot see unshared" in outcome.reason
    assert not Path("unshared").exists()


PIPELINE = """
import sys, numpy, ray
from unmurk.batch import EnhanceBatch
ray.init(sys.argv[1])
pictures = ray.data.read_images(sys.argv[2], include_paths=True)
for row in pictures.map_batches(EnhanceBatch, batch_size=4, fn_constructor_kwargs={"strength": 0.7}).take_all():
    numpy.save(f"{row['path']}.{row['unmurk_task']}.npy", row["image"])
"""


def test_the_callable_restores_pictures_of_mixed_sizes_in_a_pipeline(cluster, here, pictures, dark_photo):
    pictures("in/a.png", "in/b.png")
    pictures("in/c.png", pixels=dark_photo[:90, :70])
    subprocess.run([sys.executable, "-c", PIPELINE, cluster.address, here / "in"], check=True, timeout=200)
    for path in Path("in").glob("*.png"):
        expected = unmurk.enhance(np.asarray(Image.open(path)), strength=0.7)
        assert np.array_equal(np.load(f"{path}.dark.npy"), expected)


def test_a_local_cluster_is_private_and_ends_with_the_run(pictures, enhance, start_enhance, contents, monkeypatch):
    monkeypatch.delenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER")
    pictures(*MANY[:4])
    enhance("in", "-o", "local")
    driver = start_enhance("in", "-o", "out", "--ray", "local")
    root, processes, commands, hosts = psutil.Process(driver.pid), set(), set(), set()
    configured = set()
    while driver.poll() is None:
        with suppress(psutil.Error):
            for process in [root, *root.children(recursive=True)]:
                processes.add(process)
                commands.update(Path(word).name for word in process.cmdline())
                if any(word.endswith("dashboard.py") for word in process.cmdline()) and not configured:
                    configured.add(Path(process.environ()["HOME"], "ray_bootstrap_config.yaml").is_file())
                hosts |= {end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end}
        time.sleep(0.3)
    assert (driver.returncode, contents("out")) == (0, contents("local"))
    assert {host.removeprefix("::ffff:") for host in hosts} == {"127.0.0.1"}
    assert "raylet" in commands
    assert configured == {True}  # Or Ray would ask the clouds where it runs.
    assert not psutil.wait_procs(processes, timeout=30)[1]


def test_an_unreachable_cluster_is_one_clear_line(pictures, enhance, closed_port):
    pictures("a.jpg")
    result = enhance("a.jpg", "-o", "out", "--ray", f"127.0.0.1:{closed_port}")
    assert result.returncode == 1
    assert result.stderr == f"unmurk: cannot reach a Ray cluster at 127.0.0.1:{closed_port}: Connection refused\n"
    assert not Path("out").exists()


def test_a_port_that_is_not_a_clusters_is_one_clear_line(pictures, enhance):
    pictures("a.jpg")
    with HTTPServer(("127.0.0.1", 0), BaseHTTPRequestHandler) as dashboard:
        Thread(target=dashboard.handle_request, daemon=True).start()
        result = enhance("a.jpg", "--ray", f"127.0.0.1:{dashboard.server_port}")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert "something else answers" in result.stderr
