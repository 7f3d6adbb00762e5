"""Losses."""

import torch
from torch import Tensor

from opinfo.rules import Rules, Sample

rules = Rules()


def ctc_with_its_true_gradient(sample: Sample) -> Tensor:
    """PyTorch's gradient is right only after a `log_softmax`, so it gets one, and what that takes off is put back."""
    scores, labels, frame_counts, label_counts = sample.args
    options = sample.kwargs | {"reduction": "none"}
    losses = sample.function(scores.log_softmax(2), labels, frame_counts, label_counts, **options)
    is_frame = torch.arange(len(scores))[:, None] < torch.as_tensor(frame_counts)
    losses = losses - (scores.logsumexp(2) * is_frame).sum(0)
    if sample.kwargs["reduction"] == "mean":
        return (losses / torch.as_tensor(label_counts).clamp_min(1)).mean()
    return losses.sum() if sample.kwargs["reduction"] == "sum" else losses


def unchunked(sample: Sample) -> Tensor:
    """In chunks, PyTorch gives second gradients of zero."""
    return sample.function(*sample.args, **(sample.kwargs | {"options": None}))


rules.reference("linear_cross_entropy:chunked*", unchunked)
rules.reference("ctc_loss", ctc_with_its_true_gradient)
