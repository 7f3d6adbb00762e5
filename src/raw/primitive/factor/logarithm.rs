//! The logarithm of the determinant, which stays in range where that does not.

use super::{Field, Lu, identity_like};
use crate::{
    base::Result,
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand, Primitive, Results, Rules, map,
        primitive::{one, rules},
        tape::{Derivative, Needs, Push, Saved, Step, Tangents},
        transform::Items,
    },
};

impl Lu {
    /// `log det` as a function of `matrix`, or `log |det|` of a real one, with the last two axes kept at size 1.
    pub fn log_determinant_of(&self, matrix: &DynTensor) -> Result<DynTensor> {
        self.bound(&LogDeterminant(self.field), matrix)
    }
}

/// `[matrix, its factors]`.
#[derive(Clone, Copy)]
struct LogDeterminant(Field);

impl Primitive for LogDeterminant {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let lu = Lu::given(self.0, operands);
        let diagonal = lu.diagonal()?;
        let mut logarithm = diagonal.abs()?.log()?.sum_keep(&[-1])?;
        if self.0 == Field::Complex {
            let principal = composite!(Float, |angle, sign| (angle.sin() * sign).atan2(angle.cos() * sign));
            let angle =
                map(principal, [diagonal.angle()?.sum_keep(&[-1])?.into(), lu.signed_product(1.0.into())?.into()])?;
            logarithm = DynTensor::complex(&logarithm, &angle)?;
        }
        one(self.0.stored(&logarithm.unsqueeze(-1)?)?)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs::operands(Mask::MAX))
    }
}

impl Derivative for LogDeterminant {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (field, adjoint) = (self.0, self.0.numbers(saved.operand(0))?.adjoint()?);
        let scaled = field.numbers(&step.gradient())?.mul(identity_like(&adjoint)?)?;
        step.give(0, |_| field.stored(&Lu::saved(field, &saved).solver().adjoint().solve(&adjoint, &scaled)?))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let (field, matrix) = (self.0, self.0.numbers(saved.operand(0))?);
        push.through(|tangent| {
            let within = Lu::saved(field, &saved).solver().solve(&matrix, &field.numbers(&tangent)?)?;
            field.stored(&super::diagonal_row(&within)?.sum_keep(&[-1])?)
        })
    }
}
