//! Factorisations, with the matrices of a batch shared among the threads.

use super::{contiguous_as, map::copy_converting, out_of_memory};
use crate::{
    backend::{Array, Decomposition, Factorisation, Input, Triangle},
    base::{DType, Result},
};
use dimwise_kernels::{
    decompose, factor,
    memory::OutOfMemory,
    parallel::{chunks, items_per_task, try_for_each_chunk},
};

pub(super) fn factorise(job: Factorisation, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
    let matrix = inputs[0].expect_array();
    let size = matrix.shape()[matrix.layout.rank() - 1];
    let matrices = contiguous_as(matrix, DType::F64)?;
    let outcome = match (job, outputs) {
        (Factorisation::Lu, [packed, pivots, order]) => {
            lu(matrices.as_slice(), size, packed.as_mut_slice(), [pivots.as_mut_slice(), order.as_mut_slice()])
        }
        (Factorisation::SolveTriangular(triangle), [values]) => {
            copy_converting(inputs[1].expect_array(), values);
            solve(matrices.as_slice(), size, triangle, values.as_mut_slice())
        }
        (Factorisation::Decompose(decomposition), [stacked]) => {
            let area = matrix.shape()[matrix.layout.rank() - 2] * size;
            decompose(decomposition, matrices.as_slice(), [area, size], stacked.as_mut_slice())
        }
        _ => unreachable!("the core gives each job its own outputs"),
    };
    outcome.map_err(out_of_memory)
}

fn lu(matrices: &[f64], size: usize, packed: &mut [f64], rows: [&mut [i64]; 2]) -> Result<(), OutOfMemory> {
    let area = size * size;
    let per_task = items_per_task(matrices.len() / area, area.saturating_mul(size));
    let split = (chunks(packed, per_task * area), rows.map(|rows| chunks(rows, per_task * size)));
    try_for_each_chunk(split, |task, (packed, [pivots, order])| {
        let matrices = matrices[task * per_task * area..].chunks(area).zip(packed.chunks_mut(area));
        for ((matrix, packed), (pivots, order)) in matrices.zip(pivots.chunks_mut(size).zip(order.chunks_mut(size))) {
            factor::lu(matrix, packed, pivots, order)?;
        }
        Ok(())
    })
}

fn solve(factors: &[f64], size: usize, triangle: Triangle, values: &mut [f64]) -> Result<(), OutOfMemory> {
    let area = size * size;
    let count = factors.len() / area;
    let each = values.len() / count;
    let per_task = items_per_task(count, each.saturating_mul(size));
    try_for_each_chunk(chunks(values, per_task * each), |task, values| {
        for (packed, values) in factors[task * per_task * area..].chunks(area).zip(values.chunks_mut(each)) {
            factor::solve_triangular(packed, size, triangle, values)?;
        }
        Ok(())
    })
}

fn decompose(
    decomposition: Decomposition,
    matrices: &[f64],
    [area, columns]: [usize; 2],
    stacked: &mut [f64],
) -> Result<(), OutOfMemory> {
    let count = matrices.len() / area;
    let (each, per_task) = (stacked.len() / count, items_per_task(count, area.saturating_mul(columns)));
    try_for_each_chunk(chunks(stacked, per_task * each), |task, stacked| {
        for (matrix, stacked) in matrices[task * per_task * area..].chunks(area).zip(stacked.chunks_mut(each)) {
            decompose::decompose(decomposition, matrix, columns, stacked)?;
        }
        Ok(())
    })
}
