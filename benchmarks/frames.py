"""Frames per second for many small pictures through the library, beside any other networks.

    python benchmarks/frames.py --ours dark fast --onnx peer.onnx

Pictures and peers are those of speed.py. A peer is timed on its network alone, in each runtime's way for throughput.
"""

import argparse
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from inputs import SIZES, picture
from speed import OURS, Contender, milliseconds, openvino_model, peer_input

import unmurk
from unmurk.engine.cores import usable_cores

FRAMES = 16


def ours(name: str, size: str) -> Iterator[Contender]:
    task, options = OURS[name]
    enhancer, frames = unmurk.Enhancer(**options), [picture(task, size, seed) for seed in range(FRAMES)]
    yield f"unmurk {name}, a loop", lambda: [enhancer(frame).shape for frame in frames]
    yield f"unmurk {name}, map", lambda: [result.shape for result in enhancer.map(frames)]
    if find_spec("torch"):
        import torch

        batch = torch.from_numpy(np.stack(frames)).movedim(-1, 1).contiguous()
        yield f"unmurk {name}, a uint8 tensor", partial(enhancer, batch)


def on_runtimes(path: Path, planes: np.ndarray) -> Iterator[Contender]:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    feeds = [{session.get_inputs()[0].name: planes}] * FRAMES
    with ThreadPoolExecutor(usable_cores()) as pool:
        yield f"{path.stem}, ONNX Runtime", lambda: list(pool.map(partial(session.run, None), feeds))
    if find_spec("openvino"):
        compiled = openvino_model(path, planes, PERFORMANCE_HINT="THROUGHPUT")
        import openvino

        queue = openvino.AsyncInferQueue(compiled)

        def run() -> None:
            for _ in range(FRAMES):
                queue.start_async([planes], share_inputs=True)
            queue.wait_all()

        yield f"{path.stem}, OpenVINO", run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--size", choices=SIZES, default="600x400")
    parser.add_argument("--ours", nargs="*", choices=OURS, default=["dark", "haze-noisy", "fast"])
    parser.add_argument("--onnx", nargs="*", type=Path, default=[])
    parser.add_argument("--seconds", type=float, default=1.5, help="how long to repeat each one")
    arguments = parser.parse_args()
    groups = [ours(name, arguments.size) for name in arguments.ours]
    groups += [on_runtimes(path, peer_input(arguments.size)) for path in arguments.onnx]
    print("| Contender | Best frames/s | Median |\n|---|---|---|")
    for name, run in (contender for group in groups for contender in group):
        rates = 1000 * FRAMES / np.array(milliseconds(run, arguments.seconds))
        print(f"| {name} | {rates.max():.0f} | {np.median(rates):.0f} |", flush=True)
        time.sleep(0.3)  # lets a runtime's idle threads stop spinning


if __name__ == "__main__":
    main()
