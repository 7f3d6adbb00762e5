//! Elementwise ops on the parts of a float: its sign, its exponent, its neighbours, and the values that are no numbers.

use super::{binary::binary_methods, unary::elementwise_methods};
use crate::{
    base::{Class, DType, Result, ensure},
    ir::{Sym, composite, winnings},
    raw::{DynTensor, Elementwise, Operand, map, op},
};
use half::{bf16, f16};

impl DynTensor {
    elementwise_methods! {
        /// Whether the sign of each element is minus, as that of -0 is.
        signbit() for Float Int: |x| if x.class() == Class::Int { x } else { x.constant(1.0).copysign(x) }.lt(0.0);
        /// Whether each element is plus infinity.
        isposinf() for Float: |x| x.eq(f64::INFINITY);
        /// Whether each element is minus infinity.
        isneginf() for Float: |x| x.eq(f64::NEG_INFINITY);
    }

    binary_methods! {
        /// The magnitude of each element with the sign of `sign`, for `Float`.
        copysign(sign) = composite!(Float, |x, sign| x.copysign(sign));
        /// The larger of each element and `other`, passing over a NaN, for `Float` and `Int`.
        fmax(other as Lower) with rounded_to = composite!(Float Int, |a, b| {
            unless_nan(a, b, a.max(b))
                .with_derivative(&[a, b], &[|at| winnings(at.g, at.b, at.a), |at| winnings(at.g, at.a, at.b)])
        });
        /// The smaller of each element and `other`, passing over a NaN, for `Float` and `Int`.
        fmin(other as Upper) with rounded_to = composite!(Float Int, |a, b| {
            unless_nan(a, b, a.min(b))
                .with_derivative(&[a, b], &[|at| winnings(at.g, at.a, at.b), |at| winnings(at.g, at.b, at.a)])
        });
    }

    /// Replaces NaN and the infinities. See [`Tensor::nan_to_num`](crate::Tensor::nan_to_num).
    ///
    /// # Errors
    /// If the tensor is not `Float`.
    #[track_caller]
    pub fn nan_to_num(&self, nan: f64, posinf: Option<f64>, neginf: Option<f64>) -> Result<DynTensor> {
        let function = composite!(Float, |x, nan, high, low| {
            x.abs().lt(f64::INFINITY).select(x, x.ne(x).select(nan, x.gt(0.0).select(high, low)))
        });
        let [_, largest] = extent(self.dtype());
        let (high, low) = (posinf.unwrap_or(largest), neginf.unwrap_or(-largest));
        op("nan_to_num", || map(function, [self.into(), nan.into(), high.into(), low.into()]))
    }

    /// Rounds to `decimals` places after the point. See [`Tensor::round_decimals`](crate::Tensor::round_decimals).
    ///
    /// # Errors
    /// If the tensor is not `Float`.
    #[track_caller]
    pub fn round_decimals(&self, decimals: i32) -> Result<DynTensor> {
        // A negative power of ten is not exact, so the scale is never below 1. It, or its product, may overflow.
        let function = match decimals {
            0.. => composite!(Float, |x, scale| {
                (x * scale).abs().lt(f64::INFINITY).select((x * scale).round() / scale, x).detach()
            }),
            _ => composite!(Float, |x, scale| {
                let units = (x / scale).round();
                units.eq(0.0).select(units, units * scale)
            }),
        };
        op("round_decimals", || map(function, [self.into(), 10f64.powf(decimals.unsigned_abs().into()).into()]))
    }

