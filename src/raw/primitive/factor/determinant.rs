//! The determinant. None of its derivatives divides by a pivot, so they hold at a singular matrix as at any other.

use super::{Lu, Solver, identity_like, lu::FACTORED};
use crate::{
    backend::{Reduction, Triangle},
    base::{DType, Layout, Result, Shape},
    ir::{Mask, Sym, composite},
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
        bind_one(&Determinant, &mut self.after(matrix))
    }
}

/// `[matrix, its factors]`.
struct Determinant;

impl Primitive for Determinant {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let lu = Lu::given(operands);
        let (rank, product) = (lu.packed.rank(), lu.signed_product(lu.diagonal()?.into())?);
        // Elimination passes over a zero pivot's row, which may hold a NaN or an infinity. Either makes this NaN.
        let zero = Elementwise::new(composite!(Float, |x| x * 0.0), &mut [(&lu.packed).into()])?
            .reduce(Reduction::Sum, &[rank - 2, rank - 1])?;
        let checked = composite!(Float, |product, zero| product.eq(0.0).select(zero.abs(), product));
        one(map(checked, [product.unsqueezed(rank - 1)?.into(), zero.into()])?)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(Determinant, Needs::operands(Mask::MAX))
    }
}

impl Derivative for Determinant {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        step.give(0, |_| Cofactors::along(&saved, [])?.mul(gradient))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        push.through(|tangent| Cofactors::along(&saved, [])?.mul(tangent)?.sum_keep(&[-2, -1]))
    }
}

/// `[matrix, its factors, directions..]`: the cofactors, differentiated once along each direction.
///
/// That is linear and symmetric in the directions, so a gradient or a tangent is one more of them.
struct Cofactors;

impl Cofactors {
    fn along<'a>(saved: &Saved, directions: impl IntoIterator<Item = &'a DynTensor>) -> Result<DynTensor> {
        let factored = saved.operands().take(FACTORED).map(Operand::from);
        bind_one(&Cofactors, &mut Vec::from_iter(factored.chain(directions.into_iter().map(|along| along.into()))))
    }

    /// With `direction` in place of an operand, or beside them all in place of the matrix.
    fn varied(saved: &Saved, operand: usize, direction: &DynTensor) -> Result<DynTensor> {
        let others = saved.operands().enumerate().skip(FACTORED).filter(|&(other, _)| other != operand);
        Cofactors::along(saved, others.map(|(_, other)| other).chain([direction]))
    }
}

impl Primitive for Cofactors {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let (matrix, lu, directions) = (operands[0].given(), &Lu::given(operands), &operands[FACTORED..]);
        if matrix.numel() == 0 || directions.len() >= matrix.size(-1)? {
            return one(matrix.constant(matrix.shape(), 0.0)?);
        }
        // The cofactors themselves survive any growth that fits in an f64. Their derivatives lose its square.
        let most_growth = if directions.is_empty() { 1e30 } else { 1e3 };
        let Diagonalised { left, pivots, right, sign } = match Diagonalised::from_lu(lu, most_growth)? {
            Some(form) => form,
            None => Diagonalised::by_complete_pivoting(matrix)?,
        };
        let turned =
            directions.iter().map(|along| left.product(along.given())?.product(&right)).collect::<Result<Vec<_>>>()?;
        one(left.transposed().product(&of_diagonal(pivots, &turned)?)?.product(&right.transposed())?.mul(sign)?)
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.spread_all()?.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(Cofactors, Needs::operands(Mask::MAX))
    }
}

