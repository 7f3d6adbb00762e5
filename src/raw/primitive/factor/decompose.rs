//! The decompositions with an orthogonal factor.
//!
//! Two vectors turn towards each other at a rate that is divided by the gap between their values. Without a gap that is
//! 0 / 0, and what reaches a rule does not tell its limit. So it is NaN, unless neither vector is used.

use super::{Solver, factorise, identity_like};
use crate::{
    backend::{Decomposition, Factorisation, Triangle},
    base::{DType, Result, Shape, element_count},
    ir::{Mask, composite},
    raw::{
        DynTensor, Operand, Primitive, Results, Rules, bind, map,
        primitive::rules,
        tape::{Derivative, Needs, Push, Role, Saved, Step, Tangents},
        transform::Items,
    },
};
use smallvec::smallvec;

const LEFT: usize = 0;
const RIGHT: usize = 2;

/// The parts of a [`Decomposition`]. The values are a row: `(.., 1, n)`.
pub(crate) struct Decomposed {
    pub left: DynTensor,
    pub values: DynTensor,
    pub right: DynTensor,
}

impl Decomposed {
    /// The parts of `(.., m, n)`, where `m >= n`, for a caller that rounds them to `precision`.
    pub fn of(kind: Decomposition, matrix: &DynTensor, precision: DType) -> Result<Decomposed> {
        Ok(Decomposed::among(&bind(&Decompose { kind, tolerance: tolerance(precision) }, &mut [matrix.into()])?))
    }

    fn among<'a>(parts: impl IntoIterator<Item = &'a DynTensor>) -> Decomposed {
        let mut parts = parts.into_iter().cloned();
        let [left, values, right] = std::array::from_fn(|_| parts.next().expect("a decomposition has three parts"));
        Decomposed { left, values, right }
    }
}

#[derive(Clone, Copy)]
struct Decompose {
    kind: Decomposition,
    tolerance: f64,
}

impl Primitive for Decompose {
    fn run(&self, operands: &mut [Operand]) -> Result<Results> {
        let matrix = operands[0].given();
        let (mut shape, axis) = (Shape::from_slice(matrix.shape()), matrix.rank() - 2);
        let (rows, columns) = (shape[axis], shape[axis + 1]);
        shape[axis] += 1 + columns;
        element_count(&shape)?;
        let stacked = factorise(Factorisation::Decompose(self.kind), &[matrix])?.remove(0);
        let parts = [(0, rows), (rows, 1), (rows + 1, columns)];
        Ok(parts.into_iter().map(|(first, count)| stacked.narrowed(axis, first, count).renewed()).collect())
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
        let (of, parts) = (Decomposed::among(&given.collect::<Result<Vec<_>>>()?), Decomposed::among(saved.results()));
        if parts.left.numel() == 0 {
            return step.give(0, |_| parts.left.zeros_like());
        }
        let least_gap = || least_gaps(&parts, &of, self.tolerance);
        let gradient = match self.kind {
            Decomposition::Qr => qr(step, &parts, &of, self.tolerance),
            Decomposition::Singular if has_vectors => singular(step, &parts, &of, least_gap()?),
            Decomposition::Symmetric if has_vectors => symmetric(step, &parts, &of, least_gap()?),
            Decomposition::Singular => parts.left.mul(&of.values)?.product(&parts.right.transposed()),
            Decomposition::Symmetric => parts.left.mul(&of.values)?.product(&parts.left.transposed()),
        };
        step.give(0, |_| gradient)
    }

    fn forward(&self, saved: Saved, mut push: Push) -> Result<Tangents> {
        let parts = Decomposed::among(saved.results());
        let Some(tangent) = push.take(0).filter(|tangent| tangent.numel() > 0) else { return Ok(Tangents::new()) };
        let Decomposed { left: u, values: s, right: v } = &parts;
        let all = DynTensor::ones(s.shape(), DType::Bool, s.device())?;
        let ties = Ties { least_gap: largest(s, -1)?.mul(self.tolerance)?, uses_vector: all };
        let diagonal = |within: &DynTensor| within.diagonal(0, -2, -1)?.unsqueeze(-2);
        Ok(match self.kind {
            Decomposition::Qr => {
                let (r, all) = (v.triu(0)?, ties.uses_vector);
                let solver = Solver::Triangular(Triangle::UPPER.transposed());
                let divided =
                    solver.solve(&qr_divisor(&r, all, self.tolerance)?.transposed(), &tangent.transposed())?;
                let within = divided.product(u)?.transposed();
                let below = within.tril(-1)?;
                let of_q = divided.transposed().sub(u.product(&within.triu(0)?.add(below.transposed())?)?)?;
                let of_r = u.transposed().product(&tangent)?.sub(below.sub(below.transposed())?.product(&r)?)?;
                smallvec![Some(of_q), None, Some(of_r.triu(0)?)]
            }
            Decomposition::Symmetric => {
                let within = u.transposed().product(&tangent.product(u)?)?;
                let turns = ties.in_pairs()?.quotient(off_diagonal(&within)?, s.sub(s.transposed())?)?;
                smallvec![Some(u.product(&turns)?), Some(diagonal(&within)?)]
            }
            Decomposition::Singular => {
                let (moved, pairs) = (tangent.product(v)?, ties.in_pairs()?);
                let within = u.transposed().product(&moved)?;
                let skew = half_skew(&within)?;
                let together = pairs.quotient(off_diagonal(&within.sub(&skew)?)?, s.sub(s.transposed())?)?;
                let apart = pairs.quotient(skew, s.add(s.transposed())?)?;
                let mut of_u = u.product(&together.add(&apart)?)?;
                if u.size(-2)? > u.size(-1)? {
                    of_u = of_u.add(ties.quotient(moved.sub(u.product(&within)?)?, s.clone())?)?;
                }
                smallvec![Some(of_u), Some(diagonal(&within)?), Some(v.product(&together.sub(apart)?)?)]
            }
        })
    }

