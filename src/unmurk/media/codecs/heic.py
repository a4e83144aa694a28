"""HEIC, which is only read: its encoders are all GPL."""

from pathlib import Path

import numpy as np
import pi_heif

from unmurk.errors import UnmurkError
from unmurk.media.contents import Contents
from unmurk.media.picture import Frame, Picture, upright_size
from unmurk.media.samples import as_depth, unpremultiplied
from unmurk.media.structures import heif


class Reader:
    def __init__(self, path: Path) -> None:
        self._file = heif.read(path.read_bytes())
        self._pictures = {number: self._file.properties(number) for number in self._file.pictures()}
        if self._file.tracks and not self._pictures:
            raise UnmurkError("HEIC sequences are not supported", "export it as a clip")
        self.sizes = [upright_size(heif.crop(each)[2:], heif.orientation(each)) for each in self._pictures.values()]

    def contents(self) -> Contents:
        return self._file.contents()

    def decode(self) -> Picture:
        """libheif turns the pixels upright, so that is how every program has them."""
        picture = Picture([], lossless=False)
        for number, properties in self._pictures.items():
            heif.refuse_hdr(properties)
            alone = heif.serialised(self._file.only([number]))
            image = pi_heif.open_heif(alone, convert_hdr_to_8bit=False, hdr_to_16bit=False)
            pixels = np.atleast_3d(np.array(image))  # A copy: a view would not keep the decoded image alive.
            pixels = as_depth(pixels, pixels.dtype, image.info["bit_depth"])
            metadata = self._file.metadata(number, properties, grey=pixels.shape[2] < 3)
            pixels = unpremultiplied(pixels) if image.premultiplied_alpha else pixels
            picture.frames.append(Frame(pixels, metadata.turned(heif.orientation(properties))))
            picture.bit_depth = max(picture.bit_depth, image.info["bit_depth"])
            picture.subsampled = image.info.get("chroma") == 420
        return picture
