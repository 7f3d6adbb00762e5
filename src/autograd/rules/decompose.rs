//! Gradients of the decompositions with an orthogonal factor.

use super::Step;
use crate::{
    backend::{Array, Decomposition, Triangle},
    base::{DType, Result},
    raw::{Decomposed, DynTensor, Solver},
};

pub(super) fn decompose(step: &mut Step, decomposition: Decomposition, stacked: Array) -> Result<()> {
    let (parts, of) = (Decomposed::unstacked(&step.node.result(0, stacked))?, Decomposed::unstacked(&step.gradient())?);
    step.give(0, |_| match decomposition {
        Decomposition::Qr => qr(&parts, &of),
        Decomposition::Singular => singular(&parts, &of),
        Decomposition::Symmetric => symmetric(&parts, &of),
    })
}

/// `(gQ + Q · M) · R⁻ᵀ`, where `M` is symmetric, with the lower triangle of `R · gRᵀ - gQᵀ · Q`.
fn qr(parts: &Decomposed, of: &Decomposed) -> Result<DynTensor> {
    let (q, r) = (&parts.left, parts.right.triu(0)?);
    let inner = r.product(&of.right.triu(0)?.transposed())?.sub(of.left.transposed().product(q)?)?;
    let mirrored = inner.tril(0)?.add(inner.tril(-1)?.transposed())?;
    let scaled = q.product(&mirrored)?.add(&of.left)?;
    Ok(Solver::Triangular(Triangle::UPPER).solve(&r, &scaled.transposed())?.transposed())
}

/// `U · (diag(gS) + turns) · Vᵀ`, plus `(gU less its part within U) · S⁻¹ · Vᵀ` for a tall matrix.
fn singular(parts: &Decomposed, of: &Decomposed) -> Result<DynTensor> {
    let Decomposed { left: u, values: s, right: v } = parts;
    let (within_u, within_v) = (u.transposed().product(&of.left)?, v.transposed().product(&of.right)?);
    let turns = skew(&within_u)?.mul(s)?.add(skew(&within_v)?.mul(s.transposed())?)?;
    let is_unused = within_u.eq(0.0)?.bitwise_and(within_v.eq(0.0)?)?;
    // The divisor is a difference of squares, which could overflow or vanish unless it is taken in two steps.
    let (sums, gaps) = (s.add(s.transposed())?, s.sub(s.transposed())?);
    let turns = turns.div(sums.eq(0.0)?.if_else(1.0, &sums)?)?;
    let mut left = u.product(&over_gaps(&turns, &gaps, &is_unused)?)?.add(u.mul(&of.values)?)?;
    if u.size(-2)? > u.size(-1)? {
        let divisor = s.eq(0.0)?.bitwise_and(of.left.eq(0.0)?.all_keep(&[-2])?)?.if_else(1.0, s)?;
        left = left.add(of.left.sub(u.product(&within_u)?)?.div(divisor)?)?;
    }
    left.product(&v.transposed())
}

/// `V · (diag(gλ) + turns) · Vᵀ`.
fn symmetric(parts: &Decomposed, of: &Decomposed) -> Result<DynTensor> {
    let Decomposed { left: v, values, .. } = parts;
    let within = v.transposed().product(&of.left)?;
    let turns = over_gaps(&skew(&within)?.mul(0.5)?, &values.sub(values.transposed())?, &within.eq(0.0)?)?;
    v.product(&turns)?.add(v.mul(&of.values)?)?.product(&v.transposed())
}

fn skew(matrices: &DynTensor) -> Result<DynTensor> {
    matrices.sub(matrices.transposed())
}

/// How much each vector turns towards each other. Two equal values make that infinite, unless neither vector is used.
fn over_gaps(turns: &DynTensor, gaps: &DynTensor, is_unused: &DynTensor) -> Result<DynTensor> {
    let size = turns.size(-1)?;
    let is_own = DynTensor::eye(size, size, DType::F64, turns.device())?.to_bool()?;
    let is_idle = gaps.eq(0.0)?.bitwise_and(is_unused.bitwise_and(is_unused.transposed())?)?;
    turns.div(is_idle.bitwise_or(is_own)?.if_else(1.0, gaps)?)
}
