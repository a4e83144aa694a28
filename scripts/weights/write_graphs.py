"""Write a paper's model again, with an 8-bit graph whose ranges are measured on a recipe's training examples.

    python scripts/weights/write_graphs.py src/unmurk/weights/rsend rsend-shipped --pairs LOL-V1
    python scripts/weights/write_graphs.py src/unmurk/weights/atrous atrous-shipped --photos PHOTOS

The weights and what the manifest says about them stay as they are.
"""

import argparse
from itertools import count, islice
from pathlib import Path

from unmurk.engine.models import find_model
from unmurk.networks.folder import load_network, save_model
from unmurk.training.batches import Batches
from unmurk.training.mix import portion_out
from unmurk.training.recipe_files import load_recipe
from unmurk.training.sources import find_data

SAMPLES = 32


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("recipe")
    parser.add_argument("--pairs", nargs="*", type=Path, default=[])
    parser.add_argument("--photos", nargs="*", type=Path, default=[])
    arguments = parser.parse_args()
    model, recipe = find_model(arguments.folder), load_recipe(arguments.recipe)
    batches = Batches(recipe, portion_out(recipe, find_data(arguments.pairs, photos=arguments.photos)))
    samples = list(islice((picture for step in count() for picture in batches[step][0]), SAMPLES))
    print(*save_model(load_network(model), model.folder, model.task, model.about.flat(), samples).graphs)


if __name__ == "__main__":
    main()
