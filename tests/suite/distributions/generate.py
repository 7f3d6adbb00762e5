#!/usr/bin/env python3
"""Writes expected.json: the numbers of torch.distributions, and SciPy's deciles, for the tests in mod.rs."""

import json
import math
from pathlib import Path
from typing import Any

import torch
from scipy import stats
from torch import distributions as d

# PyTorch's class, SciPy's, and rows of the parameters and then a value.
UNIVARIATE: dict[str, tuple[Any, Any, list[list[float]]]] = {
    "Normal": (d.Normal, stats.norm, [[0.5, 2, -1], [-3, 0.25, 4]]),
    "LogNormal": (d.LogNormal, lambda m, s: stats.lognorm(s, scale=math.exp(m)), [[0.5, 0.75, 2], [-1, 0.25, 0.125]]),
    "Uniform": (d.Uniform, lambda low, high: stats.uniform(low, high - low), [[-1, 2, 0.5], [3, 3.5, 3]]),
    "Exponential": (d.Exponential, lambda rate: stats.expon(scale=1 / rate), [[0.5, 3], [8, 0]]),
    "Laplace": (d.Laplace, stats.laplace, [[0.5, 2, -1], [-3, 0.25, 4]]),
    "Cauchy": (d.Cauchy, stats.cauchy, [[0.5, 2, -1], [-3, 0.25, 4]]),
    "Gamma": (
        d.Gamma,
        lambda a, rate: stats.gamma(a, scale=1 / rate),
        [[0.125, 2, 0.25], [1, 0.5, 3], [3.5, 4, 1], [200, 2, 90]],
    ),
    "Beta": (d.Beta, stats.beta, [[0.25, 0.5, 0.125], [1, 3, 0.5], [20, 5, 0.75]]),
    "StudentT": (d.StudentT, stats.t, [[0.5, 1, 2, -3], [1.5, 0, 1, 0.5], [7, -2, 0.5, 1]]),
    "Bernoulli": (d.Bernoulli, None, [[0.25, 1], [0.875, 0]]),
    "BernoulliOfLogits": (lambda logit: d.Bernoulli(logits=logit), None, [[0, 1], [-1.5, 0], [60, 0]]),
    "Poisson": (d.Poisson, None, [[0.25, 0], [9.75, 12], [10, 3], [1000, 1020]]),
    "Binomial": (d.Binomial, None, [[5, 0.25, 2], [100, 0.9375, 100], [20, 0.5, 7], [5000, 0.75, 3700]]),
}


def numbers(tensor: torch.Tensor) -> list[str]:
    return [f"{x:.13g}" for x in tensor.flatten().tolist()]


def record(make: Any, parameters: list[torch.Tensor], value: torch.Tensor) -> dict[str, Any]:
    law = make(*(parameter.requires_grad_() for parameter in parameters))
    log_prob = law.log_prob(value)
    found = {"log_prob": log_prob, "mean": law.mean, "variance": law.variance}
    if not isinstance(law, (d.Poisson, d.Binomial)):
        found["entropy"] = law.entropy()
    found |= {f"gradient{i}": gradient for i, gradient in enumerate(torch.autograd.grad(log_prob.sum(), parameters))}
    found |= {f"parameter{i}": parameter for i, parameter in enumerate(parameters)} | {"value": value}
    return {name: numbers(tensor) for name, tensor in found.items()}


def main() -> None:
    torch.set_default_dtype(torch.float64)
    records = {}
    for name, (make, other, rows) in UNIVARIATE.items():
        *parameters, value = (column.clone() for column in torch.tensor(rows, dtype=torch.float64).T)
        records[name] = record(make, parameters, value)
        if other:
            deciles = [[other(*row[:-1]).ppf(tenth / 10) for row in rows] for tenth in range(1, 10)]
            records[name]["deciles"] = numbers(torch.tensor(deciles))

    rows_of_three = torch.tensor([[0.25, 1.0, 3.0], [2.0, 0.5, 6.0]])
    shares = torch.tensor([[0.125, 0.25, 0.625], [0.5, 0.25, 0.25]])
    factor = torch.tensor([[2.0, 0.0, 0.0], [0.5, 1.0, 0.0], [-1.0, 0.25, 0.5]])
    records["Categorical"] = record(d.Categorical, [rows_of_three.clone()], torch.tensor([2, 1]))
    records["Dirichlet"] = record(d.Dirichlet, [rows_of_three.clone()], shares)
    records["MultivariateNormal"] = record(d.MultivariateNormal, [rows_of_three.clone(), factor @ factor.T], shares)
    lines = (f"{json.dumps(name)}: {json.dumps(found)}" for name, found in records.items())
    Path(__file__).with_name("expected.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
