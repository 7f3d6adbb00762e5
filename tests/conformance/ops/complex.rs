//! Making complex numbers, and taking them apart.

use super::unary::one;
use crate::call::{Call, Outcome, Stop};
use dimwise::DynTensor;

pub fn dynamic(call: &Call) -> Outcome {
    let x = || call.tensor(0);
    one(match call.op.as_str() {
        "complex" => DynTensor::complex(&x(), &call.tensor(1)),
        "polar" => DynTensor::polar(&x(), &call.tensor(1)),
        "real" => x().real(),
        "imag" => x().imag(),
        "conj" | "conj_physical" => x().conj(),
        "angle" => x().angle(),
        "isreal" => x().isreal(),
        "view_as_real" => x().view_as_real(),
        "view_as_complex" => x().view_as_complex(),
        _ => return Err(Stop::Unknown),
    })
}
