"""CPU time to read, write and restore each format on one thread, beside its codec with no checks and no metadata.

python benchmarks/formats.py [--size 12MP] [--only NAME...] [--rounds 5] [FILE...]

FILEs, in HEIC or RAW, are timed as well as the pictures that are made here.
"""

import argparse
import io
import os
import tempfile
import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path

os.environ["OMP_NUM_THREADS"] = "1"  # LibRaw's idle threads would spin.

import imagecodecs
import numpy as np
import pi_heif
import pillow_heif
import rawpy
import simplejpeg
import tifffile
from inputs import SIZES, picture

from unmurk import Enhancer
from unmurk.files import restore_file
from unmurk.media.codec import WriteOptions
from unmurk.media.codecs import heic
from unmurk.media.formats import identify
from unmurk.media.stills import read_picture, write_picture


def write_jpeg(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(imagecodecs.jpeg8_encode(pixels, 95, subsampling="420"))


def write_png(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(imagecodecs.png_encode(pixels, 1))


def write_tiff(path: Path, pixels: np.ndarray) -> None:
    tifffile.imwrite(path, pixels, compression="zlib", compressionargs={"level": 1}, predictor=True, maxworkers=1)


def write_heic(path: Path, pixels: np.ndarray) -> None:
    options = {"quality": heic.QUALITY, "enc_params": {"preset": "fast", "x265:pools": 1, "x265:frame-threads": 1}}
    pillow_heif.encode("RGB", pixels.shape[1::-1], pixels.tobytes(), path, **options)


def write_dng(path: Path, pixels: np.ndarray) -> None:
    rows, columns = np.ogrid[: pixels.shape[0], : pixels.shape[1]]
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    tifffile.imwrite(path, pixels[rows, columns, rows % 2 + columns % 2], photometric=32803, extratags=tags)


def read_raw(path: Path) -> np.ndarray:
    with rawpy.imread(io.BytesIO(path.read_bytes())) as raw:
        return raw.postprocess(use_camera_wb=True, no_auto_bright=True, output_bps=16)


READERS: dict[str, Callable[[Path], object]] = {
    "JPEG": lambda path: simplejpeg.decode_jpeg(path.read_bytes()),
    "PNG": lambda path: imagecodecs.png_decode(path.read_bytes()),
    "TIFF": partial(tifffile.imread, maxworkers=1),
    "HEIC": lambda path: np.asarray(pi_heif.open_heif(path, convert_hdr_to_8bit=False)),
    "camera RAW": read_raw,
}
MADE = {
    "8.jpg": write_jpeg,
    "8.png": write_png,
    "16.png": write_png,
    "8.tif": write_tiff,
    "16.tif": write_tiff,
    "8.heic": write_heic,
    "16.dng": write_dng,
}


def milliseconds(calls: list[Callable[[], object]], rounds: int) -> np.ndarray:
    """The best time of each. They take turns, so that a machine whose speed drifts slows them alike."""
    times = [[timeit.timeit(call, number=1, timer=time.process_time) for call in calls] for _ in range(rounds)]
    return 1000 * np.min(times, axis=0)


def report(path: Path, folder: Path, rounds: int, write_bare: Callable[[], None] | None = None) -> None:
    """A row of the table. HEIC and RAW are restored into TIFF, as the command does."""
    codec, result = identify(path), folder / f"result{path.suffix}"
    restored = result if codec.writable and not codec.extra else result.with_suffix(".tif")
    calls = [partial(restore_file, path, restored, Enhancer("dark", fast=True, threads=1))]
    calls += [partial(read_picture, path), partial(READERS[codec.name], path)]
    if write_bare and codec.writable:
        read = read_picture(path)
        read.frames[0].stored = None  # Or a TIFF's strips would only be copied.
        calls += [partial(write_picture, read, codec, result, WriteOptions()), write_bare]
    whole, *parts = milliseconds(calls, rounds)
    reading, writing, *_ = *(f"{ours:.0f} ({bare:.0f})" for ours, bare in np.reshape(parts, (-1, 2))), ""
    print(f"| {path.name} | {reading} | {writing} | {whole:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--size", choices=SIZES, default="12MP")
    parser.add_argument("--only", nargs="*", choices=MADE, default=list(MADE), help="by depth and suffix")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()
    shallow = picture("dark", arguments.size) * np.uint8(3)
    deep = shallow * np.uint16(256) + np.random.default_rng(0).integers(0, 256, shallow.shape, np.uint16)
    print("| In ms | Reading (its codec) | Writing (its codec) | Restoring with --fast |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            path = Path(folder, name)
            write_bare = partial(MADE[name], path, deep if name.startswith("16") else shallow)
            write_bare()
            report(path, path.parent, arguments.rounds, write_bare)
        for path in arguments.files:
            report(path, Path(folder), arguments.rounds)


if __name__ == "__main__":
    main()
