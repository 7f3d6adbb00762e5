"""Shapes and indexing."""

from reference import as_strided_scatter
from torch import Tensor

from opinfo.rules import Rules, Sample

rules = Rules()

rules.takes(
    """
    H T argwhere as_strided as_strided_scatter atleast_?d block_diag broadcast_tensors broadcast_to cartesian_prod cat
    channel_shuffle chunk clone column_stack combinations constant_pad_nd contiguous diag diag_embed diagflat diagonal
    diagonal_scatter diff [dhv]split [dhv]stack expand expand_as fill flatten flip fliplr flipud gather index_copy
    index_fill index_put index_select linalg.diagonal mH mT masked_fill masked_scatter masked_select meshgrid movedim
    narrow nonzero nonzero_static pad permute pixel_shuffle pixel_unshuffle put ravel repeat repeat_interleave reshape
    reshape_as roll rot90 scatter select select_scatter slice slice_scatter split split_with_sizes squeeze stack t take
    take_along_dim tensor_split tile transpose tril triu unbind unflatten unfold unsqueeze view view_as zero_
    """,
    "int",
    "bool",
)
rules.takes("index_add index_reduce scatter_add scatter_reduce sum_to_size", "int")
rules.skip(
    "index_put put scatter",
    "kinds never mix, and Bool has no sum to accumulate",
    when=lambda s: s.kind == "bool" and ("reduce" in s.kwargs if s.op == "scatter" else s.arg(3, "accumulate")),
)


def sizes_as_numbers(sample: Sample) -> None:
    """PyTorch reads these tensors on the host, so dimwise takes numbers."""
    sample.args[1:] = [arg.tolist() if isinstance(arg, Tensor) else arg for arg in sample.args[1:]]


def count_the_classes(sample: Sample) -> None:
    """The classes are an axis, which the caller gives."""
    sample.kwargs["num_classes"] = int(sample.input.max()) + 1


rules.rewrite("narrow tensor_split", sizes_as_numbers)
rules.rewrite("one_hot", count_the_classes, when=lambda s: s.kwargs["num_classes"] == -1)
# In `cases/`, `slice` is NumPy's basic indexing.
rules.rewrite("slice", lambda s: setattr(s, "op", "slice_of_axis"))

rules.skip(
    "as_strided:partial_views",
    "as_strided addresses the tensor's own elements, and not the buffer that it is a view of",
    when=lambda s: "storage_offset" in s.kwargs,
)
rules.reference(
    "as_strided_scatter",
    lambda s: as_strided_scatter(s.input, s.args[1], s.args[2], s.args[3], s.kwargs["storage_offset"]),
)
