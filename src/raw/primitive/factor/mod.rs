//! Factorisations, and what is worked out from them. Every `Float` here is f64, and any leading axes are a batch.
//!
//! LU factors themselves are constants. A result is differentiated by the matrix that they came from, so that its rules
//! reuse them and need not pass through the elimination.

mod decompose;
mod determinant;
mod lu;
mod solve;

pub(crate) use decompose::Decomposed;
pub(crate) use lu::Lu;
pub(crate) use solve::Solver;

use super::{Results, launch::offer};
use crate::{
    backend::{Cpu, Device, Factorisation, Input, Kernel},
    base::{DType, Result},
    raw::DynTensor,
};

/// The identity matrix that is as wide as `x`.
fn identity_like(x: &DynTensor) -> Result<DynTensor> {
    DynTensor::eye(x.size(-1)?, x.size(-1)?, DType::F64, x.device())
}

/// Runs a job on the operands' device, or on the CPU if that declines.
fn factorise(job: Factorisation, inputs: &[&DynTensor]) -> Result<Results> {
    let (device, arrays) = (inputs[0].device(), Vec::from_iter(inputs.iter().map(|input| Input::Array(input.array()))));
    if let Some(results) = offer(device, &Kernel::Factorise(job), &arrays)? {
        return Ok(results);
    }
    let moved = inputs.iter().map(|input| input.moved(&Cpu.to_any())).collect::<Result<Vec<_>>>()?;
    factorise(job, &Vec::from_iter(&moved))?.iter().map(|result| result.moved(device)).collect()
}