impl Derivative for Cofactors {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let gradient = step.gradient();
        (0..step.node.inputs.len())
            .try_for_each(|operand| step.give(operand, |_| Cofactors::varied(&saved, operand, &gradient)))
    }

    fn forward(&self, saved: Saved, push: Push) -> Result<Tangents> {
        let terms = push.tangents.iter().enumerate();
        sum_of(terms.map(|(operand, tangent)| Some(Cofactors::varied(&saved, operand, tangent.as_ref()?))))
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
    let weights = is_distinct.if_else(product_of_others(&remaining, &[remaining.rank() - 1])?, 0.0)?;

    let (own, labels) = (directions.len(), (1..=directions.len() + 1).map(|row| "r".repeat(row)).collect::<Vec<_>>());
    let operands: Vec<_> = std::iter::once(&weights).chain(directions).collect();
    let mut total = weights.constant(&[], 0.0)?;
    for (columns, sign) in signed_permutations(own + 1) {
        let element = |row: usize| format!("... {} {}", labels[row], labels[columns[row]]);
        let inputs = (0..own).fold(format!("... {}", labels.join(" ")), |terms, row| terms + ", " + &element(row));
        let term = if columns[own] == own {
            DynTensor::einsum(&format!("{inputs} -> ... {}", labels[own]), &operands)?.diag_embed(0)?
        } else {
            DynTensor::einsum(&format!("{inputs} -> {}", element(own)), &operands)?
        };
        total = total.add_scaled(term, sign)?;
    }
    Ok(total)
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
        let (upper, pivots) = (lu.packed.triu(1)?, lu.diagonal()?);
        let divisors = pivots.unsqueeze(-1)?;
        if upper.abs()?.gt(divisors.abs()?.mul(most_growth)?)?.is_known_to_hold_anywhere()? {
            return Ok(None);
        }
        let unit_upper = map(composite!(Float, |x, pivot| over_pivot(x, pivot)), [upper.into(), divisors.into()])?;
        let identity = identity_like(&pivots)?.expanded(lu.packed.shape())?;
        let left = Solver::Triangular(Triangle::LOWER).solve(&lu.packed, &lu.ordered(&identity)?)?;
        let right = Solver::Triangular(Triangle::LOWER.transposed()).solve(&unit_upper, &identity)?;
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
        let multiplier = composite!(Float, |is_pivot: Bool, x, pivot| is_pivot.select(1.0, over_pivot(x, pivot)));

        let (mut rest, mut is_done) = (matrix.clone(), DynTensor::zeros(&[], DType::Bool, matrix.device())?);
        let (mut columns, mut pivots, mut rows) = (Vec::new(), Vec::new(), Vec::new());
        for _ in 0..size {
            let at = is_done.if_else(-1.0, rest.abs()?)?.reshaped(&flat_shape)?.reduced(Reduction::ArgMax, &[last])?;
            let is_row = map(row_of, [(&at).into(), size.into(), Operand::iota(&down)])?;
            let is_column = map(column_of, [at.into(), size.into(), Operand::iota(&across)])?;
            let row = is_row.if_else(&rest, 0.0)?.sum_keep(&[-2])?;
            let column = is_column.if_else(&rest, 0.0)?.sum_keep(&[-1])?;
            let pivot = is_column.if_else(&row, 0.0)?.sum_keep(&[-1])?;
            let column = map(multiplier, [(&is_row).into(), column.into(), (&pivot).into()])?;
            is_done = is_done.bitwise_or(is_row)?.bitwise_or(&is_column)?;
            rest = is_done.if_else(0.0, rest.addcmul(&column, &row, -1.0)?)?;
            rows.push(map(multiplier, [is_column.into(), row.into(), (&pivot).into()])?);
            columns.push(column);
            pivots.push(pivot);
        }

        let joined = |parts: &[DynTensor], axis| DynTensor::joined(&parts.iter().collect::<Vec<_>>(), axis);
        let (lower, upper) = (joined(&columns, last)?, joined(&rows, last - 1)?);
        let inverse_and_sign = |factor: &DynTensor| -> Result<_> {
            let lu = Lu::of(factor)?;
            let sign = lu.determinant_of(factor)?.sign()?;
            Ok((Solver::Factored { lu, transposed: false }.solve(factor, &identity_like(factor)?)?, sign))
        };
        let ((left, left_sign), (right, right_sign)) = (inverse_and_sign(&lower)?, inverse_and_sign(&upper)?);
        let pivots = joined(&pivots, last)?.squeeze(-2)?;
        Ok(Diagonalised { left, pivots, right, sign: left_sign.mul(right_sign)? })
    }
}

/// Beside a pivot of zero there are only zeros, and NaNs that must stay.
fn over_pivot<'g>(x: Sym<'g>, pivot: Sym<'g>) -> Sym<'g> {
    x / pivot.eq(0.0).select(1.0, pivot)
}
