"""What the scripts beside this one share. Each takes a folder, and writes models and transformers' answers into it."""

import json
import sys
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import save_file


def folder(case: str) -> Path:
    path = Path(sys.argv[1]) / case
    path.mkdir(parents=True, exist_ok=True)
    return path


def randomise(model: torch.nn.Module) -> None:
    """Moves every parameter off its initial value, since biases of zero and scales of one would hide mistakes."""
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(0.2 * torch.randn(parameter.shape, generator=generator).to(parameter.dtype))


def edit_json(path: Path, remove: tuple[str, ...] = (), **values: Any) -> None:
    settings = {key: value for key, value in json.loads(path.read_text()).items() if key not in remove}
    path.write_text(json.dumps(settings | values, indent=2))


def save_answers(path: Path, **tensors: torch.Tensor) -> None:
    """They go in a folder of their own, so as not to be taken for the model's weights."""
    (path / "answers").mkdir(exist_ok=True)
    copies = {name: tensor.detach().contiguous().clone() for name, tensor in tensors.items()}
    save_file(copies, path / "answers" / "tensors.safetensors")
