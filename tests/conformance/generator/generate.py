#!/usr/bin/env python3
"""Write the conformance cases, with PyTorch's answers. ../README.md gives the format."""

import argparse
import json
import math
import zlib
from pathlib import Path

import cases
import numpy
import torch
from cases import Case
from reference import resolve

DTYPES = {torch.float64: "float", torch.int64: "int", torch.bool: "bool"}


def probe(like: torch.Tensor, shift: int) -> torch.Tensor:
    """Fixed weights that are never zero and are exact in every float precision."""
    index = torch.arange(like.numel()) + shift
    return (((7 * index + 3) % 11 - 5.5) / 4).to(like.dtype).reshape(like.shape)


def tensors_in(value: object) -> list[torch.Tensor]:
    if isinstance(value, torch.Tensor):
        return [value]
    if isinstance(value, dict):
        return tensors_in(list(value.values()))
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in tensors_in(item)]
    return []


def gradients(outputs: list[torch.Tensor], inputs: list[torch.Tensor], shift: int) -> list[torch.Tensor]:
    terms = [(out * probe(out, shift)).sum() for out in outputs if out.requires_grad]
    found = torch.autograd.grad(terms, inputs, create_graph=True, allow_unused=True) if terms else ()
    padded = found or [None] * len(inputs)
    return [torch.zeros_like(x) if grad is None else grad for x, grad in zip(inputs, padded)]


def encode(value: object) -> object:
    if isinstance(value, torch.Tensor):
        data = encode(value.detach().clone().flatten().tolist())
        return {"kind": DTYPES[value.dtype], "shape": list(value.shape), "data": data}
    if isinstance(value, dict):
        return {key: encode(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [encode(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, float) and float(numpy.float32(value)) != value:
        return float(f"{value:.13g}")
    return value


def answer(case: Case) -> dict[str, object]:
    """Run one case in float64."""
    inputs = [x for x in tensors_in([case.args, case.kwargs]) if x.is_floating_point()]
    order = case.order if inputs else 0
    for tensor in inputs:
        tensor.requires_grad_(order > 0)
    record: dict[str, object] = {"op": case.op, "args": case.args, "kwargs": case.kwargs}
    if case.precisions:
        record["precisions"] = case.precisions
    if case.relative:
        record["relative"] = True
    try:
        outputs = tensors_in(resolve(case.op)(*case.args, **case.kwargs))
    except (RuntimeError, IndexError, ValueError):
        if case.fails:
            return record | {"error": True}
        raise
    if case.fails:
        raise AssertionError(f"{case.op} was expected to fail")
    record["out"] = outputs
    if order >= 1 and any(out.is_floating_point() for out in outputs):
        record["grad"] = first = gradients(outputs, inputs, 0)
        if order >= 2:
            record["grad2"] = gradients(first, inputs, 1)
    return record


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    torch.set_default_dtype(torch.float64)
    for family in cases.FAMILIES:
        # A new case then changes no other family's file.
        torch.manual_seed(zlib.crc32(f"{family.__name__} {options.seed}".encode()))
        records = [answer(case) for case in family()]
        lines = (json.dumps(encode(record), separators=(",", ":")) + "\n" for record in records)
        (options.folder / f"{family.__name__}.jsonl").write_text("".join(lines))
        print(f"{family.__name__}: {len(records)} cases, {len({record['op'] for record in records})} ops")


if __name__ == "__main__":
    main()
