"""CPU time to read and write each format on one thread, beside its codec called with no checks and no metadata.

python benchmarks/formats.py [--size 12MP] [--only NAME...] [FILE...]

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
import tifffile
from inputs import SIZES, picture

from unmurk.media.codec import WriteOptions
from unmurk.media.codecs import heic
from unmurk.media.formats import identify
from unmurk.media.stills import read_picture, write_picture


def write_png(path: Path, pixels: np.ndarray) -> None:
    path.write_bytes(imagecodecs.png_encode(pixels, 2))


def write_tiff(path: Path, pixels: np.ndarray) -> None:
    tifffile.imwrite(path, pixels, compression="zlib", compressionargs={"level": 2}, predictor=True, maxworkers=1)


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
    "PNG": lambda path: imagecodecs.png_decode(path.read_bytes()),
    "TIFF": partial(tifffile.imread, maxworkers=1),
    "HEIC": lambda path: np.asarray(pi_heif.open_heif(path, convert_hdr_to_8bit=False)),
    "camera RAW": read_raw,
}
MADE = {
    "8.png": write_png,
    "16.png": write_png,
    "8.tif": write_tiff,
    "16.tif": write_tiff,
    "8.heic": write_heic,
    "16.dng": write_dng,
}


def milliseconds(function: Callable[..., object], *arguments: object) -> float:
    """The better of two calls, since the first may import or compile."""
    return 1000 * min(timeit.repeat(lambda: function(*arguments), number=1, repeat=2, timer=time.process_time))


def report(name: str, ours: float, bare: float) -> None:
    print(f"{name:24} {ours:7.0f} ms, codec {bare:7.0f} ms, {ours / bare:.2f}x", flush=True)


def time_reading(path: Path) -> None:
    report(f"read {path.name}", milliseconds(read_picture, path), milliseconds(READERS[identify(path).name], path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--size", choices=SIZES, default="12MP")
    parser.add_argument("--only", nargs="*", choices=MADE, default=list(MADE), help="by depth and suffix")
    arguments = parser.parse_args()
    shallow = picture("dark", arguments.size) * np.uint8(3)
    deep = shallow * np.uint16(256) + np.random.default_rng(0).integers(0, 256, shallow.shape, np.uint16)
    with tempfile.TemporaryDirectory() as folder:
        for name in arguments.only:
            path = Path(folder, name)
            bare = milliseconds(MADE[name], path, deep if name.startswith("16") else shallow)
            time_reading(path)
            if (codec := identify(path)).writable:
                size, result, read = path.stat().st_size, path.with_stem("result"), read_picture(path)
                read.frames[0].stored = None  # Or a TIFF's strips would only be copied.
                report(
                    f"write {name}",
                    milliseconds(write_picture, read, codec, result, WriteOptions()),
                    bare,
                )
                print(f"{'':24} {result.stat().st_size / size:.2f} times the bytes")
    for path in arguments.files:
        time_reading(path)


if __name__ == "__main__":
    main()
