//! Ops that make tensors, draw them or cast them.

use crate::call::{Arg, Call, Outcome, Stop};
use dimwise::{DType, FloatType, Result, Scalar, num_complex::Complex64, prelude::*};

pub fn dynamic(call: &Call) -> Outcome {
    let (x, device) = (|| call.tensor(0), &call.device);
    let size = |position| call.get::<Vec<usize>>(position, "size");
    let dtype = || call.named("dtype").unwrap_or(DType::from(call.precision));
    let own_dtype = || call.named("dtype").unwrap_or(x().dtype());
    let value = |position, dtype| match call.get(position, "fill_value") {
        Scalar::Int(number) if dtype == DType::Bool => Scalar::Bool(number != 0),
        other => other,
    };
    let result = match call.op.as_str() {
        "zeros" => DynTensor::zeros(&size(0), dtype(), device),
        "ones" => DynTensor::ones(&size(0), dtype(), device),
        "full" => DynTensor::full(&size(0), value(1, dtype()), dtype(), device),
        "scalar_tensor" => DynTensor::full(&[], value(0, dtype()), dtype(), device),
        "zeros_like" => like(call)?.zeros_like(),
        "ones_like" => like(call)?.ones_like(),
        "full_like" => like(call)?.full_like(value(1, own_dtype())),
        "new_zeros" => DynTensor::zeros(&size(1), own_dtype(), device),
        "new_ones" => DynTensor::ones(&size(1), own_dtype(), device),
        "new_full" => DynTensor::full(&size(1), value(2, own_dtype()), own_dtype(), device),
        "eye" => DynTensor::eye(call.get(0, "n"), call.optional(1, "m").unwrap_or(call.get(0, "n")), dtype(), device),
        "arange" => arange(call),
        "linspace" | "logspace" => {
            let (start, end, steps) =
                (number(&call.get(0, "start"))?, number(&call.get(1, "end"))?, call.get(2, "steps"));
            let base = || call.optional(3, "base").unwrap_or(10.0);
            match call.op.as_str() {
                "linspace" => DynTensor::linspace(start, end, steps, call.precision, device),
                _ => DynTensor::logspace(start, end, steps, base(), call.precision, device),
            }?
            .to_dtype(dtype())
        }
        "item" => match x().dtype() {
            DType::Bool => DynTensor::full(&[], x().item::<bool>()?, DType::Bool, device),
            DType::I64 => DynTensor::full(&[], x().item::<i64>()?, I64, device),
            own if own.is_complex() => DynTensor::full(&[], x().item::<Complex64>()?, own, device),
            own => DynTensor::full(&[], x().item::<f64>()?, own, device),
        },
        _ => return cast(call).map_or_else(|| drawn(call), |result| Ok(vec![result?])),
    };
    Ok(vec![result?])
}

/// The first argument, or a tensor of its shape in the `dtype` that is asked for.
fn like(call: &Call) -> Result<DynTensor> {
    let x = call.tensor(0);
    call.named::<DType>("dtype").map_or(Ok(x.clone()), |dtype| DynTensor::zeros(x.shape(), dtype, &call.device))
}

/// A number, which may come as a tensor of one element.
fn number(arg: &Arg) -> Result<f64> {
    match arg {
        Arg::Tensor(x) => x.to_dtype(F64)?.item(),
        Arg::Scalar(Scalar::Bool(value)) => Ok(f64::from(*value)),
        _ => Ok(arg.to()),
    }
}

/// dimwise's counts from 0, and is scaled and shifted.
fn arange(call: &Call) -> Result<DynTensor> {
    let given = [(0, "start"), (1, "end"), (2, "step")].map(|(position, name)| call.optional::<Arg>(position, name));
    let is_whole = given.iter().flatten().all(|arg| !matches!(arg, Arg::Scalar(Scalar::Float(_))));
    let [first, end, step] = given.map(|arg| arg.map(|arg| number(&arg).expect("it is a number")));
    let first = first.expect("there is an argument");
    let ((start, end), step) = (end.map_or((0.0, first), |end| (first, end)), step.unwrap_or(1.0));
    let counts = DynTensor::arange(((end - start) / step).ceil() as usize, F64, &call.device)?;
    let dtype = call.named("dtype").unwrap_or(if is_whole { DType::I64 } else { call.precision.into() });
    let [start, step] = [start, step].map(|number| if dtype.is_int() { number.trunc() } else { number });
    counts.mul(step)?.add(start)?.to_dtype(dtype)
}

