//! The rules that every pattern macro applies in the same words.
//!
//! They have the form of those that an expansion declares for itself: each takes the [`Call`] last and hands it on as
//! a type that is known only if the rule holds, so that the first rule to fail is the only one reported.

use super::call::Call;
use crate::{
    backend::Device,
    base::Kind,
    shape::{Broadcast, Dim, Dims, Label, pattern::Known, proof::check_broadcast},
    tensor::{
        Tensor,
        bounds::{IsBool, IsFloat, Numeric},
    },
};

/// Two operands are of one kind.
#[diagnostic::on_unimplemented(
    message = "kinds do not mix: the first operand is `{First}`, but this one is `{Other}`",
    label = "a `{Other}` tensor",
    note = "convert one with `.to_float()` or `.to_int()`"
)]
pub trait SameKind<First: Kind, Other: Kind, Out> {
    /// Applies the rule.
    fn check(_: &Tensor<First, impl Dims, impl Device>, _: &Tensor<Other, impl Dims, impl Device>, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<K: Kind> SameKind<K, K, (Self,)> for Call<'_> {
    fn check(_: &Tensor<K, impl Dims, impl Device>, _: &Tensor<K, impl Dims, impl Device>, call: Self) -> (Self,) {
        (call,)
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
    NeedsNumbers: Numeric,
        "this needs a `Float` or `Int` tensor, but this one is `{K}`",
        "convert it with `.to_float()` or `.to_int()`";
    NeedsFloat: IsFloat,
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
pub trait SameDevice<First: Device, Other: Device, Out> {
    /// Applies the rule.
    fn check(_: &Tensor<impl Kind, impl Dims, First>, _: &Tensor<impl Kind, impl Dims, Other>, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<Dev: Device> SameDevice<Dev, Dev, (Self,)> for Call<'_> {
    fn check(_: &Tensor<impl Kind, impl Dims, Dev>, _: &Tensor<impl Kind, impl Dims, Dev>, call: Self) -> (Self,) {
        (call,)
    }
}

/// The axes under `...` in one operand broadcast with those in the operands before it.
#[diagnostic::on_unimplemented(
    message = "`...` is `{Other}` in this operand, which does not broadcast with `{Earlier}` before it",
    label = "axes are matched from the right, and only `One` stretches",
    note = "to keep both, give the axes labels"
)]
pub trait Ellipsis<Earlier, Other, Out> {
    /// Applies the rule, and gives the axes broadcast together.
    #[track_caller]
    fn check(earlier: Earlier, other: Other, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<A, B: Dims, Both: Known<Self, Next>, Next> Ellipsis<A, B, (Next, Both)> for Call<'_>
where
    A: Dims + Broadcast<B, Out = Both>,
{
    fn check(earlier: A, other: B, call: Self) -> (Next, Both) {
        const { check_broadcast(A::SPECS, B::SPECS) };
        let Some(both) = Broadcast::<B>::broadcast(earlier, other) else { call.refuse_ellipses(earlier, other) };
        (Both::pass(call), both)
    }
}

/// A part of a split is an axis, or the bare name of one.
#[diagnostic::on_unimplemented(
    message = "a part of a split must be an axis, not `{Given}`",
    label = "expected a value such as `Const::<4>` or `Dyn(4)`, or a bare name, whose size is inferred"
)]
pub trait Part<Given, Out> {
    /// Applies the rule.
    fn check(given: Given, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<L: Label<Dim: Known<Self, Next>>, Next> Part<L, (Next, L)> for Call<'_> {
    fn check(given: L, call: Self) -> (Next, L) {
        (L::Dim::pass(call), given)
    }
}

/// What `repeat!` adds is an axis with a size.
#[diagnostic::on_unimplemented(
    message = "a new axis must have a size, and `{Given}` is not an axis with one",
    label = "expected a value such as `Copies(2)`, `Dyn(2)` or `Const::<2>`"
)]
pub trait NewAxis<Given, Out> {
    /// Applies the rule.
    fn check(given: Given, call: Self) -> Out;
}

#[diagnostic::do_not_recommend]
impl<A: Dim<Sizing: Known<Self, Next>>, Next> NewAxis<A, (Next, A)> for Call<'_> {
    fn check(given: A, call: Self) -> (Next, A) {
        (A::Sizing::pass(call), given)
    }
}
