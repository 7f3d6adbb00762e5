//! Elementwise ops on several operands, and fake quantization.

use super::unary::{one, one_typed};
use crate::{
    call::{Call, Outcome, Stop},
    typed::{float, int},
};
use dimwise::{Operand, Result, Scalar, prelude::*};
use std::ops::RangeInclusive;

/// Applies an op that has the same name on both kinds of tensor, and hands the result to `$finish`.
macro_rules! by_name {
    ($call:ident, $left:expr, $right:expr, $finish:expr) => {
        by_name!($call, $left, $right, $finish, eq ne lt le gt ge maximum minimum atan2 pow floor_divide remainder fmod)
    };
    ($call:ident, $left:expr, $right:expr, $finish:expr, $($name:ident)*) => {
        match $call.op.as_str() {
            $(stringify!($name) => $finish($left.$name($right)),)*
            _ => Err(Stop::Unknown),
        }
    };
}

pub fn dynamic(call: &Call) -> Outcome {
    let (x, other) = (|| call.tensor(0), || call.get::<Operand>(1, "other"));
    let value = || call.named("value").unwrap_or(Scalar::Int(1));
    one(match call.op.as_str() {
        "add" | "sub" | "rsub" => match (call.op.as_str(), call.named::<Scalar>("alpha")) {
            ("add", None) => x().add(other()),
            ("add", Some(alpha)) => x().add_scaled(other(), alpha),
            ("sub", None) => x().sub(other()),
            ("sub", Some(alpha)) => x().sub_scaled(other(), alpha),
            (_, None) => call.tensor(1).sub(x()),
            (_, Some(alpha)) => call.tensor(1).sub_scaled(x(), alpha),
        },
        "mul" => x().mul(other()),
        "div" => match rounding(call) {
            None => x().div(other()),
            Some(Rounding::Trunc) => x().trunc_divide(other()),
            Some(Rounding::Floor) => x().floor_divide(other()),
        },
        "true_divide" => x().div(other()),
        "bitwise_and" => x().bitwise_and(other()),
        "bitwise_or" => x().bitwise_or(other()),
        "bitwise_xor" => x().bitwise_xor(other()),
        "logical_and" => x().to_bool()?.bitwise_and(call.tensor(1).to_bool()?),
        "logical_or" => x().to_bool()?.bitwise_or(call.tensor(1).to_bool()?),
        "logical_xor" => x().to_bool()?.bitwise_xor(call.tensor(1).to_bool()?),
        "clamp_min" => x().clamp_min(other()),
        "clamp_max" => x().clamp_max(other()),
        "addcmul" => x().addcmul(other(), call.tensor(2), value()),
        "addcdiv" => x().addcdiv(other(), call.tensor(2), value()),
        "clamp" => match (call.optional::<Operand>(1, "min"), call.optional::<Operand>(2, "max")) {
            (Some(min), Some(max)) => x().clamp(min, max),
            (Some(min), None) => x().clamp_min(min),
            (None, _) => x().clamp_max(call.get::<Operand>(2, "max")),
        },
        "where" => x().if_else(other(), call.tensor(2)),
        "fake_quantize_per_tensor_affine" => {
            x().fake_quantize_per_tensor_affine(call.get(1, "scale"), call.get(2, "zero_point"), levels(call, 3))
        }
        "fake_quantize_per_channel_affine" => {
            let (scales, zero_points) = channels(call)?;
            x().fake_quantize_per_channel_affine(&scales, &zero_points, call.get(3, "axis"), levels(call, 4))
        }
        _ => return by_name!(call, x(), other(), one),
    })
}

