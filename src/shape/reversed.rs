//! An axis that runs backwards.

use super::broadcast::Rigid;
use super::dim::Declared;
use super::resize::Sizing;
use super::spelling::Mingled;
use super::{Dim, Label, Prime, Resizable, Seal, logic::No, role::Unstated};
use crate::base::AxisSpec;

/// The axis `A`, from its end to its start. It meets no tensor, mask or index of `A` until it is turned back.
///
/// [`Tensor::reverse`](crate::Tensor::reverse) makes one, and `Reversed(Seq)` chooses it. It has the role of `A`.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Seq }
/// assert_eq!(Float::ones((Seq(3),), &Cpu).reverse(Seq).size(Reversed(Seq)), 3);
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Reversed<A>(pub A);

impl<A> Rigid for Reversed<A> {}

impl<A: Declared<Itself = Inner>, Inner> Declared for Reversed<A> {
    type Itself = Reversed<Inner>;
    fn itself(axis: Self) -> Self::Itself {
        Reversed(A::itself(axis.0))
    }
}

#[diagnostic::do_not_recommend]
impl<A: Dim> Dim for Reversed<A> {
    const SPEC: AxisSpec = AxisSpec::Reversed(&A::SPEC);
    type Sizing = <A::Sizing as Sizing>::Of<Self>;
    type Or<Other: Dim> = Self;
    type IsOne = No;
    type Spelling = Mingled<A, Prime<A>>;
    type Role = A::Role;
    type Base = Self;
    type Twin = Prime<Self>;

    fn size(self) -> usize {
        self.0.size()
    }
    fn base(self) -> Self {
        self
    }
    fn twin(self) -> Prime<Self> {
        Prime(self)
    }
    fn nearest(size: usize) -> Self {
        Reversed(A::nearest(size))
    }
}

#[diagnostic::do_not_recommend]
impl<A: Resizable> Resizable for Reversed<A> {}

#[diagnostic::do_not_recommend]
impl<L: Label> Label for Reversed<L> {
    type Dim = Reversed<L::Dim>;
    type Heeded = Unstated;
    const BARE_PARTS: usize = L::BARE_PARTS;

    fn given_size(self) -> usize {
        self.0.given_size()
    }
    fn fill(self, size: usize) -> Self::Dim {
        Reversed(self.0.fill(size))
    }
}

/// A shape whose axis `Chosen` is `Reversed<A>`.
#[diagnostic::on_unimplemented(
    message = "axis `{Chosen}` of `{Self}` is not `Reversed`",
    label = "`unreverse` undoes `reverse`; to turn any axis and keep its name, use `flip`"
)]
pub trait Unreverses<Chosen, A> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The axis, as it was.
    fn forwards(axis: Chosen) -> A;
}

#[diagnostic::do_not_recommend]
impl<D, Chosen: IsReversed<Forwards = A>, A> Unreverses<Chosen, A> for D {
    const SEALED: Seal = Seal;
    fn forwards(axis: Chosen) -> A {
        axis.forwards()
    }
}

pub trait IsReversed {
    type Forwards;
    fn forwards(self) -> Self::Forwards;
}

impl<A> IsReversed for Reversed<A> {
    type Forwards = A;
    fn forwards(self) -> A {
        self.0
    }
}
