//! Gathers and scatters. Their kernels check each index, skip a bad one, and report it.

mod gather;
mod scatter;
mod sorted;

use super::{
    program::{GENERAL_RANK, SMALL},
    runtime::Launch,
    strided::{Walk, needs_wide_index},
};
use crate::backend::{Array, Indexing};

/// The operands of a route's walk.
const ELEMENTS: usize = 0;
const INDEX: usize = 1;
const TABLE: usize = 2;

/// The `Route` of `indexing.cuh`.
struct Route {
    walk: Walk,
    table_step: isize,
    /// Of the table's indexed axis.
    size: usize,
    wraps: bool,
    is_wide: bool,
}

impl Route {
    /// Over the axes of the index that `walks` accepts, in row-major order.
    fn new(elements: &Array, at: Indexing, table: &Array, walks: impl Fn(usize) -> bool) -> Route {
        let (shape, count) = (at.index.shape(), at.index.layout.numel());
        let mut unindexed = table.layout.clone();
        (unindexed.shape[at.axis], unindexed.strides[at.axis]) = (1, 0);
        let axes = (0..shape.len()).rev().filter(|&axis| walks(axis));
        Route {
            walk: Walk::new(shape, axes, &[&elements.layout, &at.index.layout, &unindexed]),
            table_step: table.layout.strides[at.axis],
            size: table.shape()[at.axis],
            wraps: at.wraps,
            is_wide: needs_wide_index(count, &[&elements.layout, &at.index.layout, &table.layout]),
        }
    }

    /// Adds axes, so that few kernels serve all ranks.
    fn padded(mut self) -> Route {
        self.walk.pad_to(if self.walk.count() < SMALL { GENERAL_RANK } else { 2 });
        self
    }

    fn pass(&self, launch: &mut Launch) {
        launch.structure(|route| {
            let Walk { sizes, strides } = &self.walk;
            route.extents(sizes).strides(&strides[ELEMENTS]).strides(&strides[INDEX]).strides(&strides[TABLE]);
            route.size(self.walk.count()).value(self.table_step as i64).bounds(self.size, self.wraps);
        });
    }
}

impl Launch<'_> {
    /// The `Bounds` of the indices into an axis of `size`.
    pub fn bounds(&mut self, size: usize, wraps: bool) -> &mut Self {
        self.value([if wraps { -(size as i64) } else { 0 }, size as i64])
    }
}

fn are_multiples<'a>(strides: impl IntoIterator<Item = &'a isize>, lanes: usize) -> bool {
    strides.into_iter().all(|stride| stride.unsigned_abs().is_multiple_of(lanes))
}
