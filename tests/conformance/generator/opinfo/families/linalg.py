"""Products and linear algebra.

A vector's sign or phase is arbitrary, as are the order of `eig`'s values and the vectors that complete a basis. So
those are compared through what does not depend on the choice, which `ops/factorisations.rs` computes in the same way.
"""

from typing import Any

import torch
from torch import Tensor

from opinfo.rules import Rules, Sample

rules = Rules()

rules.takes("matmul mm bmm mv dot vdot addmm addmv addr addbmm baddbmm inner outer kron tensordot einsum trace", "int")
rules.takes("linalg.multi_dot cross linalg.cross linalg.vander", "int")


def contracts_unequal_axes(sample: Sample) -> bool:
    (left, right), dims = sample.args, sample.kwargs["dims"]
    return not isinstance(dims, int) and any(left.shape[i] != right.shape[j] for i, j in zip(*dims))


rules.skip("tensordot", "contracted axes never broadcast", contracts_unequal_axes)
rules.skip(
    "addmv addbmm baddbmm",
    "kinds never mix, so a fraction cannot scale an Int tensor",
    lambda s: s.kind == "int" and any(isinstance(factor, float) for factor in s.kwargs.values()),
)
rules.derivatives("linalg.norm:subgradients_at_zero", 1, "a norm has a corner at zero, where PyTorch gives NaN")


def without_choice_of_method(sample: Sample) -> None:
    """`cdist` and `lstsq` choose their own methods, and LU always pivots, as it must on PyTorch's CPU."""
    sample.args = sample.args[: {"cdist": 3, "lu": 1}.get(sample.op)]
    sample.kwargs.pop("driver", None)
    assert sample.kwargs.pop("pivot", True)


rules.rewrite("cdist lu linalg.lu linalg.lu_factor linalg.lstsq", without_choice_of_method)
rules.reference("linalg.lstsq", lambda s: torch.linalg.lstsq(*s.args, driver="gelsd").solution)
rules.reference("triangular_solve", lambda s: s.run()[0])
# While the default dtype is f64, PyTorch's gradient in f32 can mix the two and fail.
rules.reference("linalg.det", lambda s: s.function(s.input.to(torch.promote_types(s.input.dtype, torch.float64))))


def on_one_triangle(sample: Sample) -> Any:
    """PyTorch's gradient is as if the whole factor were read. op_db's own check of it takes the triangle too."""
    *values, factor = sample.args
    return sample.function(*values, factor.triu() if sample.kwargs.get("upper") else factor.tril(), **sample.kwargs)


def hermitian_part(x: Tensor) -> Tensor:
    return (x + x.mH) / 2


def made_hermitian(sample: Sample) -> None:
    sample.args[0] = hermitian_part(sample.input.detach()).requires_grad_(sample.input.requires_grad)


rules.reference("cholesky_solve cholesky_inverse", on_one_triangle)
rules.rewrite("linalg.pinv:hermitian", made_hermitian)
# As in op_db's own check. Otherwise the gradient has a part that no change of a Hermitian matrix meets.
rules.reference("linalg.cholesky linalg.matrix_sqrth", lambda s: s.function(hermitian_part(s.input), **s.kwargs))


def terms(columns: Tensor, rows: Tensor) -> Tensor:
    """The terms of a product, not yet summed."""
    return columns.unsqueeze(-1) * rows.unsqueeze(-3)


def projector_beyond(columns: Tensor, count: int) -> Tensor:
    """The projector onto the columns after the first `count`, from those, since PyTorch differentiates no others."""
    rest = torch.eye(columns.shape[-2], dtype=columns.dtype) - columns[..., :count] @ columns[..., :count].mH
    return rest if columns.shape[-1] > count else torch.zeros_like(rest)


def sketch(sample: Sample) -> tuple[Tensor, Tensor, Tensor]:
    """At a scale near 1. The rounding in PyTorch's second gradient of a complex `svd` grows with the values' squares."""
    (left, right), scale = sample.args, 256
    kwargs = {name: value / scale if isinstance(value, Tensor) else value for name, value in sample.kwargs.items()}
    u, s, v = sample.function(left / scale, right, **kwargs)
    return u, s * scale, v.mH


def singular(sample: Sample) -> list[Tensor]:
    u, s, vh = sketch(sample) if "lowrank" in sample.op else sample.run()
    count = s.shape[-1]
    return [s, terms(u[..., :count], vh[..., :count, :]), projector_beyond(u, count), projector_beyond(vh.mH, count)]


def as_linalg_svd(sample: Sample) -> None:
    """The older name gives `v` for `vh`, and has the opposite flag."""
    full = not sample.kwargs.get("some", True)
    sample.op, sample.function, sample.kwargs = "linalg.svd", torch.linalg.svd, {"full_matrices": full}


def with_every_value(sample: Sample) -> None:
    """Less `M` the matrix has full rank, so a smaller result would depend on the random numbers."""
    sample.kwargs["q"] = min(sample.kwargs["M"].shape[-2:])


def qr(sample: Sample) -> list[Tensor]:
    q, r = sample.run()
    return [terms(q, r), projector_beyond(q, q.shape[-1])]


def eigh(sample: Sample) -> list[Tensor]:
    values, vectors = sample.run()
    return [values, terms(vectors, vectors.mH)]


def eig(sample: Sample) -> list[Tensor]:
    values, vectors = sample.run() if sample.op == "linalg.eig" else (sample.run(), None)
    order = (values.real + 0.37 * values.imag).argsort()
    if vectors is None:
        return [values.gather(-1, order)]
    vectors = vectors.gather(-1, order.unsqueeze(-2).expand_as(vectors))
    return [values.gather(-1, order), terms(vectors, vectors.mH)]


def reflections(sample: Sample) -> Tensor:
    """One at a time. PyTorch's gradient inverts each, which loses digits when a scale is not that of a reflection."""
    packed, scales = sample.args
    identity = torch.eye(*packed.shape[-2:], dtype=packed.dtype)
    vectors, product = packed.tril(-1) + identity, identity + 0 * packed
    for step in reversed(range(scales.shape[-1])):
        vector = vectors[..., step : step + 1]
        product = product - scales[..., step, None, None] * vector @ (vector.mH @ product)
    assert torch.allclose(product, sample.run(), atol=1e-3)
    return product


rules.reference("linalg.householder_product", reflections)
rules.rewrite("svd", as_linalg_svd)
rules.rewrite("svd_lowrank", with_every_value, lambda s: s.kwargs["M"] is not None)
rules.reference("svd linalg.svd svd_lowrank pca_lowrank", singular)
rules.reference("linalg.qr", qr)
rules.reference("linalg.eigh", eigh)
rules.reference("linalg.eig linalg.eigvals", eig)
