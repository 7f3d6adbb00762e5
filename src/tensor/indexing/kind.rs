//! The kind of indices that know their axis, and the rule that holds them to it.

use crate::base::{Int, IntType, Integer, Kind, Mixes, mixes, sealed::Sealed};
use crate::shape::{After, Dim, Equals, Picks, Seal};
use crate::tensor::bounds::IsInt;
use std::marker::PhantomData;

/// Integers that are positions along the axis `A`, as token ids are along `Vocab`.
///
/// They have the precisions and the arithmetic of [`Int`], but pick only along `A` and its twins. The
/// [guide to indices](crate::guide::indices) lists what makes them and what takes them.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Class }
/// let scores = tensor![[0.1, 0.9], [0.8, 0.2]].with_dims((Batch, Class))?;
/// let best: Tensor<Idx<Class>, (Batch,)> = scores.argmax(Class);
/// assert_eq!(best.to_vec::<i64>()?, [1, 0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Idx<A>(PhantomData<A>);

impl<A> Sealed for Idx<A> {}

#[diagnostic::do_not_recommend]
impl<A: Dim> Kind for Idx<A> {
    type DType = IntType;
    type Real = Self;
}

mixes! {
    [A: Dim, N: Integer] Idx<A>: N;
    [A: Dim] Idx<A>: Int;
    [A: Dim] Int: Idx<A>;
}

#[diagnostic::do_not_recommend]
impl<A: Dim + Takes<Idx<B>, Checked = Checked>, B, Checked> Mixes<Idx<B>> for Idx<A> {
    const SEALED: Seal = Seal;
    type Mixed = After<Checked, Self>;
}

/// A kind of indices that may pick along the axis `A`: [`Idx`] of that axis or of a twin, or [`Int`], which is not checked.
///
/// ```
/// # use dimwise::{bounds::PointsInto, prelude::*};
/// dims! { Class = 3, Batch }
/// fn counts<I: PointsInto<Class>>(labels: &Tensor<I, (Batch,)>) -> dimwise::Result<Tensor<Int, (Class,)>> {
///     Int::zeros((Class,), &Cpu).scatter_add(Class, labels, 1)
/// }
/// let labels = Int::from_vec(vec![2, 0, 2], (Batch(3),), &Cpu)?;
/// assert_eq!(counts(&labels)?.to_vec::<i64>()?, [1, 0, 2]);
/// assert_eq!(counts(&labels.pointing_into(Class))?.to_vec::<i64>()?, [1, 0, 2]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs indices that point into `{A}`, but these are `{Self}`",
    label = "expected `Idx<{A}>` or `Int`. If these are right, convert them with `.pointing_into(..)` or `.to_int()`"
)]
pub trait PointsInto<A>: IsInt {
    #[doc(hidden)]
    const SEALED: Seal;
    /// A type that exists only if the rule holds. `After<I::Checked, T>` is `T`, but makes no second error if it does not.
    type Checked;
}

#[diagnostic::do_not_recommend]
impl<I, A: Takes<I, Checked = Checked>, Checked> PointsInto<A> for I
where
    After<Checked, I>: IsInt,
{
    const SEALED: Seal = Seal;
    type Checked = Checked;
}

impl<I: PointsInto<A>, A> Picks<A> for I {}

/// [`PointsInto`] from the side of the axis, so that the compiler finds the axis first, and the message can name it.
pub trait Takes<I> {
    type Checked;
}

impl<A: Dim> Takes<Int> for A {
    type Checked = ();
}

impl<A: Dim<Base: Equals<X::Base, Proof = Checked>>, X: Dim, Checked> Takes<Idx<X>> for A {
    type Checked = Checked;
}
