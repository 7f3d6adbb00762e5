//! Functions of a matrix that are computed from its singular vectors, but are smooth where those are not.
//!
//! Their rules never divide by the gap between two values, so they hold at equal values as at any others.

use super::{Decomposed, Field, Solver};
use crate::{
    backend::Decomposition,
    base::{DType, Result},
    ir::Mask,
    raw::{
        DynTensor, Operand, Primitive, Results, Rules,
        primitive::{bind_one, one, rules},
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::smallvec;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Spectral {
    /// Of a matrix that is not tall, among matrices of the same rank.
    PseudoInverse,
    /// Of a positive definite matrix.
    SquareRoot,
    /// The `U` of `U · H`, of a matrix that is not wide.
    PolarFactor,
}

impl Spectral {
    /// `value`, which is untracked, as this function of `matrix`.
    pub fn of(self, matrix: &DynTensor, value: &DynTensor) -> Result<DynTensor> {
        let field = Field::of(matrix);
        let operands = &mut [field.stored(matrix)?.into(), field.stored(value)?.into()];
        field.numbers(&bind_one(&Known { function: self, field }, operands)?)
    }
}

/// `[matrix, value]`.
#[derive(Clone, Copy)]
struct Known {
    function: Spectral,
    field: Field,
}

impl Primitive for Known {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        one(operands[1].given().clone().renewed())
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs { operands: 1, results: 1 })
    }
}

impl Known {
    /// The derivative along `change`, or the adjoint of that. Only the pseudo-inverse's is not its own adjoint.
    fn along(&self, saved: &Saved, change: &DynTensor, is_reverse: bool) -> Result<DynTensor> {
        let [a, x, change] = [saved.operand(0), saved.result(), change].map(|stored| self.field.numbers(stored));
        let (a, x, change) = (a?, x?, change?);
        self.field.stored(&match self.function {
            Spectral::SquareRoot => sylvester(&x, &change.hermitian_part()?)?,
            Spectral::PolarFactor => {
                let (stretch, within) = (x.adjoint()?.matmul(&a)?.hermitian_part()?, x.adjoint()?.matmul(&change)?);
                let turn = x.matmul(&sylvester(&stretch, &within.sub(within.adjoint()?)?)?)?;
                if a.size(-2)? == a.size(-1)? {
                    turn
                } else {
                    turn.add(Solver::by_factors(&stretch)?.solve_right(&stretch, &change.sub(x.matmul(&within)?)?)?)?
                }
            }
            // Golub and Pereyra's formula, grouped so that no product is square in the longer side.
            Spectral::PseudoInverse => {
                let tall = if is_reverse { change } else { change.adjoint()? };
                let (gram, inner) = (x.adjoint()?.matmul(&x)?, tall.adjoint()?.matmul(&x)?);
                let off_rows = tall.sub(x.matmul(&a.matmul(&tall)?)?)?.matmul(&gram)?;
                let back = x.matmul(&inner.adjoint()?)?;
                let sum = back.sub(back.matmul(&a.matmul(&x)?)?)?.add(off_rows)?.sub(x.matmul(&inner)?)?;
                if is_reverse { sum.adjoint()? } else { sum }
            }
        })
    }
}

impl Derivative for Known {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.give(0, |_| self.along(&saved, &gradient, true))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        push.through(|tangent| self.along(&saved, &tangent, false))
    }
}

/// The `X` for which `H · X + X · H` is `values`, where `H` is Hermitian.
fn sylvester(hermitian: &DynTensor, values: &DynTensor) -> Result<DynTensor> {
    let field = Field::of(hermitian);
    field.numbers(&bind_one(&Sylvester(field), &mut [field.stored(hermitian)?.into(), field.stored(values)?.into()])?)
}

/// `[H, values]`.
#[derive(Clone, Copy)]
struct Sylvester(Field);

impl Primitive for Sylvester {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (matrix, given) = (self.0.numbers(operands[0].given())?, self.0.numbers(operands[1].given())?);
        let Decomposed { left, values, .. } = Decomposed::of(Decomposition::Symmetric, &matrix, DType::F64)?;
        let within = left.adjoint()?.matmul(&given)?.matmul(&left)?.div(values.add(values.transposed())?)?;
        one(self.0.stored(&left.matmul(&within)?.matmul(&left.adjoint()?)?)?)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs { operands: 1, results: 1 })
    }
}

impl Derivative for Sylvester {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let field = self.0;
        let of_values = sylvester(&field.numbers(saved.operand(0))?, &field.numbers(&step.gradient())?)?;
        step.give(0, |_| field.stored(&both_products(&of_values, &field.numbers(saved.result())?.adjoint()?)?.neg()?))?;
        step.give(1, |_| field.stored(&of_values))
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let field = self.0;
        let mut values = field.numbers(&push.take(1).map_or_else(|| saved.result().zeros_like(), Ok)?)?;
        if let Some(of_matrix) = push.take(0) {
            values = values.sub(both_products(&field.numbers(&of_matrix)?, &field.numbers(saved.result())?)?)?;
        }
        Ok(smallvec![Some(field.stored(&sylvester(&field.numbers(saved.operand(0))?, &values)?)?)])
    }
}

fn both_products(first: &DynTensor, second: &DynTensor) -> Result<DynTensor> {
    first.matmul(second)?.add(second.matmul(first)?)
}
