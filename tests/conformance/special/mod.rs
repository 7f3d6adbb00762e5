//! The special functions over their whole domains, against mpmath. `generate.py` writes the values.
//!
//! An error is counted in roundings of the result and of the argument, since no method can undo the second.

mod edges;

use crate::{ops::special::by_name, report};
use dimwise::{AnyDevice, DType, Result, autograd::GradOptions, prelude::*};
use serde::Deserialize;
use std::collections::BTreeMap;

/// One for the whole of a test, since each `Lazy` that is made is another device.
fn device() -> AnyDevice {
    thread_local!(static DEVICE: AnyDevice = crate::device());
    DEVICE.with(AnyDevice::clone)
}

#[derive(Deserialize)]
struct Table {
    /// The argument along which the derivatives are taken.
    moving: usize,
    /// The arguments, and then the value and three derivatives. What overflows is absent.
    rows: Vec<Vec<Option<f64>>>,
}

/// The value and the first two derivatives.
fn evaluate(name: &str, arguments: &[f64], moving: usize, dtype: DType) -> Result<[f64; 3]> {
    let tensor = |&value: &f64| DynTensor::from_slice(&[value], &[], &device())?.to_dtype(dtype);
    let mut tensors = arguments.iter().map(tensor).collect::<Result<Vec<_>>>()?;
    tensors[moving] = tensors[moving].clone().requires_grad()?;
    let value = match name {
        "polygamma" => tensors[0].polygamma(arguments[1] as u32)?,
        "logit" => tensors[0].logit()?,
        _ => by_name(name, || tensors[0].clone(), || tensors[1].clone().into()).expect("the op is known")?,
    };
    let slope =
        |y: &DynTensor| y.grad(&[&tensors[moving]], GradOptions::new().create_graph()).map(|mut all| all.remove(0));
    let first = slope(&value)?;
    Ok([value.item()?, first.item()?, slope(&first)?.item()?])
}

/// How many roundings the value and each derivative may be off by.
fn allowance(name: &str, arguments: &[f64]) -> [f64; 3] {
    let steps = match name {
        // A recurrence rounds once for each degree.
        _ if name.contains("polynomial") => 1.0 + arguments[1] / 4.0,
        // The exponent of `xᵃ` is rounded, however little `x` matters.
        "igamma" | "igammac" => 1.0 + arguments[1].ln().abs() / 4.0,
        _ => 1.0,
    };
    [8.0, 16.0, 64.0].map(|roundings| roundings * steps)
}

fn check(dtype: DType, epsilon: f64, range: f64) -> Result<()> {
    let tables: BTreeMap<String, Table> = serde_json::from_str(include_str!("values.json")).expect("it is JSON");
    let (mut failures, mut total) = (Vec::new(), 0);
    for (name, Table { moving, rows }) in &tables {
        for row in rows {
            let row: Vec<f64> = row.iter().map(|value| value.unwrap_or(f64::INFINITY)).collect();
            let (arguments, expected) = row.split_at(row.len() - 4);
            if dtype == DType::F32 && arguments.iter().any(|&value| f64::from(value as f32) != value) {
                continue;
            }
            let (found, x) = (evaluate(name, arguments, *moving, dtype)?, arguments[*moving].abs());
            for order in (0..3).take_while(|&order| expected[order].abs() < range) {
                // A derivative may be a difference of terms that are the size of the lower ones.
                let lower = expected[..order].iter().map(|value| value.abs()).sum::<f64>();
                let size = lower + expected[order].abs() + x * expected[order + 1].abs() + 1.0 / (range * epsilon);
                let error = (found[order] - expected[order]).abs() / (size * epsilon);
                if error.is_nan() || error > allowance(name, arguments)[order] {
                    let (found, expected) = (found[order], expected[order]);
                    failures.push(format!(
                        "{name}{arguments:?}, order {order}: {found:e} is not {expected:e} ({error:.0})"
                    ));
                }
                total += 1;
            }
        }
    }
    report(&failures, total);
    Ok(())
}

#[test]
fn special_functions_are_accurate_in_f64() -> Result<()> {
    check(DType::F64, f64::EPSILON, 1e308)
}

#[test]
fn special_functions_are_accurate_in_f32() -> Result<()> {
    check(DType::F32, f32::EPSILON.into(), 1e38)
}
