#!/usr/bin/env python3
"""Writes PyTorch's answers for the parity tests: `reference.py CASE FOLDER`, where the folder holds request.json."""

import json
import math
import sys
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn import functional

Answers = dict[str, Tensor]
GREEDY_STEPS = 64

# These share no size with the published model. The heads together are wider than the hidden size.
TINY: dict[str, Any] = {
    "vocab_size": 101,
    "hidden_size": 36,
    "intermediate_size": 53,
    "num_hidden_layers": 3,
    "num_attention_heads": 6,
    "num_key_value_heads": 2,
    "head_dim": 10,
    "attention_bias": True,
    "mlp_bias": True,
    "tie_word_embeddings": False,
    "rms_norm_eps": 1e-3,
    "max_position_embeddings": 256,
    "rope_parameters": {"rope_type": "default", "rope_theta": 777.0},
}
LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 777.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 64,
}
TINY_VARIANTS: dict[str, dict[str, Any]] = {
    "grouped": TINY,
    "linear": TINY
    | {
        "num_key_value_heads": 6,
        "mlp_bias": False,
        "rope_parameters": {"rope_type": "linear", "rope_theta": 50.0, "factor": 3.0},
    },
    "llama3": TINY | {"num_key_value_heads": 1, "attention_bias": False, "rope_parameters": LLAMA3_ROPE},
}


def language_answers(model: Any, prompts: Tensor) -> Answers:
    """The logits of all the prompts, and the greedy continuation of the first, which goes on past any end token."""
    tokens = prompts[:1]
    for _ in range(GREEDY_STEPS):
        tokens = torch.cat([tokens, model(tokens, logits_to_keep=1).logits.argmax(-1)], dim=1)
    return {"prompts": prompts, "logits": model(prompts).logits, "greedy": tokens[0, -GREEDY_STEPS:]}


def llama(folder: Path, text: str) -> Answers:
    from transformers import AutoModelForCausalLM, AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    model: Any = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)
    chat = tokenizer.apply_chat_template([{"role": "user", "content": text}], add_generation_prompt=True)
    answers = language_answers(model.eval(), torch.tensor([tokenizer(text).input_ids]))
    return answers | {"chat": torch.tensor(chat["input_ids"])}


def tiny_llamas(out: Path) -> None:
    """Saves each variant in shards, in a folder of its own, beside its answers."""
    import transformers

    library: Any = transformers
    for name, settings in TINY_VARIANTS.items():
        torch.manual_seed(0)
        model = library.LlamaForCausalLM(library.LlamaConfig(**settings)).eval()
        # Biases start at 0 and gains at 1, where leaving them out would not show.
        for parameter in model.parameters():
            parameter.add_(0.3 * torch.randn_like(parameter))
        model.save_pretrained(out / name / "model", max_shard_size="60KB")
        save(language_answers(model, torch.randint(settings["vocab_size"], (2, 17))), out / name)


def embed(folder: Path, sentences: list[str]) -> Answers:
    """Each sentence goes through alone, so no padding can touch these answers."""
    from transformers import AutoModel, AutoTokenizer

    tokenizer: Any = AutoTokenizer.from_pretrained(folder)
    model: Any = AutoModel.from_pretrained(folder, dtype=torch.float32).eval()
    limit = json.loads((folder / "sentence_bert_config.json").read_text())["max_seq_length"]
    inputs = [tokenizer(sentence, truncation=True, max_length=limit, return_tensors="pt") for sentence in sentences]
    means = [model(**tokens).last_hidden_state.mean(1) for tokens in inputs]
    return {"embeddings": functional.normalize(torch.cat(means))}


def draw_picture() -> Image.Image:
    """Waves of colour, with sides that scale and crop to no round numbers."""
    y, x = np.mgrid[:301, :457]
    waves = np.stack([np.sin(x / 9) * np.cos(y / 23), np.sin((x + 2 * y) / 5), np.cos(np.hypot(x - 200, y - 90) / 7)])
    return Image.fromarray((128 + 100 * waves).transpose(1, 2, 0).astype(np.uint8))


def preprocess(picture: Image.Image, settings: dict[str, Any]) -> Tensor:
    side = settings["input_size"][-1]
    shorter = math.floor(side / settings["crop_pct"])
    width, height = (int(shorter * length / min(picture.size)) for length in picture.size)
    scaled = picture.resize((width, height), Image.Resampling[settings["interpolation"].upper()])
    left, top = round((width - side) / 2), round((height - side) / 2)
    pixels = torch.tensor(np.array(scaled.crop((left, top, left + side, top + side)))) / 255
    return ((pixels - torch.tensor(settings["mean"])) / torch.tensor(settings["std"])).permute(2, 0, 1)[None]


def resnet18(weights: dict[str, Tensor], x: Tensor) -> Tensor:
    def layer(x: Tensor, conv: str, norm: str, stride: int) -> Tensor:
        kernel = weights[f"{conv}.weight"]
        mean, variance, gain, shift = (
            weights[f"{norm}.{n}"] for n in ("running_mean", "running_var", "weight", "bias")
        )
        x = functional.conv2d(x, kernel, stride=stride, padding=kernel.shape[-1] // 2)
        return functional.batch_norm(x, mean, variance, gain, shift)

    x = functional.max_pool2d(layer(x, "conv1", "bn1", 2).relu(), 3, stride=2, padding=1)
    for block in (f"layer{stage}.{place}" for stage in (1, 2, 3, 4) for place in (0, 1)):
        halves = f"{block}.downsample.0.weight" in weights
        change = layer(x, f"{block}.conv1", f"{block}.bn1", 2 if halves else 1).relu()
        shortcut = layer(x, f"{block}.downsample.0", f"{block}.downsample.1", 2) if halves else x
        x = (layer(change, f"{block}.conv2", f"{block}.bn2", 1) + shortcut).relu()
    return functional.linear(x.mean((2, 3)), weights["fc.weight"], weights["fc.bias"])


def resnet(folder: Path, out: Path) -> Answers:
    picture = draw_picture()
    picture.save(out / "picture.png")
    pixels = preprocess(picture, json.loads((folder / "config.json").read_text())["pretrained_cfg"])
    return {"pixels": pixels, "logits": resnet18(load_file(folder / "model.safetensors"), pixels)}


def save(answers: Answers, out: Path) -> None:
    save_file({name: tensor.contiguous() for name, tensor in answers.items()}, out / "answers.safetensors")


def main() -> None:
    case, out = sys.argv[1], Path(sys.argv[2])
    request = json.loads((out / "request.json").read_text(encoding="utf-8"))
    match case:
        case "llama":
            save(llama(Path(request["model"]), request["prompt"]), out)
        case "tiny_llamas":
            tiny_llamas(out)
        case "embed":
            save(embed(Path(request["model"]), request["sentences"]), out)
        case "resnet":
            save(resnet(Path(request["model"]), out), out)
        case _:
            sys.exit(f"there is no case {case}")


if __name__ == "__main__":
    with torch.no_grad():
        main()
