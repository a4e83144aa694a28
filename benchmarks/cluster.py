"""What a run on Ray costs over a local one. Linux only.

python benchmarks/cluster.py overhead [--files N --size WxH]
python benchmarks/cluster.py driver [--files N]

Each prints rows of the tables in docs/scale.md.
"""

import argparse
import io
import os
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil
from PIL import Image

import unmurk
from unmurk.engine.cores import usable_cores

MODES = {"local": [], "ray": ["--ray", "local"]}
RUNS = {"600x400": 800, "1920x1080": 100, "4032x3024": 20}  # Files of each size: some seconds of work on two cores.
DRIVER_FILES = 40_000  # Two waves.


@dataclass
class Run:
    began: float
    seconds: float = 0
    peak_megabytes: float = 0  # Of the command's own process, which is the driver on Ray.
    cpu_seconds: float = 0


def enhance(source: Path, output: Path, options: list[str], files: int) -> Run:
    command = [sys.executable, "-m", "unmurk", "enhance", source, "-o", output, "--json", *options]
    run, report = Run(time.time()), output.with_suffix(".jsonl")
    with report.open("w") as lines, psutil.Popen(command, stdout=lines, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error, OSError, TypeError):
                peak = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())
                run.peak_megabytes, run.cpu_seconds = int(peak[1]) * 1024 / 1e6, sum(process.cpu_times()[:2])
            time.sleep(0.1)
    run.seconds = time.time() - run.began
    assert len(report.read_text().splitlines()) == files
    return run


def fill(folder: Path, files: int, per_folder: int, content: bytes) -> None:
    for number in range(files):
        path = folder / f"flight_{number // per_folder:04}" / f"DJI_20240501_{number:07}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)


def overhead(scratch: Path, arguments: argparse.Namespace) -> None:
    print("| Files | Local | On Ray | Overhead after start-up | Start-up that Ray adds | Files a second a core |")
    for size in [arguments.size] if arguments.size else RUNS:
        files = arguments.files or RUNS.get(size, 100)
        (local_start, local), (ray_start, ray) = timed(scratch / size, size, files, arguments.per_folder)
        cells = [f"{files:,} at {size}", f"{local:.1f} s", f"{ray:.1f} s", f"{ray / local - 1:.0%}"]
        cells += [f"{ray_start - local_start:.0f} s", f"{(files - usable_cores()) / ray / usable_cores():.1f}"]
        print(f"| {' | '.join(cells)} |", flush=True)


def timed(scratch: Path, size: str, files: int, per_folder: int) -> Iterator[tuple[float, float]]:
    """For each mode, the seconds to the first result on the disk, and from that to the last."""
    width, height = map(int, size.split("x"))
    photo = io.BytesIO()
    Image.open(Path(unmurk.__file__).with_name("sample.jpg")).resize((width, height)).save(photo, "JPEG", quality=90)
    fill(scratch / "in", files, per_folder, photo.getvalue())
    os.sync()
    for mode, options in MODES.items():
        run = enhance(scratch / "in", scratch / mode, options, files)
        written = [path.stat().st_mtime for path in (scratch / mode).glob("*/*.jpg")]
        assert len(written) == files
        yield min(written) - run.began, max(written) - min(written)


def driver(scratch: Path, arguments: argparse.Namespace) -> None:
    """Empty files are listed, planned, sent to a worker and reported like pictures, and take no time to fail."""
    counts = 2, arguments.files or DRIVER_FILES
    for files in counts:
        fill(scratch / f"in{files}", files, arguments.per_folder, b"")
    print(f"| Peak memory | 2 files | {counts[1]:,} files | CPU for each file |")
    for mode, options in MODES.items():
        few, many = (enhance(scratch / f"in{files}", scratch / f"{mode}{files}", options, files) for files in counts)
        each = 1000 * (many.cpu_seconds - few.cpu_seconds) / counts[1]
        print(f"| {mode} | {few.peak_megabytes:.0f} MB | {many.peak_megabytes:.0f} MB | {each:.2f} ms |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["overhead", "driver"])
    parser.add_argument("--files", type=int)
    parser.add_argument("--per-folder", type=int, default=1000)
    parser.add_argument("--size", help="such as 600x400; by default, three sizes")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch:
        {"overhead": overhead, "driver": driver}[arguments.measure](Path(scratch), arguments)


if __name__ == "__main__":
    main()
