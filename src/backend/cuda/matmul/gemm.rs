//! Turning strided batches of matrices into calls of cuBLAS.

use super::super::{
    runtime::{BlasMatrices, BlasProduct, Stream, address_of, pass_on_doubts},
    strided::Walk,
};
use crate::{
    backend::Array,
    base::{DType, Layout, PerAxis, Result, Shape},
};
use std::{array, borrow::Cow};

/// The longest side of a matrix in one call. cuBLAS counts in `int`, and rounds sizes up to its tiles.
const LONGEST_SIDE: usize = 1 << 30;
const LARGEST_BATCH: usize = 65_535;
/// This many calls cost no more than the copies that would make them one.
const FEW_CALLS: usize = 3;
/// The multiplications in a call that hide its cost.
const AMPLE_WORK: usize = 1 << 30;

/// An axis of a product, with the strides of the left factor, the right factor and the output along it.
#[derive(Clone, Copy)]
struct Axis {
    size: usize,
    strides: [isize; 3],
}

const ROWS: usize = 0;
const COLUMNS: usize = 1;
const DEPTH: usize = 2;
const BATCH: usize = 3;
/// The axes down and across each operand's matrices.
const SIDES: [[usize; 2]; 3] = [[ROWS, DEPTH], [DEPTH, COLUMNS], [ROWS, COLUMNS]];

/// The four axes that one call can walk, and the batch axes that are left over.
struct Plan {
    axes: [Axis; 4],
    outer: Vec<Axis>,
}

impl Plan {
    fn new(layouts: [&Layout; 3]) -> Plan {
        let rank = layouts[2].rank() - 2;
        let mut axes = [Axis { size: 1, strides: [0; 3] }; 4];
        for (operand, layout) in layouts.iter().enumerate() {
            for (side, (size, stride)) in SIDES[operand].into_iter().zip(layout.axes().skip(rank)) {
                axes[side].size = size;
                axes[side].strides[operand] = stride;
            }
        }
        let mut plan = Plan { axes, outer: Vec::new() };
        if rank > 0 {
            let walk = Walk::new(&layouts[2].shape, (0..rank).rev(), &layouts);
            for (position, &size) in walk.sizes.iter().enumerate().filter(|(_, size)| **size > 1) {
                plan.take(Axis { size, strides: array::from_fn(|operand| walk.strides[operand][position]) });
            }
        }
        plan
    }

    fn take(&mut self, mut batch: Axis) {
        // Products that share one factor are one longer product, if the other operands' matrices follow on evenly.
        for (side, shared) in [(ROWS, 1), (COLUMNS, 0)] {
            let Axis { size, strides } = self.axes[side];
            let follows = strides.map(|stride| stride * size as isize) == batch.strides;
            let mut folded = self.axes;
            folded[side] = if size == 1 { batch } else { Axis { size: size * batch.size, strides } };
            if batch.strides[shared] == 0 && (size == 1 || follows) && (0..3).all(|it| order(&folded, it).is_some()) {
                self.axes = folded;
                return;
            }
        }
        if batch.size > self.axes[BATCH].size {
            std::mem::swap(&mut batch, &mut self.axes[BATCH]);
        }
        self.outer.extend((batch.size > 1).then_some(batch));
    }

    fn has_too_many_calls(&self) -> bool {
        let work = self.axes.iter().fold(1, |work, axis| axis.size.saturating_mul(work));
        self.outer.iter().map(|axis| axis.size).product::<usize>() > FEW_CALLS && work < AMPLE_WORK
    }
}

/// Whether matrices with these sides are column-major, and the distance between their lines, if cuBLAS can read them.
fn line_order([(rows, down), (columns, across)]: [(usize, isize); 2]) -> Option<(bool, usize)> {
    let leading = |lines: usize, between: isize, length: usize, along: isize| {
        let leading = if lines == 1 { length as isize } else { between };
        ((length == 1 || along == 1) && leading >= length as isize).then_some(leading as usize)
    };
    let by_rows = leading(rows, down, columns, across).map(|leading| (false, leading));
    by_rows.or_else(|| leading(columns, across, rows, down).map(|leading| (true, leading)))
}

