"""COCO's average precision, for many resamples of the pictures at once. pycocotools matches the boxes."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

RECALLS = np.linspace(0, 1, 101)


def read_labels(coco: Path, split: str, ids: list[int]) -> COCO:
    content = json.loads((coco / "annotations" / f"instances_{split}.json").read_text())
    return indexed(
        [image for image in content["images"] if image["id"] in ids],
        [box for box in content["annotations"] if box["image_id"] in ids],
        content["categories"],
    )


def indexed(images: list[dict], annotations: list[dict], categories: list[dict]) -> COCO:
    labels = COCO()
    labels.dataset = {"images": images, "annotations": annotations, "categories": categories}
    with contextlib.redirect_stdout(io.StringIO()):
        labels.createIndex()
    return labels


def match(labels: COCO, boxes: dict[int, list[list[float]]]) -> COCOeval:
    """`boxes` holds each picture's rows of x, y, width, height, score and category."""
    rows = [(picture, row) for picture, found in boxes.items() for row in found]
    detections = [
        {"id": n, "image_id": picture, "bbox": box, "area": box[2] * box[3], "score": score, "category_id": int(kind)}
        for n, (picture, (*box, score, kind)) in enumerate(rows, start=1)
    ]
    matched = COCOeval(labels, indexed(labels.dataset["images"], detections, labels.dataset["categories"]), "bbox")
    matched.params.areaRng, matched.params.maxDets = matched.params.areaRng[:1], [100]
    matched.params.catIds = sorted(labels.catToImgs)
    with contextlib.redirect_stdout(io.StringIO()):
        matched.evaluate()
        matched.accumulate()
    return matched


def average_precision(matched: COCOeval, counts: np.ndarray) -> np.ndarray:
    """AP over IoUs of 0.5 to 0.95, in percent. Each row of `counts` says how often each picture is drawn."""
    pictures = counts.shape[1]
    counts = np.vstack([np.ones(pictures), counts])
    categories = [matched.evalImgs[start : start + pictures] for start in range(0, len(matched.evalImgs), pictures)]
    own, *resampled = np.nanmean([category_precision(records, counts) for records in categories], axis=0)
    theirs = matched.eval["precision"]
    if not np.isclose(own, theirs[theirs >= 0].mean()):
        raise RuntimeError("the AP of the whole set differs from that of pycocotools")
    return 100 * np.array(resampled)


def category_precision(records: list[dict | None], counts: np.ndarray) -> np.ndarray:
    """One category's AP for each resample, or NaN for one that drew none of its objects."""
    counts = counts[:, [record is not None for record in records]]
    records = list(filter(None, records))
    objects = counts @ [np.sum(record["gtIgnore"] == 0) for record in records]
    order = np.argsort(-np.concatenate([record["dtScores"] for record in records]), kind="stable")
    owners = np.eye(len(records))[np.repeat(range(len(records)), [len(record["dtScores"]) for record in records])][
        order
    ]
    is_matched, is_ignored = (np.hstack([r[key] for r in records])[:, order] > 0 for key in ("dtMatches", "dtIgnore"))
    total = np.zeros(len(counts))
    for hits, counted in zip(is_matched & ~is_ignored, ~is_ignored, strict=True):  # One IoU at a time.
        # Precision peaks only at a hit, so the curve is needed only there.
        right, made = (counts @ (owners * each[:, None]).cumsum(axis=0)[hits].T for each in (hits, counted))
        envelope = np.maximum.accumulate((right / np.maximum(made, 1))[:, ::-1], axis=1)[:, ::-1]
        reached = np.searchsorted(RECALLS, right / np.maximum(objects, 1)[:, None], side="right")
        total += (envelope * np.diff(reached, prepend=0)).sum(axis=1) / len(RECALLS)
    return np.where(objects > 0, total / len(is_matched), np.nan)
