"""Count the parameters of the papers' networks, and their multiply-adds on a picture of 224x224."""

import argparse

import torch
from torch.utils.flop_counter import FlopCounterMode

from unmurk.networks.folder import load_network

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=["rsend", "atrous"], metavar="NAME|DIR")
    for model in parser.parse_args().models:
        network = load_network(model)
        with torch.no_grad(), FlopCounterMode(display=False) as counter:
            network(torch.zeros(1, 3, 224, 224))
        parameters = sum(parameter.numel() for parameter in network.parameters())
        print(f"{model}: {parameters:,} parameters, {counter.get_total_flops() / 2e9:.2f} G multiply-adds")