    /// The next value of this precision after each element, on the way to `toward`.
    /// See [`Tensor::nextafter`](crate::Tensor::nextafter).
    ///
    /// # Errors
    /// If an operand is not `Float`, the devices differ, or the shapes do not broadcast.
    #[track_caller]
    pub fn nextafter<'a>(&self, toward: impl Into<Operand<'a>>) -> Result<DynTensor> {
        self.neighbours(toward.into())
    }

    #[track_caller]
    fn neighbours(&self, toward: Operand) -> Result<DynTensor> {
        let function = composite!(Float, |x, toward, epsilon, least, largest| {
            let (size, is_rising) = (x.abs(), x.lt(toward));
            // Below a power of two, the values are twice as dense.
            let halves = size.eq(x.constant(1.0).ldexp(x.exponent())) & (is_rising ^ x.gt(0.0));
            let gap = epsilon.ldexp(x.exponent() - halves.select(1.0, 0.0)).max(least);
            let moved = (x + is_rising.select(gap, -gap)).copysign(x);
            let moved = x.eq(0.0).select(least.copysign(toward), size.gt(largest).select(largest.copysign(x), moved));
            let next = (x.eq(toward) | toward.ne(toward)).select(toward, moved);
            next.with_derivative(&[x, toward], &[|at| at.a.ne(at.b).select(at.g, 0.0)])
        });
        let dtype = toward.tensor().and_then(|toward| toward.dtype().promote(self.dtype())).unwrap_or(self.dtype());
        let [least, largest] = extent(dtype);
        let operands = [self.into(), toward.rounded_to(dtype), dtype.epsilon().into(), least.into(), largest.into()];
        op("nextafter", || map(function, operands))
    }

    /// Each element as a mantissa and a power of two. See [`Tensor::frexp`](crate::Tensor::frexp).
    ///
    /// # Errors
    /// If the tensor is not `Float`.
    #[track_caller]
    pub fn frexp(&self) -> Result<(DynTensor, DynTensor)> {
        let function = composite!(Float, |x| => {
            let exponent = (x.ne(0.0) & x.abs().lt(f64::INFINITY)).select(x.exponent() + 1.0, 0.0);
            [x.ldexp(-exponent), exponent.cast(DType::I32)]
        });
        op("frexp", || {
            let parts = Elementwise::new(function, &mut [self.into()])?.storing(DType::I32).run_all()?;
            Ok((parts[0].clone(), parts[1].clone()))
        })
    }

    /// Each element times 2 to the power of `exponent`, which may be `Int`.
    /// See [`Tensor::ldexp`](crate::Tensor::ldexp).
    ///
    /// # Errors
    /// If the tensor is not `Float` or `Complex`, `exponent` is `Bool`, the devices differ, or the shapes do not broadcast.
    #[track_caller]
    pub fn ldexp(&self, exponent: &DynTensor) -> Result<DynTensor> {
        let function = match exponent.class() {
            Class::Int => {
                composite!(Float Complex, |x, exponent: Int| scaled(x, whole_exponent(exponent.cast(DType::F64))))
            }
            _ => composite!(Float Complex, |x, exponent| {
                let whole = whole_exponent(exponent.real());
                scaled(x, whole) * (exponent - whole).exp2()
            }),
        };
        op("ldexp", || map(function, [self.into(), exponent.into()]))
    }

    /// Whether each element is within `atol + rtol * |other|` of `other`.
    /// See [`Tensor::isclose`](crate::Tensor::isclose).
    ///
    /// # Errors
    /// If an operand is `Int` or `Bool`, the devices differ, the shapes do not broadcast, or a tolerance is negative.
    #[track_caller]
    pub fn isclose<'a>(&self, other: impl Into<Operand<'a>>, rtol: f64, atol: f64) -> Result<DynTensor> {
        self.closeness("isclose", other.into(), [rtol, atol], false)
    }

    /// As [`DynTensor::isclose`], but NaN is close to NaN.
    /// See [`Tensor::isclose_equal_nan`](crate::Tensor::isclose_equal_nan).
    ///
    /// # Errors
    /// As for that.
    #[track_caller]
    pub fn isclose_equal_nan<'a>(&self, other: impl Into<Operand<'a>>, rtol: f64, atol: f64) -> Result<DynTensor> {
        self.closeness("isclose_equal_nan", other.into(), [rtol, atol], true)
    }

    #[track_caller]
    fn closeness(&self, name: &'static str, other: Operand, [rtol, atol]: [f64; 2], nan: bool) -> Result<DynTensor> {
        let function = composite!(Float Complex, |a, b, rtol, atol, nan: Bool| {
            let distance = (a - b).abs();
            a.eq(b) | (distance.lt(f64::INFINITY) & distance.le(atol + rtol * b.abs())) | (nan & a.ne(a) & b.ne(b))
        });
        op(name, || {
            ensure!(rtol >= 0.0 && atol >= 0.0, Value, "the tolerances must not be negative: {rtol} and {atol}");
            map(function, [self.into(), other.rounded_to(self.dtype()), rtol.into(), atol.into(), nan.into()])
        })
    }
}

/// The least and the greatest positive values of a `Float` precision.
fn extent(dtype: DType) -> [f64; 2] {
    match dtype {
        DType::F16 => [f16::from_bits(1), f16::MAX].map(f64::from),
        DType::BF16 => [bf16::from_bits(1), bf16::MAX].map(f64::from),
        DType::F32 => [f32::from_bits(1), f32::MAX].map(f64::from),
        _ => [f64::from_bits(1), f64::MAX],
    }
}

/// `otherwise`, unless one of `a` and `b` is NaN, and then the other.
fn unless_nan<'g>(a: Sym<'g>, b: Sym<'g>, otherwise: Sym<'g>) -> Sym<'g> {
    a.ne(a).select(b, b.ne(b).select(a, otherwise))
}

/// Beyond these bounds every result has overflowed or vanished.
fn whole_exponent(exponent: Sym) -> Sym {
    exponent.max(-4096.0).min(4096.0).trunc()
}

fn scaled<'g>(x: Sym<'g>, exponent: Sym<'g>) -> Sym<'g> {
    let [re, im] = x.planes().map(|part| part.ldexp(exponent));
    if x.class() == Class::Complex { Sym::complex(re, im) } else { re }
}
