import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Timer

import pytest
from systems import WINDOWS

from unmurk.atomic import atomic_write
from unmurk.files import is_media

KILLED_WRITER = """
import os, sys
from unmurk.atomic import atomic_write
with atomic_write(sys.argv[1]) as partial:
    partial.write_bytes(b"half of a long file")
    os.kill(os.getpid(), 9)
"""


def test_a_failure_keeps_the_old_file_and_leaves_nothing_else(tmp_path):
    path = tmp_path / "a.jpg"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), atomic_write(path) as partial:
        partial.write_text("new")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_what_killed_writers_leave_is_no_input_and_is_used_up(tmp_path):
    path = tmp_path / "a.jpg"
    for _ in range(2):
        subprocess.run([sys.executable, "-c", KILLED_WRITER, path], check=False)
    (left,) = tmp_path.iterdir()
    assert not is_media(left)
    with atomic_write(path) as partial, partial.open("a") as file:
        file.write("whole")
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "whole"


def test_writers_of_one_file_never_mix(tmp_path):
    path = tmp_path / "a.jpg"

    def write(letter):
        with atomic_write(path) as partial, partial.open("ab", buffering=0) as file:
            for _ in range(200):
                file.write(letter.encode())
            return partial.read_text()

    with ThreadPoolExecutor(4) as pool:
        assert all(text == text[0] * 200 for text in pool.map(write, "abcdefgh"))
    assert len(path.read_text()) == 200


def test_a_program_that_is_reading_the_old_file_is_no_obstacle(tmp_path):
    """On Windows it is waited for, as a virus scanner must be."""
    path = tmp_path / "a.jpg"
    path.write_text("old")
    with path.open() as reader, atomic_write(path) as partial:
        partial.write_text("new")
        Timer(0.1, reader.close).start()
    assert path.read_text() == "new"


def test_the_longest_name_can_be_written(tmp_path):
    path = tmp_path / ("é" * 125 + ".jpg")
    with atomic_write(path) as partial:
        partial.write_text("x")
    assert path.exists()


def test_a_file_renamed_while_its_lock_is_checked_is_no_error(tmp_path):
    path = tmp_path / "a.jpg"

    def write(_):
        with atomic_write(path, durable=False) as partial:
            partial.write_text("whole")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(1500)))
    assert [file.read_text() for file in tmp_path.iterdir()] == ["whole"]


def test_content_reaches_the_disk_before_the_name_and_new_folders_before_both(tmp_path, monkeypatch):
    path, flushed, fsync = tmp_path / "new" / "a.jpg", [], os.fsync

    def watched(descriptor):
        flushed.append((os.fstat(descriptor).st_ino, path.exists()))
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", watched)
    with atomic_write(path) as partial:
        partial.write_text("whole")
    above, file, folder = (each.stat().st_ino for each in (tmp_path, path, path.parent))
    # Windows opens no folder.
    assert flushed == ([(file, False)] if WINDOWS else [(above, False), (file, False), (folder, True)])
