"""Live sources, from a real RTSP server and an HTTP camera on loopback."""

import io
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
import time
from contextlib import ExitStack, closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from systems import linux_only

import unmurk

COMMAND = [sys.executable, "-m", "unmurk", "--debug", "enhance", "--fast"]
PASSWORD = "hunter2"


@pytest.fixture
def start(monkeypatch):
    """Start a process that is killed when the test ends."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with ExitStack() as stack:

        def run(*command, **options):
            process = stack.enter_context(subprocess.Popen(list(map(str, command)), **options))
            stack.callback(process.kill)
            return process

        yield run


@pytest.fixture
def rtsp(tmp_path, start, eventually):
    """The server's URL, and a function that waits until a path has had so many publishers."""
    if not shutil.which("mediamtx"):
        pytest.skip("mediamtx is not installed")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    user = {"user": "me", "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
    settings = {"rtspAddress": address, "rtspTransports": ["tcp"], "authInternalUsers": [user]}
    settings |= dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {"paths": {"all_others": {}}}
    (tmp_path / "server.yml").write_text(json.dumps(settings))
    with (log := tmp_path / "server.log").open("w") as file:
        start("mediamtx", tmp_path / "server.yml", stdout=file, cwd=tmp_path)
    eventually(lambda: "listener opened" in log.read_text())

    def published(path, count=1):
        eventually(lambda: log.read_text().count(f"is publishing to path '{path}'") >= count)

    return f"rtsp://me:{PASSWORD}@{address}", published


@pytest.fixture
def camera(rtsp, start, make_clip):
    """A function that switches on a camera with sound, at /cam."""
    source, (url, published), cameras = make_clip("a.mp4", "-bf 0 -g 5", seconds=2), rtsp, []

    def switch_on():
        publishing = "-c", "copy", "-rtsp_transport", "tcp", "-f", "rtsp", f"{url}/cam"
        cameras.append(start("ffmpeg", "-nostdin", "-v", "error", "-re", "-stream_loop", -1, "-i", source, *publishing))
        published("cam", len(cameras))
        return cameras[-1]

    return switch_on


def test_segments_play_after_a_kill(tmp_path, rtsp, camera, start, eventually, times, streams, decoded, dark):
    camera()
    folder = tmp_path / "parts"
    process = start(*COMMAND, f"{rtsp[0]}/cam", "-o", folder, "--segment", 1, stderr=subprocess.DEVNULL)
    eventually(lambda: sum(part.stat().st_size > 0 for part in folder.glob("*.ts")) >= 3)
    process.kill()
    for part in sorted(folder.iterdir())[:3]:
        assert times(part)
        assert decoded(part).mean() > 1.5 * dark[:96, :128].mean()
        assert PASSWORD.encode() not in part.read_bytes()


def test_a_lost_source_is_reconnected(tmp_path, rtsp, camera, start, eventually, times, streams):
    first, target, log = camera(), tmp_path / "b.mkv", tmp_path / "log"
    with log.open("w") as file:
        process = start(*COMMAND, f"{rtsp[0]}/cam", "-o", target, "--json", stdout=subprocess.PIPE, stderr=file)
    eventually(lambda: target.exists() and target.stat().st_size > 8000)
    first.kill()
    eventually(lambda: "reconnecting" in log.read_text())
    size = target.stat().st_size
    camera()
    eventually(lambda: target.stat().st_size > size + 8000)
    process.send_signal(signal.SIGINT)
    line = process.communicate(timeout=60)[0].decode()
    assert (process.returncode, json.loads(line)["frames"]) == (0, len(times(target)))
    assert np.diff(times(target)).min() > 0
    assert [stream["codec_name"] for stream in streams(target)] == ["h264", "aac"]
    assert PASSWORD not in line + log.read_text()


def test_a_wrong_password_fails_at_once_and_is_not_shown(tmp_path, rtsp, run_unmurk):
    done = run_unmurk("--debug", "enhance", rtsp[0].replace(PASSWORD, "mistyped") + "/cam", "-o", tmp_path / "a.ts")
    assert (done.returncode, "401" in done.stderr, "mistyped" in done.stderr) == (1, True, False)


def test_a_result_is_published_as_a_stream(rtsp, camera, start, ffmpeg, dark):
    url, published = rtsp
    camera()
    start(*COMMAND, f"{url}/cam", "-o", f"{url}/clear", stderr=subprocess.DEVNULL)
    published("clear")
    reading = "-rtsp_transport", "tcp", "-i", f"{url}/clear", "-frames:v", 2, "-pix_fmt", "rgb24", "-f", "rawvideo", "-"
    assert np.frombuffer(ffmpeg(*reading), np.uint8).mean() > 1.5 * dark[:96, :128].mean()


@pytest.fixture
def http(start, dark, make_clip):
    """A camera that sends JPEGs at /live, with the count of those sent, and a clip of known length at /a.mkv."""
    picture, clip, sent = io.BytesIO(), make_clip("a.mkv").read_bytes(), []
    Image.fromarray(dark).save(picture, "JPEG")
    part = b"--f\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n" % (picture.tell(), picture.getvalue())

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            is_live = self.path == "/live"
            self.send_header(
                *("Content-Type", "multipart/x-mixed-replace;boundary=f") if is_live else ("Content-Length", len(clip))
            )
            self.end_headers()
            with suppress(OSError):
                self.wfile.write(b"" if is_live else clip)
                while is_live:
                    self.wfile.write(part)
                    sent.append(time.monotonic())
                    time.sleep(0.02)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}", sent
        server.shutdown()


