//! The shape of a matrix product.

use super::matching::Mismatch;
use super::{Axes, Broadcast, Broadcasted, Dim, Dims, Identical, Lead, One, Seal, With};

/// Two shapes that multiply as matrices.
///
/// | left | right | product |
/// |---|---|---|
/// | `(.., K)` | `(K,)` | `(..)` |
/// | `(.., K)` | `(K, N)` | `(.., N)` |
/// | `(K,)` | `(.., K, N)` | `(.., N)` |
/// | `(.., M, K)` | `(.., K, N)` | `(.., M, N)`, with the leading axes broadcast |
///
/// The first two rows hold for any `D: Axes`.
#[diagnostic::on_unimplemented(
    message = "cannot multiply `{Self}` by `{Rhs}` as matrices",
    label = "the last axis on the left must be the second to last on the right",
    note = "`(.., M, K)` times `(.., K, N)` is `(.., M, N)`, and the leading axes must broadcast"
)]
pub trait MatMul<Rhs>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The product's shape.
    type Product: Dims;

    /// The product's axes, or `None` if two matched axes differ in size.
    #[doc(hidden)]
    fn checked_product(self, rhs: Rhs) -> Option<Self::Product>;

    /// The product's axes, or a panic in the name of `op`.
    #[doc(hidden)]
    #[track_caller]
    fn product(self, op: &'static str, rhs: Rhs) -> Self::Product
    where
        Rhs: Dims,
    {
        match self.checked_product(rhs) {
            Some(product) => product,
            None => Mismatch::new(op, self, rhs).in_product(),
        }
    }
}

#[diagnostic::do_not_recommend]
impl<Left: Axes<Last: Identical<K>>, K: Dim> MatMul<(K,)> for Left {
    const SEALED: Seal = Seal;
    type Product = Left::Lead;

    fn checked_product(self, (inner,): (K,)) -> Option<Left::Lead> {
        (self.last().identity() == inner).then_some(self.lead())
    }
}

#[diagnostic::do_not_recommend]
impl<Left: Axes<Last: Identical<K>>, K: Dim, N: Dim> MatMul<(K, N)> for Left {
    const SEALED: Seal = Seal;
    type Product = With<Left, N>;

    fn checked_product(self, (inner, columns): (K, N)) -> Option<With<Left, N>> {
        (self.last().identity() == inner).then_some(self.lead().push(columns))
    }
}

/// All but the last axis of a product, from those of its left operand and the batch axes of its right one.
pub trait Rows<Batch> {
    type Rows: Lead;
    fn rows(self, batch: Batch) -> Option<Self::Rows>;
}

impl<Batch: Lead> Rows<Batch> for () {
    type Rows = Batch;
    fn rows(self, batch: Batch) -> Option<Batch> {
        Some(batch)
    }
}

impl<Left: Axes + Broadcast<Batch::Push<One>>, Batch: Lead> Rows<Batch> for Left
where
    Broadcasted<Left, Batch::Push<One>>: Lead,
{
    type Rows = Broadcasted<Left, Batch::Push<One>>;
    fn rows(self, batch: Batch) -> Option<Self::Rows> {
        Broadcast::<Batch::Push<One>>::broadcast(self, batch.push(One))
    }
}

dimwise_macros::impl_for_tuples!(matmul);
