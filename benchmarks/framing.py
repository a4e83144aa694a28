"""Count the pictures in which unmurk finds bars, burnt-in text or a panorama, or that it takes for graphics.

    python benchmarks/framing.py FOLDER...

Among ordinary photos, each one named is worth a look: it has a real border or caption, or it is a false positive.
"""

import argparse
from collections import Counter
from pathlib import Path

from unmurk import Enhancer, UnmurkError
from unmurk.engine.overlays import text_boxes
from unmurk.engine.pixels import Pixels
from unmurk.engine.thumbnail import thumbnail
from unmurk.media import read_rgb


def findings(pixels: Pixels) -> dict[str, object]:
    prepared = Enhancer(threads=1).prepare(pixels)
    inside, framing = pixels[prepared.window], prepared.framing
    found = {
        "bars": framing.bars and framing.bars.widths,
        "text": text_boxes(thumbnail(inside), inside),
        "panorama": framing.wraps,
        "graphic": not prepared.is_photo,
    }
    return {kind: what for kind, what in found.items() if what}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs="+")
    for folder in parser.parse_args().folders:
        counts: Counter[str] = Counter()
        for path in sorted(path for path in folder.rglob("*") if path.is_file()):
            try:
                found = findings(read_rgb(path))
            except UnmurkError:
                continue
            counts.update(["pictures", *found])
            if found:
                print(path, found)
        print(f"{folder}: {dict(counts)}")


if __name__ == "__main__":
    main()
