//! The rules that [`#[checked]`](crate::checked) puts where the compiler would say "mismatched types".

use super::recurrent::{Cell, Directions, Recurrent};
use super::{Buffer, Embedding, KeysAndValues, Linear, Param};
use crate::{Bias, Device, Dim, Dims, Float, Hide, Keep, Kind, Tensor, shape::After};
use std::{marker::PhantomData, ops::Deref, rc::Rc, sync::Arc};

/// The `Proof` of a rule that holds.
pub struct Holds;

/// An argument that may be lent where `&Expected` is declared.
///
/// If it may not, `Proof` stays unknown. That holds back the next rule, and the advice to add a `where` clause.
#[diagnostic::on_unimplemented(
    message = "expected `{Expected}`, but this is `{Self}`",
    label = "not the type that the function declares"
)]
pub trait Fits<Expected, Proof> {
    /// The argument, as it is declared.
    fn fitted(&self) -> &Expected;
}

#[diagnostic::do_not_recommend]
impl<T> Fits<T, Holds> for T {
    fn fitted(&self) -> &T {
        self
    }
}

/// A generic parameter stops the coercion of a reference, so the usual ones are made here.
macro_rules! pointers {
    ($([$($generics:tt)*] $Pointer:ty => $Target:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Fits<$Target, Holds> for $Pointer {
            fn fitted(&self) -> &$Target {
                self
            }
        }
    )*};
}

pointers! {
    [T] &T => T;
    [T] &&T => T;
    [T] &mut T => T;
    [T] Box<T> => T;
    [T] Rc<T> => T;
    [T] Arc<T> => T;
    [T] std::cell::Ref<'_, T> => T;
    [T] std::cell::RefMut<'_, T> => T;
    [T] std::sync::LazyLock<T> => T;
    [T] std::sync::RwLockWriteGuard<'_, T> => T;
    [T] std::sync::MutexGuard<'_, T> => T;
    [T] std::sync::RwLockReadGuard<'_, T> => T;
    [D: Dims, Dev: Device] Param<D, Dev> => Tensor<Float, D, Dev>;
    [D: Dims, Dev: Device] &Param<D, Dev> => Tensor<Float, D, Dev>;
}

/// As [`Fits`], for a result. It is asked of neither type, so that `Found` can still be inferred from `Expected`.
#[diagnostic::on_unimplemented(
    message = "expected `{Expected}`, but this is `{Found}`",
    label = "not the type that is declared"
)]
pub trait Takes<Found, Expected, Proof> {
    /// The value, as it is declared.
    fn taken(found: Found) -> Expected;
}

#[diagnostic::do_not_recommend]
impl<Any, T> Takes<T, T, Holds> for Any {
    fn taken(found: T) -> T {
        found
    }
}

/// A type that has axes in it, and that nothing coerces to. `#[derive(Module)]` implements it.
pub trait HasAxesInIt {}

impl<K: Kind, D: Dims, Dev: Device> HasAxesInIt for Tensor<K, D, Dev> {}
impl<K: Kind, D: Dims, Dev: Device> HasAxesInIt for Buffer<K, D, Dev> {}
impl<D: Dims, Dev: Device> HasAxesInIt for Param<D, Dev> {}
impl<In: Dim, Out: Dim, Dev: Device> HasAxesInIt for Linear<In, Out, Dev> {}
impl<Id: Dim, Feature: Dim, Dev: Device> HasAxesInIt for Embedding<Id, Feature, Dev> {}
impl<C: Cell, In: Dim, Hidden: Dim, Dev: Device, Ways: Directions> HasAxesInIt for Recurrent<C, In, Hidden, Dev, Ways> {}
impl<T: HasAxesInIt> HasAxesInIt for Keep<T> {}
impl<T: HasAxesInIt> HasAxesInIt for Hide<T> {}
impl<T: HasAxesInIt> HasAxesInIt for Bias<T> {}
impl<T: HasAxesInIt, E> HasAxesInIt for Result<T, E> {}

/// A place for a `T`. For a type with no axes in it, `given` is found on [`Plain`], and leaves it to the compiler.
pub struct Expected<T>(Plain<T>);

impl<T> Expected<T> {
    /// The place of a function's result.
    #[allow(clippy::new_without_default, reason = "only the macro makes one")]
    pub fn new() -> Self {
        Expected(Plain(PhantomData))
    }

    /// The place of the field that the closure reads.
    pub fn part<Part>(self, _: fn(&T) -> &Part) -> Expected<Part> {
        Expected::new()
    }
}

impl<T, E> Expected<Result<T, E>> {
    /// The place inside `Ok`.
    pub fn ok(self) -> Expected<T> {
        Expected::new()
    }
}

impl<T: HasAxesInIt> Expected<T> {
    /// The rule is a second step, or it would give `Found` its type before the value does.
    pub fn given<Found>(&self, found: Found) -> Given<Found, T> {
        Given(found, PhantomData)
    }
}

impl<T> Deref for Expected<T> {
    type Target = Plain<T>;
    fn deref(&self) -> &Plain<T> {
        &self.0
    }
}

/// A place for a value that is coerced as usual.
pub struct Plain<T>(PhantomData<fn(T) -> T>);

impl<T> Plain<T> {
    /// Puts the value there.
    pub fn given(&self, value: T) -> Given<T, T> {
        Given(value, PhantomData)
    }
}

/// A value in a place for a `T`.
pub struct Given<Found, T>(Found, PhantomData<fn() -> T>);

/// The value, if it is a `T`.
#[rustfmt::skip] // Errors quote the signature down to the bound.
pub fn fitted<Found, T, Proof>(given: Given<Found, T>) -> T where After<T, Holds>: Takes<Found, T, Proof> {
    Holds::taken(given.0)
}

/// The value of a variable that is never read.
pub struct Unused<T>(pub T);

/// One tensor or several, of the shape `Dims`.
pub trait Computed {
    /// The shape, for the message.
    type Dims;
}

impl<K: Kind, D: Dims, Dev: Device> Computed for Tensor<K, D, Dev> {
    type Dims = D;
}

impl<Keys: Computed, Values> Computed for KeysAndValues<Keys, Values> {
    type Dims = Keys::Dims;
}

/// It fails only once the literal's type has fallen back to `i32`. After another error in the function that never
/// happens, so a wrong tensor that is refused where it is used is not also reported as the right one left unused.
#[diagnostic::on_unimplemented(
    message = "this tensor of `{Dims}` is computed, and never used",
    label = "another one may stand in its place below; if this is meant, start its name with `_`"
)]
pub trait IsUsed<Dims, Literal, Proof> {}

#[diagnostic::do_not_recommend]
impl<Dims> IsUsed<Dims, u8, Holds> for Holds {}
#[diagnostic::do_not_recommend]
impl<Dims> IsUsed<Dims, u16, Holds> for Holds {}

impl<T: Computed> Unused<T> {
    /// Does not compile, given a plain integer.
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    pub fn unused<Literal, Proof>(self, _: Literal) -> T where Holds: IsUsed<T::Dims, Literal, Proof> {
        self.0
    }
}

/// Lets by a value that is no tensor.
pub trait Otherwise<T> {
    /// The value.
    fn unused(self, _: i32) -> T;
}

impl<T> Otherwise<T> for Unused<T> {
    fn unused(self, _: i32) -> T {
        self.0
    }
}
