"""Time `unmurk.enhance`, from uint8 array to uint8 array, beside any other networks.

    python benchmarks/speed.py --sizes 1080p 12MP --ours dark fast --onnx peer.onnx --eager package:make_peer

A peer takes float32 N x 3 x H x W. Only its network is timed: an ONNX file on ONNX Runtime and, if it is installed, on
OpenVINO, and a function's torch module in eager mode.
"""

import argparse
import pkgutil
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
from inputs import SIZES, picture

import unmurk
from unmurk.engine.cores import usable_cores

OURS = {
    "dark": ("dark", {}),
    "haze": ("haze", {}),
    "haze-noisy": ("haze", {"denoise": 1}),  # The denoiser runs only where it has work, which this makes sure of.
    "fast": ("dark", {"fast": True}),
    "haze-fast": ("haze", {"fast": True}),
    "best": ("dark", {"best": True}),
    "rsend": ("dark", {"model": "rsend"}),
    "atrous": ("haze", {"model": "atrous"}),
}
LEVEL = {"uint8": 1, "uint16": 257, "float32": 1 / 255}
Contender = tuple[str, Callable[[], object]]


def ours(names: list[str], size: str, dtype: str, device: str) -> Iterator[Contender]:
    for name in names:
        task, options = OURS[name]
        pixels = picture(task, size).astype(dtype) * np.dtype(dtype).type(LEVEL[dtype])
        assert unmurk.Enhancer().analyze(pixels).task == task
        yield f"unmurk {name}", partial(unmurk.enhance, pixels, device=device, **options)


def on_runtimes(path: Path, planes: np.ndarray) -> Iterator[Contender]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cores()
    session = onnxruntime.InferenceSession(path, options)
    yield f"{path.stem}, ONNX Runtime", partial(session.run, None, {session.get_inputs()[0].name: planes})
    del session
    if find_spec("openvino"):
        request = openvino_model(path, planes).create_infer_request()
        yield f"{path.stem}, OpenVINO", partial(request.infer, [planes], share_inputs=True, share_outputs=True)


def openvino_model(path: Path, planes: np.ndarray, **config: str) -> Any:
    sys.modules["openvino_telemetry"] = None  # OpenVINO then reports nothing
    import openvino

    model = openvino.Core().read_model(path)
    model.reshape(list(planes.shape))  # a fixed shape is its fastest case
    return openvino.Core().compile_model(model, "CPU", config)


def peer_input(size: str) -> np.ndarray:
    pixels = picture("dark", size)
    pixels = pixels[: len(pixels) // 12 * 12]  # Zero-DCE++ takes only multiples of 12
    return np.ascontiguousarray(pixels.transpose(2, 0, 1)[None], np.float32) / 255


def eager(name: str, planes: np.ndarray) -> Contender:
    """`name` is one of our own models, or package:function."""
    import torch

    from unmurk.networks.folder import load_network

    network = pkgutil.resolve_name(name)() if ":" in name else load_network(name)
    return f"{name}, eager PyTorch", partial(torch.inference_mode()(network.eval()), torch.from_numpy(planes))


def milliseconds(run: Callable[[], object], seconds: float) -> list[float]:
    times: list[float] = []
    while sum(times) < 1000 * seconds or (len(times) < 3 and times[0] < 10_000):
        started = time.perf_counter()
        run()
        times.append(1000 * (time.perf_counter() - started))
    return times


def contenders(arguments: argparse.Namespace, size: str) -> Iterator[Contender]:
    yield from ours(arguments.ours, size, arguments.dtype, arguments.device)
    planes = peer_input(size)
    for path in arguments.onnx:
        yield from on_runtimes(path, planes)
    for name in arguments.eager:
        yield eager(name, planes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=list(SIZES)[:3])
    parser.add_argument("--ours", nargs="*", choices=OURS, default=list(OURS)[:6])
    parser.add_argument("--dtype", choices=LEVEL, default="uint8")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--onnx", nargs="*", type=Path, default=[])
    parser.add_argument("--eager", nargs="*", default=[])
    parser.add_argument("--seconds", type=float, default=1.5, help="how long to repeat each one")
    arguments = parser.parse_args()
    print("| Size | Contender | Best ms | Median ms | Runs |\n|---|---|---|---|---|")
    for size in arguments.sizes:
        for name, run in contenders(arguments, size):
            times = milliseconds(run, arguments.seconds)
            print(f"| {size} | {name} | {min(times):.1f} | {np.median(times):.1f} | {len(times)} |", flush=True)
            del run
            time.sleep(0.3)  # lets a runtime's idle threads stop spinning


if __name__ == "__main__":
    main()
