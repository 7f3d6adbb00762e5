"""One sample as a case, with PyTorch's answers."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import torch
from generate import probe
from torch import Tensor

from opinfo.rules import Sample

DTYPES = {
    torch.float64: ("float", "f64"),
    torch.float32: ("float", "f32"),
    torch.float16: ("float", "f16"),
    torch.bfloat16: ("float", "bf16"),
    torch.complex128: ("complex", "c128"),
    torch.complex64: ("complex", "c64"),
    torch.int64: ("int", "i64"),
    torch.int32: ("int", "i32"),
    torch.uint32: ("int", "u32"),
    torch.uint8: ("int", "u8"),
    torch.bool: ("bool", "bool"),
}
WIDEST = (torch.float64, torch.complex128, torch.int64, torch.bool)
SINGLE = {torch.float64: torch.float32, torch.complex128: torch.complex64}
NO_DERIVATIVE = re.compile("not implemented|not differentiable|differentiate twice|not support automatic diff")
IMAGINARY_SHIFT = 5
Answer = Callable[[Sample], Any]


@dataclass
class Answers:
    sample: Sample
    """Its tensors are as they were before the call, and require a gradient only if `grads` has one for them."""
    out: list[Tensor]
    grads: list[list[Tensor]]
    """The first gradients and the second, as far as there are any."""


def with_leaves(sample: Sample, change: Callable[[Any], Any]) -> Sample:
    """Changes each argument, or each item of one that is a list, in the order in which cases list gradients."""

    def walk(value: Any) -> Any:
        if type(value) in (list, tuple):
            return type(value)(walk(item) for item in value)
        return change(value)

    args = walk(sample.args)
    return replace(sample, args=args, kwargs={name: walk(sample.kwargs[name]) for name in sorted(sample.kwargs)})


def with_tensors(sample: Sample, change: Callable[[Tensor], Tensor]) -> Sample:
    return with_leaves(sample, lambda value: change(value) if isinstance(value, Tensor) else value)


def results(value: Any) -> list[Tensor]:
    if isinstance(value, (torch.Size, bool, int, float, complex)):
        return [torch.tensor(value, dtype=torch.int64 if isinstance(value, torch.Size) else None)]
    if isinstance(value, (list, tuple)):
        return [tensor for item in value for tensor in results(item)]
    return [] if value is None else [value]


def probed(x: Tensor, shift: int) -> Tensor:
    if x.is_complex():
        return probed(x.real, shift) + probed(x.imag, shift + IMAGINARY_SHIFT)
    return (x * probe(x, shift)).sum()


def attempt(sample: Sample, answer: Answer, tracked: list[bool], order: int) -> Answers:
    flags = iter(tracked)
    fresh = with_tensors(sample, lambda x: x.detach().resolve_conj().contiguous().requires_grad_(next(flags)))
    # Some ops write to their arguments.
    found = Answers(fresh, results(answer(with_tensors(fresh, Tensor.clone))), [])
    inputs, outputs = [x for x in fresh.tensors() if x.requires_grad], found.out
    if not inputs or not any(x.requires_grad for x in outputs):
        return found
    for shift in range(order):
        terms = [probed(x, shift) for x in outputs if x.requires_grad]
        more = shift + 1 < order
        grads = torch.autograd.grad(terms, inputs, create_graph=more, allow_unused=True) if terms else ()
        outputs = [torch.zeros_like(x) if g is None else g for x, g in zip(inputs, grads or [None] * len(inputs))]
        found.grads.append(outputs)
    return found


def answers(sample: Sample, answer: Answer, order: int) -> Answers:
    """With the derivatives up to `order` that PyTorch has."""

    def if_derivable(tracked: list[bool], order: int) -> Answers | None:
        try:
            return attempt(sample, answer, tracked, order)
        except RuntimeError as error:
            if NO_DERIVATIVE.search(str(error)):
                return None
            raise

    sample = with_leaves(sample, lambda value: value)
    wanted = [x.requires_grad for x in sample.tensors()]
    if order and any(wanted):
        if found := if_derivable(wanted, order):
            return found
        places = range(len(wanted))
        derivable = [wanted[i] and if_derivable([j == i for j in places], 1) is not None for i in places]
        for lower in range(order, 0, -1):
            if found := if_derivable(derivable, lower):
                return found
    return attempt(sample, answer, [False] * len(wanted), 0)


def rounded_to_f32(sample: Sample) -> Sample:
    return with_tensors(sample, lambda x: x.to(SINGLE.get(x.dtype, x.dtype)).to(x.dtype))


def holds_in_f32(exact: Answers, answer: Answer, tolerance: float) -> bool:
    """Whether PyTorch itself, in f32, is within `tolerance` of its answers in f64."""

    def single(value: Any) -> Any:
        if isinstance(value, Tensor):
            return value.to(SINGLE.get(value.dtype, value.dtype))
        return SINGLE.get(value, value) if isinstance(value, torch.dtype) else value

    def close(found: Tensor, expected: Tensor) -> bool:
        found, expected = found.detach().to(expected.dtype), expected.detach()
        largest = max([1.0, *expected[expected.isfinite()].to(torch.complex128).abs().tolist()])
        return found.shape == expected.shape and torch.allclose(found, expected, 0, tolerance * largest, True)

    rough = answers(with_leaves(exact.sample, single), answer, len(exact.grads))
    groups = zip([rough.out, *rough.grads], [exact.out, *exact.grads])
    return all(close(*pair) for found, expected in groups for pair in zip(found, expected))


def has_a_narrower_float(found: Answers) -> bool:
    dtypes = [x.dtype for x in found.sample.tensors() + found.out]
    return any((dtype.is_floating_point or dtype.is_complex) and dtype not in WIDEST for dtype in dtypes)


def encode(value: Any, has_gradients: bool = False) -> Any:
    if isinstance(value, Tensor):
        kind, dtype = DTYPES[value.dtype]
        # A gradient that PyTorch knows to be zero has no memory until it is cloned.
        flat = value.detach().clone().resolve_conj().flatten()
        flat = torch.view_as_real(flat).flatten() if flat.is_complex() else flat
        data = flat.tolist() if flat.isfinite().all() else encode(flat.tolist())
        record: dict[str, Any] = {"kind": kind, "shape": list(value.shape), "data": data}
        if value.dtype not in WIDEST:
            record["dtype"] = dtype
        if has_gradients and kind in ("float", "complex") and not value.requires_grad:
            record["constant"] = True
        return record
    if isinstance(value, dict):
        return {name: encode(item, has_gradients) for name, item in value.items()}
    if isinstance(value, (list, tuple, range)):
        return [encode(item, has_gradients) for item in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, complex):
        return {"re": encode(value.real), "im": encode(value.imag)}
    if isinstance(value, slice):
        return [value.start, value.stop, value.step or 1]
    if isinstance(value, torch.dtype) and value in DTYPES:
        return {"dtype": DTYPES[value][1]}
    if value is None or isinstance(value, (int, str)):
        return value
    return "..." if value is Ellipsis else str(value)


def case_of(found: Answers) -> dict[str, Any]:
    sample = found.sample
    case = {"op": sample.op, "variant": sample.variant, "args": sample.args, "kwargs": sample.kwargs}
    expected = dict(zip(["out", "grad", "grad2"], [found.out, *found.grads]))
    return dict(encode(case, bool(found.grads)) | encode(expected))
