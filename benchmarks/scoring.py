"""Time each part of an evaluation on one core, beside scikit-image and beside its bare arithmetic.

OMP_NUM_THREADS=1 python benchmarks/scoring.py

The arithmetic of SSIM is its filters' multiply-adds, at the rate of this core's float64 matrix product. That of
CIEDE2000 is the roots and trigonometry in its formula, as NumPy takes them.
"""

import time
import timeit
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from skimage import color, data, metrics

from unmurk.evaluation import look
from unmurk.evaluation.colour import ciede2000
from unmurk.evaluation.metrics import score
from unmurk.evaluation.niqe import niqe
from unmurk.media import read_rgb

SSIM_MULTIPLY_ADDS = 3 * 4 * 2 * 11  # for a pixel: channels, moments, directions and taps
CIEDE2000_CALLS = {np.cbrt: 6, np.sqrt: 9, np.cos: 6, np.arctan: 2, np.exp: 1}  # for a pixel


def milliseconds(work: Callable[[], object], runs: int = 5) -> float:
    return 1000 * min(timeit.repeat(work, timer=time.process_time, number=1, repeat=runs))


def scikit_scores(result: np.ndarray, reference: np.ndarray) -> None:
    metrics.peak_signal_noise_ratio(reference, result)
    metrics.structural_similarity(result, reference, gaussian_weights=True, use_sample_covariance=False, channel_axis=2)


def scikit_ciede2000(result: np.ndarray, reference: np.ndarray) -> None:
    color.deltaE_ciede2000(color.rgb2lab(result), color.rgb2lab(reference))


def look_measures(result: np.ndarray, photo: np.ndarray) -> None:
    looks = look.Look(photo), look.Look(result)
    for measure in look.OF_A_RESULT:
        measure(*looks)


def main() -> None:
    reference = data.coffee()
    pair, pixels = (reference // 2, reference), reference.size // 3
    matrix, values = np.ones((500, 500)), np.linspace(0.1, 3, pixels, dtype=np.float32)
    filters = milliseconds(lambda: matrix @ matrix) / 500**3 * SSIM_MULTIPLY_ADDS * pixels
    functions = sum(n * milliseconds(partial(each, values, out=values.copy())) for each, n in CIEDE2000_CALLS.items())
    with TemporaryDirectory() as folder:
        Image.fromarray(reference).save(path := Path(folder, "1.png"))
        rows = {
            "Reading two PNGs": [2 * milliseconds(partial(read_rgb, path))],
            "PSNR, SSIM, MSE, MAE, AD and MD": [
                *(milliseconds(partial(f, *pair)) for f in (score, scikit_scores)),
                filters,
            ],
            "CIEDE2000": [*(milliseconds(partial(f, *pair)) for f in (ciede2000, scikit_ciede2000)), functions],
            "NIQE": [milliseconds(partial(niqe, reference))],
            "The five measures of real photos": [milliseconds(partial(look_measures, *pair))],
        }
    print("| At 600x400, in ms | unmurk | scikit-image | The arithmetic alone |\n|---|---|---|---|")
    for name, times in rows.items():
        print("|", " | ".join([name, *(f"{each:.1f}" for each in times), "", ""][:4]), "|")


if __name__ == "__main__":
    main()
