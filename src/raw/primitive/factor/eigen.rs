//! Eigenvalues and eigenvectors of any square matrix.

use super::{Field, Solver, diagonal_row, factorise, identity_like};
use crate::{
    backend::Job,
    base::Result,
    ir::Mask,
    raw::{
        DynTensor, Operand, Primitive, Results, Rules, bind,
        primitive::rules,
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::smallvec;

/// The complex vectors, as columns, and their values, as a row: `(.., 1, n)`.
pub(crate) fn eigen(matrix: &DynTensor) -> Result<[DynTensor; 2]> {
    let field = Field::of(matrix);
    among(&bind(&Eigen(field), &mut [field.stored(matrix)?.into()])?)
}

fn among<'a>(results: impl IntoIterator<Item = &'a DynTensor>) -> Result<[DynTensor; 2]> {
    let mut results = results.into_iter();
    let mut next = || Field::Complex.numbers(results.next().expect("there are vectors and values"));
    Ok([next()?, next()?])
}

/// The field is the matrix's.
#[derive(Clone, Copy)]
struct Eigen(Field);

impl Primitive for Eigen {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let stacked = factorise(self.0.job(Job::Eigen), &[operands[0].given()])?.remove(0);
        let (axis, size) = (stacked.rank() - 2, stacked.size(-2)? - 1);
        Ok(smallvec![stacked.narrowed(axis, 0, size).renewed(), stacked.narrowed(axis, size, 1).renewed()])
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs { operands: 0, results: Mask::MAX })
    }
}

impl Derivative for Eigen {
    /// `V⁻ᴴ · (diag(gλ) + turns) · Vᴴ`. What would change a vector's length is first taken from its gradient.
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let [vectors, values] = among(saved.results())?;
        let rows = vectors.adjoint()?;
        let mut within = vectors.zeros_like()?;
        if let Some(of_vectors) = step.gradients[0].take() {
            let across = less_stretch(&vectors, &Field::Complex.numbers(&of_vectors)?)?;
            within = over_gaps(&rows.matmul(&across)?, &values.conj()?)?;
        }
        if let Some(of_values) = step.gradients[1].take() {
            within = identity_like(&values)?.to_bool()?.if_else(Field::Complex.numbers(&of_values)?, within)?;
        }
        let gradient = Solver::by_factors(&rows)?.solve(&rows, &within.matmul(&rows)?)?;
        step.give(0, |_| if self.0 == Field::Real { gradient.real() } else { self.0.stored(&gradient) })
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let [vectors, values] = among(saved.results())?;
        let Some(tangent) = push.take(0) else { return Ok(Tangents::new()) };
        let moved = Field::Complex.holding(self.0.numbers(&tangent)?)?.matmul(&vectors)?;
        let within = Solver::by_factors(&vectors)?.solve(&vectors, &moved)?;
        let of_vectors = less_stretch(&vectors, &vectors.matmul(&over_gaps(&within, &values)?)?)?;
        [of_vectors, diagonal_row(&within)?].iter().map(|part| Field::Complex.stored(part).map(Some)).collect()
    }
}

/// Each column of `changes`, less its real multiple of the same column of `vectors`.
fn less_stretch(vectors: &DynTensor, changes: &DynTensor) -> Result<DynTensor> {
    changes.sub(vectors.mul(vectors.conj()?.mul(changes)?.real()?.sum_keep(&[-2])?)?)
}

/// Element `[i, j]` over `values[j] - values[i]`, and zero on the diagonal. A zero stays one where there is no gap.
fn over_gaps(turns: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
    let turns = identity_like(values)?.to_bool()?.if_else(turns.zeros_like()?, turns)?;
    let gaps = values.sub(values.transpose(-2, -1)?)?;
    turns.div(gaps.add(gaps.detach().abs()?.eq(0.0)?.bitwise_and(turns.detach().abs()?.eq(0.0)?)?.to_float()?)?)
}
