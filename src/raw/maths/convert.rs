//! Changing precision and kind without changing any value.

use crate::{
    base::{Class, DType, Result, bail},
    ir::{Sym, composite},
    raw::{DynTensor, map, op},
};

impl DynTensor {
    /// Exactly the same values in another precision, which may be of another kind.
    /// See [`Tensor::convert`](crate::Tensor::convert).
    ///
    /// # Errors
    /// If a value would be rounded, wrapped or saturated. The message names the first.
    #[track_caller]
    pub fn convert(&self, dtype: impl Into<DType>) -> Result<DynTensor> {
        self.converted(dtype.into())
    }

    #[track_caller]
    fn converted(&self, dtype: DType) -> Result<DynTensor> {
        op("convert", || {
            let result = self.cast(dtype)?;
            let cannot_change = self.class() == Class::Bool || self.dtype().promote(dtype) == Some(dtype);
            if !cannot_change && let Some(changed) = self.first_where(&self.changed_in(&result)?)? {
                bail!(
                    Value,
                    "{changed} is not a value of {dtype}. To allow a change, use `{}`.",
                    self.lossy_way(dtype)
                );
            }
            Ok(result)
        })
    }

    /// Where `result`, a cast of this tensor, holds another value.
    fn changed_in(&self, result: &DynTensor) -> Result<DynTensor> {
        match (self.class(), result.class()) {
            (Class::Int, Class::Complex) => self.changed_in(&result.real()?),
            (_, Class::Bool) => map(composite!(Float Int Complex, |x| x.ne(0.0) & x.ne(1.0)), [self.into()]),
            (Class::Float, Class::Int) => {
                let (start, end) = exact_bounds(result.dtype());
                let changed = composite!(Float, |x, start, end| x.ne(x.trunc()) | is_outside(x, start, end));
                map(changed, [self.into(), start.into(), end.into()])
            }
            (Class::Int, Class::Float) => {
                // The way back saturates, which could undo a rounding past the end of i64.
                let (start, end) = exact_bounds(DType::I64);
                let changed =
                    composite!(Float, |x: Int, y, start, end| x.ne(y.cast(DType::I64)) | is_outside(y, start, end));
                map(changed, [self.into(), result.into(), start.into(), end.into()])
            }
            _ => map(composite!(Float Int Complex, |x, y| x.ne(y) & x.eq(x)), [self.into(), result.into()]),
        }
    }

    /// The method that makes the same change without the check.
    fn lossy_way(&self, dtype: DType) -> &'static str {
        if self.class() == dtype.class() { "to_dtype" } else { dtype.class().conversion() }
    }
}

/// An `Int` precision's values as a half-open range, whose ends even f32 holds exactly. Its greatest value it may not.
fn exact_bounds(dtype: DType) -> (f64, f64) {
    let (least, greatest) = dtype.integer_range();
    (least as f64, (i128::from(greatest) + 1) as f64)
}

fn is_outside<'g>(x: Sym<'g>, start: Sym<'g>, end: Sym<'g>) -> Sym<'g> {
    x.lt(start) | x.ge(end)
}
