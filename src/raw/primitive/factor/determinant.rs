//! The determinant. None of its derivatives divides by a pivot, so they hold at a singular matrix as at any other.

use super::{Field, Lu, Solver, Triangle, identity_like, lu::FACTORED};
use crate::{
    backend::Reduction,
    base::{DType, Layout, Result, Shape},
    ir::{Mask, composite},
    raw::{
        DynTensor, Elementwise, Operand, Primitive, Results, Rules, map,
        primitive::{bind_one, one, products::product_of_others, rules},
        tape::{Derivative, Needs, Push, Saved, Step, Tangents, sum_of},
        transform::Items,
    },
};

impl Lu {
    /// The determinant as a function of `matrix`, with the last two axes kept at size 1.
    pub fn determinant_of(&self, matrix: &DynTensor) -> Result<DynTensor> {
        self.bound(&Determinant(self.field), matrix)
    }
}

/// `[matrix, its factors]`.
#[derive(Clone, Copy)]
struct Determinant(Field);

impl Primitive for Determinant {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (lu, rank) = (Lu::given(self.0, operands), operands[0].given().rank());
        let product = match self.0 {
            Field::Real => lu.signed_product(lu.diagonal()?.into())?,
            Field::Complex => lu.diagonal()?.prod_keep(&[-1])?.mul(lu.signed_product(1.0.into())?)?,
        };
        // Elimination passes over a zero pivot's row, which may hold a NaN or an infinity. Either makes this NaN.
        let zero = Elementwise::new(composite!(Float, |x| x * 0.0), &mut [(&lu.stored).into()])?
            .reduce(Reduction::Sum, &[rank - 2, rank - 1])?;
        let checked = composite!(Float, |product, zero| product.eq(0.0).select(zero.abs(), product));
        one(map(checked, [self.0.stored(&product.unsqueeze(-1)?)?.into(), zero.into()])?)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs::operands(Mask::MAX))
    }
}

impl Derivative for Determinant {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let (field, gradient) = (self.0, self.0.numbers(&step.gradient())?);
        step.give(0, |_| field.stored(&field.numbers(&Cofactors(field).along(&saved, [])?)?.conj()?.mul(gradient)?))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let (field, cofactors) = (self.0, self.0.numbers(&Cofactors(self.0).along(&saved, [])?)?);
        push.through(|tangent| field.stored(&cofactors.mul(field.numbers(&tangent)?)?.sum_keep(&[-2, -1])?))
    }
}

/// `[matrix, its factors, directions..]`: the cofactors, differentiated once along each direction.
///
/// That is linear and symmetric in the directions, so a gradient or a tangent is one more of them.
#[derive(Clone, Copy)]
struct Cofactors(Field);

impl Cofactors {
    fn along<'a>(self, saved: &Saved, directions: impl IntoIterator<Item = &'a DynTensor>) -> Result<DynTensor> {
        let factored = saved.operands().take(FACTORED).map(Operand::from);
        bind_one(&self, &mut Vec::from_iter(factored.chain(directions.into_iter().map(|along| along.into()))))
    }

    /// With `direction` in place of an operand, or beside them all in place of the matrix.
    fn varied(self, saved: &Saved, operand: usize, direction: &DynTensor) -> Result<DynTensor> {
        let others = saved.operands().enumerate().skip(FACTORED).filter(|&(other, _)| other != operand);
        self.along(saved, others.map(|(_, other)| other).chain([direction]))
    }
}

impl Primitive for Cofactors {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (field, stored, directions) = (self.0, operands[0].given(), &operands[FACTORED..]);
        if stored.numel() == 0 || directions.len() >= stored.size(-2)? {
            return one(stored.constant(stored.shape(), 0.0)?);
        }
        let (matrix, lu) = (&field.numbers(stored)?, &Lu::given(field, operands));
        // The cofactors themselves survive any growth that fits in an f64. Their derivatives lose its square.
        let most_growth = if directions.is_empty() { 1e30 } else { 1e3 };
        let Diagonalised { left, pivots, right, sign } = match Diagonalised::from_lu(lu, most_growth)? {
            Some(form) => form,
            None => Diagonalised::by_complete_pivoting(matrix)?,
        };
        let turned = directions.iter().map(|along| left.matmul(&field.numbers(along.given())?)?.matmul(&right));
        let middle = of_diagonal(pivots, &turned.collect::<Result<Vec<_>>>()?)?;
        one(field.stored(&left.transpose(-2, -1)?.matmul(&middle)?.matmul(&right.transpose(-2, -1)?)?.mul(sign)?)?)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs::operands(Mask::MAX))
    }
}

