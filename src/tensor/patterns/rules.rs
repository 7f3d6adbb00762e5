//! The rules that every pattern macro applies in the same words.
//!
//! They have the form of those that an expansion declares for itself: each takes the [`Call`] last and hands it on as
//! a type that is known only if the rule holds, so that the first rule to fail is the only one reported.

use super::call::Call;
use crate::{
    backend::Device,
    base::Kind,
    shape::pattern::Is,
    shape::{Broadcast, Concat, Dims, Label},
    tensor::Tensor,
    tensor::bounds::{Arithmetic, Inexact, IsBool, Numeric},
};

/// Two operands are of one kind.
#[diagnostic::on_unimplemented(
    message = "kinds do not mix: the first operand is `{First}`, but this one is `{Other}`",
    label = "a tensor of `{Other}`",
    note = "convert one with `.to_float()` or `.to_int()`"
)]
pub trait OneKind<First: Kind, Other: Kind, Out> {
    /// Applies the rule.
    fn check(_: &Tensor<First, impl Dims, impl Device>, _: &Tensor<Other, impl Dims, impl Device>, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<K: Kind, K2: Kind + Is<K, (Self,), Out>, Out> OneKind<K, K2, Out> for Call<'_> {
    fn check(_: &Tensor<K, impl Dims, impl Device>, _: &Tensor<K2, impl Dims, impl Device>, call: Self) -> Out {
        K2::admit((call,))
    }
}

macro_rules! kind_rules {
    ($($Rule:ident: $Bound:ident, $message:literal, $label:literal;)*) => {$(
        /// An operand is of a kind that the operation takes.
        #[diagnostic::on_unimplemented(message = $message, label = $label)]
        pub trait $Rule<K: Kind, Out> {
            /// Applies the rule.
            fn check(_: &Tensor<K, impl Dims, impl Device>, call: Self) -> Out;
        }

        #[diagnostic::do_not_recommend]
        impl<K: $Bound> $Rule<K, (Self,)> for Call<'_> {
            fn check(_: &Tensor<K, impl Dims, impl Device>, call: Self) -> (Self,) {
                (call,)
            }
        }
    )*};
}

kind_rules! {
    NeedsNumbers: Arithmetic,
        "this needs a `Float` or `Int` tensor, but this one is `{K}`",
        "convert it with `.to_float()` or `.to_int()`";
    NeedsOrder: Numeric,
        "`max` and `min` need a `Float` or `Int` tensor, but this one is `{K}`",
        "convert a `Bool` with `.to_float()` or `.to_int()`; of a `Complex`, take `.abs()` or `.real()`";
    NeedsFloat: Inexact,
        "`mean` needs a `Float` tensor, but this one is `{K}`",
        "convert it with `.to_float()`";
    NeedsBool: IsBool,
        "`any` and `all` need a `Bool` tensor, but this one is `{K}`",
        "make one with a comparison, or with `.to_bool()`";
}

/// Two operands are on one type of device.
#[diagnostic::on_unimplemented(
    message = "devices do not mix: the first operand is on `{First}`, but this one is on `{Other}`",
    label = "a tensor on `{Other}`",
    note = "move one with `.to(&device)`"
)]
pub trait OneDevice<First: Device, Other: Device, Out> {
    /// Applies the rule.
    fn check(_: &Tensor<impl Kind, impl Dims, First>, _: &Tensor<impl Kind, impl Dims, Other>, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<Dev: Device, Dev2: Device + Is<Dev, (Self,), Out>, Out> OneDevice<Dev, Dev2, Out> for Call<'_> {
    fn check(_: &Tensor<impl Kind, impl Dims, Dev>, _: &Tensor<impl Kind, impl Dims, Dev2>, call: Self) -> Out {
        Dev2::admit((call,))
    }
}

/// The axes under `...` in one operand broadcast with those in the operands before it.
#[diagnostic::on_unimplemented(
    message = "`...` is `{Other}` in this operand, which does not broadcast with `{Earlier}` before it",
    label = "axes are matched from the right, only `One` stretches, and an outer product needs equal ranks",
    note = "to keep both, give the axes labels"
)]
pub trait Broadcasts<Earlier, Other, Out> {
    /// Applies the rule, and gives the axes broadcast together.
    #[track_caller]
    fn check(earlier: Earlier, other: Other, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<A, B: Dims, Both: Is<Both, Self, Next>, Next> Broadcasts<A, B, (Next, Both)> for Call<'_>
where
    A: Dims + Broadcast<B, Out = Both>,
{
    fn check(earlier: A, other: B, call: Self) -> (Next, Both) {
        let Some(both) = Broadcast::<B>::broadcast(earlier, other) else { call.refuse_ellipses(earlier, other) };
        both.pass(call)
    }
}

/// Two runs of the result's axes, one of which holds those under `...`, make one shape.
#[diagnostic::on_unimplemented(
    message = "cannot join the axes `{Front}` and `{Back}` into the result's shape",
    label = "in generic code, `...` comes first in the result"
)]
pub trait Joins<Front, Back, Out> {
    /// Applies the rule, and gives the shape.
    fn check(front: Front, back: Back, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<A: Concat<B, Joined = Both>, B, Both: Is<Both, Self, Next>, Next> Joins<A, B, (Next, Both)> for Call<'_> {
    fn check(front: A, back: B, call: Self) -> (Next, Both) {
        front.concat(back).pass(call)
    }
}

/// The members of a group that holds `...` merge into one axis.
pub trait Merges<Members, Out> {
    /// Applies the rule, and gives the merged axis.
    fn check(members: Members, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<D: Dims<Merged = A>, A: Is<A, Self, Next>, Next> Merges<D, (Next, A)> for Call<'_> {
    fn check(members: D, call: Self) -> (Next, A) {
        members.merged().pass(call)
    }
}

/// A part of a split is an axis, or the bare name of one.
#[diagnostic::on_unimplemented(
    message = "a part of a split must be an axis, not `{Given}`",
    label = "expected a value such as `Const::<4>` or `Dyn(4)`, or a bare name, whose size is inferred"
)]
pub trait IsPart<Given, Out> {
    /// Applies the rule.
    fn check(given: Given, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<L: Label<Dim: Is<L::Dim, (Self, L), Out>>, Out> IsPart<L, Out> for Call<'_> {
    fn check(given: L, call: Self) -> Out {
        L::Dim::admit((call, given))
    }
}

/// What `repeat!` adds is an axis with a size.
#[diagnostic::on_unimplemented(
    message = "a new axis must be given with its size, not as `{Given}`",
    label = "expected a value such as `Copies(2)`, `Dyn(2)` or `Const::<2>`"
)]
pub trait IsNewAxis<Given, Out> {
    /// Applies the rule.
    fn check(given: Given, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<L: Label<Dim: Is<L, (Self, L), Out>>, Out> IsNewAxis<L, Out> for Call<'_> {
    fn check(given: L, call: Self) -> Out {
        L::Dim::admit((call, given))
    }
}