def test_a_slow_loop_loses_frames_and_gains_no_delay(http, eventually):
    url, sent = http
    with closing(unmurk.enhance_frames(f"{url}/live")) as frames:
        first, before = next(frames), len(sent)
        eventually(lambda: len(sent) > before + 60)
        second = next(frames)
    assert second.lost - first.lost > 30
    assert second.seconds > sent[before + 30]


def test_a_url_with_a_length_is_not_live(http):
    frames = []
    for frame in unmurk.enhance_frames(f"{http[0]}/a.mkv"):
        frames.append(frame)
        time.sleep(0.06)
    assert (len(frames), frames[-1].lost) == (10, 0)


@linux_only
@pytest.mark.skipif(not shutil.which("cc"), reason="no C compiler is installed")
@pytest.mark.parametrize(
    ("fourcc", "options"), [("YUYV", "-f rawvideo -pix_fmt yuyv422"), ("MJPG", "-f mjpeg -pix_fmt yuvj422p")]
)
def test_a_camera_is_recorded_until_ctrl_c_though_it_is_unplugged(
    tmp_path, start, make_clip, eventually, times, decoded, dark, fourcc, options
):
    frame, library, log = make_clip("frame", f"-an -frames:v 1 {options}"), tmp_path / "camera.so", tmp_path / "log"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).with_name("camera.c")], timeout=60)
    environment, target = os.environ | {"LD_PRELOAD": library, "FRAME": frame, "FOURCC": fourcc}, tmp_path / "b.mkv"
    with log.open("w") as file:
        process = start(*COMMAND, "camera:77", "-o", target, stderr=file, env=environment)
    eventually(lambda: target.exists() and target.stat().st_size > 2000)
    frame.rename(tmp_path / "unplugged")
    eventually(lambda: "reconnecting" in log.read_text())
    size = target.stat().st_size
    (tmp_path / "unplugged").rename(frame)
    eventually(lambda: target.stat().st_size > size + 500)
    process.send_signal(signal.SIGINT)
    assert process.wait(60) == 0
    assert f"; {len(times(target))} frames" in log.read_text()
    assert np.diff(times(target)).min() > 0
    assert decoded(target).mean() > 1.5 * dark[:96, :128].mean()
