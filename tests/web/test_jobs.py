"""Work that outlives a request: the API's jobs, and the page's downloads."""

import gc
from concurrent.futures import CancelledError
from contextlib import closing
from http.client import HTTPConnection
from threading import Event
from urllib.parse import urljoin

import numpy as np
import psutil
from systems import linux_only
from web.user import unzipped

from unmurk.web.previews import Original


def submit(client, content, name, **options):
    answer = client.post("/api/jobs", files={"file": (name, content)}, data=options)
    assert answer.status_code == 202
    return urljoin(str(answer.url), answer.headers["location"])


def test_a_job_gives_what_the_plain_route_gives(client, dark_clip, eventually):
    job = submit(client, dark_clip(10), "night.mp4", task="dark")
    eventually(lambda: client.get(job).json()["state"] == "finished")
    assert client.get(job).json().items() >= {"done": 10, "total": 10, "task": "dark", "changed": True}.items()
    result = client.get(f"{job}/result")
    plain = client.post("/api/enhance?task=dark", files={"file": ("night.mp4", dark_clip(10))})
    assert result.content == plain.content
    assert result.headers["content-disposition"] == plain.headers["content-disposition"]
    assert client.get(f"{job}/result", headers={"Range": "bytes=100-"}).content == plain.content[100:]
    assert [client.delete(job).status_code for _ in range(2)] == [204, 404]
    eventually(lambda: not client.stored())


def test_jobs_wait_their_turn_and_are_cancelled(client, dark_clip, eventually):
    running, waiting, last = (submit(client, dark_clip(frames), "a.mp4") for frames in (20_000, 20_000, 10))
    eventually(lambda: client.get(running).json()["seconds_left"])
    assert client.get(waiting).json()["state"] == "queued"
    assert [client.get(f"{job}/result").status_code for job in (running, waiting)] == [409, 409]
    for job in (waiting, running):
        client.delete(job)
    eventually(lambda: client.get(last).json()["state"] == "finished")
    client.delete(last)
    eventually(lambda: not client.stored())


def test_a_failed_job_says_why_and_keeps_no_file(client, dark_jpeg, eventually):
    assert client.post("/api/jobs?strength=9", files={"file": dark_jpeg}).status_code == 422
    job = submit(client, dark_jpeg[:9000], "cut.jpg")
    eventually(lambda: client.get(job).json()["state"] == "failed")
    result = client.get(f"{job}/result")
    assert (result.status_code, result.json()["detail"]) == (422, client.get(job).json()["detail"])
    assert "truncated" in result.text
    eventually(lambda: not client.stored())


def test_a_preview_stops_when_its_client_leaves(client, dark_photo, encode, monkeypatch, eventually):
    begun, left, outcomes, finish = Event(), Event(), [], Original.finished

    def held_up(*arguments):
        begun.set()
        left.wait()
        try:
            outcomes.append(finish(*arguments))
        except CancelledError:
            outcomes.append("stopped")

    monkeypatch.setattr(Original, "finished", held_up)
    client.get("/")
    id = client.post("/uploads", files={"file": encode(dark_photo)}).json()["id"]
    with closing(HTTPConnection(client.base_url.host, client.base_url.port)) as connection:
        headers = {"Content-Type": "application/json", "Cookie": f"unmurk_owner={client.cookies['unmurk_owner']}"}
        connection.request("POST", f"/uploads/{id}/previews/finished?side=600", "{}", headers)
        eventually(begun.is_set)
    eventually(lambda: not client.get("/api/health").json()["requests"])
    left.set()
    eventually(lambda: outcomes)
    assert outcomes == ["stopped"]
    client.post("/uploads/remove", json=[id])


def start_download(client, files, eventually):
    client.get("/")
    ids = [client.post("/uploads", files={"file": (path, content)}).json()["id"] for path, content, _ in files]
    wanted = [{"id": id, "path": path, "options": options} for id, (path, _, options) in zip(ids, files, strict=True)]
    download = "/downloads/" + client.post("/downloads?as_zip=true", json=wanted).json()["id"]
    eventually(lambda: all(member["state"] == "finished" for member in client.get(download).json()["members"]))
    return ids, download


def test_a_zip_is_finished_whatever_is_removed_meanwhile(client, encode, eventually):
    large = encode(np.zeros((2000, 2000, 4), np.uint8), compress_level=0)  # More than the sockets' buffers hold.
    ids, download = start_download(client, [(f"{name}.png", large, {"strength": 0}) for name in "ab"], eventually)
    with client.stream("GET", f"{download}/file") as broken_off:
        next(broken_off.iter_bytes())
    with client.stream("GET", f"{download}/file") as answer:
        chunks = answer.iter_bytes()
        first = next(chunks)
        client.post("/uploads/remove", json=ids)
        client.delete(download)
        assert unzipped(first + b"".join(chunks)) == {"a_unmurk.png": large, "b_unmurk.png": large}
    eventually(lambda: not client.stored())


@linux_only
def test_a_download_that_breaks_off_keeps_no_file_open(client, encode, eventually, request):
    gc.disable()
    request.addfinalizer(gc.enable)
    large = encode(np.zeros((2000, 2000, 4), np.uint8), compress_level=0)
    ids, download = start_download(client, [("a.png", large, {"strength": 0})], eventually)
    with client.stream("GET", f"{download}/file") as broken_off:
        next(broken_off.iter_bytes())
    eventually(lambda: not any("unmurk-serve-" in file.path for file in psutil.Process().open_files()), 10)
    client.post("/uploads/remove", json=ids)
    client.delete(download)
    eventually(lambda: not client.stored())


def test_a_zips_names_are_the_commands(client, dark_photo, encode, run_unmurk, tmp_path, eventually):
    paths = ["trip/a.png", "trip/a.jpg", "trip/day 2/a.png", "trip/夜.png"]
    files = [
        (path, encode(dark_photo[:32, :32], "PNG" if "png" in path else "JPEG"), {"format": "jpg"}) for path in paths
    ]
    for path, content, _ in files:
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_bytes(content)
    run_unmurk("enhance", *paths, "--format", "jpg", cwd=tmp_path)
    expected = {path.relative_to(tmp_path).as_posix(): path.read_bytes() for path in tmp_path.rglob("*_unmurk.jpg")}
    ids, download = start_download(client, [*files, ("/../C:/b.png", *files[0][1:])], eventually)
    archive = unzipped(client.get(f"{download}/file").content)
    assert archive.pop("picture/C_/b_unmurk.jpg")
    assert (len(archive), archive) == (4, expected)
    client.post("/uploads/remove", json=ids)
    eventually(lambda: not client.stored())
