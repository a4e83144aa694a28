"""How often `task="auto"` is right: python benchmarks/auto.py DATA, where DATA holds the folders named below."""

import sys
from collections import Counter
from pathlib import Path

import unmurk
from unmurk.media import read_rgb

# These define the report, and play no part in the decision.
CLEAR_CASES = {
    "dark": lambda photo: photo.mean() < 60,
    "haze": lambda photo: photo.min(2).mean() > 95,
    "fine": lambda photo: True,
}
FOLDERS = {
    "good": "fine",
    "real-dark": "dark",
    "lolv1/test/low": "dark",
    "sice/test/low": "dark",
    "real-haze": "haze",
    "sots-outdoor/test/hazy": "haze",
    "sots-indoor/test/hazy": "haze",
    "hazerd/test/hazy": "haze",
}


def main(data: Path) -> None:
    enhancer = unmurk.Enhancer()
    print("| Folder | Clear cases right | All: dark | haze | both | fine |\n|---|---|---|---|---|---|")
    for folder, wanted in FOLDERS.items():
        photos = map(read_rgb, sorted((data / folder).iterdir()))
        answers = [(enhancer.analyze(photo).task, CLEAR_CASES[wanted](photo)) for photo in photos]
        right = [task == wanted or (task == "both" and wanted != "fine") for task, clear in answers if clear]
        counts = Counter(task for task, _ in answers)
        print(
            f"| {folder} | {sum(right)} of {len(right)} |",
            *(f"{counts[t]} |" for t in ("dark", "haze", "both", "fine")),
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
