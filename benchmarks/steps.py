"""Time a training step beside its arithmetic, which is the network's own pass forward and back.

python benchmarks/steps.py PHOTOS --recipes dark rsend
"""

import argparse
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from time import perf_counter

import torch

from unmurk.training.loop import Run
from unmurk.training.recipe_files import load_recipe
from unmurk.training.sources import find_data


def milliseconds(run: Callable[[], object], times: int) -> float:
    started = perf_counter()
    for _ in range(times):
        run()
    return 1000 * (perf_counter() - started) / times


def row(name: str, photos: Path, device: str, steps: int) -> str:
    run = Run(load_recipe(name).changed(validation_pictures=1), find_data(photos=[photos]), None, device, False)
    network, batches = run.learner.network, run.stream.starting_at(0)
    for _ in islice(batches, run.stream.epoch_size // run.recipe.batch):  # the first epoch decodes the pictures
        pass
    inputs = next(batches)[0].to(run.accelerator.device)

    def step() -> None:
        run.learner.learn(*next(batches), 0, 1e-6).item()

    def arithmetic() -> None:
        with run.accelerator.autocast():
            result = network.detail(inputs[:, :3], inputs[:, 3:]) if inputs.shape[1] > 3 else network(inputs)
        torch.autograd.grad(result.square().mean(), [p for p in network.parameters() if p.requires_grad])[0].cpu()

    step()
    arithmetic()
    whole, least = milliseconds(step, steps), milliseconds(arithmetic, steps)
    return f"| `{name}` | {whole:.0f} | {least:.0f} | {whole / least:.1f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="a few dozen good photos")
    parser.add_argument("--recipes", nargs="+", default=["dark", "haze", "noise", "rsend", "atrous"])
    parser.add_argument("--device", default="auto")
    parser.add_argument("--steps", type=int, default=14)
    arguments = parser.parse_args()
    print("| Recipe | A step, ms | Its arithmetic, ms | Times as long |\n|---|---|---|---|")
    for name in arguments.recipes:
        print(row(name, arguments.photos, arguments.device, arguments.steps), flush=True)


if __name__ == "__main__":
    main()
