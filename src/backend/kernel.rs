//! Every computation that a device can be asked for, as a value.

use super::{FastForm, Input, Map};
use crate::{
    base::{DType, Shape},
    ir::Program,
};
use smallvec::SmallVec;
use std::{borrow::Cow, sync::Arc};

/// What [`Backend::run`](super::Backend::run) is to compute. Each variant lists its inputs, which are arrays unless it
/// says otherwise, and has one output unless it says otherwise.
///
/// It holds no memory, and what changes from step to step, such as a factor or a seed, is an input. So equal kernels can
/// share a plan. A device runs them all, but for the optional ones, which it may [decline](super::Backend::outline).
#[derive(Clone, PartialEq)]
pub(crate) enum Kernel<'a> {
    /// Runs a program for each element, on its inputs, which may be of any sort but `Absent`.
    ///
    /// The outputs have one shape, and the program's kinds in any precision.
    Map(Code<'a>),
    /// Runs a program with one result over `shape`, and reduces the axes on which the output has size 1.
    ///
    /// The inputs are as for `Map`, but none is an `Output`. The output is contiguous and of `shape`'s rank. Totals are
    /// kept in the program's precision or better.
    Reduce { reduction: Reduction, first: Code<'a>, shape: Shape },
    /// `[x]`. The output is contiguous, of the same shape and kind. Totals are kept in f32 or better.
    Scan { scan: Scan, axis: usize },
    /// `[left, right, alpha]`, and then `[addend, beta]` if there is an addend: see [`super::Matmul`].
    ///
    /// The output is contiguous. Totals are kept in f32 or better.
    Matmul,
    /// `[table, index]`: reads the table as [`super::Indexing`] says. The output is contiguous, and has its precision.
    Gather { axis: usize, wraps: bool },
    /// `[values, index]`: combines the values, in order along the axis, into what the output holds.
    ///
    /// That is the table of [`super::Indexing`]. It is contiguous, and has the values' precision.
    Scatter { combine: Combine, axis: usize, wraps: bool },
    /// `[x]`: writes the contiguous i64 positions that would sort it. The sort is stable, and NaN is largest.
    Sort { axis: usize, descending: bool },
    /// `[key, stream]`, the scalars of a [`super::Random`]. The output is contiguous.
    Random(Distribution),
    /// Optional: if it is declined, the CPU runs it on copies. Each job lists its inputs and outputs.
    #[cfg(feature = "linalg")]
    Factorise(super::Factorisation),
    /// Optional: if it is declined, the CPU runs it on copies. The inputs are the planes of what is transformed, both f32
    /// or both f64, and the outputs are the contiguous planes of the result.
    #[cfg(feature = "fft")]
    Fourier(super::Transform),
    /// Optional: if it is declined, the form's composite runs. Each form lists its inputs, and none is empty.
    ///
    /// The first output is the result. If it `saves`, any others are what the device wants for its backward pass.
    Fast { form: FastForm, saves: bool },
    /// Optional: if it is declined, the composite is differentiated. It follows a `Fast` that saved.
    ///
    /// `[operands.., gradient, saved..]`, with an operand for each of `wanted`: see [`super::FastBackward`]. The outputs
    /// are the wanted gradients, at least one, each in its operand's shape and any `Float` precision.
    FastBackward { form: FastForm, wanted: SmallVec<[bool; 4]> },
}

impl<'a> Kernel<'a> {
    /// The same kernel, for one who keeps it.
    pub fn to_static(&self) -> Kernel<'static> {
        match *self {
            Kernel::Map(ref code) => Kernel::Map(code.to_static()),
            Kernel::Reduce { reduction, ref first, ref shape } => {
                Kernel::Reduce { reduction, first: first.to_static(), shape: shape.clone() }
            }
            Kernel::Scan { scan, axis } => Kernel::Scan { scan, axis },
            Kernel::Matmul => Kernel::Matmul,
            Kernel::Gather { axis, wraps } => Kernel::Gather { axis, wraps },
            Kernel::Scatter { combine, axis, wraps } => Kernel::Scatter { combine, axis, wraps },
            Kernel::Sort { axis, descending } => Kernel::Sort { axis, descending },
            Kernel::Random(distribution) => Kernel::Random(distribution),
            #[cfg(feature = "linalg")]
            Kernel::Factorise(job) => Kernel::Factorise(job),
            #[cfg(feature = "fft")]
            Kernel::Fourier(ref transform) => Kernel::Fourier(transform.clone()),
            Kernel::Fast { form, saves } => Kernel::Fast { form, saves },
            Kernel::FastBackward { form, ref wanted } => Kernel::FastBackward { form, wanted: wanted.clone() },
        }
    }

    pub fn code(&self) -> Option<&Code<'a>> {
        if let Kernel::Map(code) | Kernel::Reduce { first: code, .. } = self { Some(code) } else { None }
    }

    /// Whether the input at this position may be an [`Input::Output`].
    pub fn reads_in_place(&self, position: usize) -> bool {
        matches!((self, position), (Kernel::Map(_), _) | (Kernel::Matmul, super::Matmul::ADDEND))
    }

    /// What listings and messages call it.
    pub fn name(&self) -> String {
        fn variant(value: impl std::fmt::Debug) -> String {
            format!("{value:?}").chars().take_while(char::is_ascii_alphanumeric).collect::<String>().to_lowercase()
        }
        match self {
            Kernel::Map(_) => "map".into(),
            Kernel::Reduce { reduction, .. } => variant(reduction),
            Kernel::Scan { scan, .. } => format!("running_{}", variant(scan)),
            Kernel::Matmul => "matmul".into(),
            Kernel::Gather { .. } => "gather".into(),
            Kernel::Scatter { .. } => "scatter".into(),
            Kernel::Sort { .. } => "sort".into(),
            Kernel::Random(distribution) => format!("random_{}", variant(distribution)),
            #[cfg(feature = "linalg")]
            Kernel::Factorise(all) => all.job().map_or_else(|| variant(all), |(job, _)| variant(job)),
            #[cfg(feature = "fft")]
            Kernel::Fourier(_) => "fft".into(),
            Kernel::Fast { form, .. } => variant(form),
            Kernel::FastBackward { form, .. } => variant(form) + "_backward",
        }
    }
}

