//! Matrix products, factorisations and functions of matrices.

#[cfg(feature = "linalg")]
mod decompose;
#[cfg(feature = "linalg")]
mod factor;
mod function;
mod geometry;
#[cfg(feature = "linalg")]
mod low_rank;
mod outer;
mod product;
#[cfg(feature = "linalg")]
mod reflect;
#[cfg(feature = "linalg")]
mod solve;

use crate::shape::Axes;

/// The axes before the last two.
type Batch<D> = <<D as Axes>::Lead as Axes>::Lead;
#[cfg(feature = "linalg")]
use factors::*;

/// The types of a matrix's factors.
#[cfg(feature = "linalg")]
mod factors {
    use crate::base::Result;
    use crate::raw::{DynTensor, op};
    use crate::shape::{Axes, Dim, Label, Labels, Matrices};
    use crate::tensor::Tensor;

    pub type Left<K, D, Inner, Dev> = Tensor<K, <D as Matrices>::Left<Inner>, Dev>;
    pub type Middle<K, D, Inner, Dev> = Tensor<K, <D as Matrices>::Middle<Inner>, Dev>;
    pub type Right<K, D, Inner, Dev> = Tensor<K, <D as Matrices>::Right<Inner>, Dev>;
    pub type RowTwin<D> = <<<D as Axes>::Lead as Axes>::Last as Dim>::Twin;
    pub type ColumnTwin<D> = <<D as Axes>::Last as Dim>::Twin;

    /// The last axis of `factor`, under the name `label`.
    #[track_caller]
    pub fn last_axis<A: Dim>(name: &'static str, factor: &DynTensor, label: impl Label<Dim = A>) -> Result<A> {
        op(name, || Ok((label,).fit_shape(&factor.shape()[factor.rank() - 1..])?.0))
    }
}
