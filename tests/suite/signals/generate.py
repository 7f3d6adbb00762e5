#!/usr/bin/env python3
"""Writes answers.json: mel filters from `transformers`, and windows and an L-BFGS minimum from PyTorch."""

import json
from pathlib import Path

import torch
from torch import Tensor
from torch.signal import windows
from transformers.audio_utils import mel_filter_bank


def mel(scale: str, norm: str | None, lowest: float, highest: float) -> Tensor:
    return torch.from_numpy(mel_filter_bank(33, 6, lowest, highest, 16000, norm, scale)).T


def logistic_minimum() -> Tensor:
    """The loss in lbfgs.rs at its minimum, and then the weights and the bias there."""
    x = torch.arange(120.0).square().sin().view(30, 4) * torch.tensor([1.0, 3.0, 10.0, 30.0])
    signs = (torch.arange(30.0) * 2).cos().sign()
    weights, bias = torch.zeros(4, requires_grad=True), torch.zeros((), requires_grad=True)
    optimiser = torch.optim.LBFGS([weights, bias], max_iter=200, tolerance_change=0, line_search_fn="strong_wolfe")

    def closure() -> Tensor:
        optimiser.zero_grad()
        loss = (-signs * (x @ weights + bias)).exp().log1p().mean() + 0.01 * weights.square().sum()
        loss.backward()
        return loss

    optimiser.step(closure)
    return torch.cat([closure()[None], weights, bias[None]])


if __name__ == "__main__":
    torch.set_default_dtype(torch.float64)
    answers = {
        "htk": mel("htk", None, 0, 8000),
        "htk_area": mel("htk", "slaney", 300, 5000),
        "slaney": mel("slaney", None, 1200, 7000),
        "slaney_area": mel("slaney", "slaney", 0, 8000),
        "kaiser": windows.kaiser(16, beta=50.0, sym=False),
        "exponential": windows.exponential(8, center=2.0, tau=3.0, sym=False),
        "logistic": logistic_minimum(),
    }
    rounded = {name: [float(f"{x:.13g}") for x in values.flatten().tolist()] for name, values in answers.items()}
    lines = (f"{json.dumps(name)}: {json.dumps(values)}" for name, values in rounded.items())
    Path(__file__).with_name("answers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
