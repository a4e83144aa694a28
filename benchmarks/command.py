"""Time `unmurk enhance` as a whole process, on one photo of each size and on a folder (Linux).

python benchmarks/command.py [--photos 100]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from inputs import SIZES, picture
from PIL import Image

IMPORTS = "import click, imagecodecs, llvmlite.binding, numpy, onnxruntime, simplejpeg"
# The least that any tool must do for a folder: decode each photo, and encode a restored one, which has more bytes.
CODEC_ONLY = """
import os, pathlib, sys, imagecodecs, simplejpeg
from concurrent.futures import ThreadPoolExecutor
folder, out = map(pathlib.Path, sys.argv[1:])
restored = simplejpeg.decode_jpeg((out / "0.jpg").read_bytes())
def again(path):
    simplejpeg.decode_jpeg(path.read_bytes())
    (out / f"again-{path.name}").write_bytes(imagecodecs.jpeg8_encode(restored, 95, subsampling="420"))
with ThreadPoolExecutor(os.process_cpu_count()) as pool:
    list(pool.map(again, folder.iterdir()))
"""
# A child's peak memory starts at its parent's, so a small process starts the one that is measured.
MEASURE = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, capture_output=True)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def report(name: str, arguments: list[object], runs: int, **variables: str) -> None:
    command = [sys.executable, "-c", MEASURE, sys.executable, *map(str, arguments)]
    quiet = os.environ | {"ORT_DISABLE_TELEMETRY": "1"} | variables
    results = [[*map(float, subprocess.check_output(command, env=quiet).split())] for _ in range(runs)]
    seconds, megabytes = min(results)
    print(f"| {name} | {seconds:.2f} | {megabytes:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=100, help="12 MP photos in the folder")
    parser.add_argument("--sizes", nargs="*", choices=SIZES, default=list(SIZES))
    arguments = parser.parse_args()
    print("| Run | Best seconds | Peak MB |\n|---|---|---|")
    report(IMPORTS, ["-c", IMPORTS], 7)
    with tempfile.TemporaryDirectory() as scratch:
        photo, folder, out = (Path(scratch) / name for name in ("photo.jpg", "in", "out"))
        enhance = ["-m", "unmurk", "enhance", "--overwrite", "-o", out]
        for size in arguments.sizes:
            Image.fromarray(picture("dark", size)).save(photo, quality=95)
            for options in ([], ["--fast"]):
                name, run = " ".join([size, *options]), [*enhance, photo, *options]
                report(name, run, 7 if size == "600x400" else 3)
                if size == "600x400":
                    report(f"{name}, the first run", run, 1, XDG_CACHE_HOME=tempfile.mkdtemp(dir=scratch))
        if arguments.photos:
            folder.mkdir()
            out.mkdir(exist_ok=True)
            Image.fromarray(picture("dark", "12MP")).save(photo, quality=95)
            for index in range(arguments.photos):
                shutil.copy(photo, folder / f"{index}.jpg")
            report(f"{arguments.photos} x 12MP --fast", [*enhance, folder, "--fast"], 2)
            report(f"{arguments.photos} x 12MP, decode and encode only", ["-c", CODEC_ONLY, folder, out], 2)


if __name__ == "__main__":
    main()
