//! The Cholesky factor. It reads one triangle, and is differentiated as a function of Hermitian matrices.

use super::{Field, Solver, Triangle, factorise, mirrored};
use crate::{
    backend::Job,
    base::Result,
    ir::Mask,
    raw::{
        DynTensor, Operand, Primitive, Results, Rules,
        primitive::{bind_one, needs_rules, rules},
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};

/// The lower factor, with NaN on its diagonal if the matrix is not positive definite.
pub(crate) fn cholesky(matrix: &DynTensor) -> Result<DynTensor> {
    let field = Field::of(matrix);
    field.numbers(&bind_one(&Cholesky(field), &mut [field.stored(matrix)?.into()])?)
}

#[derive(Clone, Copy)]
struct Cholesky(Field);

impl Primitive for Cholesky {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        factorise(self.0.job(Job::Cholesky), &[operands[0].given()])
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs { operands: 0, results: 1 })
    }
}

impl Derivative for Cholesky {
    /// `L⁻ᴴ · M · L⁻¹ / 2`, where `M` is Hermitian, with the lower triangle of `Lᴴ · g`.
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (field, gradient) = (self.0, step.gradient());
        step.give(0, |_| {
            // The kernel takes a sixth of the work, but has no rules of its own.
            if !needs_rules([saved.result(), &gradient]) {
                return Ok(factorise(field.job(Job::CholeskyGradient), &[saved.result(), &gradient])?.remove(0));
            }
            let upper = field.numbers(saved.result())?.adjoint()?;
            let middle = mirrored(&upper.matmul(&field.numbers(&gradient)?.tril(0)?)?)?.mul(0.5)?;
            field.stored(&between_inverses(Triangle::Upper, &upper, &middle)?)
        })
    }

    /// `L` times the lower triangle of `L⁻¹ · t · L⁻ᴴ`, whose diagonal counts half.
    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let (field, lower) = (self.0, self.0.numbers(saved.result())?);
        push.through(|tangent| {
            let within = between_inverses(Triangle::Lower, &lower, &field.numbers(&tangent)?.hermitian_part()?)?;
            field.stored(&lower.matmul(&within.tril(-1)?.add(within.real()?.tril(0)?.triu(0)?.mul(0.5)?)?)?)
        })
    }
}

/// `factor⁻¹ · hermitian · factor⁻ᴴ`.
fn between_inverses(triangle: Triangle, factor: &DynTensor, hermitian: &DynTensor) -> Result<DynTensor> {
    let solver = Solver::Triangular(triangle);
    solver.solve(factor, &solver.solve(factor, hermitian)?.adjoint()?)
}
