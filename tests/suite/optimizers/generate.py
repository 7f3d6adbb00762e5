#!/usr/bin/env python3
"""Writes trajectories.json: the weights after each of 20 steps of PyTorch's optimisers, on the loss in mod.rs."""

import json
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, optim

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


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(trajectory(make))}" for name, make in OPTIMISERS.items())
    Path(__file__).with_name("trajectories.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
