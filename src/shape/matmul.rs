//! The shape of a matrix product.

use super::gate::{After, Equals};
use super::matching::Mismatch;
use super::{Axes, Broadcast, Dims, Seal};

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
    label = "expected `(.., M, K)` times `(.., K, N)`, with leading axes that broadcast; `t` and `prime` may help"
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
impl<Left: Axes<Last = Own>, Own: Equals<K, Proof = Proof> + PartialEq, K, Proof> MatMul<(K,)> for Left {
    const SEALED: Seal = Seal;
    type Product = After<Proof, Left::Lead>;

    fn checked_product(self, (inner,): (K,)) -> Option<Left::Lead> {
        (Own::equal(inner) == self.last()).then(|| self.lead())
    }
}

#[diagnostic::do_not_recommend]
impl<Left, Rhs, Inner, Own, K, Front: Dims, Proof> MatMul<Rhs> for Left
where
    Left: Axes<Last = Own, Lead: Rows<Inner::Lead, Rows = Front>>,
    Rhs: Axes<Lead = Inner>,
    Inner: Axes<Last = K>,
    Own: Equals<K, Proof = Proof> + PartialEq,
{
    const SEALED: Seal = Seal;
    type Product = After<Proof, Front::Push<Rhs::Last>>;

    fn checked_product(self, rhs: Rhs) -> Option<Front::Push<Rhs::Last>> {
        let rows = Rows::<Inner::Lead>::rows(self.lead(), rhs.lead().lead())?;
        (Own::equal(rhs.lead().last()) == self.last()).then(|| rows.push(rhs.last()))
    }
}

/// All but the last axis of a product, from those of its left operand and the batch axes of its right one.
pub trait Rows<Batch> {
    type Rows: Dims;
    fn rows(self, batch: Batch) -> Option<Self::Rows>;
}

impl<Batch: Dims> Rows<Batch> for () {
    type Rows = Batch;
    fn rows(self, batch: Batch) -> Option<Batch> {
        Some(batch)
    }
}

impl<Left: Axes<Lead: Broadcast<Batch, Out = Both>>, Batch, Both: Dims> Rows<Batch> for Left {
    type Rows = Both::Push<Left::Last>;
    fn rows(self, batch: Batch) -> Option<Self::Rows> {
        Some(Broadcast::<Batch>::broadcast(self.lead(), batch)?.push(self.last()))
    }
}
