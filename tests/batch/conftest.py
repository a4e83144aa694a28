import io
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from systems import OWN_TERMINAL, slashed

SECRET = "only-for-these-tests"


def is_record(path):
    return path.parent.name == ".unmurk" and path.suffix == ".json"


@pytest.fixture
def here(tmp_path, monkeypatch):
    """An empty working directory."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture(scope="session")
def encoded(dark_photo):
    """A dark picture as a file's bytes. Each number gives other pixels."""

    def encode(name, number=0, pixels=dark_photo[::4, ::4]):
        buffer = io.BytesIO()
        format = Image.registered_extensions()[Path(name).suffix.lower()]
        Image.fromarray(np.roll(pixels, number, axis=1)).save(buffer, format)
        return buffer.getvalue()

    return encode


@pytest.fixture
def pictures(here, encoded):
    """Write dark pictures, each different, under the working directory."""

    def write(*names, **options):
        for number, name in enumerate(names):
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(encoded(name, number, **options))

    return write


@pytest.fixture
def clip(here, dark_photo):
    """Write a dark clip under the working directory."""
    av = pytest.importorskip("av")

    def write(name, frames):
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        with av.open(name, "w") as container:
            stream = container.add_stream("mpeg4", rate=25, width=160, height=96)
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(dark_photo[:384:4, :480:3]))
            for index in range(frames):
                frame.pts = index
                container.mux(stream.encode(frame))
            container.mux(stream.encode())

    return write


@pytest.fixture(scope="session")
def contents():
    """Every file under a folder, by its relative name. Hidden ones count, apart from whole records."""

    def read(folder):
        files = (path for path in Path(folder).rglob("*") if path.is_file() and not is_record(path))
        return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}

    return read


@pytest.fixture(scope="session")
def enhance(run_unmurk):
    """Run `unmurk enhance --json`. The result has `lines`: the report, by input."""

    def run(*arguments, **options):
        result = run_unmurk("enhance", "--json", *arguments, timeout=200, **options)
        assert "Traceback" not in result.stderr, result.stderr
        lines = [json.loads(line) for line in result.stdout.splitlines()]
        for line in lines:
            line |= {key: line[key] and slashed(line[key]) for key in ("input", "output", "comparison")}
        result.lines = {line["input"]: line for line in lines}
        assert len(lines) == len(result.lines)
        result.statuses = {name: line["status"] for name, line in result.lines.items()}
        return result

    return run


@pytest.fixture
def start_enhance():
    """Start `unmurk enhance --json` and leave it running, for five minutes at most."""
    started = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", "unmurk", "enhance", "--json", *map(str, arguments)]
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | OWN_TERMINAL | options
        process = subprocess.Popen(command, **options)
        limit = threading.Timer(300, process.kill)  # Reading its output has no time limit of its own.
        limit.start()
        started.append((process, limit))
        return process

    yield start
    for process, limit in started:
        limit.cancel()
        with process:
            process.kill()


@pytest.fixture(scope="session")
def wait_until():
    def wait(condition, seconds=120):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, "timed out"
            time.sleep(0.1)
        return value

    return wait


def free_ports(how_many):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(how_many)]


@pytest.fixture
def closed_port():
    """A loopback port of our own that refuses connections."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory, wait_until):
    """SeaweedFS on loopback, and a client for it."""
    s3fs = pytest.importorskip("s3fs")
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS (weed) is not installed")
    folder = tmp_path_factory.mktemp("seaweed")
    user = {"name": "test", "credentials": [{"accessKey": "key", "secretKey": SECRET}], "actions": ["Admin"]}
    (folder / "s3.json").write_text(json.dumps({"identities": [user]}))
    listeners = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]
    ports = free_ports(len(listeners))
    command = [
        *("weed", "server", f"-dir={folder}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"),
        *("-master.peers=none", "-master.volumeSizeLimitMB=64", "-volume.max=500", "-volume.minFreeSpace=0"),
        *("-s3", f"-s3.config={folder}/s3.json", "-s3.port.iceberg=0"),
        *(f"-s3.localSocket={folder}/s3.sock", f"-filer.localSocket={folder}/filer.sock"),
        *(f"-{name}={port}" for name, port in zip(listeners, ports, strict=True)),
    ]

    def is_up():
        assert server.poll() is None, (folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", ports[0])) == 0

    with (folder / "log").open("w") as log, subprocess.Popen(command, cwd=folder, stdout=log, stderr=log) as server:
        try:
            wait_until(is_up)
            yield s3fs.S3FileSystem(
                key="key",
                secret=SECRET,
                endpoint_url=f"http://127.0.0.1:{ports[0]}",
                client_kwargs={"region_name": "us-east-1"},
                use_listings_cache=False,
            )
        finally:
            server.kill()


@pytest.fixture(scope="session", autouse=True)
def no_cloud():
    """Keep the machine's own cloud and cluster settings out of these tests, and Ray on loopback."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_", "RAY_"))]:
            patch.delenv(name)
        patch.setenv("AWS_CONFIG_FILE", os.devnull)
        patch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        # Not under pytest's folder, whose path is too long for Ray's sockets.
        with tempfile.TemporaryDirectory(prefix="ray", ignore_cleanup_errors=True) as folder:
            patch.setenv("RAY_TMPDIR", folder)
            yield


bucket_numbers = count()


@pytest.fixture
def bucket(s3_server, monkeypatch):
    """The URL of a new bucket, with the environment set to reach it."""
    monkeypatch.setenv("AWS_ENDPOINT_URL", s3_server.endpoint_url)
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "key")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    monkeypatch.setenv("AWS_DEFAULT_REGION", "us-east-1")
    name = f"bucket{next(bucket_numbers)}"
    s3_server.call_s3("create_bucket", Bucket=name)
    return f"s3://{name}"


@pytest.fixture(scope="session")
def objects(s3_server):
    """Every object under a URL but the records, by its relative key."""

    def read(url):
        prefix = url.removeprefix("s3://") + "/"
        return {
            key.removeprefix(prefix): s3_server.cat_file(key) for key in s3_server.find(url) if not is_record(Path(key))
        }

    return read
