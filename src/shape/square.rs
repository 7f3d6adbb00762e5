//! The shapes that can be factorised.

use super::{Axes, Dims, Identical};

/// A square matrix or a batch of them: a shape whose last two axes are the same axis.
///
/// ```
/// # use dimwise::{prelude::*, shape::Square};
/// dims! { Batch, Feature }
/// assert_eq!((Batch(5), Feature(3), Feature(3)).batch(), (Batch(5),));
/// ```
///
/// ```compile_fail,E0277
/// # use dimwise::{prelude::*, shape::Square};
/// Square::batch((Const::<2>, Const::<3>));
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs square matrices, but the shape is `{Self}`",
    label = "the last two axes must be the same axis, as in `(Batch, Feature, Feature)`"
)]
pub trait Square: Axes {
    /// The axes before the last two.
    type Batch: Dims;

    /// The axes before the last two.
    fn batch(self) -> Self::Batch;
}

#[diagnostic::do_not_recommend]
impl<D: Axes<Lead: Axes<Last: Identical<D::Last>>>> Square for D {
    type Batch = <D::Lead as Axes>::Lead;

    fn batch(self) -> Self::Batch {
        self.lead().lead()
    }
}
