//! Shape, layout and indexing ops, where the conformance cases do not reach.

mod edges;
mod grids;
mod indexing;
mod layout;
mod models;

use dimwise::{Cpu, DynTensor, Result};

/// 0, 1, 2 and so on, as i64.
fn counting(shape: &[usize]) -> DynTensor {
    ints(&(0..shape.iter().product::<usize>() as i64).collect::<Vec<_>>(), shape)
}

fn ints(values: &[i64], shape: &[usize]) -> DynTensor {
    DynTensor::from_slice(values, shape, &Cpu).unwrap()
}

fn list(values: &[i64]) -> DynTensor {
    ints(values, &[values.len()])
}

#[track_caller]
fn values(result: Result<DynTensor>) -> Vec<i64> {
    result.unwrap().to_vec().unwrap()
}

#[track_caller]
fn refusal<T>(result: Result<T>) -> String {
    result.err().expect("the call is refused").to_string()
}
