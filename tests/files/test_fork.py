"""Every codec works in a forked child of a process that has used it, and the child can exit."""

import subprocess
import sys

import imagecodecs
import pytest
from files.builders import dng, encoded, heic

PROGRAM = """
import multiprocessing, os, sys
from pathlib import Path
import unmurk

def restore(source, folder="pool"):
    name = source.name + unmurk.files.output_suffix(source, unmurk.files.FileOptions())
    unmurk.files.restore_file(source, Path(folder, name), unmurk.Enhancer("dark", fast=True, threads=2))

sources = sorted(Path().glob("a.*"))
for source in sources:
    restore(source, "parent")
if not os.fork():
    for source in sources:
        restore(source, "child")
    sys.exit()
assert os.wait()[1] == 0
with multiprocessing.get_context("fork").Pool(1) as pool:
    pool.map(restore, sources)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="other systems have no safe fork")
def test_children_write_what_their_parent_does(tmp_path, dark):
    pixels = dark[:64, :96].copy()
    files = {name.lower(): encoded(pixels, name) for name in ("JPEG", "PNG", "TIFF", "WEBP", "AVIF", "GIF", "BMP")}
    files |= {"heic": heic(pixels), "dng": dng(pixels), "jxl": imagecodecs.jpegxl_encode(pixels, 90)}
    for suffix, data in files.items():
        (tmp_path / f"a.{suffix}").write_bytes(data)
    subprocess.run([sys.executable, "-c", PROGRAM], cwd=tmp_path, check=True, timeout=180)
    parent, child, pool = (
        {path.name: path.read_bytes() for path in (tmp_path / folder).iterdir()}
        for folder in ("parent", "child", "pool")
    )
    assert len(parent) == len(files)
    assert parent == child == pool
