//! The decompositions with an orthogonal factor.
//!
//! Two vectors turn towards each other at a rate that is divided by the gap between their values. Without a gap that is
//! 0 / 0, and what reaches a rule does not tell its limit. So it is NaN, unless neither vector is used.

use super::{Field, Solver, Triangle, diagonal_row, factorise, identity_like, mirrored};
use crate::{
    backend::{Decomposition, Job},
    base::{DType, Result},
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand, Primitive, Results, Rules, bind, map,
        primitive::rules,
        tape::{Derivative, Needs, Push, Role, Saved, Step, Tangents},
        transform::Items,
    },
};

const LEFT: usize = 0;
const RIGHT: usize = 2;

/// The parts of a [`Decomposition`]. The values are a real row: `(.., 1, n)`.
pub(crate) struct Decomposed {
    pub left: DynTensor,
    pub values: DynTensor,
    pub right: DynTensor,
}

impl Decomposed {
    /// The parts of `(.., m, n)`, where `m >= n`, for a caller that rounds them to `precision`.
    pub fn of(kind: Decomposition, matrix: &DynTensor, precision: DType) -> Result<Decomposed> {
        let field = Field::of(matrix);
        let decompose = Decompose { kind, field, tolerance: tolerance(precision) };
        Decomposed::among(field, &bind(&decompose, &mut [field.stored(matrix)?.into()])?)
    }

    fn among<'a>(field: Field, parts: impl IntoIterator<Item = &'a DynTensor>) -> Result<Decomposed> {
        let mut parts = parts.into_iter();
        let [left, values, right] = std::array::from_fn(|_| parts.next().expect("a decomposition has three parts"));
        Ok(Decomposed { left: field.numbers(left)?, values: values.clone(), right: field.numbers(right)? })
    }
}

/// A symmetric one reads the lower triangle, and is differentiated as a function of Hermitian matrices.
#[derive(Clone, Copy)]
struct Decompose {
    kind: Decomposition,
    field: Field,
    tolerance: f64,
}

impl Primitive for Decompose {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let matrix = operands[0].given();
        let stacked = factorise(self.field.job(Job::Decompose(self.kind)), &[matrix])?.remove(0);
        let (axis, rows) = (matrix.rank() - 2, matrix.size(-2)?);
        let values = self.field.numbers(&stacked.narrowed(axis, rows, 1))?.real()?;
        let right = stacked.narrowed(axis, rows + 1, values.size(-1)?);
        Ok([stacked.narrowed(axis, 0, rows), values, right].into_iter().map(DynTensor::renewed).collect())
    }

    fn batch(&self, items: Items) -> Result<Results> {
        items.bind(self)
    }

    fn derivative(&self, _: &[Operand], _: Mask) -> Rules {
        rules(*self, Needs { operands: 0, results: Mask::MAX })
    }
}

