//! Elementwise ops at the ends of their ranges, which op_db's samples do not reach.

use super::device;
use dimwise::{DType, Result, autograd::GradOptions, prelude::*};

const NAN: f64 = f64::NAN;
const INFINITY: f64 = f64::INFINITY;

fn floats(values: &[f64]) -> DynTensor {
    DynTensor::from_slice(values, &[values.len()], &device()).unwrap()
}

fn ints(values: &[i64]) -> DynTensor {
    DynTensor::from_slice(values, &[values.len()], &device()).unwrap()
}

/// NaN equals itself here, and the two zeros differ.
#[track_caller]
fn assert_same(found: Result<DynTensor>, expected: &[f64]) {
    assert_eq!(format!("{:?}", found.unwrap().to_vec::<f64>().unwrap()), format!("{expected:?}"));
}

fn slope(y: &DynTensor, x: &DynTensor) -> Result<DynTensor> {
    Ok(y.sum_all()?.grad(&[x], GradOptions::new().create_graph())?.remove(0))
}

#[test]
fn nextafter_steps_by_one_bit_in_every_precision() -> Result<()> {
    let (least, normal) = (f64::from_bits(1), f64::MIN_POSITIVE);
    let values = [0.0, least, -least, normal, 2.0 * normal, 1.0, -1.0, 0.3, f64::MAX, INFINITY, -INFINITY, NAN];
    assert_same(floats(&values).nextafter(INFINITY), &values.map(f64::next_up));
    assert_same(floats(&values).nextafter(-INFINITY), &values.map(f64::next_down));
    assert_same(floats(&[0.0, 2.0, 1.0]).nextafter(floats(&[-0.0, 2.0, NAN])), &[-0.0, 2.0, NAN]);

    let singles = [0.0, f32::MIN_POSITIVE, 4.0, -4.0, f32::MIN];
    let found = floats(&singles.map(f64::from)).to_dtype(F32)?.nextafter(-INFINITY);
    assert_same(found, &singles.map(|x| x.next_down().into()));

    for (dtype, infinity) in [(DType::F16, 0x7c00u16), (DType::BF16, 0x7f80)] {
        let value = |bits| {
            if dtype == DType::F16 { half::f16::from_bits(bits).into() } else { half::bf16::from_bits(bits).into() }
        };
        let all: Vec<f64> = (0..=infinity).map(value).collect();
        assert_same(floats(&all[..all.len() - 1]).to_dtype(dtype)?.nextafter(INFINITY), &all[1..]);
        assert_same(floats(&all[1..]).to_dtype(dtype)?.nextafter(0.0), &all[..all.len() - 1]);
    }
    Ok(())
}

#[test]
fn ldexp_undoes_frexp() -> Result<()> {
    let values = [-0.0, f64::from_bits(3), -0.3, f64::MAX, INFINITY, NAN];
    let (mantissa, exponent) = floats(&values).frexp()?;
    assert_eq!(exponent.to_vec::<i32>()?, [0, -1072, -1, 1024, 0, 0]);
    assert_same(mantissa.ldexp(&exponent), &values);
    assert_same(mantissa.ldexp(&exponent.to_dtype(F64)?), &values);
    assert_same(floats(&[1.0]).ldexp(&ints(&[i64::MAX, i64::MIN])), &[INFINITY, 0.0]);
    assert_same(floats(&[1.0]).ldexp(&floats(&[INFINITY, -INFINITY, NAN])), &[INFINITY, 0.0, NAN]);
    Ok(())
}

#[test]
fn shifts_and_divisors_take_any_integer() -> Result<()> {
    let (x, counts) = (ints(&[1, 5, -5, -5]), ints(&[63, 64, -1, i64::MAX]));
    assert_eq!(x.bitwise_left_shift(&counts)?.to_vec::<i64>()?, [i64::MIN, 0, 0, 0]);
    assert_eq!(x.bitwise_right_shift(&counts)?.to_vec::<i64>()?, [0, 0, -1, -1]);
    assert_eq!(ints(&[129]).to_dtype(DType::U8)?.bitwise_left_shift(1)?.to_vec::<u8>()?, [2]);
    let (a, b) = (ints(&[0, i64::MIN, 1 << 62]), ints(&[0, -1, -(1 << 61)]));
    assert_eq!(a.gcd(&b)?.to_vec::<i64>()?, [0, 1, 1 << 61]);
    assert_eq!(a.lcm(&b)?.to_vec::<i64>()?, [0, i64::MIN, 1 << 62]);
    Ok(())
}

