//! Running one case, and judging what it gives.

use crate::{
    call::{Call, Outcome, Stop},
    case::{Case, Stored, StoredKind, float},
    layout::Arrangement,
    ops,
};
use dimwise::{AnyDevice, DType, DynTensor, Error, FloatType, Result, autograd::GradOptions, num_complex::Complex64};
use serde_json::Value;
use std::panic::{self, AssertUnwindSafe};

const IMAGINARY_SHIFT: usize = 5;

pub type Verdict<T = ()> = Result<T, String>;

pub fn against_pytorch(case: &Case, precision: FloatType, arrangement: Arrangement, device: &AnyDevice) -> Verdict {
    without_panics(|| {
        let call = Call::new(case, precision, arrangement, device).map_err(text)?;
        let outputs = match ops::dynamic(&call) {
            Err(Stop::Failed(_)) if case.error => return Ok(()),
            outcome => results(outcome)?,
        };
        if case.error {
            // A device that works late reports bad data when a result is read.
            let fails_late = outputs.iter().any(|output| output.to_bytes().is_err());
            return if fails_late { Ok(()) } else { Err("this should be an error".into()) };
        }
        if let Some(argument) = call.first_unread() {
            return Err(format!("argument {argument} was never read"));
        }

        let mut judge = Judge { case, precision, least_tolerance: 0.0 };
        judge.all("out", &outputs, &case.out)?;
        let Some(expected) = &case.grad else { return Ok(()) };
        // A gradient is no more exact than the results that it comes through.
        judge.least_tolerance = outputs.iter().map(|output| tolerance(output.dtype())).fold(0.0, f64::max);
        let plain = gradients(&outputs, &call.tracked, 0, GradOptions::new().retain_graph()).map_err(text)?;
        judge.all("grad", &plain, expected)?;
        let recorded = gradients(&outputs, &call.tracked, 0, GradOptions::new().create_graph()).map_err(text)?;
        judge.all("recorded grad", &recorded, expected)?;
        match &case.grad2 {
            Some(expected) if matches!(precision, FloatType::F64 | FloatType::F32) => {
                judge.all("grad2", &gradients(&recorded, &call.tracked, 1, GradOptions::new()).map_err(text)?, expected)
            }
            _ => Ok(()),
        }
    })
}

/// Whether the typed call fits this case. If it does, it must give exactly what `DynTensor` gives.
pub fn typed_against_dynamic(case: &Case, device: &AnyDevice) -> Verdict<bool> {
    without_panics(|| {
        let call = Call::new(case, FloatType::F64, Arrangement::Contiguous, device).map_err(text)?;
        let typed = match ops::typed(&call) {
            Err(Stop::Unfit) => return Ok(false),
            outcome => results(outcome)?,
        };
        let summary = |outputs: &[DynTensor]| {
            let one = |x: &DynTensor| Ok((x.dtype(), x.shape().to_vec(), x.is_tracked(), x.to_bytes()?));
            outputs.iter().map(one).collect::<Result<Vec<_>>>().map_err(text)
        };
        if summary(&typed)? == summary(&results(ops::dynamic(&call))?)? {
            Ok(true)
        } else {
            Err("the typed call gives another result than DynTensor".into())
        }
    })
}

pub fn text(error: Error) -> String {
    error.to_string()
}

fn results(outcome: Outcome) -> Verdict<Vec<DynTensor>> {
    outcome.map_err(|stop| match stop {
        Stop::Unknown | Stop::Unfit => "unknown op".into(),
        Stop::Failed(error) => text(error),
    })
}

pub fn without_panics<T>(body: impl FnOnce() -> Verdict<T>) -> Verdict<T> {
    panic::catch_unwind(AssertUnwindSafe(body)).unwrap_or_else(|payload| {
        let message = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
        Err(format!("panicked: {}", message.unwrap_or_default()))
    })
}

/// Fixed values of this tensor's shape and precision, of both signs.
pub fn probe(like: &DynTensor, shift: usize) -> Result<DynTensor> {
    if like.dtype().is_complex() {
        let part = like.detach().real()?;
        return DynTensor::complex(&probe(&part, shift)?, &probe(&part, shift + IMAGINARY_SHIFT)?);
    }
    let probe: Vec<f64> = (shift..shift + like.numel()).map(|i| (((7 * i + 3) % 11) as f64 - 5.5) / 4.0).collect();
    DynTensor::from_slice(&probe, like.shape(), like.device())?.to_dtype(like.dtype())
}

