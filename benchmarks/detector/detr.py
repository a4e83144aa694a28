"""`facebook/detr-resnet-50` as a function from a picture to its boxes. It needs transformers, but no torchvision."""

import re

import numpy as np
import torch
import torch.nn.functional as F
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from transformers import DetrConfig, DetrForObjectDetection, ResNetConfig

MODEL = "facebook/detr-resnet-50"
MEAN, DEVIATION = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
# The published backbone is timm's, which imports torchvision. Transformers has the same ResNet under other names.
RENAMED = {
    r"model\.conv1": "model.embedder.embedder.convolution",
    r"model\.bn1": "model.embedder.embedder.normalization",
    r"layer(\d)\.": lambda found: f"encoder.stages.{int(found[1]) - 1}.layers.",
    r"conv(\d)": lambda found: f"layer.{int(found[1]) - 1}.convolution",
    r"bn(\d)": lambda found: f"layer.{int(found[1]) - 1}.normalization",
    r"downsample\.0": "shortcut.convolution",
    r"downsample\.1": "shortcut.normalization",
}


def renamed(key: str) -> str:
    for old, new in RENAMED.items():
        key = re.sub(old, new, key)
    return key


def fold_normalisation(backbone: torch.nn.Module) -> None:
    """Frozen batch normalisation is affine, so the convolution before it can do it at no cost."""
    for layer in [module for module in backbone.modules() if hasattr(module, "normalization")]:
        conv, norm = layer.convolution, layer.normalization
        conv.weight, conv.bias = torch.nn.utils.fuse_conv_bn_weights(
            conv.weight, conv.bias, norm.running_mean, norm.running_var, 1e-5, norm.weight, norm.bias
        )
        layer.normalization = torch.nn.Identity()


class Detector:
    """`short_side` is that of the network's input. DETR's authors score at 800."""

    def __init__(self, short_side: int, bfloat16: bool) -> None:
        self.short_side, self.bfloat16 = short_side, bfloat16
        weights = load_file(hf_hub_download(MODEL, "model.safetensors"))
        self.network, loading = DetrForObjectDetection.from_pretrained(
            None,
            config=DetrConfig(backbone_config=ResNetConfig(out_features=["stage4"]), num_labels=91),
            state_dict={renamed(key): value for key, value in weights.items() if "num_batches" not in key},
            output_loading_info=True,
        )
        if any(loading.values()):
            raise RuntimeError(f"the weights do not fit the network: {loading}")
        backbone = self.network.model.backbone
        fold_normalisation(backbone)
        backbone.to(torch.bfloat16 if bfloat16 else torch.float32, memory_format=torch.channels_last)

    @torch.inference_mode()
    def __call__(self, pixels: np.ndarray) -> np.ndarray:
        """100 rows of x, y, width, height, score and COCO's category."""
        height, width = pixels.shape[:2]
        scale = self.short_side / max(min(height, width), max(height, width) * 800 / 1333)
        image = torch.tensor(pixels[None]).permute(0, 3, 1, 2) / 255
        image = F.interpolate(image, (round(height * scale), round(width * scale)), mode="bilinear", antialias=True)
        with torch.autocast("cpu", enabled=self.bfloat16):
            features = self.network.model((image - MEAN) / DEVIATION).last_hidden_state[0].float()
        # The heads stay in float32: bfloat16 would round a box's edges to two or three pixels.
        scores, categories = self.network.class_labels_classifier(features).softmax(-1)[:, :-1].max(-1)
        boxes = self.network.bbox_predictor(features).sigmoid() * torch.tensor([width, height] * 2)
        boxes[:, :2] -= boxes[:, 2:] / 2
        return torch.column_stack([boxes, scores, categories]).numpy()
