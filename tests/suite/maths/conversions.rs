//! The checked `convert`.

use super::message;
use dimwise::{DType, Element, Result, prelude::*};

fn survives<T: Element>(value: T, dtype: impl Into<DType>) -> bool {
    DynTensor::from_slice(&[value], &[], &Cpu).unwrap().convert(dtype).is_ok()
}

#[test]
fn reals_survive_as_integers_only_if_whole_and_in_range() {
    let end = 2_f64.powi(63);
    assert!(survives(-end, I64) && survives(end.next_down(), I64) && survives(-0.0_f32, U8));
    for value in [end, (-end).next_down(), 0.5, f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert!(!survives(value, I64), "{value}");
    }
    // As an f32, i32::MAX is 2^31, so a round trip would not show that these saturate.
    assert!(!survives(2_f32.powi(31), I32) && !survives(2_f32.powi(32), U32) && !survives(2_f32.powi(63), I64));
    assert!(survives(-(2_f32.powi(31)), I32) && survives(f64::from(i32::MAX), I32) && !survives(-1.0_f32, U32));
}

#[test]
fn integers_survive_as_reals_only_if_they_are_not_rounded() {
    assert!(survives(1_i64 << 53, F64) && !survives((1_i64 << 53) + 1, F64));
    assert!(survives(1_i32 << 24, F32) && !survives((1_i32 << 24) + 1, F32) && !survives(i32::MAX, F32));
    assert!(survives(255_u8, BF16) && !survives(257_i32, BF16) && !survives(70_000_i32, F16));
    // These become 2^63 and minus infinity, which saturate back to where they began.
    assert!(!survives(i64::MAX, F64) && !survives(i64::MIN, F16) && survives(i64::MIN, F32));
}

#[test]
fn within_a_kind_values_must_be_exact() {
    assert!(survives(f64::NAN, F16) && survives(f32::NEG_INFINITY, BF16) && survives(0.5_f64, BF16));
    assert!(!survives(0.1_f64, F32) && !survives(1e6_f32, F16) && !survives(1e-60_f64, F32));
    assert!(!survives(dimwise::f16::from_f32(1025.0), BF16) && !survives(dimwise::bf16::from_f32(1e10), F16));
    assert!(survives(255_i64, U8) && !survives(256_i64, U8) && !survives(-1_i32, U32) && !survives(u32::MAX, I32));
}

#[test]
fn only_zero_and_one_survive_as_truth_values() {
    assert!(survives(0_i64, DType::Bool) && survives(1.0_f32, DType::Bool) && survives(true, F16));
    assert!(!survives(2_u8, DType::Bool) && !survives(f32::NAN, DType::Bool));
}

#[test]
fn the_error_names_the_first_value_and_its_place() {
    let x = tensor![[1.0, 2.0, 3.0], [4.0, 5.5, 6.5]].transpose(Axis::<0>, Last);
    let expected = "convert: 5.5 at [1, 1] is not a value of i32. To allow a change, use `to_int()`.";
    assert_eq!(message(x.convert(I32)), expected);
    let expected = "convert: 300 is not a value of u8. To allow a change, use `to_dtype`.";
    assert_eq!(message(Int::full((), 300, &Cpu).convert(U8)), expected);
}

#[test]
fn converting_keeps_the_gradient_and_runs_without_values() -> Result<()> {
    let x = tensor![0.5, 2.0].requires_grad();
    assert_close!(x.convert(F16)?.square().sum_all().backward()?.get(&x).unwrap(), tensor![1.0, 4.0]);
    assert_eq!(x.to(&Meta).convert(U8)?.dtype(), U8);
    Ok(())
}
