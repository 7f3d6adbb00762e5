"""Published vision models' answers for one picture."""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from common import folder, save_answers
from huggingface_hub import hf_hub_download
from PIL import Image
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

library: Any = transformers


def draw_picture() -> Image.Image:
    """Waves of colour, with sides that scale and crop to no round numbers."""
    y, x = np.mgrid[:301, :457]
    waves = np.stack([np.sin(x / 9) * np.cos(y / 23), np.sin((x + 2 * y) / 5), np.cos(np.hypot(x - 200, y - 90) / 7)])
    return Image.fromarray((128 + 100 * waves).transpose(1, 2, 0).astype(np.uint8))


def timm_pixels(picture: Image.Image, settings: dict[str, Any]) -> Tensor:
    side = settings["input_size"][-1]
    shorter = math.floor(side / settings["crop_pct"])
    width, height = (int(shorter * length / min(picture.size)) for length in picture.size)
    scaled = picture.resize((width, height), Image.Resampling[settings["interpolation"].upper()])
    left, top = round((width - side) / 2), round((height - side) / 2)
    pixels = torch.tensor(np.array(scaled.crop((left, top, left + side, top + side)))) / 255
    return ((pixels - torch.tensor(settings["mean"])) / torch.tensor(settings["std"])).permute(2, 0, 1)[None]


def timm_logits(weights: dict[str, Tensor], x: Tensor) -> Tensor:
    """timm needs torchvision, so its ResNet is written out here."""

    def layer(x: Tensor, conv: str, norm: str, stride: int) -> Tensor:
        kernel = weights[f"{conv}.weight"]
        statistics = [weights[f"{norm}.{name}"] for name in ("running_mean", "running_var", "weight", "bias")]
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(x, statistics[0], statistics[1], statistics[2], statistics[3])

    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, stride=2, padding=1)
    for block in sorted({name[: len("layer1.0")] for name in weights if name.startswith("layer")}):
        stride = 2 if block.endswith(".0") and block != "layer1.0" else 1
        strides = [1, stride, 1] if f"{block}.conv3.weight" in weights else [stride, 1]
        change = x
        for number, step in enumerate(strides, 1):
            change = layer(change.relu(), f"{block}.conv{number}", f"{block}.bn{number}", step)
        if f"{block}.downsample.0.weight" in weights:
            x = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", stride)
        x = (change + x).relu()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def main() -> None:
    picture = draw_picture()
    picture.save(folder("") / "picture.png")
    for model in ("timm/resnet18.a1_in1k", "timm/resnet50.a1_in1k"):
        pixels = timm_pixels(
            picture, json.loads(Path(hf_hub_download(model, "config.json")).read_text())["pretrained_cfg"]
        )
        logits = timm_logits(load_file(hf_hub_download(model, "model.safetensors")), pixels)
        save_answers(folder(model), pixels=pixels, output=logits)
    for model, processor, head, output in [
        ("microsoft/resnet-50", "ConvNext", "AutoModelForImageClassification", "logits"),
        ("google/vit-base-patch16-224", "ViT", "AutoModelForImageClassification", "logits"),
        ("facebook/dinov2-small", "Bit", "AutoModel", "pooler_output"),
    ]:
        prepare = getattr(library, f"{processor}ImageProcessorPil").from_pretrained(model)
        pixels = prepare(picture, return_tensors="pt").pixel_values
        save_answers(folder(model), pixels=pixels, output=getattr(library, head).from_pretrained(model)(pixels)[output])


if __name__ == "__main__":
    with torch.no_grad():
        main()
