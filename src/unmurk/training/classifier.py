"""Train the classifier that tells `task="auto"` how likely a picture is to be hazy."""

from pathlib import Path

import torch
import torch.nn.functional as F
from rich.progress import track
from torch import Tensor

from unmurk.atomic import atomic_write
from unmurk.engine.constants import THUMBNAIL_SIDE
from unmurk.media import read_rgb
from unmurk.networks.classifier import HazeClassifier
from unmurk.networks.export import part_graph
from unmurk.networks.parts import ChannelsLast, Part
from unmurk.training import classifier_examples as make
from unmurk.training.examples import seeded
from unmurk.training.muon import Muon
from unmurk.training.sources import Photo, find_data
from unmurk.training.views import as_batch, resized

STORED_SIDE = 176
BATCH, REUSES = 64, 6


def train_classifier(clear: Path, any_key: Path, output: Path, steps: int = 1000) -> None:
    """Write the classifier's graph to `output`.

    Args:
        clear: a folder of clear, well-exposed photos, with their depth maps in `depth`.
        any_key: a folder of photos without haze, low-key and pale ones among them.
    """
    pools = [torch.cat(list(map(_stored, photos))) for photos in find_data(photos=[clear, any_key]).photo_sets]
    with seeded(0):
        # Making a picture costs more than learning from it, so each is used several times.
        examples = [_made_examples(*pools) for _ in track(range(1 + steps // REUSES), "Making pictures")]
        classifier = _fit(make.joined(examples), steps)
    thumb = {"thumbnail": torch.rand(1, THUMBNAIL_SIDE, THUMBNAIL_SIDE, 3)}
    with atomic_write(output) as temporary:
        temporary.write_bytes(part_graph(Part(ChannelsLast(classifier, HazeClassifier.probability), thumb, False)))


def _stored(photo: Photo) -> Tensor:
    """Its colours, then its depth if it has one."""
    pictures = [read_rgb(photo.path), *([read_rgb(photo.depth)[..., :1]] if photo.depth else [])]
    return torch.cat([as_batch(resized(picture, (STORED_SIDE, STORED_SIDE))) for picture in pictures], 1).half()


def _views(pool: Tensor, count: int) -> tuple[Tensor, Tensor]:
    """Random windows: their colours, and their depth."""
    side = HazeClassifier.side
    height, width = torch.randint(side, STORED_SIDE + 1, (2,)).tolist()
    top, left = (int(torch.randint(STORED_SIDE - extent + 1, ())) for extent in (height, width))
    windows = pool[torch.randint(len(pool), (count,)), :, top : top + height, left : left + width].float()
    views = F.interpolate(windows, (side, side), mode="bilinear").contiguous()
    return views[:, :3], views[:, 3:]


def _made_examples(clear: Tensor, any_key: Tensor) -> make.Examples:
    pictures, labels = make.joined(
        [
            make.fine(_views(any_key, 26)[0]),
            make.on_white(*_views(clear, 3)),
            make.pages(_views(clear, 1)[0]),
            make.dark(_views(clear, 5)[0]),
            make.night(*_views(clear, 3)),
            make.hazy(*_views(clear, 26)),
        ]
    )
    is_sure = labels != make.UNSURE
    return make.Examples((pictures[is_sure].clamp(0, 1) * 255).round().byte(), labels[is_sure])


def _fit(pool: make.Examples, steps: int) -> HazeClassifier:
    classifier = HazeClassifier().to(memory_format=torch.channels_last)
    optimiser = Muon([{"params": classifier.parameters(), "weight_decay": 0.1}], 5e-3, (0.95, 0.99), torch.float32)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 5e-3, steps, cycle_momentum=False)
    for _ in track(range(steps), "Training"):
        chosen = torch.randint(len(pool.labels), (BATCH,))
        logits = classifier(make.varied(pool.pictures[chosen] / 255)).flatten()
        # The photos hold a few that are truly misty, so no label is taken as certain.
        loss = F.binary_cross_entropy_with_logits(logits, 0.01 + 0.98 * pool.labels[chosen])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        schedule.step()
    trained: HazeClassifier = classifier.eval()
    return trained