fn cast(call: &Call) -> Option<Result<DynTensor>> {
    let dtype = match call.op.as_str() {
        "cdouble" => DType::C128,
        "cfloat" => DType::C64,
        "double" => DType::F64,
        "float" => DType::F32,
        "half" => DType::F16,
        "bfloat16" => DType::BF16,
        "long" => DType::I64,
        "int" => DType::I32,
        "byte" => DType::U8,
        "bool" => DType::Bool,
        // The other arguments name the device that it is on, or ask for a copy, which nothing could tell from a value.
        "to" => call.rest(1).iter().find_map(|arg| match arg {
            Arg::DType(dtype) => Some(*dtype),
            Arg::Tensor(other) => Some(other.dtype()),
            _ => None,
        })?,
        _ => return None,
    };
    // A layout changes no value.
    call.named::<String>("memory_format");
    // PyTorch drops an imaginary part with a warning, where dimwise asks for `real`.
    let x = call.tensor(0);
    let kept = if x.dtype().is_complex() && !dtype.is_complex() && dtype != DType::Bool { x.real() } else { Ok(x) };
    Some(kept.and_then(|x| x.to(&call.device)?.to_dtype(dtype)))
}

fn drawn(call: &Call) -> Outcome {
    let (x, device, precision, rng) = (|| call.tensor(0), &call.device, call.precision, &mut Rng::new(0));
    let own_dtype = || call.named("dtype").unwrap_or(x().dtype());
    let number = |position| call.get::<f64>(position, "a parameter");
    let result = match call.op.as_str() {
        "rand_like" => like(call)?.rand_like(rng),
        "randn_like" => like(call)?.randn_like(rng),
        "randn" => {
            let (size, dtype) = (call.get::<Vec<usize>>(0, "size"), call.get::<DType>(usize::MAX, "dtype"));
            match FloatType::try_from(dtype) {
                Ok(precision) => DynTensor::randn(&size, precision, rng, device),
                Err(_) => DynTensor::zeros(&size, dtype, device)?.randn_like(rng),
            }
        }
        "randint" | "randint_like" => {
            let mut bounds = call.rest::<Arg>(0);
            let (shape, dtype) = match call.op.as_str() {
                "randint" => (bounds.pop().expect("there is a size").to(), call.named("dtype").unwrap_or(DType::I64)),
                _ => (bounds.remove(0).to::<DynTensor>().shape().to_vec(), own_dtype()),
            };
            let low = if bounds.len() == 2 { bounds[0].to() } else { 0 };
            DynTensor::randint(&shape, low..bounds[bounds.len() - 1].to(), rng, device)?.to_dtype(dtype)
        }
        "uniform" if x().dtype().is_complex() => {
            let mut part = || DynTensor::uniform(x().shape(), number(1)..number(2), precision, rng, device);
            DynTensor::complex(&part()?, &part()?)
        }
        "normal" if call.variant == "in_place" && x().dtype().is_complex() => {
            x().randn_like(rng)?.mul(number(2))?.add(number(1))
        }
        "uniform" => DynTensor::uniform(x().shape(), number(1)..number(2), precision, rng, device),
        "normal" if call.variant == "in_place" => {
            DynTensor::normal(x().shape(), number(1), number(2), precision, rng, device)
        }
        "normal" => match (call.get(0, "mean"), call.get(1, "std")) {
            (Arg::Tensor(mean), Arg::Tensor(std)) => mean.add(&std)?.randn_like(rng)?.mul(std)?.add(mean),
            (Arg::Tensor(mean), _) => mean.randn_like(rng)?.mul(number(1))?.add(mean),
            (_, Arg::Tensor(std)) => std.randn_like(rng)?.mul(std)?.add(number(0)),
            _ => {
                let precision = call.named::<DType>("dtype").map_or(Ok(precision), FloatType::try_from)?;
                DynTensor::normal(&call.get::<Vec<usize>>(2, "size"), number(0), number(1), precision, rng, device)
            }
        },
        "cauchy" => DynTensor::cauchy(x().shape(), number(1), number(2), precision, rng, device),
        "exponential" => DynTensor::exponential(x().shape(), number(1), precision, rng, device),
        "log_normal" => DynTensor::log_normal(x().shape(), number(1), number(2), precision, rng, device),
        "geometric" => DynTensor::geometric(x().shape(), number(1), rng, device)?.to_dtype(x().dtype()),
        "bernoulli" => x().bernoulli(rng)?.to_dtype(x().dtype()),
        "multinomial" => {
            let replacement =
                if call.named("replacement").unwrap_or(false) { Replacement::With } else { Replacement::Without };
            x().multinomial(call.get(1, "num_samples"), replacement, rng)
        }
        _ => return Err(Stop::Unknown),
    };
    Ok(vec![result?])
}