fn order(axes: &[Axis; 4], operand: usize) -> Option<(bool, usize)> {
    line_order(SIDES[operand].map(|side| (axes[side].size, axes[side].strides[operand])))
}

fn is_readable(layout: &Layout) -> bool {
    let rank = layout.rank() - 2;
    line_order([rank, rank + 1].map(|axis| (layout.shape[axis], layout.strides[axis]))).is_some()
        && layout.axes().all(|(size, stride)| size == 1 || stride >= 0)
}

/// Whether one axis can stand for all the batch axes of both.
fn batches_merge(output: &Layout, factor: &Layout) -> bool {
    Walk::new(&output.shape, (0..output.rank() - 2).rev(), &[output, factor]).rank() == 1
}

/// Some of a product, with where it starts in each operand.
#[derive(Clone, Copy)]
struct Piece {
    axes: [Axis; 4],
    starts: [isize; 3],
    beta: f64,
}

impl Piece {
    fn moved(self, along: Axis, steps: usize) -> Piece {
        Piece { starts: array::from_fn(|it| self.starts[it] + along.strides[it] * steps as isize), ..self }
    }

    fn call(self, alpha: f64, arrays: [&Array; 3]) -> BlasProduct {
        let orders: [_; 3] = array::from_fn(|it| order(&self.axes, it).expect("a part of a readable matrix is one"));
        // cuBLAS writes columns. A row-major output is the transposed product, of the swapped and transposed factors.
        let by_columns = orders[2].0;
        let [left, right, c] = array::from_fn(|it| BlasMatrices {
            address: address_of(arrays[it])
                .wrapping_add_signed((self.starts[it] * arrays[it].dtype.size_in_bytes() as isize) as i64),
            dtype: arrays[it].dtype,
            transposed: orders[it].0 != by_columns,
            leading: orders[it].1 as i32,
            step: self.axes[BATCH].strides[it] as i64,
        });
        let [rows, columns, k, count] = self.axes.map(|axis| axis.size as i32);
        let (m, n, a, b) = if by_columns { (rows, columns, left, right) } else { (columns, rows, right, left) };
        BlasProduct { m, n, k, count, alpha, beta: self.beta, a, b, c }
    }

    /// An axis that `int` cannot describe, and how much of it one call may take.
    fn overlong(&self) -> Option<(usize, usize)> {
        self.axes.iter().enumerate().find_map(|(position, axis)| {
            let most = match position {
                BATCH => LARGEST_BATCH,
                _ if axis.strides.iter().any(|&stride| stride > i32::MAX as isize) => 1,
                _ => LONGEST_SIDE,
            };
            (axis.size > most).then_some((position, most))
        })
    }
}

impl Stream {
    /// `output = alpha * left · right + beta * output`, where a `beta` of zero leaves the output unread.
    ///
    /// All have one rank and no empty axis, and the factors' batch axes broadcast. The factors may have any strides.
    /// The output's matrices are row-major or column-major, and may be padded.
    pub fn gemm(&self, alpha: f64, [left, right]: [&Array; 2], beta: f64, output: &Array) -> Result<()> {
        assert!(is_readable(&output.layout), "cuBLAS cannot write {:?}", output.layout);
        let dtype = if left.dtype == right.dtype { left.dtype } else { output.dtype };
        let mut factors = [self.readable(left, dtype)?, self.readable(right, dtype)?];
        let mut plan = Plan::new([&factors[0].layout, &factors[1].layout, &output.layout]);
        if plan.has_too_many_calls() && output.layout.is_contiguous() {
            for factor in factors.iter_mut().filter(|factor| !batches_merge(&output.layout, &factor.layout)) {
                let mut shape = Shape::from_slice(output.shape());
                let rank = shape.len() - 2;
                shape[rank..].copy_from_slice(&factor.shape()[rank..]);
                *factor = Cow::Owned(self.repacked(factor, &shape, dtype)?);
            }
            plan = Plan::new([&factors[0].layout, &factors[1].layout, &output.layout]);
        }
        let whole = Piece { axes: plan.axes, starts: [0; 3], beta };
        self.multiply_pieces(alpha, [&factors[0], &factors[1], output], whole, &plan.outer)?;
        pass_on_doubts(&[&factors[0], &factors[1]], &[output]);
        Ok(())
    }

