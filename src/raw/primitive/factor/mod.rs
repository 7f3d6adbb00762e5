//! Factorisations, and what is worked out from them. Every number here has f64 parts, and any leading axes are a batch.
//!
//! LU factors themselves are constants. A result is differentiated by the matrix that they came from, so that its rules
//! reuse them and need not pass through the elimination.
//!
//! A primitive's operands and results are `Float`, laid out as their [`Field`] says. Its rules take the numbers out of
//! those, and are written once, with adjoints.

mod cholesky;
mod decompose;
mod determinant;
mod eigen;
mod field;
mod logarithm;
mod lu;
mod solve;
mod spectral;

pub(crate) use cholesky::cholesky;
pub(crate) use decompose::Decomposed;
pub(crate) use eigen::eigen;
use field::Field;
pub(crate) use lu::{Lu, RowOrder};
pub(crate) use solve::Solver;
pub use solve::Triangle;
pub(crate) use spectral::Spectral;

use super::{Primitive, Results, Rules, bind, launch::offer, rules};
use crate::{
    backend::{Cpu, Device, Factorisation, Input, Job, Kernel},
    base::{Class, DType, Error, Result, error},
    ir::Mask,
    raw::{
        DynTensor, Operand,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};

/// The identity matrix that is as wide as `x`.
fn identity_like(x: &DynTensor) -> Result<DynTensor> {
    DynTensor::eye(x.size(-1)?, x.size(-1)?, DType::F64, x.device())
}

/// The diagonal of each matrix as a row: `(.., 1, n)`.
fn diagonal_row(matrices: &DynTensor) -> Result<DynTensor> {
    matrices.diagonal(0, -2, -1)?.unsqueeze(-2)
}

/// The Hermitian matrices that have this lower triangle, less the imaginary part of its diagonal.
fn mirrored(matrices: &DynTensor) -> Result<DynTensor> {
    let below = matrices.tril(-1)?;
    below.add(below.adjoint()?)?.add(matrices.real()?.tril(0)?.triu(0)?)
}

/// Runs a job on the operands' device, or on the CPU if that declines.
fn factorise(job: Factorisation, inputs: &[&DynTensor]) -> Result<Results> {
    let (device, arrays) = (inputs[0].device(), Vec::from_iter(inputs.iter().map(|input| Input::Array(input.array()))));
    if let Some(results) = offer(device, &Kernel::Factorise(job), &arrays)? {
        return Ok(results);
    }
    if Cpu::from_any(device).is_some() {
        return Err(error!(Shape, "the factors of {} have too many elements to address", inputs[0].describe()));
    }
    let moved = inputs.iter().map(|input| input.moved(&Cpu.to_any())).collect::<Result<Vec<_>>>()?;
    factorise(job, &Vec::from_iter(&moved))?.iter().map(|result| result.moved(device)).collect()
}

/// What a job without a derivative gives. Its operands are matrices of one field, and then any pivots.
pub(crate) fn packed_by(job: Job, operands: &[&DynTensor]) -> Result<Results> {
    let field = Field::of(operands[0]);
    let stored = |x: &&DynTensor| if x.class() == Class::Int { Ok((*x).clone()) } else { field.stored(x) };
    let mut stored = operands.iter().map(|x| stored(x).map(Operand::from)).collect::<Result<Vec<_>>>()?;
    let mut results = bind(&Plain { job: field.job(job), is_constant: false }, &mut stored)?;
    results[0] = field.numbers(&results[0])?;
    Ok(results)
}

/// A job and no more. To differentiate it is an error, unless its results are meant as constants.
#[derive(Clone, Copy)]
struct Plain {
    job: Factorisation,
    is_constant: bool,
}

impl Primitive for Plain {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        factorise(self.job, &Vec::from_iter(operands.iter().map(Operand::given)))
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        if self.is_constant { None } else { rules(*self, Needs::NOTHING) }
    }
}

impl Derivative for Plain {
    fn reverse(&self, _: Saved, _: &mut Step) -> Result<()> {
        Err(no_derivative())
    }

    fn forward(&self, _: Saved, _: Push) -> Result<Tangents> {
        Err(no_derivative())
    }
}

fn no_derivative() -> Error {
    error!(
        Autograd,
        "`geqrf`, `ldl_factor` and `ldl_solve` have no derivative. Use `qr` or `solve`, or `detach` first."
    )
}