pub fn typed(call: &Call) -> Outcome {
    let (matrix, row) = (|position| call.float::<Rank2>(position), |position| call.float::<Rank1>(position));
    let (ints, bools) = (|| call.int::<Rank2>(0), || call.boolean::<Rank2>(0));
    let value = || call.named("value").unwrap_or(1.0);
    match call.op.as_str() {
        "add" | "sub" | "rsub" => {
            let (x, other) = (matrix(0)?, row(1)?);
            one_typed(match (call.op.as_str(), call.named::<f64>("alpha")) {
                ("add", None) => x + other,
                ("add", Some(alpha)) => x.add_scaled(other, alpha),
                ("sub", None) => x - other,
                ("sub", Some(alpha)) => x.sub_scaled(other, alpha),
                (_, None) => other - x,
                (_, Some(alpha)) => other.sub_scaled(x, alpha),
            })
        }
        "mul" => one_typed(matrix(0)? * row(1)?),
        "div" => one_typed(match rounding(call) {
            None => row(0)? / row(1)?,
            Some(Rounding::Trunc) => row(0)?.trunc_divide(row(1)?),
            Some(Rounding::Floor) => row(0)?.floor_divide(row(1)?),
        }),
        "floor_divide" if row(0).is_err() => one_typed(call.int::<Rank1>(0)?.floor_divide(call.int::<Rank1>(1)?)?),
        "remainder" if row(0).is_err() => one_typed(call.int::<Rank1>(0)?.remainder(call.int::<Rank1>(1)?)?),
        "fmod" if row(0).is_err() => one_typed(call.int::<Rank1>(0)?.fmod(call.int::<Rank1>(1)?)?),
        "bitwise_and" => one_typed(ints()? & call.int::<Rank1>(1)?),
        "bitwise_or" => one_typed(ints()? | call.int::<Rank1>(1)?),
        "bitwise_xor" => one_typed(ints()? ^ call.int::<Rank1>(1)?),
        "logical_and" => one_typed(bools()? & call.boolean::<Rank1>(1)?),
        "logical_or" => one_typed(bools()? | call.boolean::<Rank1>(1)?),
        "logical_xor" => one_typed(bools()? ^ call.boolean::<Rank1>(1)?),
        "addcmul" => one_typed(matrix(0)?.addcmul(row(1)?, matrix(2)?, value())),
        "addcdiv" => one_typed(matrix(0)?.addcdiv(row(1)?, matrix(2)?, value())),
        "clamp" => {
            let x = row(0)?;
            one_typed(match (call.optional::<f64>(1, "min"), call.optional::<f64>(2, "max")) {
                (Some(min), Some(max)) => x.clamp(min, max),
                (Some(min), None) => x.clamp_min(min),
                (None, _) => x.clamp_max(call.get::<f64>(2, "max")),
            })
        }
        "where" => one_typed(call.boolean::<Rank3>(0)?.if_else(matrix(1)?, row(2)?)),
        "fake_quantize_per_tensor_affine" => {
            let (scale, zero_point) = (call.get(1, "scale"), call.get(2, "zero_point"));
            one_typed(row(0)?.fake_quantize_per_tensor_affine(scale, zero_point, levels(call, 3)))
        }
        "fake_quantize_per_channel_affine" if call.get::<isize>(3, "axis") == 0 => {
            let (scales, zero_points) = channels(call)?;
            let (scales, zero_points) = (float(scales)?.to_dtype(matrix(0)?.dtype()), int(zero_points)?);
            one_typed(matrix(0)?.fake_quantize_per_channel_affine(&scales, &zero_points, Axis::<0>, levels(call, 4))?)
        }
        "fake_quantize_per_channel_affine" => Err(Stop::Unfit),
        _ => by_name!(call, row(0)?, row(1)?, one_typed),
    }
}

enum Rounding {
    Trunc,
    Floor,
}

fn rounding(call: &Call) -> Option<Rounding> {
    call.named::<String>("rounding_mode").map(|mode| match mode.as_str() {
        "trunc" => Rounding::Trunc,
        "floor" => Rounding::Floor,
        other => panic!("there is no rounding mode `{other}`"),
    })
}

fn levels(call: &Call, position: usize) -> RangeInclusive<i64> {
    call.get(position, "quant_min")..=call.get(position + 1, "quant_max")
}

/// The scales and the zero points, which cases give as lists.
fn channels(call: &Call) -> Result<(DynTensor, DynTensor)> {
    let (scales, zero_points): (Vec<f64>, Vec<i64>) = (call.get(1, "scale"), call.get(2, "zero_point"));
    let device = call.tensor(0).device().clone();
    Ok((
        DynTensor::from_slice(&scales, &[scales.len()], &device)?.to_dtype(F32)?,
        DynTensor::from_slice(&zero_points, &[zero_points.len()], &device)?,
    ))
}
