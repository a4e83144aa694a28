import os
import re
import socket
import subprocess
import sys
import time
from contextlib import contextmanager

import httpx
import numpy as np
import pytest
from systems import OWN_TERMINAL, WINDOWS, WINE, ctrl_c

from unmurk.scheduler import extent
from unmurk.web.scratch import Scratch
from unmurk.web.server import token_for

TOKEN = "a-token-for-tests"
PART = b'--x\r\nContent-Disposition: form-data; name="file"; filename="a.png"\r\n\r\n'


def post(client, content, **options):
    return client.post("/api/enhance", files={"file": ("photo", content)}, **options)


@contextmanager
def begun_upload(client, length, path="/api/enhance"):
    """A request whose body has been announced and not sent. Yields the connection as an unbuffered file."""
    with connect(client) as connection:
        head = f"Host: localhost\r\nContent-Type: multipart/form-data; boundary=x\r\nContent-Length: {length}"
        connection.sendall(f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n".encode())
        with connection.makefile("rwb", buffering=0) as answer:
            answer.sendall = connection.sendall
            yield answer


def connect(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)


def requests_in_hand(client):
    return client.get("/api/health").json()["requests"]


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "site.example"},
        {"Host": "localhost.site.example"},
        {"Host": "127.0.0.1.site.example", "Origin": "http://127.0.0.1.site.example"},
        {"Host": "[::1"},
        {"Origin": "https://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_are_refused(client, dark_jpeg, headers):
    assert post(client, dark_jpeg, headers=headers).status_code == 403
    assert client.get("/", headers=headers).status_code == 403


@pytest.mark.parametrize("host", ["localhost:8765", "LOCALHOST", "[::1]:80", "127.0.0.1"])
def test_any_name_for_loopback_is_answered(client, host):
    assert client.get("/", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 200


def test_a_link_from_another_site_opens_the_page(client):
    page = client.get("/", headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "document"})
    assert page.status_code == 200
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]


def test_any_address_but_loopback_gets_a_token():
    assert [token_for(address, None) for address in ("127.0.0.1", "::1")] == [None, None]
    assert len({token_for(address, None) for address in ("0.0.0.0", "::", "192.0.2.1")} - {None}) == 3


def test_a_token_opens_everything_but_to_other_sites(serve, dark_jpeg):
    client = serve(token=TOKEN)
    assert client.get("/api/health").status_code == 200
    for path in ("/", "/?token=wrong", "/?token=é", "/openapi.json", "/static/main.js"):
        assert client.get(path).status_code == 401
    assert post(client, dark_jpeg, headers={"Authorization": "Bearer wrong"}).status_code == 401
    assert post(client, dark_jpeg, headers={"Authorization": f"Bearer {TOKEN}", "Host": "nas.lan"}).status_code == 200
    assert client.get(f"/?token={TOKEN}", follow_redirects=True).url == client.base_url
    assert post(client, dark_jpeg).status_code == 200
    assert post(client, dark_jpeg, headers={"Origin": "https://site.example"}).status_code == 403


def test_one_client_cannot_reach_anothers_uploads(client, dark_jpeg, eventually):
    client.get("/")
    id = client.post("/uploads", files={"file": dark_jpeg}).json()["id"]
    wanted = [{"id": id, "path": "a.jpg", "options": {}}]
    download = client.post("/downloads?as_zip=true", json=wanted).json()["id"]
    eventually(lambda: client.get(f"/downloads/{download}").json()["members"][0]["state"] == "finished")
    with httpx.Client(base_url=client.base_url, trust_env=False) as other:
        assert other.get(f"/uploads/{id}/results/1").status_code == 403
        other.get("/")
        other.post("/uploads/remove", json=[id])
        other.delete(f"/downloads/{download}")
        assert other.post("/uploads/status", json=[id]).json() == {}
        for route in ("GET results/1", "POST results", "POST thumbnail", "POST previews/draft?side=9"):
            method, path = route.split()
            assert other.request(method, f"/uploads/{id}/{path}", json={}).status_code == 404
        assert other.post("/downloads?as_zip=true", json=wanted).status_code == 404
        for path in (f"/downloads/{download}", f"/downloads/{download}/file", f"/api/jobs/{id}"):
            assert other.get(path).status_code == 404
    assert client.get(f"/uploads/{id}/results/1").status_code == 200
    assert client.get(f"/downloads/{download}/file").status_code == 200


def test_too_many_bytes_are_refused_before_they_are_read(serve):
    client = serve(upload_bytes=100_000)
    with begun_upload(client, 100_001) as answer:
        assert b" 413 " in answer.readline()
    headers = {"Content-Type": "multipart/form-data; boundary=x"}
    unannounced = client.post("/api/enhance", content=iter([PART, *[bytes(50_000)] * 3]), headers=headers)
    assert (unannounced.status_code, unannounced.json()["detail"][-6:]) == (413, "0.1 MB")


def test_too_many_pixels_are_refused_from_the_header(serve, encode):
    header_only = encode(np.zeros((1001, 1000), np.uint8), "JPEG")[:1000]
    answer = post(serve(pixels=10**6), header_only)
    assert answer.status_code == 413
    assert "1.001 megapixels" in answer.json()["detail"]


def test_the_excess_is_told_to_retry_and_health_still_answers(serve, dark_jpeg, eventually):
    client = serve(requests=1)
    with begun_upload(client, 1000):
        eventually(lambda: requests_in_hand(client) == 1)
        answer = post(client, dark_jpeg)
        assert (answer.status_code, answer.headers["retry-after"]) == (503, "2")
    eventually(lambda: post(client, dark_jpeg).status_code == 200)


