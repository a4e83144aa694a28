"""Inputs and outputs in a real S3-compatible server."""

import select
import socket
import subprocess
import sys

import pytest

NAMES = ["a.jpg", "deep/er/b [1]*.png", "deep/c d+é%20.jpg"]
JOBS = """
import sys
from unmurk import Settings
from unmurk.batch.jobs import jobs_among
from unmurk.batch.plan import Planner
from unmurk.files import FileOptions
for job in jobs_among(Planner([sys.argv[1]], sys.argv[2], Settings(), FileOptions()), lambda outcome: None):
    print(job.source.name)
"""


def test_a_bucket_gives_the_results_and_the_report_of_a_folder(pictures, enhance, contents, s3_server, bucket, objects):
    pictures(*(f"in/{name}" for name in NAMES))
    originals = contents("in") | {"empty.jpg": b"", "notes.txt": b"text"}
    for name, content in originals.items():
        s3_server.pipe_file(f"{bucket}/in/{name}", content)
    enhance("in", "-o", "local", "--compare")

    first = enhance(f"{bucket}/in/", "-o", f"{bucket}/out", "--compare")
    others = {f"{bucket}/in/empty.jpg": "failed", f"{bucket}/in/notes.txt": "skipped"}
    assert (first.returncode, first.statuses) == (1, {f"{bucket}/in/{name}": "restored" for name in NAMES} | others)
    assert objects(f"{bucket}/out") == contents("local")
    assert objects(f"{bucket}/in") == originals

    second = enhance(f"{bucket}/in", "-o", f"{bucket}/out", "--compare")
    assert second.statuses == dict.fromkeys(first.statuses, "skipped") | others


def test_one_object_goes_up_down_and_beside_itself(pictures, enhance, contents, bucket, objects):
    pictures("a.png")
    assert enhance("a.png", "-o", f"{bucket}/x/b.png", "--strength", "0").returncode == 0
    assert enhance(f"{bucket}/x/b.png").returncode == 0
    assert enhance(f"{bucket}/x/b.png", "-o", "down").returncode == 0
    assert objects(f"{bucket}/x")["b_unmurk.png"] == contents("down")["b.png"]


def test_an_input_object_is_never_overwritten(enhance, encoded, s3_server, bucket, objects):
    originals = {"in/a.jpg": encoded("a.jpg", 1), "in/old/a.jpg": encoded("a.jpg", 2)}
    for name, content in originals.items():
        s3_server.pipe_file(f"{bucket}/{name}", content)
    assert enhance(f"{bucket}/in", "-o", f"{bucket}/in/old", "--overwrite").returncode == 1
    assert enhance(f"{bucket}/in", "-o", f"{bucket.replace('s3:', 's3a:')}/in/", "--overwrite").returncode == 2
    assert objects(bucket) == originals


def test_listings_longer_than_a_page_are_read_to_the_end(enhance, encoded, s3_server, bucket):
    names = [f"{number:04}.txt" for number in range(1030)]
    s3_server.pipe({f"{bucket}/in/{name}": b"" for name in names}, batch_size=8)
    s3_server.pipe_file(f"{bucket}/in/last.jpg", encoded("a.jpg"))
    result = enhance(f"{bucket}/in", "-o", f"{bucket}/out")
    assert result.statuses == {f"{bucket}/in/{name}": "skipped" for name in names} | {
        f"{bucket}/in/last.jpg": "restored"
    }


@pytest.mark.parametrize("count", [3, 12])  # Few objects are asked for by name, and more by a listing.
def test_a_rerun_on_a_bucket_redoes_what_is_outdated_and_keeps_what_is_not_ours(
    enhance, encoded, s3_server, bucket, objects, count
):
    s3_server.pipe({f"{bucket}/in/{number}.jpg": encoded("a.jpg", number) for number in range(count)})
    arguments = (f"{bucket}/in", "-o", f"{bucket}/out")
    first = enhance(*arguments)
    s3_server.pipe({f"{bucket}/in/0.jpg": encoded("a.jpg", 50), f"{bucket}/out/1.jpg": b"edited"})
    before = objects(f"{bucket}/out")
    second = enhance(*arguments)
    changed = {f"{bucket}/in/0.jpg": "restored", f"{bucket}/in/1.jpg": "failed"}
    assert (second.returncode, second.statuses) == (1, dict.fromkeys(first.statuses, "skipped") | changed)
    assert [name for name, content in objects(f"{bucket}/out").items() if content != before[name]] == ["0.jpg"]
    planned = subprocess.run([sys.executable, "-c", JOBS, *arguments[::2]], capture_output=True, text=True, check=True)
    assert planned.stdout.split() == ["1.jpg"]  # No other object is downloaded again.


@pytest.mark.parametrize("as_output", [False, True])
def test_a_missing_bucket_is_named_and_not_created(pictures, enhance, s3_server, bucket, as_output):
    pictures("a.jpg")
    result = enhance("a.jpg", "-o", "s3://absent/out") if as_output else enhance("s3://absent/in", "-o", "out")
    assert result.returncode == 1
    assert "s3://absent" in result.stderr
    assert "bucket does not exist" in result.stderr
    assert not s3_server.exists("absent")


def test_an_unreachable_store_is_one_clear_line(here, enhance, bucket, closed_port, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{closed_port}")
    result = enhance(f"{bucket}/in", "-o", "out")
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert f"127.0.0.1:{closed_port}" in result.stderr


def test_missing_credentials_are_named_without_asking_the_metadata_service(here, enhance, bucket, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"http://127.0.0.1:{stand_in.getsockname()[1]}")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_EC2_METADATA_DISABLED"):
            monkeypatch.delenv(name)
        result = enhance(f"{bucket}/in", "-o", "out")
        assert select.select([stand_in], [], [], 0)[0] == []
    assert result.returncode == 1
    assert "AWS_ACCESS_KEY_ID" in result.stderr