#[test]
fn formulas_hold_at_their_edges() {
    let (a, b) = (floats(&[INFINITY, -INFINITY, -INFINITY, NAN]), floats(&[INFINITY, -INFINITY, 2.0, 2.0]));
    assert_same(a.logaddexp(&b), &[INFINITY, -INFINITY, 2.0, NAN]);
    assert_same(a.fmax(&b), &[INFINITY, -INFINITY, 2.0, 2.0]);
    assert_same(floats(&[0.0]).xlogy(floats(&[0.0, -1.0, INFINITY, NAN])), &[0.0, 0.0, 0.0, NAN]);
    assert_same(floats(&[0.0, 1.0, -0.5, 2.0]).logit(), &[-INFINITY, INFINITY, NAN, NAN]);
    assert_same(floats(&[1e30]).lerp(0.1, floats(&[0.0, 1.0])), &[1e30, 0.1]);
    assert_same(floats(&[1e300, 0.0, 0.1]).round_decimals(400), &[1e300, 0.0, 0.1]);
    assert_same(floats(&[1e300, -1.0]).round_decimals(-400), &[0.0, -0.0]);
    assert_same(a.nan_to_num(1.0, None, Some(2.0)), &[f64::MAX, 2.0, 2.0, 1.0]);
}

#[test]
fn special_functions_hold_at_their_poles() {
    let x = floats(&[0.0, -1.0, INFINITY, NAN]);
    assert_same(x.lgamma(), &[INFINITY, INFINITY, INFINITY, NAN]);
    assert_same(x.digamma(), &[-INFINITY, NAN, INFINITY, NAN]);
    assert_same(x.polygamma(1), &[INFINITY, INFINITY, 0.0, NAN]);
    assert_same(x.erfinv(), &[0.0, -INFINITY, NAN, NAN]);
    assert_same(x.ndtri(), &[-INFINITY, NAN, NAN, NAN]);
    assert_same(x.modified_bessel_k0(), &[INFINITY, NAN, 0.0, NAN]);
    assert_same(x.scaled_modified_bessel_k1(), &[INFINITY, NAN, 0.0, NAN]);
    assert_same(x.igamma(1.0), &[1.0, NAN, 0.0, NAN]);
    assert_same(floats(&[2.0]).igammac(&x), &[1.0, NAN, 0.0, NAN]);
    assert_same(floats(&[0.5]).legendre_polynomial_p(&x), &[1.0, 0.0, NAN, NAN]);
    assert_same(floats(&[1.0, 0.5, 2.5, 2.0]).zeta(floats(&[1.0, 1.0, -0.5, -3.0])), &[INFINITY, NAN, NAN, INFINITY]);
}

#[test]
fn huge_arguments_take_few_steps() -> Result<()> {
    assert_close!(floats(&[1e300, f64::MAX]).igamma(floats(&[1e300, f64::MAX]))?, floats(&[0.5, 0.5]));
    assert_close!(floats(&[0.5, 1e5]).igammac(f64::MAX)?, floats(&[0.0, 0.0]));
    assert_close!(floats(&[-1e15 - 0.5]).polygamma(1)?, floats(&[std::f64::consts::PI.powi(2)]));
    assert_same(floats(&[1e300, INFINITY]).zeta(1.0), &[1.0, 1.0]);
    Ok(())
}

#[test]
fn a_slope_with_no_closed_form_is_not_taken_for_zero() -> Result<()> {
    let x = floats(&[2.0]).requires_grad()?;
    assert_same(slope(&x.igamma(1.0)?, &x), &[NAN]);
    assert_same(slope(&x.zeta(1.0)?, &x), &[NAN]);
    Ok(())
}

#[test]
fn bessel_functions_have_high_derivatives_at_zero() -> Result<()> {
    let x = floats(&[0.0]).requires_grad()?;
    let third = |y: DynTensor| (0..3).try_fold(y, |y, _| slope(&y, &x));
    assert_same(third(x.bessel_j1()?), &[-0.375]);
    assert_same(third(x.i1()?), &[0.375]);
    Ok(())
}

#[test]
fn kinks_have_the_slopes_that_pytorch_gives_them() -> Result<()> {
    let [x, min, max] =
        [[1.0, 0.0, 2.0, 0.0, 1.0, NAN], [1.0, 1.0, 1.0, 2.0, 1.0, 0.0], [1.0, 1.0, 1.0, 1.0, 2.0, 1.0]]
            .map(|values| floats(&values).requires_grad().unwrap());
    let held = x.clamp(&min, &max)?;
    assert_same(slope(&held, &x), &[1.0, 0.0, 0.0, 0.0, 0.5, 1.0]);
    assert_same(slope(&held, &min), &[0.0, 1.0, 0.0, 0.0, 0.5, 0.0]);
    assert_same(slope(&held, &max), &[0.0, 0.0, 1.0, 1.0, 0.0, 0.0]);

    let zero = floats(&[0.0]).requires_grad()?;
    let first = slope(&zero.elu(0.5)?, &zero)?;
    assert_same(slope(&first, &zero), &[0.0]);
    assert_same(Ok(first), &[0.5]);

    let nan = floats(&[NAN]).requires_grad()?;
    for y in [nan.hardsigmoid()?, nan.hardshrink(0.5)?, nan.softshrink(0.5)?] {
        assert_same(slope(&y, &nan), &[0.0]);
        assert_same(Ok(y), &[NAN]);
    }
    Ok(())
}

#[test]
fn bad_settings_are_errors() {
    let x = floats(&[1.0]);
    for result in [x.mvlgamma(0), x.softshrink(-1.0), x.isclose(1.0, -1.0, 0.0), x.gcd(2), ints(&[1]).lgamma()] {
        assert!(result.is_err());
    }
}