/// The sum of each output times the probe. Real and imaginary parts count as separate numbers.
pub fn probed<'a>(outputs: impl IntoIterator<Item = &'a DynTensor>, shift: usize) -> Result<Option<DynTensor>> {
    let weighed = |part: &DynTensor, shift| part.mul(probe(part, shift)?)?.sum_all();
    let terms = outputs.into_iter().map(|output| {
        if output.dtype().is_complex() {
            return weighed(&output.real()?, shift)?.add(weighed(&output.imag()?, shift + IMAGINARY_SHIFT)?);
        }
        weighed(output, shift)
    });
    terms.reduce(|total, term| total?.add(term?)).transpose()
}

/// The gradients of that sum.
pub fn gradients(
    outputs: &[DynTensor],
    inputs: &[DynTensor],
    shift: usize,
    options: GradOptions,
) -> Result<Vec<DynTensor>> {
    match probed(outputs.iter().filter(|output| output.is_tracked()), shift)? {
        Some(total) => total.grad(&inputs.iter().collect::<Vec<_>>(), options),
        None => inputs.iter().map(|x| DynTensor::zeros(x.shape(), x.dtype(), x.device())).collect(),
    }
}

struct Judge<'a> {
    case: &'a Case,
    precision: FloatType,
    least_tolerance: f64,
}

impl Judge<'_> {
    fn all(&self, what: &str, found: &[DynTensor], expected: &[Stored]) -> Verdict {
        if found.len() != expected.len() {
            return Err(format!("{what} has {} tensors, not {}", found.len(), expected.len()));
        }
        let mut pairs = found.iter().zip(expected).enumerate();
        pairs.try_for_each(|(i, (found, expected))| {
            self.one(found, expected).map_err(|why| format!("{what}[{i}]: {why}"))
        })
    }

    fn one(&self, found: &DynTensor, expected: &Stored) -> Verdict {
        let dtype = expected.dtype(self.precision);
        if (found.dtype(), found.shape()) != (dtype, &expected.shape) {
            return Err(format!("it is {} {:?}, not {dtype} {:?}", found.dtype(), found.shape(), expected.shape));
        }
        if let Some(bounds) = &self.case.bounds {
            let [low, high] = bounds.each_ref().map(|bound| float(bound).expect("a bound is a number"));
            let outside = numbers(found).map_err(text)?.into_iter().find(|x| !x.is_finite() || *x < low || *x > high);
            return outside.map_or(Ok(()), |x| Err(format!("{x} is not between {low} and {high}")));
        }
        match expected.kind {
            StoredKind::Int => {
                let found = found.to_dtype(DType::I64).and_then(|wide| wide.to_vec());
                agree(found, &expected.values(Value::as_i64), |a, b| a == b)
            }
            StoredKind::Bool => agree(found.to_vec(), &expected.values(Value::as_bool), |a, b| a == b),
            StoredKind::Float | StoredKind::Complex => {
                let (expected, tolerance) = (expected.values(float), tolerance(dtype).max(self.least_tolerance));
                let largest = expected.iter().filter(|x| x.is_finite()).fold(1.0, |largest, x| x.abs().max(largest));
                agree(numbers(found), &expected, |found: f64, expected: f64| {
                    let allowed = tolerance * if self.case.relative { expected.abs() } else { largest };
                    let same = found == expected || (found.is_nan() && expected.is_nan());
                    same || (expected.is_finite() && (found - expected).abs() <= allowed)
                })
            }
        }
    }
}

fn tolerance(dtype: DType) -> f64 {
    match dtype.real() {
        DType::F64 => 1e-9,
        DType::F32 => 2e-5,
        DType::F16 => 5e-3,
        DType::BF16 => 4e-2,
        _ => 0.0,
    }
}

/// The elements, as cases list them.
pub fn numbers(tensor: &DynTensor) -> Result<Vec<f64>> {
    if tensor.dtype().is_complex() {
        return Ok(tensor.to_dtype(DType::C128)?.to_vec::<Complex64>()?.iter().flat_map(|z| [z.re, z.im]).collect());
    }
    tensor.to_dtype(DType::F64)?.to_vec()
}

fn agree<T: Copy + std::fmt::Debug>(found: Result<Vec<T>>, expected: &[T], same: impl Fn(T, T) -> bool) -> Verdict {
    let found = found.map_err(text)?;
    if found.len() != expected.len() {
        return Err(format!("it has {} elements, not {}", found.len(), expected.len()));
    }
    match (0..found.len()).find(|&i| !same(found[i], expected[i])) {
        Some(i) => Err(format!("element {i} is {:?}, not {:?}", found[i], expected[i])),
        None => Ok(()),
    }
}
