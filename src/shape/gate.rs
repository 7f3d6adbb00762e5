//! Rules that take turns, so that one mistake is one error.
//!
//! A rule that holds gives a `Proof`, and one that fails leaves it unknown. What is written as `After<Proof, T>` is
//! then unknown too, so neither a later rule nor the use of a result adds an error.

use super::logic::Yes;
use super::role::Role;
use super::{Dim, Identical};

/// Gives `T` only if `Self` is `Lock`. Otherwise the result has no type, so what follows a mistake makes no more errors.
pub trait Unlocks<Lock, T> {
    type Unlocked;
    fn unlock(value: T) -> Self::Unlocked;
}

impl<Lock, T> Unlocks<Lock, T> for Lock {
    type Unlocked = T;
    fn unlock(value: T) -> T {
        value
    }
}

/// `T`, once the compiler has worked out `Awaited`. If that fails, a bound on this makes no second error.
pub type After<Awaited, T> = <Awaited as Inferred>::Then<T>;

pub trait Inferred {
    type Then<T>;
}

impl<Awaited> Inferred for Awaited {
    type Then<T> = T;
}

/// `T`, which the compiler works out only after it has taken up the other bounds of a call.
///
/// Of the bounds that stay ambiguous it reports the oldest, and a result's come first. A rule that starts from this
/// leaves that place to [`NameMustBeUniqueIn`](super::select::NameMustBeUniqueIn).
pub type Deferred<T> = <T as Relay<2>>::Same;

/// Hands a type on through nested bounds, each of which the compiler puts at the back of its queue.
pub trait Relay<const STEPS: usize> {
    type Same;
}

impl<T> Relay<0> for T {
    type Same = T;
}
impl<T: Relay<0, Same = Same>, Same> Relay<1> for T {
    type Same = Same;
}
impl<T: Relay<1, Same = Same>, Same> Relay<2> for T {
    type Same = Same;
}

/// Holds between a type and itself. Each takes a turn as `Self`, so that neither is inferred from the other.
pub trait Equals<Other> {
    type Proof;
    fn equal(other: Other) -> Self;
}

impl<A, Other: Identical<A> + Unlocks<A, (), Unlocked = Proof>, Proof> Equals<Other> for A {
    type Proof = Proof;
    fn equal(other: Other) -> A {
        other.identity()
    }
}

/// [`Positions`](super::Positions), with a proof.
pub trait InOrder {
    type Proof;
}

impl<A: Dim<Role: Role<IsOrdered: Unlocks<Yes, (), Unlocked = Proof>>>, Proof> InOrder for A {
    type Proof = Proof;
}
