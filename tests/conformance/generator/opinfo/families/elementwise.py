"""Elementwise ops and special functions."""

import torch

from opinfo.rules import Rules, Sample

rules = Rules()

COMPARISONS = "eq ne lt le gt ge where logical_* bitwise_*"
rules.takes(COMPARISONS, "int", "bool")
rules.takes("abs sign sgn square neg positive signbit relu relu6 heaviside float_power", "int")
rules.takes("add sub rsub mul addcmul floor_divide remainder fmod div:trunc_rounding div:floor_rounding", "int")
rules.takes("maximum minimum fmax fmin clamp clamp_min clamp_max", "int")
rules.f64_only("float_power")


def mask_first(sample: Sample) -> None:
    """op_db puts the mask second."""
    sample.args[:2] = sample.args[1::-1]
    sample.function = torch.where


rules.rewrite("where", mask_first)