    fn role(&self) -> Role {
        Role::Decomposes
    }
}

fn off_diagonal(matrices: &DynTensor) -> Result<DynTensor> {
    matrices.masked_fill(&identity_like(matrices)?.to_bool()?, 0.0)
}

/// The relative gap below which rounding spoils a quotient by it. Only f64 has digits to spare for a wide margin.
fn tolerance(precision: DType) -> f64 {
    match precision {
        DType::F64 => 1e-10,
        DType::F32 => 16.0 * precision.epsilon(),
        _ => precision.epsilon(),
    }
}

fn uses_vectors(step: &Step) -> Result<DynTensor> {
    step.used_columns(LEFT)?.bitwise_or(step.used_columns(RIGHT)?)
}

/// `(gQ + Q · M) · R⁻ᵀ`, where `M` is symmetric, with the lower triangle of `R · gRᵀ - gQᵀ · Q`.
fn qr(step: &Step, parts: &Decomposed, of: &Decomposed, tolerance: f64) -> Result<DynTensor> {
    let (q, r) = (&parts.left, parts.right.triu(0)?);
    let inner = r.product(&of.right.triu(0)?.transposed())?.sub(of.left.transposed().product(q)?)?;
    let mirrored = inner.tril(0)?.add(inner.tril(-1)?.transposed())?;
    let scaled = q.product(&mirrored)?.add(&of.left)?;
    let is_needed = uses_vectors(step)?.flip(&[-1])?.to_int()?.cumsum(-1)?.flip(&[-1])?.gt(0)?;
    let divisor = qr_divisor(&r, is_needed, tolerance)?;
    Ok(Solver::Triangular(Triangle::UPPER).solve(&divisor, &scaled.transposed())?.transposed())
}

/// A column that depends on those before it has no direction of its own, and every later column is built on that.
fn qr_divisor(r: &DynTensor, is_needed: DynTensor, tolerance: f64) -> Result<DynTensor> {
    let is_dependent = r.abs()?.le(largest(r, -2)?.mul(tolerance)?)?.bitwise_and(identity_like(r)?.to_bool()?)?;
    let divisor = composite!(Float, |r, is_dependent: Bool, is_needed: Bool| {
        is_dependent.select(is_needed.select(f64::NAN, 1.0), r)
    });
    map(divisor, [r.into(), is_dependent.into(), is_needed.into()])
}

/// `U · (diag(gS) + turns) · Vᵀ`, plus `(gU less its part within U) · S⁻¹ · Vᵀ` for a tall matrix.
fn singular(step: &Step, parts: &Decomposed, of: &Decomposed, least_gap: DynTensor) -> Result<DynTensor> {
    let Decomposed { left: u, values: s, right: v } = parts;
    let within_u = u.transposed().product(&of.left)?;
    let (turn_u, turn_v) = (half_skew(&within_u)?, half_skew(&v.transposed().product(&of.right)?)?);
    // `U` and `V` turn together by the difference of two values, and against each other by their sum.
    let pairs = Ties { least_gap: least_gap.clone(), uses_vector: uses_vectors(step)? }.in_pairs()?;
    let together = pairs.quotient(turn_u.add(&turn_v)?, s.sub(s.transposed())?)?;
    let turns = together.add(pairs.quotient(turn_u.sub(turn_v)?, s.add(s.transposed())?)?)?;
    let mut left = u.product(&turns)?.add(u.mul(&of.values)?)?;
    if u.size(-2)? > u.size(-1)? {
        let with_zero = Ties { least_gap, uses_vector: step.used_columns(LEFT)? };
        left = left.add(with_zero.quotient(of.left.sub(u.product(&within_u)?)?, s.clone())?)?;
    }
    left.product(&v.transposed())
}

/// `V · (diag(gλ) + turns) · Vᵀ`.
fn symmetric(step: &Step, parts: &Decomposed, of: &Decomposed, least_gap: DynTensor) -> Result<DynTensor> {
    let Decomposed { left: v, values, .. } = parts;
    let turns = half_skew(&v.transposed().product(&of.left)?)?;
    let pairs = Ties { least_gap, uses_vector: step.used_columns(LEFT)? }.in_pairs()?;
    let turns = pairs.quotient(turns, values.sub(values.transposed())?)?;
    v.product(&turns)?.add(v.mul(&of.values)?)?.product(&v.transposed())
}

fn half_skew(matrices: &DynTensor) -> Result<DynTensor> {
    matrices.sub(matrices.transposed())?.mul(0.5)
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
        map(quotient, [turns.into(), gaps.into(), (&self.least_gap).into(), (&self.uses_vector).into()])
    }
}
