"""The networks as torch modules. Each maps N x 3 x H x W in [0, 1] to the same shape, at any size.

`folder.load_network` gives a trained one. docs/training.md says where gradients flow.
"""

from importlib import import_module
from typing import Any

from torch import nn

from unmurk.errors import UnmurkError, UsageError

_CLASSES = {
    "lifter": ("restorer", "ShadowLifter"),
    "unveiler": ("restorer", "Unveiler"),
    "dark": ("first_restorer", "FirstDark"),
    "haze": ("first_restorer", "FirstHaze"),
    "denoiser": ("denoiser", "Denoiser"),
    "rsend": ("rsend", "RSEND"),
    "atrous": ("atrous", "Atrous"),
}


def build_network(architecture: str, **config: Any) -> nn.Module:
    """Make an untrained network. It keeps its arguments as `.architecture` and `.config`."""
    if architecture not in _CLASSES:
        raise UsageError(f"there is no architecture {architecture!r}", f"choose from {', '.join(_CLASSES)}")
    module, name = _CLASSES[architecture]
    try:
        network: nn.Module = getattr(import_module(f"{__name__}.{module}"), name)(**config)
    except (TypeError, ValueError) as error:
        raise UnmurkError(f"these are not settings of {architecture}", str(error)) from error
    return network
