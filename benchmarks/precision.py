"""Score a model with its 8-bit graphs and in float32, on the same pairs.

    python benchmarks/precision.py ../shared/data/lolv1 rsend

The last column is the RMS distance between the two results, in 8-bit levels.
"""

import argparse
from functools import partial

import numpy as np

import unmurk
from unmurk.engine.backend import OnnxBackend
from unmurk.evaluation.metrics import psnr, ssim
from unmurk.evaluation.pairs import find_pairs, read_pair


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("pairs")
    parser.add_argument("model")
    parser.add_argument("--dtype", choices=["uint8", "uint16"], default="uint8")
    arguments = parser.parse_args()
    backends = (partial(OnnxBackend, device="cpu", int8=int8) for int8 in (False, True))
    enhancers = [unmurk.Enhancer(model=arguments.model, backend=backend) for backend in backends]
    rows, white = [], np.iinfo(arguments.dtype).max
    for degraded, reference in map(read_pair, find_pairs(arguments.pairs)):
        pixels = (degraded * (white / np.iinfo(degraded.dtype).max)).round().astype(arguments.dtype)
        exact, quick = (enhancer(pixels) / white for enhancer in enhancers)
        scores = [metric(result, reference) for result in (exact, quick) for metric in (psnr, ssim)]
        rows.append([*scores, 255 * np.sqrt(np.mean((exact - quick) ** 2))])
    print("| Float32 | 8 bits | Levels apart |\n|---|---|---|")
    print("| {:.2f} dB, {:.4f} | {:.2f} dB, {:.4f} | {:.2f} |".format(*np.mean(rows, 0)))


if __name__ == "__main__":
    main()
