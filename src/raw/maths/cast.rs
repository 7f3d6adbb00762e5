//! Changing precision and kind.

use crate::{
    base::{Class, DType, Result, Scalar},
    ir::composite,
    raw::{DynTensor, Elementwise, op},
};

impl DynTensor {
    /// The values in another precision, which may be of another kind.
    /// See [`Tensor::to_dtype`](crate::Tensor::to_dtype).
    ///
    /// They change as under `as`: floats round, integers wrap, and floats become integers by truncating and saturating.
    /// Anything but zero becomes `true`.
    ///
    /// # Errors
    /// From `Complex` to `Float` or `Int`, which would drop the imaginary parts.
    #[track_caller]
    #[doc(alias = "type", alias = "astype")]
    pub fn to_dtype(&self, dtype: impl Into<DType>) -> Result<DynTensor> {
        op("to_dtype", || self.cast(dtype.into()))
    }

    /// This tensor if it is `Float`, and otherwise its values as f32.
    /// See [`Tensor::to_float`](crate::Tensor::to_float).
    #[track_caller]
    pub fn to_float(&self) -> Result<DynTensor> {
        op("to_float", || self.in_kind(Class::Float))
    }

    /// This tensor if it is `Int`, and otherwise its values as i64, truncated and saturated. NaN gives 0.
    /// See [`Tensor::to_int`](crate::Tensor::to_int).
    #[track_caller]
    pub fn to_int(&self) -> Result<DynTensor> {
        op("to_int", || self.in_kind(Class::Int))
    }

    /// Whether each value is not zero. See [`Tensor::to_bool`](crate::Tensor::to_bool).
    #[track_caller]
    pub fn to_bool(&self) -> Result<DynTensor> {
        op("to_bool", || self.in_kind(Class::Bool))
    }

    fn in_kind(&self, class: Class) -> Result<DynTensor> {
        if self.class() == class { Ok(self.unchanged()) } else { self.cast(class.default_dtype()) }
    }

    pub(crate) fn cast(&self, dtype: DType) -> Result<DynTensor> {
        if self.class() == dtype.class() || dtype.is_complex() || (self.is_complex() && dtype != DType::Bool) {
            return self.in_precision(dtype);
        }
        let cast = match dtype {
            // By way of f64, a large integer would be rounded twice. In f16 it is infinite either way.
            DType::F32 if self.dtype() == DType::I64 => composite!(Int, |x| x.cast(DType::F32)),
            DType::BF16 if self.dtype() == DType::I64 => composite!(Int, |x| x.cast(DType::BF16)),
            DType::F64 | DType::F32 | DType::F16 | DType::BF16 => composite!(Int Bool, |x| x.cast(DType::F64)),
            DType::I64 => composite!(Float Bool, |x| x.cast(DType::I64)),
            DType::I32 => composite!(Float Bool, |x| x.cast(DType::I32)),
            DType::U32 => composite!(Float Bool, |x| x.cast(DType::U32)),
            DType::U8 => composite!(Float Bool, |x| x.cast(DType::U8)),
            _ => composite!(Float Int Complex, |x| x.cast(DType::Bool)),
        };
        Elementwise::new(cast, &mut [self.into()])?.storing(dtype).run()
    }
}

impl Scalar {
    /// This value in the kind of `dtype`, such that storing it in `dtype` rounds it only once.
    pub(crate) fn bound_for(self, dtype: DType) -> Scalar {
        const SPARE_BITS: u32 = u64::BITS - f64::MANTISSA_DIGITS;
        let magnitude = match self {
            Scalar::Int(value) => value.unsigned_abs(),
            Scalar::Unsigned(value) => value,
            Scalar::Float(_) | Scalar::Bool(_) | Scalar::Complex(_) => 0,
        };
        if !dtype.is_float() || dtype == DType::F64 || magnitude >> f64::MANTISSA_DIGITS == 0 {
            return self.cast(dtype.class());
        }
        // One set bit stands for those that f64 cannot hold, so that what lay beside a tie does not become one.
        let kept = (magnitude >> SPARE_BITS) | u64::from(magnitude.trailing_zeros() < SPARE_BITS);
        Scalar::Float(dtype.round(((kept << SPARE_BITS) as f64).copysign(self.to_f64())))
    }
}
