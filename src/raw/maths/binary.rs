//! Elementwise ops on several operands: comparisons, choices, powers and scaled sums.

use crate::{
    base::{Class, Result, Scalar, bail},
    ir::{Composite, composite},
    raw::{DynTensor, Operand, map, op},
};

/// Declares methods that apply a scalar function to the tensor and one more operand.
macro_rules! binary_methods {
    ($($(#[$attribute:meta])* $name:ident($other:ident $(as $side:ident)?) $(with $prepare:ident)? = $function:expr;)*) => {$(
        $(#[$attribute])*
        #[doc = concat!("See [`Tensor::", stringify!($name), "`](crate::Tensor::", stringify!($name), ").")]
        ///
        /// # Errors
        /// If the op does not take this kind, the kinds or devices differ, or the shapes do not broadcast.
        #[track_caller]
        pub fn $name<'a>(&self, $other: impl Into<Operand<'a>>) -> Result<DynTensor> {
            let other = $other.into()$(.$prepare(self.dtype()))?;
            op(stringify!($name), || {
                other.require_comparable(self.dtype())?;
                $(other.require_bound($crate::raw::operand::Bound::$side, self.dtype())?;)?
                map($function, [self.into(), other])
            })
        }
    )*};
}

pub(super) use binary_methods;

#[track_caller]
fn apply<const N: usize>(
    name: &'static str,
    function: &'static Composite,
    operands: [Operand; N],
) -> Result<DynTensor> {
    op(name, || map(function, operands))
}

impl DynTensor {
    binary_methods! {
        /// Whether each element equals `other`.
        eq(other) with rounded_to = composite!(Float Int Bool Complex, |a, b| a.eq(b));
        /// Whether each element differs from `other`.
        ne(other) with rounded_to = composite!(Float Int Bool Complex, |a, b| a.ne(b));
        /// Whether each element is less than `other`.
        lt(other) with rounded_to = composite!(Float Int Bool, |a, b| a.lt(b));
        /// Whether each element is at most `other`.
        le(other) with rounded_to = composite!(Float Int Bool, |a, b| a.le(b));
        /// Whether each element is greater than `other`.
        gt(other) with rounded_to = composite!(Float Int Bool, |a, b| a.gt(b));
        /// Whether each element is at least `other`.
        ge(other) with rounded_to = composite!(Float Int Bool, |a, b| a.ge(b));
        /// The larger of each element and `other`, for `Float` and `Int`.
        maximum(other as Lower) with rounded_to = composite!(Float Int, |a, b| a.max(b));
        /// The smaller of each element and `other`, for `Float` and `Int`.
        minimum(other as Upper) with rounded_to = composite!(Float Int, |a, b| a.min(b));
        /// The angle of the point `(x, self)`, for `Float`.
        atan2(x) = composite!(Float, |y, x| y.atan2(x));
    }

    /// `then` where this mask holds, and `otherwise` elsewhere. See [`Tensor::if_else`](crate::Tensor::if_else).
    ///
    /// # Errors
    /// If this is not `Bool`, the other two differ in kind, the devices differ, or the shapes do not broadcast.
    #[track_caller]
    #[doc(alias = "where")]
    pub fn if_else<'a>(&self, then: impl Into<Operand<'a>>, otherwise: impl Into<Operand<'a>>) -> Result<DynTensor> {
        self.choose(then.into(), otherwise.into())
    }

    #[track_caller]
    fn choose(&self, then: Operand, otherwise: Operand) -> Result<DynTensor> {
        op("if_else", || {
            self.require("the mask", &[Class::Bool])?;
            for (number, other) in [(&then, &otherwise), (&otherwise, &then)] {
                other.tensor().map_or(Ok(()), |other| number.require_within(other.dtype()))?;
            }
            map(
                composite!(Float Int Bool Complex, |mask: Bool, a, b| mask.select(a, b)),
                [self.into(), then, otherwise],
            )
        })
    }

    /// Each element to the power of `exponent`. See [`Tensor::pow`](crate::Tensor::pow).
    ///
    /// # Errors
    /// If the tensor is `Bool`, the kinds or devices differ, or the shapes do not broadcast. The exponent of an `Int`
    /// tensor must be a number that is not negative.
    #[track_caller]
    pub fn pow<'a>(&self, exponent: impl Into<Operand<'a>>) -> Result<DynTensor> {
        self.power(exponent.into())
    }

    #[track_caller]
    fn power(&self, exponent: Operand) -> Result<DynTensor> {
        op("pow", || {
            self.require("the tensor", &[Class::Float, Class::Int, Class::Complex])?;
            if self.class() == Class::Int {
                return self.integer_power(exponent);
            }
            let cheaper = match exponent.scalar().and_then(|value| value.coerce(Class::Float)).map(Scalar::to_f64) {
                Some(2.0) => composite!(Float Complex, |x| x * x),
                Some(3.0) => composite!(Float Complex, |x| x * x * x),
                Some(0.5) => composite!(Float Complex, |x| x.sqrt()),
                Some(-0.5) => composite!(Float Complex, |x| x.rsqrt()),
                Some(-1.0) => composite!(Float Complex, |x| x.reciprocal()),
                Some(-2.0) => composite!(Float Complex, |x| (x * x).reciprocal()),
                _ => return map(composite!(Float Complex, |x, exponent| x.pow(exponent)), [self.into(), exponent]),
            };
            map(cheaper, [self.into()])
        })
    }

    /// Squares and multiplies, from the exponent's highest bit down.
    fn integer_power(&self, exponent: Operand) -> Result<DynTensor> {
        let exponent = match exponent.scalar() {
            Some(Scalar::Int(exponent @ 0..)) => exponent,
            Some(other) => bail!(Value, "an Int to the power of {other} is not an Int. Convert it with `to_float()`."),
            None => bail!(Kind, "the exponent of an Int tensor must be a number. Convert both with `to_float()`."),
        };
        if exponent == 0 {
            return self.constant(self.shape(), 1.0);
        }
        (0..exponent.ilog2()).rev().try_fold(self.clone(), |power, bit| match exponent >> bit & 1 {
            0 => map(composite!(Int, |power| power * power), [power.into()]),
            _ => map(composite!(Int, |power, x| power * power * x), [power.into(), self.into()]),
        })
    }

    /// `self + alpha * other`, in one pass. See [`Tensor::add_scaled`](crate::Tensor::add_scaled).
    ///
    /// # Errors
    /// As for [`DynTensor::add`].
    #[track_caller]
    pub fn add_scaled<'a>(&self, other: impl Into<Operand<'a>>, alpha: impl Into<Scalar>) -> Result<DynTensor> {
        apply("add_scaled", plus_scaled(), [self.into(), other.into(), alpha.into().into()])
    }

    /// `self - alpha * other`, in one pass. See [`Tensor::sub_scaled`](crate::Tensor::sub_scaled).
    ///
    /// # Errors
    /// As for [`DynTensor::sub`].
    #[track_caller]
    pub fn sub_scaled<'a>(&self, other: impl Into<Operand<'a>>, alpha: impl Into<Scalar>) -> Result<DynTensor> {
        apply("sub_scaled", minus_scaled(), [self.into(), other.into(), alpha.into().into()])
    }

    /// `self + value * left * right`, in one pass. See [`Tensor::addcmul`](crate::Tensor::addcmul).
    ///
    /// # Errors
    /// As for [`DynTensor::mul`].
    #[track_caller]
    pub fn addcmul<'a>(
        &self,
        left: impl Into<Operand<'a>>,
        right: impl Into<Operand<'a>>,
        value: impl Into<Scalar>,
    ) -> Result<DynTensor> {
        let function = composite!(Float Int Complex, |x, left, right, value| x + value * left * right);
        apply("addcmul", function, [self.into(), left.into(), right.into(), value.into().into()])
    }

    /// `self + value * left / right`, in one pass. See [`Tensor::addcdiv`](crate::Tensor::addcdiv).
    ///
    /// # Errors
    /// As for [`DynTensor::div`].
    #[track_caller]
    pub fn addcdiv<'a>(
        &self,
        left: impl Into<Operand<'a>>,
        right: impl Into<Operand<'a>>,
        value: impl Into<Scalar>,
    ) -> Result<DynTensor> {
        let function = composite!(Float Complex, |x, left, right, value| x + value * left / right);
        apply("addcdiv", function, [self.into(), left.into(), right.into(), value.into().into()])
    }
}

pub(super) fn plus_scaled() -> &'static Composite {
    composite!(Float Int Complex, |x, other, alpha| x + alpha * other)
}

pub(super) fn minus_scaled() -> &'static Composite {
    composite!(Float Int Complex, |x, other, alpha| x - alpha * other)
}
