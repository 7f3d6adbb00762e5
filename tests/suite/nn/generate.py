#!/usr/bin/env python3
"""Writes layers.json: the outputs, gradients and buffers of PyTorch's layers, for the cases in pytorch.rs."""

import json
import math
from collections.abc import Callable, Sequence
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn.functional import scaled_dot_product_attention
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

Record = dict[str, tuple[list[int], list[float]]]


def wave(shape: Sequence[int], phase: int) -> Tensor:
    """Irregular values that both languages can compute."""
    return (torch.arange(math.prod(shape), dtype=torch.float64).square() * 0.37 + phase).sin().reshape(tuple(shape))


def turn(x: Tensor, features: int, interleaved: bool) -> Tensor:
    """Rope from position 2 on, with a theta of 100."""
    pairs = torch.arange(features // 2)
    angles = (torch.arange(x.shape[2]) + 2.0).double().outer(100.0 ** (-pairs.double() / len(pairs)))
    cos, sin = angles.cos(), angles.sin()
    first, second = (2 * pairs, 2 * pairs + 1) if interleaved else (pairs, pairs + len(pairs))
    turned = x.clone()
    turned[..., first] = x[..., first] * cos - x[..., second] * sin
    turned[..., second] = x[..., second] * cos + x[..., first] * sin
    return turned


class Attention(nn.Module):
    """Three features in and out, and four heads of four."""

    def __init__(self, source: int, kv_heads: int, bias: bool) -> None:
        super().__init__()
        self.q_proj = nn.Linear(3, 16, bias)
        self.k_proj = nn.Linear(source, 4 * kv_heads, bias)
        self.v_proj = nn.Linear(source, 4 * kv_heads, bias)
        self.o_proj = nn.Linear(16, 3, bias)

    def forward(self, x: Tensor, source: Tensor, rope: tuple[int, bool] | None, mask: Tensor | None) -> Tensor:
        projected = self.q_proj(x), self.k_proj(source), self.v_proj(source)
        q, k, v = (part.unflatten(-1, (-1, 4)).transpose(1, 2) for part in projected)
        if rope:
            q, k = turn(q, *rope), turn(k, *rope)
        mixed = scaled_dot_product_attention(q, k, v, attn_mask=mask, is_causal=mask is None, enable_gqa=True)
        output: Tensor = self.o_proj(mixed.transpose(1, 2).flatten(2))
        return output


class Block(nn.Module):
    """PyTorch's own encoder or decoder layer, run on parameters that have dimwise's names and order."""

    def __init__(self, decodes: bool, norm_first: bool) -> None:
        super().__init__()
        self.decodes, self.norm_first = decodes, norm_first
        self.attention, self.attention_norm = self.projections(), nn.LayerNorm(4)
        self.up, self.down, self.feed_forward_norm = nn.Linear(4, 3), nn.Linear(3, 4), nn.LayerNorm(4)
        if decodes:
            self.cross_attention, self.cross_norm = self.projections(), nn.LayerNorm(4)

    @staticmethod
    def projections() -> nn.Module:
        return nn.ModuleDict({f"{name}_proj": nn.Linear(4, 4) for name in "qkvo"})

    def forward(self, *inputs: Tensor, **masks: Tensor) -> Tensor:
        kind = nn.TransformerDecoderLayer if self.decodes else nn.TransformerEncoderLayer
        activation, eps = ("gelu", 0.01) if self.norm_first else ("relu", 1e-5)
        layer = kind(4, 2, 3, 0.0, activation, eps, batch_first=True, norm_first=self.norm_first)
        norms = ["attention_norm", *["cross_norm"] * self.decodes, "feed_forward_norm"]
        names = {"linear1": "up", "linear2": "down"} | {f"norm{at}": name for at, name in enumerate(norms, 1)}
        own, theirs = dict(self.named_parameters()), {}
        for part in ("weight", "bias"):
            theirs |= {f"{their}.{part}": own[f"{name}.{part}"] for their, name in names.items()}
            for their, name in [("self_attn", "attention"), *[("multihead_attn", "cross_attention")] * self.decodes]:
                theirs[f"{their}.in_proj_{part}"] = torch.cat([own[f"{name}.{p}_proj.{part}"] for p in "qkv"])
                theirs[f"{their}.out_proj.{part}"] = own[f"{name}.o_proj.{part}"]
        output: Tensor = functional_call(layer, theirs, inputs, masks, strict=True)
        return output


def once(layer: nn.Module, x: Tensor) -> list[Tensor]:
    return [layer(x)]


def train_twice_then_eval(layer: nn.Module, x: Tensor) -> list[Tensor]:
    return [layer(x), layer(x * x), layer.eval()(x)]


def recurrent(*initial: Tensor, lengths: Sequence[int] = ()) -> Callable[[nn.Module, Tensor], list[Tensor]]:
    def run(layer: nn.Module, x: Tensor) -> list[Tensor]:
        steps = pack_padded_sequence(x, list(lengths), batch_first=True, enforce_sorted=False) if lengths else x
        output, state = layer(steps, initial[0] if len(initial) == 1 else initial or None)
        if lengths:
            output, _ = pad_packed_sequence(output, batch_first=True, total_length=x.shape[1])
        return [output, *state] if isinstance(state, tuple) else [output, state]

    return run


def record(layer: nn.Module, shape: Sequence[int], run: Callable[[nn.Module, Tensor], list[Tensor]] = once) -> Record:
    for phase, parameter in enumerate(layer.double().parameters(), 1):
        parameter.data = wave(parameter.shape, phase)
    x = wave(shape, 0).requires_grad_()
    outputs = run(layer, x)
    loss = torch.stack([(output * wave(output.shape, 50)).sum() for output in outputs]).sum()
    leaves = {"input": x, **dict(layer.named_parameters())}
    tensors = {
        **{f"output {position}": output for position, output in enumerate(outputs)},
        **dict(zip(leaves, torch.autograd.grad(loss, list(leaves.values())), strict=True)),
        **dict(layer.named_buffers()),
    }
    return {name: (list(t.shape), [float(f"{x:.10g}") for x in t.flatten().tolist()]) for name, t in tensors.items()}


def cases() -> dict[str, Record]:
    state, source, mask = (4, 2, 2), wave((2, 5, 2), 20), wave((3, 5), 21) > -0.5
    words, memory, future = (2, 3, 4), wave((2, 5, 4), 20), torch.ones(3, 3, dtype=torch.bool).triu(1)
    padding, memory_padding = torch.arange(3) >= torch.tensor([[3], [2]]), torch.arange(5) >= torch.tensor([[2], [5]])
    return {
        "rms_norm": record(nn.RMSNorm(4, 0.01), (2, 4)),
        "group_norm": record(nn.GroupNorm(2, 4), (2, 4, 3)),
        "batch_norm_1d": record(nn.BatchNorm1d(3), (4, 3), train_twice_then_eval),
        "batch_norm_2d": record(nn.BatchNorm2d(2, 0.01, 0.3), (2, 2, 2, 3), train_twice_then_eval),
        "conv1d": record(nn.Conv1d(2, 3, 3, stride=2, padding=1), (2, 2, 5)),
        "conv2d": record(nn.Conv2d(2, 2, (2, 3), stride=(1, 2), padding=1, bias=False), (1, 2, 3, 4)),
        "conv2d_groups": record(nn.Conv2d(4, 2, 2, dilation=2, groups=2), (1, 4, 3, 4)),
        "conv_transpose1d": record(nn.ConvTranspose1d(2, 4, 3, stride=2, groups=2), (2, 2, 3)),
        "conv_transpose2d": record(nn.ConvTranspose2d(2, 1, 3, stride=2, padding=1, output_padding=1), (1, 2, 2, 3)),
        "max_pool1d": record(nn.MaxPool1d(2), (1, 2, 5)),
        "max_pool2d": record(nn.MaxPool2d(3, 2, 1), (1, 4, 5)),
        "avg_pool1d": record(nn.AvgPool1d(3, 1), (1, 2, 5)),
        "avg_pool2d": record(nn.AvgPool2d(2), (1, 4, 5)),
        "adaptive_avg_pool2d": record(nn.AdaptiveAvgPool2d((3, 2)), (1, 4, 5)),
        "attention_halves": record(Attention(3, 2, False), (2, 3, 3), lambda f, x: [f(x, x, (4, False), None)]),
        "attention_interleaved": record(Attention(3, 4, True), (2, 3, 3), lambda f, x: [f(x, x, (4, True), None)]),
        "attention_cross": record(Attention(2, 1, True), (2, 3, 3), lambda f, x: [f(x, source, None, mask)]),
        "block_norm_last": record(Block(False, False), words, lambda f, x: [f(x, src_key_padding_mask=padding)]),
        "block_norm_first": record(Block(False, True), words, lambda f, x: [f(x, src_mask=future)]),
        "decoder_norm_last": record(
            Block(True, False),
            words,
            lambda f, x: [f(x, memory, tgt_mask=future, memory_key_padding_mask=memory_padding)],
        ),
        "decoder_norm_first": record(Block(True, True), words, lambda f, x: [f(x, memory, tgt_mask=future)]),
        "lstm_padded": record(
            nn.LSTM(3, 2, 2, batch_first=True, bidirectional=True),
            (2, 4, 3),
            recurrent(wave(state, 20), wave(state, 21), lengths=[1, 3]),
        ),
        "gru_padded": record(nn.GRU(3, 2, 2, batch_first=True), (2, 4, 3), recurrent(lengths=[4, 2])),
        "lstm": record(nn.LSTM(3, 2, batch_first=True), (2, 4, 3), recurrent()),
        "gru": record(nn.GRU(3, 2, 2, batch_first=True), (2, 4, 3), recurrent()),
        "lstm_both_ways": record(
            nn.LSTM(3, 2, 2, batch_first=True, bidirectional=True),
            (2, 4, 3),
            recurrent(wave(state, 20), wave(state, 21)),
        ),
        "gru_both_ways": record(
            nn.GRU(3, 2, 2, batch_first=True, bidirectional=True), (2, 4, 3), recurrent(wave(state, 20))
        ),
    }


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(case, separators=(',', ':'))}" for name, case in cases().items())
    Path(__file__).with_name("layers.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
