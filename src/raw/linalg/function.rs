//! Functions of square matrices that take only products.

use crate::{
    base::{Class, DType, Result},
    ir::composite,
    raw::{DynTensor, map, op},
};

/// The powers that are formed, less the zeroth. Taylor's series is summed in groups of this many terms.
const GROUP: usize = 4;
/// At a norm of 1, the first term that is left out is `1 / 20!`.
const TERMS: usize = 20;

impl DynTensor {
    /// Each square matrix to a whole power. See [`crate::Tensor::matrix_power`].
    ///
    /// # Errors
    /// If the tensor is `Bool`, or its last two axes differ in size. A negative power needs the `linalg` feature, and
    /// fails as the inverse does.
    #[track_caller]
    pub fn matrix_power(&self, exponent: i64) -> Result<DynTensor> {
        op("matrix_power", || {
            self.require("the matrix", &[Class::Float, Class::Int, Class::Complex])?;
            self.require_square()?;
            let base = match exponent {
                0 => {
                    // By a choice, so that the result depends on this tensor and its gradient is zero.
                    let identity = DynTensor::eye(self.size(-1)?, self.size(-1)?, self.dtype().real(), self.device())?;
                    return DynTensor::ones(&[], DType::Bool, self.device())?.if_else(identity, self);
                }
                1.. if self.dtype().is_float() => self.in_precision(self.dtype().accumulator())?,
                1.. => self.clone(),
                #[cfg(feature = "linalg")]
                _ => self.wide_squares()?.inv()?,
                #[cfg(not(feature = "linalg"))]
                _ => crate::base::bail!(
                    Value,
                    "the power {exponent} is of the inverse, which needs the feature `linalg`"
                ),
            };
            let (count, mut power) = (exponent.unsigned_abs(), base.clone());
            for bit in (0..count.ilog2()).rev() {
                power = power.matmul(&power)?;
                if count >> bit & 1 == 1 {
                    power = power.matmul(&base)?;
                }
            }
            Ok(power.in_precision(self.dtype())?.apart_from(self))
        })
    }

    /// The exponential of each square matrix. See [`crate::Tensor::matrix_exp`].
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, or its last two axes differ in size.
    #[track_caller]
    #[doc(alias = "expm")]
    pub fn matrix_exp(&self) -> Result<DynTensor> {
        op("matrix_exp", || {
            let matrices = self.wide_for(self.dtype())?;
            self.require_square()?;
            if self.numel() == 0 {
                return self.mul(1.0);
            }
            // Each matrix is halved until its norm is at most 1, and the result is squared as often.
            let norms = matrices.detach().abs()?.sum_keep(&[-2])?.amax_keep(&[-1])?;
            let halvings = composite!(Float, |norm| (norm.gt(1.0) & norm.lt(f64::INFINITY)).select(norm, 1.0).log2());
            let halvings = map(halvings, [norms.into()])?.ceil()?;
            let mut result = taylor(matrices.mul(halvings.neg()?.exp2()?)?)?;
            for done in 0.. {
                let is_due = halvings.gt(f64::from(done))?;
                if !is_due.is_known_to_hold_anywhere()? {
                    break;
                }
                // One that is finished is not squared at all, as that might overflow and spoil its gradient.
                let due = is_due.if_else(&result, 0.0)?;
                result = is_due.if_else(due.matmul(&due)?, result)?;
            }
            result.rounded_for(self.dtype())
        })
    }

    pub(super) fn require_inexact(&self) -> Result<()> {
        self.require("the matrix", &[Class::Float, Class::Complex])
    }

    /// This tensor with f64 parts, for a result in `dtype`. It is complex if that is.
    pub(super) fn wide_for(&self, dtype: DType) -> Result<DynTensor> {
        self.require_inexact()?;
        self.in_precision(if dtype.is_complex() { DType::C128 } else { DType::F64 })
    }

    /// This tensor, real or complex as it is, with parts as precise as those of `dtype`.
    pub(super) fn rounded_for(&self, dtype: DType) -> Result<DynTensor> {
        self.in_precision(if self.is_complex() { dtype.complex() } else { dtype.real() })
    }
}

/// The exponential's series, by Paterson and Stockmeyer's scheme: Horner's rule in the highest power that is formed.
fn taylor(x: DynTensor) -> Result<DynTensor> {
    let mut powers = vec![DynTensor::eye(x.size(-1)?, x.size(-1)?, DType::F64, x.device())?, x];
    for power in 2..=GROUP {
        powers.push(powers[power - 1].matmul(&powers[1])?);
    }
    let coefficient = |term: usize| (1..=term).map(|factor| factor as f64).product::<f64>().recip();
    let mut sum = powers[GROUP - 1].mul(coefficient(TERMS - 1))?;
    for term in (0..TERMS - 1).rev() {
        if term % GROUP == GROUP - 1 {
            sum = sum.matmul(&powers[GROUP])?;
        }
        sum = sum.add_scaled(&powers[term % GROUP], coefficient(term))?;
    }
    Ok(sum)
}
