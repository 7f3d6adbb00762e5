//! The ways to reduce over ranks, each in terms of the few that a transport has.

use super::transport::Combine;
use crate::{Bool, Complex, DType, DynTensor, Float, FloatType, Int, IntType, Kind, Result};
use std::fmt::Debug;

/// A way to join the ranks' tensors of kind `K`, element by element.
///
/// ```
/// # use dimwise::{distributed::{Any, World}, prelude::*};
/// let should_stop = World::run(|world| world.all_reduce(&tensor![world.rank() == 0], Any)?.item::<bool>());
/// assert!(should_stop?);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// One that does not suit the kind does not compile:
///
/// ```compile_fail,E0277
/// # use dimwise::{distributed::{Mean, World}, prelude::*};
/// World::run(|world| world.all_reduce(&tensor![1, 2], Mean));
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` does not reduce a `{K}` tensor",
    note = "`Float` has `Sum`, `Mean`, `Max` and `Min`; `Complex` the first two; `Int` all but `Mean`; `Bool` has `Any` and `All`"
)]
pub trait Reduction<K: Kind>: Sealed {}

pub trait Sealed: Copy + Debug {
    const RULE: Rule;
}

macro_rules! reductions {
    ($($(#[$doc:meta])* $Name:ident for $($Kind:ident),*: $combine:ident, $divides:literal;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub struct $Name;

        impl Sealed for $Name {
            const RULE: Rule = Rule { combine: Combine::$combine, divides: $divides };
        }

        $(
            #[diagnostic::do_not_recommend]
            impl Reduction<$Kind> for $Name {}
        )*
    )*};
}

reductions! {
    /// The [`Reduction`] to a sum. That of integers is i64, and half precision is added in f32.
    Sum for Float, Complex, Int: Sum, false;
    /// The [`Reduction`] to a mean, in which each rank counts the same. Half precision is added in f32.
    Mean for Float, Complex: Sum, true;
    /// The [`Reduction`] to the largest value, or to NaN if there is one.
    Max for Float, Int: Max, false;
    /// The [`Reduction`] to the smallest value, or to NaN if there is one.
    Min for Float, Int: Min, false;
    /// The [`Reduction`] to whether any rank has `true`.
    Any for Bool: Max, false;
    /// The [`Reduction`] to whether every rank has `true`.
    All for Bool: Min, false;
}

#[derive(Clone, Copy)]
pub struct Rule {
    pub combine: Combine,
    divides: bool,
}

impl Rule {
    /// What the transport reduces in place of `x`. Its axes start with those of `x`.
    pub(super) fn encode(self, x: &DynTensor) -> Result<DynTensor> {
        if x.dtype().is_complex() {
            return x.view_as_real();
        }
        let wide = x.to_dtype(reduced_in(x.dtype()))?;
        if !self.flags_nan(x.dtype()) {
            return Ok(wide);
        }
        let winning_sign = if self.combine == Combine::Max { 1.0 } else { -1.0 };
        DynTensor::stack(&[&wide, &wide.isnan()?.to_dtype(wide.dtype())?.mul(winning_sign)?], -1)
    }

    /// The result for operands of `dtype`, from what the transport made of their encodings.
    pub(super) fn decode(self, mut reduced: DynTensor, dtype: DType, ranks: usize) -> Result<DynTensor> {
        if self.flags_nan(dtype) {
            let parts = reduced.unbind(-1)?;
            reduced = parts[0].masked_fill(&parts[1].to_bool()?, f64::NAN)?;
        }
        if self.divides {
            reduced.div_(ranks as f64)?;
        }
        if dtype.is_complex() {
            return reduced.view_as_complex();
        }
        let stays_wide = self.combine == Combine::Sum && IntType::try_from(dtype).is_ok();
        if stays_wide { Ok(reduced) } else { reduced.to_dtype(dtype) }
    }

    /// A transport's extreme may lose a NaN, so a flag for it travels beside each value.
    fn flags_nan(self, dtype: DType) -> bool {
        self.combine != Combine::Sum && FloatType::try_from(dtype).is_ok()
    }
}

/// The precision in which values of `dtype` are reduced.
pub fn reduced_in(dtype: DType) -> DType {
    match dtype {
        DType::F64 => DType::F64,
        DType::F32 | DType::F16 | DType::BF16 => DType::F32,
        _ => DType::I64,
    }
}