impl Derivative for Decompose {
    fn reverse(&self, saved: Saved, step: &mut Step) -> Result<()> {
        let has_vectors = step.gradients[LEFT].is_some() || step.gradients[RIGHT].is_some();
        let given =
            saved.results().zip(&mut step.gradients).map(|(part, of)| of.take().map_or_else(|| part.zeros_like(), Ok));
        let of = Decomposed::among(self.field, &given.collect::<Result<Vec<_>>>()?)?;
        let parts = Decomposed::among(self.field, saved.results())?;
        if parts.left.numel() == 0 {
            return step.give(0, |_| saved.result().zeros_like());
        }
        let least_gap = || least_gaps(&parts, &of, self.tolerance);
        let used =
            || Ok([self.field.any_part(step.used_columns(LEFT)?)?, self.field.any_part(step.used_columns(RIGHT)?)?]);
        let gradient = match self.kind {
            Decomposition::Qr => qr(used()?, &parts, &of, self.tolerance),
            Decomposition::Singular if has_vectors => singular(used()?, &parts, &of, least_gap()?),
            Decomposition::Symmetric if has_vectors => symmetric(used()?, &parts, &of, least_gap()?),
            Decomposition::Singular => parts.left.mul(&of.values)?.matmul(&parts.right.adjoint()?),
            Decomposition::Symmetric => parts.left.mul(&of.values)?.matmul(&parts.left.adjoint()?),
        };
        step.give(0, |_| self.field.stored(&gradient?))
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let Decomposed { left: u, values: s, right: v } = &Decomposed::among(self.field, saved.results())?;
        let Some(tangent) = push.take(0).filter(|tangent| tangent.numel() > 0) else { return Ok(Tangents::new()) };
        let (tangent, all) = (self.field.numbers(&tangent)?, DynTensor::ones(s.shape(), DType::Bool, s.device())?);
        let ties = Ties { least_gap: largest(s, -1)?.mul(self.tolerance)?, uses_vector: all };
        let (of_left, of_values, of_right) = match self.kind {
            Decomposition::Qr => {
                let r = v.triu(0)?;
                let divisor = qr_divisor(&r, ties.uses_vector, self.tolerance)?;
                let divided = Solver::Triangular(Triangle::Upper).solve_right(&divisor, &tangent)?;
                let within = u.adjoint()?.matmul(&divided)?;
                let upper = within.triu(1)?.add(mirrored(&within)?.triu(0)?)?;
                let turn = within.tril(0)?.sub(mirrored(&within)?.triu(0)?)?;
                let of_r = u.adjoint()?.matmul(&tangent)?.sub(turn.matmul(&r)?)?.triu(0)?;
                (divided.sub(u.matmul(&upper)?)?, None, Some(of_r))
            }
            Decomposition::Symmetric => {
                let within = u.adjoint()?.matmul(&tangent.hermitian_part()?.matmul(u)?)?;
                let turns = ties.in_pairs()?.quotient(off_diagonal(&within)?, s.sub(s.transposed())?)?;
                (u.matmul(&turns)?, Some(diagonal_row(&within)?.real()?), None)
            }
            Decomposition::Singular => {
                let (moved, pairs) = (tangent.matmul(v)?, ties.in_pairs()?);
                let within = u.adjoint()?.matmul(&moved)?;
                let skew = half_skew(&within)?;
                let together = pairs.quotient(off_diagonal(&within.sub(&skew)?)?, s.sub(s.transposed())?)?;
                let apart = pairs.quotient(skew, s.add(s.transposed())?)?;
                let mut of_u = u.matmul(&together.add(&apart)?)?;
                if u.size(-2)? > u.size(-1)? {
                    of_u = of_u.add(ties.quotient(moved.sub(u.matmul(&within)?)?, s.clone())?)?;
                }
                (of_u, Some(diagonal_row(&within)?.real()?), Some(v.matmul(&together.sub(apart)?)?))
            }
        };
        let of_right = of_right.map(|of_right| self.field.stored(&of_right)).transpose()?;
        Ok([Some(self.field.stored(&of_left)?), of_values, of_right].into())
    }

    fn role(&self) -> Role {
        Role::Decomposes
    }
}

fn off_diagonal(matrices: &DynTensor) -> Result<DynTensor> {
    matrices.map_planes(&mut |part| part.masked_fill(&identity_like(part)?.to_bool()?, 0.0))
}

/// The relative gap below which rounding spoils a quotient by it. Only f64 has digits to spare for a wide margin.
fn tolerance(precision: DType) -> f64 {
    match precision {
        DType::F64 => 1e-10,
        DType::F32 => 16.0 * precision.epsilon(),
        _ => precision.epsilon(),
    }
}

/// For each column of `left`, and of `right`, whether the pass's output is computed from it.
type Used = [DynTensor; 2];

/// `(gQ + Q · M) · R⁻ᴴ`, where `M` is Hermitian, with the lower triangle of `R · gRᴴ - gQᴴ · Q`.
fn qr([left, right]: Used, parts: &Decomposed, of: &Decomposed, tolerance: f64) -> Result<DynTensor> {
    let (q, r) = (&parts.left, parts.right.triu(0)?);
    let inner = r.matmul(&of.right.triu(0)?.adjoint()?)?.sub(of.left.adjoint()?.matmul(q)?)?;
    let scaled = q.matmul(&mirrored(&inner)?)?.add(&of.left)?;
    let is_needed = left.bitwise_or(right)?.flip(&[-1])?.to_int()?.cumsum(-1)?.flip(&[-1])?.gt(0)?;
    let divisor = qr_divisor(&r, is_needed, tolerance)?;
    Solver::Triangular(Triangle::Upper).solve(&divisor, &scaled.adjoint()?)?.adjoint()
}

/// A column that depends on those before it has no direction of its own, and every later column is built on that.
fn qr_divisor(r: &DynTensor, is_needed: DynTensor, tolerance: f64) -> Result<DynTensor> {
    let is_dependent =
        r.detach().abs()?.le(largest(r, -2)?.mul(tolerance)?)?.bitwise_and(identity_like(r)?.to_bool()?)?;
    let divisor = composite!(Float, |r, is_dependent: Bool, is_needed: Bool| {
        is_dependent.select(is_needed.select(f64::NAN, 1.0), r)
    });
    r.map_planes(&mut |part| map(divisor, [part.into(), (&is_dependent).into(), (&is_needed).into()]))
}