/// A program, and the precision that it runs in. An eager call only borrows the program.
#[derive(Clone)]
pub(crate) struct Code<'a> {
    pub program: Cow<'a, Arc<Program>>,
    /// `F32` or `F64`: what the program's `Float` values are computed in.
    pub precision: DType,
}

impl Code<'_> {
    #[inline]
    pub fn on<'a>(&'a self, inputs: &'a [Input<'a>]) -> Map<'a> {
        Map { program: &self.program, inputs, precision: self.precision }
    }

    fn to_static(&self) -> Code<'static> {
        Code { program: Cow::Owned(Arc::clone(&self.program)), precision: self.precision }
    }
}

/// Programs are traced once, so their addresses tell them apart.
impl PartialEq for Code<'_> {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.program, &other.program) && self.precision == other.precision
    }
}

/// How many values become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Reduction {
    /// Its rounding error must not grow in proportion to the count. On `Int` it wraps, as `Prod` does.
    Sum,
    Prod,
    /// NaN if any is. On `Bool` it is "any", and false of nothing; other kinds are never empty.
    Max,
    /// NaN if any is. On `Bool` it is "all", and true of nothing; other kinds are never empty.
    Min,
    /// The i64 position of the first largest value, NaN being largest. At most one axis is reduced.
    ArgMax,
    /// The i64 position of the first smallest value, NaN being smallest. At most one axis is reduced.
    ArgMin,
}

/// A running total that includes the current element.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Scan {
    Sum,
    Prod,
    LogSumExp,
}

/// How a scattered value meets the one that is there. `Max` and `Min` keep NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Combine {
    Replace,
    Add,
    Mul,
    Max,
    Min,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Distribution {
    /// `Float` in `[0, 1)`, even after rounding to the output's precision.
    Uniform,
    /// `Float` with mean 0 and variance 1.
    Normal,
    /// i64 with every bit random.
    Bits,
}
