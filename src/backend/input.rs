//! The inputs of a kernel, and the names under which a device reads them.

use super::{Array, Code, Distribution, InputOutline, Outline};
use crate::{
    base::{DType, Error, Layout, Scalar, error},
    ir::Program,
};
use std::{borrow::Cow, sync::Arc};

/// An operand of a kernel.
///
/// That of a program is of the kind that the program expects, in any precision, and is broadcast, from the right, to the
/// shape that the program runs over.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Array(&'a Array),
    Scalar(Scalar),
    /// An `Int` with no memory: each element is its own position under this layout, which may be negative.
    Iota(&'a Layout),
    /// What this output held before the call.
    Output(usize),
    /// An optional operand that was left out.
    Absent,
}

impl<'a> Input<'a> {
    #[inline]
    pub fn array(&self) -> Option<&'a Array> {
        if let Input::Array(array) = *self { Some(array) } else { None }
    }

    /// An input that its kernel says is an array.
    #[inline]
    pub fn expect_array(&self) -> &'a Array {
        self.array().expect("the core passes the inputs that a kernel lists")
    }

    #[inline]
    pub fn outline(&self) -> InputOutline<'a> {
        self.array().map(|array| Outline { layout: &array.layout, dtype: array.dtype })
    }
}

impl<'a> From<Option<&'a Array>> for Input<'a> {
    #[inline]
    fn from(array: Option<&'a Array>) -> Input<'a> {
        array.map_or(Input::Absent, Input::Array)
    }
}

/// A program and its operands.
#[derive(Clone, Copy)]
pub(crate) struct Map<'a> {
    pub program: &'a Arc<Program>,
    pub inputs: &'a [Input<'a>],
    /// `F32` or `F64`: what the program's `Float` values are computed in.
    pub precision: DType,
}

impl<'a> Map<'a> {
    #[inline]
    pub fn code(&self) -> Code<'a> {
        Code { program: Cow::Borrowed(self.program), precision: self.precision }
    }
}

/// `alpha * left · right + beta * addend`, over `(.., m, k)` and `(.., k, n)` with the output's rank and batch sizes.
///
/// Operands have the output's precision, except that those of an f32 output may be f16 or bf16.
#[derive(Clone, Copy)]
pub(crate) struct Matmul<'a> {
    pub left: &'a Array,
    pub right: &'a Array,
    pub alpha: Scalar,
    /// An `Array` of the output's precision that broadcasts to it, or `Output(0)`; and `beta`, which is not zero.
    pub addend: Option<(Input<'a>, Scalar)>,
}

impl<'a> Matmul<'a> {
    /// The position of the addend among the inputs.
    pub const ADDEND: usize = 3;

    #[inline]
    pub fn of(inputs: &[Input<'a>]) -> Matmul<'a> {
        let [Input::Array(left), Input::Array(right), Input::Scalar(alpha), ..] = *inputs else {
            unreachable!("a product has two factors and a number")
        };
        let addend =
            if let [addend, Input::Scalar(beta)] = inputs[Matmul::ADDEND..] { Some((addend, beta)) } else { None };
        Matmul { left, right, alpha, addend }
    }
}

/// Positions along one axis of a table, one for each element that is read from it or written to it.
///
/// `index` has the shape of those elements, and the table has that shape on every other axis. Selecting whole rows
/// shows as strides of zero in `index`.
#[derive(Clone, Copy)]
pub(crate) struct Indexing<'a> {
    pub axis: usize,
    /// `Int`, in any precision.
    pub index: &'a Array,
    /// Whether a negative index counts from the end. If not, it is out of range.
    pub wraps: bool,
}

impl Indexing<'_> {
    /// The error that every device gives for a bad index.
    pub fn out_of_range(index: i64, size: usize) -> Error {
        error!(Index, "index {index} is out of range for an axis of size {size}")
    }
}

/// Random numbers. Element `i` depends on `key`, `stream` and `i` alone, and is the same on every device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Random {
    pub key: u64,
    pub stream: u64,
    pub distribution: Distribution,
}

impl Random {
    pub fn inputs(&self) -> [Input<'static>; 2] {
        [self.key, self.stream].map(|word| Input::Scalar(Scalar::Int(word.cast_signed())))
    }

    pub(super) fn of(distribution: Distribution, inputs: &[Input]) -> Random {
        let [Input::Scalar(Scalar::Int(key)), Input::Scalar(Scalar::Int(stream))] = *inputs else {
            unreachable!("a draw has a key and a stream")
        };
        Random { key: key.cast_unsigned(), stream: stream.cast_unsigned(), distribution }
    }
}
