#!/usr/bin/env python3
"""Writes the weights after each step of PyTorch's optimisers, on the losses in mod.rs and muon.rs."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unittest import mock

import torch
from torch import Tensor, optim


class Lion(optim.Optimizer):
    """PyTorch has none, so this is its definition, written out."""

    def __init__(self, weights: list[Tensor], lr: float, betas: tuple[float, float], decay: float) -> None:
        super().__init__(weights, {})
        self.lr, self.betas, self.decay = lr, betas, decay

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for weight in self.param_groups[0]["params"]:
            if weight.grad is not None:
                mean = self.state[weight].setdefault("mean", torch.zeros_like(weight))
                weight -= self.lr * (weight.grad.lerp(mean, self.betas[0]).sign() + self.decay * weight)
                mean.lerp_(weight.grad, 1 - self.betas[1])


OPTIMISERS: dict[str, Callable[[list[Tensor]], optim.Optimizer]] = {
    "sgd": lambda w: optim.SGD(w, 0.02),
    "sgd_momentum": lambda w: optim.SGD(w, 0.02, momentum=0.9, weight_decay=0.1),
    "sgd_nesterov": lambda w: optim.SGD(w, 0.02, momentum=0.8, nesterov=True),
    "adam": lambda w: optim.Adam(w, 0.05),
    "adam_decay": lambda w: optim.Adam(w, 0.05, betas=(0.8, 0.9), eps=1e-3, weight_decay=0.3),
    "adamw": lambda w: optim.AdamW(w, 0.05),
    "adamw_groups": lambda w: optim.AdamW([{"params": w[:1]}, {"params": w[1:], "lr": 0.1, "weight_decay": 0.5}], 0.05),
    "rmsprop": lambda w: optim.RMSprop(w, 0.01),
    "rmsprop_all": lambda w: optim.RMSprop(w, 0.01, alpha=0.9, eps=1e-4, weight_decay=0.1, momentum=0.5, centered=True),
    "adagrad": lambda w: optim.Adagrad(w, 0.1),
    "adagrad_all": lambda w: optim.Adagrad(w, 0.1, 0.05, weight_decay=0.1, initial_accumulator_value=2, eps=1e-3),
    "lion": lambda w: Lion(w, 0.03, (0.9, 0.99), 0.0),
    "lion_all": lambda w: Lion(w, 0.03, (0.5, 0.8), 0.3),
}
MUONS: dict[str, dict[str, Any]] = {
    "muon": {"weight_decay": 0.1},
    "muon_all": {
        "weight_decay": 0,
        "momentum": 0.8,
        "nesterov": False,
        "ns_steps": 3,
        "adjust_lr_fn": "match_rms_adamw",
    },
}


def trajectory(make: Callable[[list[Tensor]], optim.Optimizer]) -> list[list[float]]:
    a, b = (torch.tensor(start, dtype=torch.float64, requires_grad=True) for start in ([1.5, -0.5], [0.25, 2.0]))
    optimiser, steps = make([a, b]), []
    for step in range(20):
        optimiser.zero_grad()
        # Every third step, b gets no gradient.
        loss = (a * 3).sin().sum() if step % 3 == 2 else (a * b - 1).square().sum()
        loss.backward()
        optimiser.step()
        steps.append([float(f"{x:.13g}") for x in a.tolist() + b.tolist()])
    return steps


def muon_trajectory(settings: dict[str, Any]) -> list[list[float]]:
    starts = [[1.5, -0.5], [0.25, 2.0], [-1.0, 0.75]], [[0.5, -1.25, 1.0], [0.125, 0.5, -0.75]], [0.5, -1.0, 0.25]
    tall, wide, bias = weights = [torch.tensor(start, dtype=torch.float64, requires_grad=True) for start in starts]
    both = optim.Muon([tall, wide], 0.02, **settings), optim.AdamW([bias], 0.02, weight_decay=settings["weight_decay"])
    steps = []
    for _ in range(10):
        (tall @ wide + bias).sin().sum().backward()
        for optimiser in both:
            # It iterates in bf16, whose rounding would hide a small mistake.
            with mock.patch.object(Tensor, "bfloat16", Tensor.clone):
                optimiser.step()
            optimiser.zero_grad()
        steps.append([float(f"{x:.13g}") for weight in weights for x in weight.flatten().tolist()])
    return steps


def write(file: str, trajectories: dict[str, list[list[float]]]) -> None:
    lines = (f"{json.dumps(name)}: {json.dumps(steps)}" for name, steps in trajectories.items())
    Path(__file__).with_name(file).write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    write("trajectories.json", {name: trajectory(make) for name, make in OPTIMISERS.items()})
    write("muon.json", {name: muon_trajectory(settings) for name, settings in MUONS.items()})
