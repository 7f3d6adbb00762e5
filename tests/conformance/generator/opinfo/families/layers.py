"""Layers."""

from typing import Any

import torch
from reference import attention
from torch import Tensor
from torch.nn import functional

from opinfo.answers import with_tensors
from opinfo.rules import Rules, Sample

# The mapping has the same number.
DROPOUT_RUNS = 48

rules = Rules()

rules.takes("linear nn.functional.unfold", "int")
rules.takes("nn.functional.unfold", "bool")
rules.skip(
    "layer_norm rms_norm group_norm",
    "a negative eps is refused",
    when=lambda s: s.kwargs.get("eps", 0) < 0,
)


def table_first(sample: Sample) -> None:
    """op_db tracks no table where an option changes the gradient, since finite differences would not agree."""
    sample.op = "embedding_of_table"
    sample.args[0] = sample.input.detach().requires_grad_()
    sample.kwargs.pop("sparse", None)


rules.rewrite("embedding", table_first)


def with_phases(sample: Sample) -> None:
    sample.kwargs.setdefault("_random_samples", torch.rand(*sample.input.shape[:2], sample.input.ndim - 2))


rules.rewrite("fractional_max_pool?d", with_phases)


def repeats_an_index(sample: Sample) -> bool:
    ordered = sample.args[1].flatten(2).sort().values
    return bool((ordered[..., 1:] == ordered[..., :-1]).any())


rules.derivatives("max_unpool?d", 0, "an index is repeated, and op_db checks none then either", when=repeats_an_index)


def cut_down(sample: Sample) -> None:
    volumes, grid = sample.args[:2]
    sample.args[:2] = volumes[:2, :2], grid[:2, :5, :6, :7]


rules.rewrite("grid_sampler_3d", cut_down)


def in_f64(sample: Sample) -> Any:
    """PyTorch's second gradient of a grid fails in any precision but its default, which is f64 here."""
    return with_tensors(sample, Tensor.double).run().to(sample.input.dtype)


rules.reference("grid_sampl*", in_f64)


def extremes_of_dropout(sample: Sample) -> list[Tensor]:
    """The lowest and the highest value that each element takes. op_db's wrapper would repeat one draw."""
    function = getattr(functional, sample.op)
    runs = torch.stack([function(*sample.args, **sample.kwargs) for _ in range(DROPOUT_RUNS)])
    return [runs.amin(0), runs.amax(0)]


rules.reference(
    "dropout dropout?d alpha_dropout feature_alpha_dropout",
    extremes_of_dropout,
    when=lambda s: s.kwargs.get("training", "alpha" not in s.op) and 0 < s.kwargs.get("p", 0.5) < 1,
)


def unsaturated(sample: Sample) -> None:
    """op_db's values give scores in the thousands. The second gradients are then mostly the error of a cancellation."""
    shrunk = with_tensors(sample, lambda x: x / 8)
    sample.args, sample.kwargs = shrunk.args, shrunk.kwargs


rules.rewrite("multi_head_attention_forward", unsaturated)


def undropped_attention(sample: Sample) -> Any:
    """The mapping adds back what its dropout took."""
    if sample.op == "multi_head_attention_forward":
        return sample.function(*sample.args, **sample.kwargs | {"training": False})
    options: dict[str, Any] = sample.kwargs | {"dropout_p": 0.0}
    return attention(*sample.args, **options)


rules.reference("scaled_dot_product_attention multi_head_attention_forward", undropped_attention)
rules.skip(
    "feature_alpha_dropout",
    "alpha dropout takes no Complex tensor, and PyTorch's takes one only to return it",
    when=lambda s: s.kind == "complex",
)
