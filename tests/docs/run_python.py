"""Run a page's Python examples in a new interpreter, with the variables that they take for granted.

This imports nothing of unmurk's, so an example that lacks an import fails here as it would for a reader.
"""

import json
import sys

import numpy as np
from PIL import Image

page, blocks = sys.argv[1], json.loads(sys.argv[2])
program = "".join(text for _, text in blocks)

pixels = np.asarray(Image.open("night.jpg"))
names = {"__name__": "__main__", "reduced": pixels[::2, ::2], "mask": np.asarray(Image.open("mask.png")) > 0}
names |= dict.fromkeys(["image", "frame", "pixels", "full_size"], pixels)

if "cuda" in program or "tensor" in program or "detector" in program:
    import torch

    names |= {"frames": torch.tensor(pixels).permute(2, 0, 1)[None] / 255, "detector": torch.nn.Conv2d(3, 1, 1)}
    names |= {"batches": [(names["frames"], names["frames"][:, :1])], "detection_loss": torch.nn.MSELoss()}
    if torch.cuda.is_available() and "cuda" in program:
        names["detector"].cuda()
    else:
        blocks = [(line, text.replace(".cuda()", "").replace('"cuda"', '"cpu"')) for line, text in blocks]

if "VideoCapture" in program:
    import cv2

    open_video = cv2.VideoCapture
    cv2.VideoCapture = lambda camera: open_video("night.mp4")

for line, text in blocks:
    exec(compile("\n" * (line - 1) + text, page, "exec"), names)  # Tracebacks then show the page's own lines.

for value in names.values():
    if hasattr(value, "materialize"):  # A Ray pipeline does nothing until its rows are asked for.
        assert value.materialize().count()