impl Derivative for Cofactors {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let conjugated = |stored: &DynTensor| self.0.stored(&self.0.numbers(stored)?.conj()?);
        let gradient = conjugated(&step.gradient())?;
        (0..step.node.inputs.len())
            .try_for_each(|operand| step.give(operand, |_| conjugated(&self.varied(&saved, operand, &gradient)?)))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let terms = push.tangents.iter().enumerate();
        sum_of(terms.map(|(operand, tangent)| Some(self.varied(&saved, operand, tangent.as_ref()?))))
    }
}

/// The [`Cofactors`] of the matrices with this diagonal.
///
/// Each direction, and the result too, takes a different row. Leibniz's formula runs over those rows and the same
/// columns, and the pivots of the other rows multiply it.
fn of_diagonal(pivots: DynTensor, directions: &[DynTensor]) -> Result<DynTensor> {
    let is_same = identity_like(&pivots)?.to_bool()?;
    let mut is_distinct = DynTensor::ones(&[pivots.size(-1)?], DType::Bool, pivots.device())?;
    let mut remaining = pivots;
    for _ in directions {
        remaining = is_same.if_else(1.0, remaining.unsqueeze(-2)?)?;
        is_distinct = is_same.if_else(false, is_distinct.unsqueeze(-1)?.bitwise_and(is_distinct.unsqueeze(-2)?)?)?;
    }
    let weights = is_distinct.if_else(others_multiplied(&remaining)?, 0.0)?;

    let (own, labels) = (directions.len(), (1..=directions.len() + 1).map(|row| "r".repeat(row)).collect::<Vec<_>>());
    let operands: Vec<_> = std::iter::once(&weights).chain(directions).collect();
    let mut total = DynTensor::zeros(&[], weights.dtype(), weights.device())?;
    for (columns, sign) in signed_permutations(own + 1) {
        let element = |row: usize| format!("... {} {}", labels[row], labels[columns[row]]);
        let inputs = (0..own).fold(format!("... {}", labels.join(" ")), |terms, row| terms + ", " + &element(row));
        let term = if columns[own] == own {
            DynTensor::einsum(&format!("{inputs} -> ... {}", labels[own]), &operands)?.diag_embed(0)?
        } else {
            DynTensor::einsum(&format!("{inputs} -> {}", element(own)), &operands)?
        };
        total = total.add(term.mul(sign)?)?;
    }
    Ok(total)
}

/// For each element, the product of the others along the last axis.
fn others_multiplied(x: &DynTensor) -> Result<DynTensor> {
    if Field::of(x) == Field::Real {
        return product_of_others(x, &[x.rank() - 1]);
    }
    let before = |x: &DynTensor| {
        DynTensor::cat(&[&x.narrow(-1, 0, 1)?.ones_like()?, &x.narrow(-1, 0, x.size(-1)? - 1)?], -1)?.cumprod(-1)
    };
    before(x)?.mul(before(&x.flip(&[-1])?)?.flip(&[-1])?)
}

fn signed_permutations(len: usize) -> Vec<(Vec<usize>, f64)> {
    (0..len).fold(vec![(Vec::from_iter(0..len), 1.0)], |shorter, last| {
        let swapped = |(order, sign): &(Vec<usize>, f64), other: usize| {
            let mut order = order.clone();
            order.swap(other, last);
            (order, if other == last { *sign } else { -sign })
        };
        shorter.iter().flat_map(|known| (0..=last).map(move |other| swapped(known, other))).collect()
    })
}

/// `left · matrix · right` is diagonal, with the `pivots` on it. The determinant of `left · right` is `sign`.
struct Diagonalised {
    left: DynTensor,
    pivots: DynTensor,
    right: DynTensor,
    sign: DynTensor,
}

