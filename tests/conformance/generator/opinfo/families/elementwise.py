"""Elementwise ops and special functions."""

from collections.abc import Callable
from typing import Any

import torch
from scipy import special  # type: ignore[import-untyped]
from torch import Tensor
from torch.nn import functional

from opinfo.rules import Rules, Sample

rules = Rules()

rules.takes("eq ne lt le gt ge where logical_* bitwise_*", "int", "bool")
rules.takes("abs sign sgn square neg positive signbit relu relu6 heaviside float_power", "int")
rules.takes("add sub rsub mul addcmul floor_divide remainder fmod div:trunc_rounding div:floor_rounding", "int")
rules.takes("maximum minimum fmax fmin clamp clamp_min clamp_max", "int")
rules.f64_only("float_power")
rules.random("rrelu", lambda s: (-9, 9), when=lambda s: s.kwargs.get("training"))
# PyTorch's own slope is a sixth in f32, and has no derivative.
rules.reference("hardsigmoid", lambda s: functional.relu6(s.input + 3) / 6)


def mask_first(sample: Sample) -> None:
    """op_db puts the mask second."""
    sample.args[:2] = sample.args[1::-1]
    sample.function = torch.where


def bounds_in_kind(sample: Sample) -> None:
    """Kinds never mix, so a user converts the bounds."""
    sample.args[1:] = [bound if bound is None else bound.to(sample.input.dtype) for bound in sample.args[1:]]


def from_scipy(function: Callable[..., Any]) -> Callable[[Sample], Tensor]:
    return lambda sample: torch.as_tensor(function(sample.input.numpy()))


rules.rewrite("where", mask_first)
rules.rewrite("clamp", bounds_in_kind, when=lambda s: s.kind == "float" and len(s.tensors()) > 1)

# PyTorch has only about six digits of these in f64, so op_db itself holds them to SciPy's within 1e-5.
rules.reference("special.airy_ai", from_scipy(lambda x: special.airy(x)[0]))
for name in ("j0", "j1", "y0", "y1"):
    rules.reference(f"special.bessel_{name}", from_scipy(getattr(special, name)))