/// `U · (diag(gS) + turns) · Vᴴ`, plus `(gU less its part within U) · S⁻¹ · Vᴴ` for a tall matrix.
fn singular([uses_u, uses_v]: Used, parts: &Decomposed, of: &Decomposed, least_gap: DynTensor) -> Result<DynTensor> {
    let Decomposed { left: u, values: s, right: v } = parts;
    let within_u = u.adjoint()?.matmul(&of.left)?;
    let (turn_u, turn_v) = (half_skew(&within_u)?, half_skew(&v.adjoint()?.matmul(&of.right)?)?);
    // `U` and `V` turn together by the difference of two values, and against each other by their sum.
    // A phase that two vectors share is arbitrary, so it is held still.
    let pairs = Ties { least_gap: least_gap.clone(), uses_vector: uses_u.bitwise_or(uses_v)? }.in_pairs()?;
    let together = pairs.quotient(off_diagonal(&turn_u.add(&turn_v)?)?, s.sub(s.transposed())?)?;
    let turns = together.add(pairs.quotient(turn_u.sub(turn_v)?, s.add(s.transposed())?)?)?;
    let mut left = u.matmul(&turns)?.add(u.mul(&of.values)?)?;
    if u.size(-2)? > u.size(-1)? {
        let with_zero = Ties { least_gap, uses_vector: uses_u };
        left = left.add(with_zero.quotient(of.left.sub(u.matmul(&within_u)?)?, s.clone())?)?;
    }
    left.matmul(&v.adjoint()?)
}

/// `V · (diag(gλ) + turns) · Vᴴ`.
fn symmetric([uses_vector, _]: Used, parts: &Decomposed, of: &Decomposed, least_gap: DynTensor) -> Result<DynTensor> {
    let Decomposed { left: v, values, .. } = parts;
    let turns = off_diagonal(&half_skew(&v.adjoint()?.matmul(&of.left)?)?)?;
    let turns = Ties { least_gap, uses_vector }.in_pairs()?.quotient(turns, values.sub(values.transposed())?)?;
    v.matmul(&turns)?.add(v.mul(&of.values)?)?.matmul(&v.adjoint()?)
}

fn half_skew(matrices: &DynTensor) -> Result<DynTensor> {
    matrices.sub(matrices.adjoint()?)?.mul(0.5)
}

/// The largest magnitude along `axis`, which stays. It is not tracked.
fn largest(x: &DynTensor, axis: isize) -> Result<DynTensor> {
    x.detach().abs()?.amax_keep(&[axis])
}

/// For each value, the widest gap from it that counts as none.
fn least_gaps(parts: &Decomposed, of: &Decomposed, tolerance: f64) -> Result<DynTensor> {
    let top = largest(&parts.values, -1)?;
    // A gap must stand out of its values' rounding, and must not lift a vector's rounding to the size of the result.
    let sizes = largest(&of.left, -2)?.add(largest(&of.right, -2)?)?;
    let result = largest(&sizes, -1)?.div(top)?.maximum(largest(&of.values, -1)?)?;
    let reach = composite!(Float, |value, size, result| size.eq(0.0).select(0.0, size / result).max(value.abs()));
    map(reach, [parts.values.detach().into(), sizes.into(), result.into()])?.mul(tolerance)
}

/// For each value, or each pair of them, when there is a tie and whether that matters.
struct Ties {
    least_gap: DynTensor,
    uses_vector: DynTensor,
}

impl Ties {
    fn in_pairs(&self) -> Result<Ties> {
        let Ties { least_gap, uses_vector } = self;
        let is_pair = identity_like(uses_vector)?.eq(0.0)?;
        Ok(Ties {
            least_gap: least_gap.maximum(least_gap.transposed())?,
            uses_vector: uses_vector.bitwise_or(uses_vector.transposed())?.bitwise_and(is_pair)?,
        })
    }

    fn quotient(&self, turns: DynTensor, gaps: DynTensor) -> Result<DynTensor> {
        let quotient = composite!(Float, |turn, gap, least_gap, is_used: Bool| {
            turn / gap.abs().gt(least_gap).select(gap, (is_used | turn.ne(0.0)).select(f64::NAN, 1.0))
        });
        turns
            .map_planes(&mut |part| map(quotient, [part, &gaps, &self.least_gap, &self.uses_vector].map(Operand::from)))
    }
}
