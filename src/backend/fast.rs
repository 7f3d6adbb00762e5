//! Whole operations that a device may run better than their composites do.
//!
//! The composite defines a form's meaning and all its derivatives. Operands may have any strides. Their `Float`
//! precisions are the same, unless a form says otherwise, and the result has that precision too.

use super::{Array, Input};
use crate::base::Shape;
use dimwise_kernels::packed::Format;

/// An operation, with the operands that it takes. Those marked `?` may be `Absent`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum FastForm {
    /// `[x]`, over the last axis. In its backward pass `x` is `Absent`.
    Softmax { log: bool },
    /// `[x, weight?, bias?]`, over the last axis, which is the only axis of the other two.
    /// This is layer norm when `centred`, and RMS norm otherwise.
    Norm { centred: bool, eps: f64 },
    /// `[logits (rows, classes), labels (rows,)]`, giving each row's loss in f32 or f64, and 0 for an ignored label.
    /// The labels are i64. Any other label outside `0..classes` is [`super::Indexing::out_of_range`].
    CrossEntropy { ignored_label: Option<i64> },
    /// `[x, cos (positions, pairs), sin (positions, pairs)]`, turning the first `2 * pairs` features of the last axis.
    /// The tables may have any precision. It has no backward pass: its gradient is the same form, turning back.
    Rope(Rotation),
    /// `[x]`, over the last two axes. The gradient goes to the first of equals or the last NaN, never to padding.
    MaxPool(PoolGeometry),
    /// `[q (b, h, queries, d), k (b, kv_h, keys, d), v (b, kv_h, keys, e), mask? (b, h, queries, keys)]`, giving
    /// `(b, h, queries, e)`. Query head `i` reads KV head `i / (h / kv_h)`. The mask is added to the scores. A causal
    /// mask lines the last query up with the last key, and a query that sees no key gives zeros.
    Attention { scale: f64, causal: bool },
    /// As `Attention` in f32, on keys and values that may each be f16 or bf16. If `key scales (b, kv_h, keys, 1)` and
    /// `value scales` follow the mask, they are signed bytes in u8, and each row is multiplied by its scale. It has no
    /// backward pass.
    NarrowAttention { scale: f64, causal: bool },
    /// `[x (b, in, height, width), weight (out, in / groups, kernel height, kernel width), bias? (out,)]`.
    Conv(ConvGeometry),
    /// `[x (.., in), weights..]`, giving the contiguous `x · weightᵀ` of shape `(.., out)` in the precision of `x`,
    /// with nothing saved. Only `x` has a gradient.
    QuantizedLinear(Packing),
    /// `[rows (count,), bytes]`, giving the f32 `(count, columns)` of a packed matrix. The rows are i64, and one that is
    /// out of range may give any.
    PackedRows { format: Format, shape: [usize; 2] },
}

/// What the weights of a quantized product are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Packing {
    /// `values, scales, zero points?`. The values are u8 of `(out, in)`, or when `packed` of `(out, ⌈in / 2⌉)` with the even
    /// column in the low half. The scales are f32 of `(out, ⌈in / block⌉)` or `(1, 1)`, and the zero points u8 of the same
    /// shape. A weight is `(value - zero point) * scale`, where a missing zero point is 8 when `packed` and 128 otherwise.
    Uniform { packed: bool, block: usize },
    /// `bytes`, contiguous and as [`Format::pack`] leaves them. If it `may_round`, a device may round each 32 neighbouring
    /// activations to 8 bits.
    Packed { format: Format, outputs: usize, may_round: bool },
}

impl FastForm {
    /// Whether its backward pass is given the result, as the first of the saved arrays.
    pub fn saves_result(&self) -> bool {
        matches!(self, FastForm::Softmax { .. } | FastForm::Attention { .. })
    }
}

/// Which features turn, and which way.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Rotation {
    /// The axis that the tables' rows run along.
    pub position: usize,
    /// Whether neighbours form a pair. If not, each feature of the first half has its like in the second.
    pub interleaved: bool,
    pub backwards: bool,
}

/// The windows of a pool, along the height and the width. Each starts inside the data or the padding before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct PoolGeometry {
    pub kernel: [usize; 2],
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub counts: [usize; 2],
}

impl PoolGeometry {
    pub fn output_shape(&self, input: &[usize]) -> Shape {
        input[..input.len() - 2].iter().copied().chain(self.counts).collect()
    }
}

/// How a window moves over the height and the width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct ConvGeometry {
    pub stride: [usize; 2],
    pub padding: [usize; 2],
    pub dilation: [usize; 2],
    pub groups: usize,
}

/// The inputs of the backward pass of a fast form.
#[derive(Clone, Copy)]
pub(crate) struct FastBackward<'a> {
    /// The operands of the forward pass.
    pub inputs: &'a [Input<'a>],
    /// The gradient of the result, in its shape and precision. It may be a broadcast view.
    pub gradient: &'a Array,
    /// The outputs of the forward pass, less the result unless the form [saves that](FastForm::saves_result).
    pub saved: &'a [Input<'a>],
}

/// For each operand of a fast form, the output that takes its gradient, if that is wanted.
pub(super) type Gradients<A> = [Option<A>; 4];

impl<'a> FastBackward<'a> {
    pub(super) fn of<A>(
        wanted: &[bool],
        inputs: &'a [Input<'a>],
        mut outputs: impl Iterator<Item = A>,
    ) -> (FastBackward<'a>, Gradients<A>) {
        let (inputs, rest) = inputs.split_at(wanted.len());
        let gradients = std::array::from_fn(|position| wanted.get(position)?.then(|| outputs.next())?);
        (FastBackward { inputs, gradient: rest[0].expect_array(), saved: &rest[1..] }, gradients)
    }
}

/// The input of a fast form at `position`, if it was given.
pub(super) fn operand<'a>(inputs: &[Input<'a>], position: usize) -> Option<&'a Array> {
    inputs.get(position)?.array()
}

/// The first `N` inputs, which are not optional.
pub(super) fn operands<'a, const N: usize>(inputs: &[Input<'a>]) -> [&'a Array; N] {
    std::array::from_fn(|position| inputs[position].expect_array())
}
