"""Find the files to learn from, and check them before any work starts."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from unmurk.errors import UnmurkError, UsageError
from unmurk.evaluation.layouts import pictures_under
from unmurk.evaluation.pairs import NameIndex, Pair, existing_folder, find_pairs, refuse
from unmurk.media import upright_size
from unmurk.training.camera_noise import CameraNoise, learn_noise
from unmurk.training.scenes import Scenes, look

type Folder = str | os.PathLike[str]


@dataclass(frozen=True, slots=True)
class Photo:
    """A good photo, and its depth map if it has one."""

    path: Path
    depth: Path | None = None


@dataclass(frozen=True)
class TrainingData:
    pair_sets: list[list[Pair]]
    photo_sets: list[list[Photo]]
    camera_photos: Sequence[Path] = ()

    @property
    def photos(self) -> list[Photo]:
        return [photo for photo_set in self.photo_sets for photo in photo_set]

    @cached_property
    def pair_scenes(self) -> Scenes[Pair]:
        pairs = (pair for pair_set in self.pair_sets for pair in pair_set)
        return Scenes(pairs, scene_of=lambda pair: pair.scene, look_of=lambda pair: look(pair.reference))

    @cached_property
    def photo_scenes(self) -> Scenes[Photo]:
        return Scenes(self.photos, scene_of=lambda photo: photo.path)

    @cached_property
    def camera_noise(self) -> CameraNoise:
        return learn_noise(self.camera_photos)

    def digest(self) -> str:
        """Changes when a file is added, removed or replaced, but not when the whole set moves."""
        files = [path for pairs in self.pair_sets for pair in pairs for path in (pair.degraded, pair.reference)]
        files += [path for photo in self.photos for path in (photo.path, photo.depth) if path]
        files += self.camera_photos
        return hashlib.sha256(repr([(path.name, path.stat().st_size) for path in files]).encode()).hexdigest()


def find_data(
    pairs: Sequence[Folder] = (),
    references: Folder | None = None,
    photos: Sequence[Folder] = (),
    depth: Folder | None = None,
    camera: Folder | None = None,
) -> TrainingData:
    """`pairs` are data sets; with `references`, one folder of degraded pictures. `photos` are good ones alone.

    `camera` holds one camera's dark photos, whose noise the good ones are to get.
    """
    if camera is not None and not photos:
        raise UsageError(
            "--camera needs good photos to give its noise to", "name any sharp, well-lit ones with --photos"
        )
    if not pairs and not photos:
        raise UsageError("there is nothing to learn from", "name folders of pairs, or good photos with --photos")
    if references is not None and len(pairs) != 1:
        raise UsageError("--references goes with exactly one folder of degraded pictures")
    if depth is not None and len(photos) != 1:
        raise UsageError("--depth goes with exactly one folder of --photos", "or put a folder called depth in each")
    return TrainingData(
        [find_pairs(Path(folder), Path(references) if references else None, split="train") for folder in pairs],
        [_find_photos(existing_folder(Path(folder)), depth) for folder in photos],
        [] if camera is None else [photo.path for photo in _find_photos(existing_folder(Path(camera)), None)],
    )


def _find_photos(folder: Path, depth: Folder | None) -> list[Photo]:
    if depth is None:
        depth = next((sub for sub in folder.iterdir() if sub.name.casefold() == "depth" and sub.is_dir()), None)
    depth_maps = [] if depth is None else list(pictures_under(existing_folder(Path(depth))))
    index, not_photos = NameIndex(depth_maps), {path.resolve() for path in depth_maps}
    photos, problems = [], []
    for path in pictures_under(folder):
        if path.resolve() in not_photos:
            continue
        matches = index.closest(path)
        matches = [match for match in matches if match.parent.name == path.parent.name] or matches
        if depth is not None and len(matches) != 1:
            problems.append(f"{path} has {len(matches) or 'no'} depth maps in {depth}")
        try:
            for file in (path, *matches):
                upright_size(file)
        except UnmurkError as error:
            problems.append(str(error))
        photos.append(Photo(path, *matches[:1]))
    refuse(problems, folder)
    if not photos:
        raise UnmurkError(f"found no photos in {folder}")
    return photos
