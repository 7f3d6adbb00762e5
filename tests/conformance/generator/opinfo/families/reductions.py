"""Reductions, order and counting."""

import math

import torch
from torch import Tensor

from opinfo.rules import Rules, Sample

rules = Rules()

rules.takes("sum prod nansum amax amin aminmax cumsum cumprod max min", "int")
rules.takes("max:reduction_with_dim min:reduction_with_dim", "bool")
rules.takes("all any count_nonzero argmax argmin sort argsort msort topk cummax cummin equal", "int", "bool")
rules.takes("median nanmedian kthvalue mode searchsorted bucketize isin unique unique_consecutive", "int", "bool")
rules.takes("softmax:with_dtype log_softmax:with_dtype softmin:with_dtype", "int", "bool")


def correction_as_a_number(sample: Sample) -> None:
    sample.kwargs["correction"] = int(sample.kwargs["correction"])


def weights_in_the_precision_of_the_input(sample: Sample) -> None:
    """op_db draws them in f32, whatever the input is."""
    weights = sample.kwargs["aweights"]
    sample.kwargs["aweights"] = weights.detach().double().requires_grad_(weights.requires_grad)


rules.rewrite("var std", correction_as_a_number, when=lambda s: isinstance(s.kwargs.get("correction"), Tensor))
rules.rewrite("cov", weights_in_the_precision_of_the_input, when=lambda s: s.kwargs.get("aweights") is not None)


# PyTorch does not say which of several equal values these ops choose. dimwise keeps them in their order.
def stable_order(x: Tensor, dim: int, descending: bool = False) -> Tensor:
    return torch.argsort(x, dim=dim, descending=descending, stable=True)


def stable_sort(sample: Sample) -> tuple[Tensor, ...]:
    positions = stable_order(sample.input, sample.arg(1, "dim", -1), sample.arg(2, "descending", False))
    return (sample.run().values, positions) if sample.op == "sort" else (positions,)


def stable_topk(sample: Sample) -> tuple[Tensor, Tensor]:
    dim, k = sample.arg(2, "dim", -1), sample.arg(1, "k")
    positions = stable_order(sample.input, dim, sample.arg(3, "largest", True)).narrow(dim, 0, k)
    return sample.run().values, positions


def stable_kthvalue(sample: Sample) -> tuple[Tensor, Tensor]:
    dim, k = sample.arg(2, "dim", -1), sample.arg(1, "k")
    values = sample.run().values
    return values, stable_order(sample.input, dim).narrow(dim, k - 1, 1).reshape(values.shape)


def mode_at_its_last_position(sample: Sample) -> tuple[Tensor, Tensor]:
    x, dim, values = sample.input, sample.arg(1, "dim", -1), sample.run().values
    is_mode = x == x.mode(dim, keepdim=True).values
    return values, (x.size(dim) - 1 - is_mode.flip(dim).int().argmax(dim)).reshape(values.shape)


def has_ties(sample: Sample) -> bool:
    return sample.kind != "float" and sample.input.ndim > 0


rules.reference("sort argsort", stable_sort, when=has_ties)
rules.reference("topk", stable_topk, when=has_ties)
rules.reference("kthvalue", stable_kthvalue, when=has_ties)
rules.reference("mode", mode_at_its_last_position, when=has_ties)


def with_principal_angles(sample: Sample) -> Tensor:
    """PyTorch leaves whole turns in the imaginary parts, which depend on the order of its steps."""
    totals: Tensor = sample.run()
    return totals - 1j * math.tau * (totals.imag.detach() / math.tau).round()


rules.reference("logcumsumexp", with_principal_angles, when=lambda s: s.kind == "complex")