    /// `output = alpha * left · right + bias` in one kernel, for a bias that all rows share. It says whether it could.
    ///
    /// The output is contiguous, and the bias has its precision.
    pub(super) fn gemm_with_bias(
        &self,
        alpha: f64,
        factors: [&Array; 2],
        bias: &Array,
        output: &Array,
    ) -> Result<bool> {
        let ([left, right], rank) = (factors, output.layout.rank());
        let is_one_row =
            (0..rank).all(|axis| bias.layout.broadcast_stride(axis, rank) == isize::from(axis == rank - 1));
        if !(is_one_row && left.dtype == right.dtype && is_readable(&left.layout) && is_readable(&right.layout)) {
            return Ok(false);
        }
        let whole =
            Piece { axes: Plan::new([&left.layout, &right.layout, &output.layout]).axes, starts: [0; 3], beta: 0.0 };
        let is_one_matrix = whole.axes[BATCH].size == 1 && whole.axes[COLUMNS].size == output.shape()[rank - 1];
        if !is_one_matrix || whole.overlong().is_some() {
            return Ok(false);
        }
        // SAFETY: as for any product, and the bias has an element for each column of the row-major output.
        let done = unsafe { self.run_blas_with_bias(whole.call(alpha, [left, right, output]), address_of(bias)) }?;
        if done {
            pass_on_doubts(&[left, right, bias], &[output]);
        }
        Ok(done)
    }

    /// `factor`, or a copy that cuBLAS can read as `dtype`. A matrix that the batch shares is copied once.
    fn readable<'a>(&self, factor: &'a Array, dtype: DType) -> Result<Cow<'a, Array>> {
        if factor.dtype == dtype && is_readable(&factor.layout) {
            return Ok(Cow::Borrowed(factor));
        }
        let mut distinct = factor.layout.clone();
        for axis in (0..distinct.rank() - 2).filter(|&axis| factor.layout.strides[axis] == 0) {
            distinct.shape[axis] = 1;
        }
        Ok(Cow::Owned(self.repacked(&factor.view(distinct.clone()), &distinct.shape, dtype)?))
    }

    /// A dense copy, broadcast to `shape`, whose matrices are column-major if the factor's are.
    fn repacked(&self, factor: &Array, shape: &[usize], dtype: DType) -> Result<Array> {
        let mut order: PerAxis<usize> = (0..shape.len()).rev().collect();
        if factor.layout.strides[shape.len() - 2] == 1 {
            order.swap(0, 1);
        }
        let copy = Array { layout: Layout::dense(shape, order.into_iter()), ..self.new_array(shape, dtype)? };
        self.copy(factor, &copy)?;
        Ok(copy)
    }

    fn multiply_pieces(&self, alpha: f64, arrays: [&Array; 3], piece: Piece, outer: &[Axis]) -> Result<()> {
        if let Some((&axis, rest)) = outer.split_last() {
            return (0..axis.size).try_for_each(|at| self.multiply_pieces(alpha, arrays, piece.moved(axis, at), rest));
        }
        if let Some((position, most)) = piece.overlong() {
            let axis = piece.axes[position];
            return (0..axis.size).step_by(most).try_for_each(|start| {
                let mut part = piece.moved(axis, start);
                part.axes[position].size = most.min(axis.size - start);
                part.beta = if position == DEPTH && start > 0 { 1.0 } else { piece.beta };
                self.multiply_pieces(alpha, arrays, part, &[])
            });
        }
        // SAFETY: the piece lies within the arrays' layouts, and nothing shares the output's elements.
        unsafe { self.run_blas(piece.call(alpha, arrays)) }
    }
}