impl Diagonalised {
    /// `None` if some element of `U` is over `most_growth` times the pivot of its row. This waits for the device.
    fn from_lu(lu: &Lu, most_growth: f64) -> Result<Option<Diagonalised>> {
        let (packed, pivots) = (lu.packed()?, lu.diagonal()?);
        let upper = packed.triu(1)?;
        let divisors = pivots.unsqueeze(-1)?;
        if upper.abs()?.gt(divisors.abs()?.mul(most_growth)?)?.is_known_to_hold_anywhere()? {
            return Ok(None);
        }
        let identity = identity_like(&pivots)?.expanded(packed.shape())?;
        let left = Solver::Triangular(Triangle::UnitLower).solve(&packed, &lu.order.applied(&identity)?)?;
        let right = Solver::Triangular(Triangle::UnitUpper).solve(&over_pivot(&upper, &divisors)?, &identity)?;
        let sign = lu.signed_product(1.0.into())?.unsqueeze(-1)?;
        Ok(Some(Diagonalised { left, pivots, right, sign }))
    }

    /// Eliminates by the largest element that is left, so that no factor grows and the zero pivots come last.
    fn by_complete_pivoting(matrix: &DynTensor) -> Result<Diagonalised> {
        let (size, last) = (matrix.size(-1)?, matrix.rank() - 1);
        let flat_shape: Shape = matrix.shape()[..last - 1].iter().copied().chain([1, size * size]).collect();
        let (down, across) = (Layout::contiguous(&[size, 1]), Layout::contiguous(&[1, size]));
        let row_of = composite!(Int, |at, size, row| (at / size).eq(row));
        let column_of = composite!(Int, |at, size, column| at.fmod(size).eq(column));

        let (mut rest, mut is_done) = (matrix.clone(), DynTensor::zeros(&[], DType::Bool, matrix.device())?);
        let (mut columns, mut pivots, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..size {
            let at = is_done.if_else(-1.0, rest.abs()?)?.reshaped(&flat_shape)?.reduced(Reduction::ArgMax, &[last])?;
            let is_row = map(row_of, [(&at).into(), size.into(), Operand::iota(&down)])?;
            let is_column = map(column_of, [at.into(), size.into(), Operand::iota(&across)])?;
            let row = is_row.if_else(&rest, 0.0)?.sum_keep(&[-2])?;
            let column = is_column.if_else(&rest, 0.0)?.sum_keep(&[-1])?;
            let pivot = is_column.if_else(&row, 0.0)?.sum_keep(&[-1])?;
            let column = is_row.if_else(1.0, over_pivot(&column, &pivot)?)?;
            is_done = is_done.bitwise_or(is_row)?.bitwise_or(&is_column)?;
            rest = is_done.if_else(0.0, rest.sub(column.mul(&row)?)?)?;
            rows.push(is_column.if_else(1.0, over_pivot(&row, &pivot)?)?);
            columns.push(column);
            pivots.push(pivot);
        }

        let joined = |parts: &[DynTensor], axis| DynTensor::cat(&parts.iter().collect::<Vec<_>>(), axis);
        let (lower, upper) = (joined(&columns, -1)?, joined(&rows, -2)?);
        let inverse_and_sign = |factor: &DynTensor| -> Result<_> {
            let lu = Lu::of(factor)?;
            let sign = lu.determinant_of(factor)?.real()?.sign()?;
            Ok((lu.solver().solve(factor, &identity_like(factor)?)?, sign))
        };
        let ((left, left_sign), (right, right_sign)) = (inverse_and_sign(&lower)?, inverse_and_sign(&upper)?);
        let pivots = joined(&pivots, -1)?.squeeze(-2)?;
        Ok(Diagonalised { left, pivots, right, sign: left_sign.mul(right_sign)? })
    }
}

/// Beside a pivot of zero there are only zeros, and NaNs that must stay.
fn over_pivot(x: &DynTensor, pivot: &DynTensor) -> Result<DynTensor> {
    x.div(pivot.abs()?.eq(0.0)?.if_else(1.0, pivot)?)
}
