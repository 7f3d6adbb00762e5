//! What an axis is declared to hold, and the ops that heed it.

use super::logic::{Answer, No, Not, Or, Proved, Yes};
use super::spelling::Same;
use super::{Axes, Dim, Dims, One, Seal, Selection, Selector, matching::Described};
use crate::base::AxisSpec;

pub trait Role {
    type IsItems: Answer;
    type IsOrdered: Answer;
    /// What `dims!` was told.
    const DECLARED: Option<Declaration>;
}

/// A role, at run time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Declaration {
    Items,
    Positions,
    Causal,
    Space,
}

/// The roles that a sequence may run along.
pub trait Ordered: Role<IsOrdered = Yes> {}

macro_rules! roles {
    ($($(#[$doc:meta])* $Role:ident: $items:ty, $ordered:ty, $declared:expr;)*) => {$(
        $(#[$doc])*
        pub struct $Role;

        impl Role for $Role {
            type IsItems = $items;
            type IsOrdered = $ordered;
            const DECLARED: Option<Declaration> = $declared;
        }
    )*};
}

roles! {
    /// The role of a name that was declared with none.
    Unstated: No, No, None;
    /// The role of an axis with no name of its own, which is taken to be whatever is needed.
    AnyRole: No, Yes, None;
    /// The role that `dims!` calls `Items`.
    OfItems: Yes, No, Some(Declaration::Items);
    /// The role that `dims!` calls `Positions`.
    OfPositions: No, Yes, Some(Declaration::Positions);
    /// The role that `dims!` calls `Causal`.
    OfCausal: No, Yes, Some(Declaration::Causal);
    /// The role that `dims!` calls `Space`.
    OfSpace: No, No, Some(Declaration::Space);
}

impl Ordered for AnyRole {}
impl Ordered for OfPositions {}
impl Ordered for OfCausal {}

/// An axis that a sequence runs along: a name declared as in `dims! { Seq: Positions }` or as `Causal`, a twin of
/// one, or an axis with no name of its own.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Seq: Positions }
/// fn steps(axis: impl Positions) -> usize {
///     axis.size()
/// }
/// assert_eq!([steps(Seq(4)), steps(Prime(Seq(5))), steps(Dyn(6))], [4, 5, 6]);
/// ```
#[diagnostic::on_unimplemented(
    message = "this runs along a sequence, and axis `{Self}` stands where its positions should be",
    label = "`{Self}` is not declared to hold positions",
    note = "put the axes in order, or declare it as `{Self}: Positions`, in `dims!` or as the bound of a generic axis"
)]
pub trait Positions: Dim<Role: Ordered> {}

#[diagnostic::do_not_recommend]
impl<A: Dim<Role: Ordered>> Positions for A {}

/// Chooses an axis for an op that would refuse it by name, such as one that mixes independent items.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch: Items }
/// let x = tensor![1.0, 3.0].with_axis(Last, Batch);
/// assert_eq!((&x - x.mean_keep(Across(Batch))).to_vec::<f32>()?, [-1.0, 1.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Across<S>(pub S);

#[diagnostic::do_not_recommend]
impl<S: Selector<Key = Key>, Key> Selector for Across<S> {
    const SEALED: Seal = Seal;
    type Key = Key;
    type Heeded = Unstated;
}

/// A choice of axes along which an op may mix elements: any but the bare name of an axis declared as `Items`.
///
/// A position or a value is let by, since generic code has nothing else to choose with.
pub trait Along: Selection {
    /// A type that exists only if the rule holds.
    #[doc(hidden)]
    type Apart;
}

impl<S: Selection<HasItems: MayMix<S::Keys, Proof = Proof>>, Proof> Along for S {
    type Apart = Proof;
}

#[diagnostic::on_unimplemented(
    message = "this would mix the independent items along `{Keys}`",
    label = "declared as `Items`; if this is meant, write `Across(..)` around it"
)]
pub trait MayMix<Keys> {
    type Proof;
}

#[diagnostic::do_not_recommend]
impl<Keys> MayMix<Keys> for No {
    type Proof = ();
}

/// A choice of axes of the shape `D` over which a softmax or a `_keep` reduction may normalise.
///
/// It is as for [`Along`]. Also, the bare name of positions is refused unless they are the last axis, as the keys of
/// attention scores are, or that axis is `One`. Elsewhere that is mostly a slip, which lets each step see the later ones.
/// The bare name of an axis of `Space` is refused unless others are chosen with it.
pub trait Normalises<D>: Selection {
    #[doc(hidden)]
    const SEALED: Seal;
}

impl<S: Selection<HasItems: MayMix<S::Keys>, Sole: Spans<S::Keys, D> + KeepsSpace<S::Keys, D>>, D> Normalises<D> for S {
    const SEALED: Seal = Seal;
}

#[diagnostic::on_unimplemented(
    message = "this normalises over the positions `{Keys}`, which are not the last axis of `{D}`",
    label = "features and attention's keys come last; if this is meant, write `Across(..)` around it"
)]
pub trait Spans<Keys, D> {}

#[diagnostic::do_not_recommend]
impl<Keys, D> Spans<Keys, D> for Unstated {}
#[diagnostic::do_not_recommend]
impl<Keys, D> Spans<Keys, D> for AnyRole {}
#[diagnostic::do_not_recommend]
impl<Keys, D> Spans<Keys, D> for OfItems {}
#[diagnostic::do_not_recommend]
impl<Key: Dim, D: Axes> Spans<(Key,), D> for OfPositions where
    Or<Or<Same<Key, D::Last>, <D::Last as Dim>::IsOne>, Not<D::Holds<Key>>>: Proved
{
}

#[diagnostic::do_not_recommend]
impl<Keys, D> Spans<Keys, D> for OfCausal where OfPositions: Spans<Keys, D> {}

#[diagnostic::do_not_recommend]
impl<Keys, D> Spans<Keys, D> for OfSpace {}

#[diagnostic::on_unimplemented(
    message = "this normalises `{D}` along `{Keys}`, which is one direction of space",
    label = "declared as `Space`; choose the channels, or if this is meant, write `Across(..)` around it"
)]
pub trait KeepsSpace<Keys, D> {}

macro_rules! keep_space {
    ($($Role:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<Keys, D> KeepsSpace<Keys, D> for $Role {}
    )*};
}

keep_space!(Unstated, AnyRole, OfItems, OfPositions, OfCausal);

/// Panics if `S` chooses by position an axis `A` whose name [`Normalises`] would refuse.
///
/// No bound can do this, for generic code would have to prove what its axes are not.
#[track_caller]
pub(crate) fn heed_position<S: Selector, A: Dim, D: Dims>(op: &'static str, dims: D, position: usize) {
    let Some(role) = A::Role::DECLARED.filter(|_| S::IS_POSITION) else { return };
    let ends_the_row = position + 1 == D::RANK || D::SPECS.last() == Some(&One::SPEC);
    if !(ends_the_row && matches!(role, Declaration::Positions | Declaration::Causal)) {
        refuse_position(op, &Described::of(dims), position, &A::SPEC, role)
    }
}

#[cold]
#[track_caller]
fn refuse_position(op: &str, shape: &Described, position: usize, axis: &AxisSpec, role: Declaration) -> ! {
    panic!(
        "{op}: axis {position} of {shape} is {axis}, which is declared as {role:?}. Choose the axis by name, or if this \
         is meant, write `Across(..)` around its position."
    )
}
