"""The CPU time of the command's options for shoots on 24 MP JPEGs, against a plain run. And what flushing costs.

python benchmarks/shoots.py [--photos 8] [--fast] [--only NAME ...]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
from inputs import picture
from PIL import Image

from unmurk.atomic import atomic_write

RUNS = {
    "plain": [],
    "series": ["--series"],
    "like": ["--like", "in/0.jpg"],
    "amounts": ["--exposure", "0.5", "--dehaze", "0.5", "--white-balance", "1"],
    "long-edge": ["--long-edge", "2048"],
    "16-bit": ["--format", "tif", "--depth", "16"],
    "heic": ["--format", "heic"],
    "compare": ["--compare"],
}
_SMALL_FILES = 200


def cpu_seconds(arguments: list[str], folder: Path) -> float:
    """Of the command and its workers. It does not wait for those, so they are watched from here."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-m", "unmurk", "enhance", "--threads", "1", "--overwrite", *arguments]
    spent: dict[int, float] = {}
    with psutil.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                spent |= {each.pid: sum(each.cpu_times()[:2]) for each in (process, *process.children(recursive=True))}
            time.sleep(0.05)
    assert process.returncode == 0
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return max(sum(spent.values()), sum(after[:2]) - sum(before[:2]))


def flush_milliseconds(folder: Path, *, durable: bool) -> float:
    started = time.perf_counter()
    for number in range(_SMALL_FILES):
        with atomic_write(folder / f"{durable}{number}", durable=durable) as partial:
            partial.write_bytes(bytes(50_000))
    return 1000 * (time.perf_counter() - started) / _SMALL_FILES


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=8)
    parser.add_argument("--fast", action="store_true")
    parser.add_argument("--only", nargs="*", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(dir=".") as name:
        folder = Path(name)
        plain, flushed = (flush_milliseconds(folder, durable=durable) for durable in (False, True))
        print(f"A 50 kB file takes {plain:.2f} ms to write, and {flushed:.2f} ms with its flush.\n")
        (folder / "in").mkdir()
        Image.fromarray(picture("dark", "48MP")[:4000, :6000]).save(folder / "in/0.jpg", quality=92)
        for number in range(1, arguments.photos):
            (folder / f"in/{number}.jpg").hardlink_to(folder / "in/0.jpg")
        print("| Run | CPU seconds a photo | Against plain |\n|---|---|---|")
        seconds = {}
        for run in dict.fromkeys(["plain", *arguments.only]):
            seconds[run] = cpu_seconds(["in", "-o", run, *RUNS[run], *["--fast"] * arguments.fast], folder)
            print(
                f"| {run} | {seconds[run] / arguments.photos:.2f} | {seconds[run] / seconds['plain']:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()
