"""Does DETR find more in restored pictures? Prints the tables of docs/detector.md.

It needs the train extra, and `pip install transformers pycocotools`. COCO is the 2017 release as downloaded, or just
its two `instances_*.json` and the pictures that pictures.txt lists. WORK keeps the boxes, so the same command resumes.
"""

import argparse
from functools import cache
from pathlib import Path

import numpy as np
from damage import DAMAGE
from detect import CONDITIONS, METHODS, cache_of, detect_all, read_cache

from unmurk.evaluation.intervals import RESAMPLES, draw_counts, interval

PICTURES = Path(__file__).with_name("pictures.txt").read_text().split()
SPLITS = {"val2017": "that DETR never saw", "train2017": "that DETR was trained on"}


def precisions(coco: Path, work: Path, split: str) -> dict[tuple[str, str], np.ndarray]:
    """For each finished condition, the AP of the pictures and then of each resample. All get the same resamples."""
    from precision import average_precision, match, read_labels

    ids = {picture: int(Path(picture).stem) for picture in PICTURES if picture.startswith(split)}
    labels = read_labels(coco, split, list(ids.values()))
    counts = np.vstack([np.ones(len(ids)), draw_counts(len(ids), RESAMPLES, np.random.default_rng(0))])
    print(f"\n{len(ids)} pictures of {split}, {SPLITS[split]}, with {len(labels.anns)} boxes\n")
    caches = {condition: read_cache(cache_of(work, condition)) for condition in CONDITIONS}
    return {
        condition: average_precision(match(labels, {ids[name]: records[name]["boxes"] for name in ids}), counts)
        for condition, records in caches.items()
        if ids.keys() <= records.keys()
    }


def figure(values: np.ndarray, sign: str = "") -> str:
    return "{:{f}} [{:{f}}, {:{f}}]".format(values[0], *interval(values[1:]), f=f"{sign}z.1f")


def print_table(found: dict[tuple[str, str], np.ndarray]) -> None:
    def change(damage: str, method: str, against: str) -> str:
        is_known = (damage, method) in found and (damage, against) in found
        return figure(found[damage, method] - found[damage, against], "+") if is_known else ""

    others = [method for method in METHODS if method not in ("input", "unmurk")]
    rows = [["", *DAMAGE], ["---"] * (1 + len(DAMAGE))]
    rows += [["AP of the input", *(figure(found[d, "input"]) if (d, "input") in found else "" for d in DAMAGE)]]
    rows += [[f"Change by {m}", *(change(d, m, "input") for d in DAMAGE)] for m in (*others, "unmurk")]
    rows += [[f"unmurk less {m}", *(change(d, "unmurk", m) for d in DAMAGE)] for m in others]
    for row in rows:
        print(f"| {' | '.join(row)} |")


def print_untouched(work: Path) -> None:
    for damage in DAMAGE:
        before, after = (read_cache(cache_of(work, (damage, method))) for method in ("input", "unmurk"))
        both = before.keys() & after.keys()
        same = sum(before[name]["pixels"] == after[name]["pixels"] for name in both)
        print(f"unmurk leaves {same} of {len(both)} {damage} pictures as they are")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("coco", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--methods", nargs="*", choices=METHODS, default=METHODS, help="run these; none, to print only")
    parser.add_argument("--side", type=int, default=480, help="the short side of the detector's input")
    parser.add_argument("--precision", choices=("bfloat16", "float32"), default="bfloat16")
    arguments = parser.parse_args()
    work = arguments.work / f"{arguments.side}-{arguments.precision}"

    @cache
    def detector():
        from detr import Detector

        return Detector(arguments.side, arguments.precision == "bfloat16")

    detect_all(arguments.coco, PICTURES, work, arguments.methods, lambda pixels: detector()(pixels))
    print_untouched(work)
    for split in SPLITS:
        print_table(precisions(arguments.coco, work, split))


if __name__ == "__main__":
    main()