def test_clients_that_stall_lose_their_place(serve, encode, eventually):
    client = serve(silent_seconds=0.5)
    with (
        connect(client) as no_request,
        begun_upload(client, 1000) as no_body,
        begun_upload(client, 1000, "/uploads/status") as no_json,
        begun_upload(client, 10**6) as trickle,
    ):
        with pytest.raises(ConnectionError):
            eventually(lambda: trickle.sendall(b"\r\n"))
        assert [b" 408 " in answer.readline() for answer in (no_body, no_json)] == [True, True]
        assert no_request.recv(1) == b""

    # More than the sockets' buffers hold.
    body = PART + encode(np.zeros((2000, 2000, 4), np.uint8), compress_level=0) + b"\r\n--x--\r\n"
    with begun_upload(client, len(body), "/api/enhance?strength=0") as unread:
        unread.sendall(body)
        assert b" 200 " in unread.readline()
        eventually(lambda: not requests_in_hand(client) and not client.stored())


def test_a_slow_upload_that_keeps_coming_is_served(serve, dark_jpeg):
    body = PART + dark_jpeg + b"\r\n--x--\r\n"
    with begun_upload(serve(silent_seconds=2), len(body)) as slow:
        for start in range(0, len(body), step := len(body) // 25):
            slow.sendall(body[start : start + step])
            time.sleep(0.1)
        assert b" 200 " in slow.readline()


def test_a_size_that_is_only_declared_takes_no_room(serve, dark_jpeg, eventually):
    client = serve(disk_bytes=10**6)
    with begun_upload(client, 499_000):
        eventually(lambda: requests_in_hand(client) == 1)
        assert post(client, dark_jpeg).status_code == 200
    with begun_upload(client, 501_000) as answer:
        assert b" 503 " in answer.readline()


def test_a_file_that_breaks_its_decoder_stops_only_itself(with_fault, serve, dark_jpeg, monkeypatch, eventually):
    monkeypatch.setattr(extent, "HEADER_SECONDS", 2)
    monkeypatch.setattr(extent, "BASE_BYTES", 5e8)
    client = serve()
    client.get("/")

    def refusal(answer):
        assert answer.status_code == 422
        return answer.json()["detail"]

    def upload(*fault):
        return client.post("/uploads", files={"file": with_fault(dark_jpeg, *fault)})

    if not WINE:
        assert "no progress" in refusal(post(client, with_fault(dark_jpeg, "loop", "header")))
    assert "took over 0.5 GB" in refusal(post(client, with_fault(dark_jpeg, "allocate", "pixels")))
    assert "crashed" in refusal(upload("crash", "pixels"))  # As the preview is decoded.
    job = client.post("/api/jobs", files={"file": with_fault(dark_jpeg, "abort", "result")}).json()["id"]
    eventually(lambda: client.get(f"/api/jobs/{job}").json()["state"] == "failed")
    assert "crashed" in refusal(client.get(f"/api/jobs/{job}/result"))
    assert post(client, dark_jpeg).status_code == 200


def test_space_is_bounded_and_comes_back(serve, dark_jpeg):
    client = serve(disk_bytes=int(3.5 * len(dark_jpeg)))
    client.get("/")
    answers = [client.post("/uploads", files={"file": dark_jpeg}) for _ in range(3)]
    assert [answer.status_code for answer in answers] == [200, 200, 503]
    client.post("/uploads/remove", json=[answers[0].json()["id"]])
    assert client.post("/uploads", files={"file": dark_jpeg}).status_code == 200


def test_what_is_idle_is_removed_and_work_under_way_is_not(serve, dark_jpeg, dark_clip, eventually):
    client = serve(kept_seconds=0.1)
    client.get("/")
    long = client.post("/api/jobs", files={"file": ("long.mp4", dark_clip(20_000))}).json()["id"]
    assert client.post("/uploads", files={"file": dark_jpeg}).status_code == 200
    assert client.post("/api/jobs", files={"file": dark_jpeg}).status_code == 202
    eventually(lambda: not [path for path in client.stored() if path.suffix == ".jpg"])
    assert client.get(f"/api/jobs/{long}").json()["state"] == "running"
    client.delete(f"/api/jobs/{long}")
    eventually(lambda: not client.stored())


def test_a_killed_servers_files_are_removed_by_the_next(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    killed, running = Scratch(1).new_folder(), Scratch(1).new_folder()
    os.utime(killed.parent, (0, 0))
    Scratch(1)
    assert (killed.exists(), running.exists()) == (False, True)


def test_the_command_listens_on_loopback_and_cleans_up(tmp_path, run_unmurk):
    command, environment = (
        [sys.executable, "-m", "unmurk", "serve", "--port", "0"],
        {**os.environ, "TMPDIR": str(tmp_path)},
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, **OWN_TERMINAL) as server:
        try:
            url, port = re.search(r"(http://127.0.0.1:(\d+)/) ", server.stdout.readline()).groups()
            assert httpx.get(f"{url}api/health", timeout=60, trust_env=False).json()["status"] == "ok"
            assert list(tmp_path.glob("unmurk-*"))
            second = run_unmurk("serve", "--port", port)
            assert (second.returncode, "cannot listen" in second.stderr) == (1, True)
        finally:
            ctrl_c(server) if WINDOWS else server.terminate()  # Windows has no SIGTERM.
    assert not list(tmp_path.glob("unmurk-*"))
