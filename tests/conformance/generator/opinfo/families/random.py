"""Ops that make tensors, draw them or cast them. tests/suite/draws.rs tests how the draws are distributed."""

import math

from opinfo.rules import Rules, Sample

rules = Rules()

CASTS = "cdouble cfloat double float half bfloat16 long int byte bool to"
FILLED = "zeros ones full zeros_like ones_like full_like new_zeros new_ones new_full eye"
rules.takes(f"{CASTS} {FILLED} item", "int", "bool")
rules.takes("arange scalar_tensor randint randint_like geometric", "int")
rules.f64_only("double cdouble")

# A float saturates, where PyTorch's result for one outside the range is undefined.
rules.reference("byte", lambda s: s.input.real.clamp(0, 255).byte(), lambda s: s.kind in ("float", "complex"))


def integers(sample: Sample) -> tuple[float, float]:
    bounds = [arg for arg in sample.args if isinstance(arg, int)]
    return (bounds[0] if len(bounds) == 2 else 0), bounds[-1] - 1


rules.random("randn randn_like normal cauchy")
rules.random("rand_like bernoulli", lambda _: (0, 1))
rules.random("exponential log_normal", lambda _: (0, math.inf))
rules.random("geometric", lambda _: (1, math.inf))
rules.random("uniform", lambda s: (s.args[1], s.args[2]))
rules.random("multinomial", lambda s: (0, s.input.shape[-1] - 1))
rules.random("randint randint_like", integers)
