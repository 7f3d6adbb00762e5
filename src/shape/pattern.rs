//! What the pattern macros need in order to take shapes apart and put them together.

use super::{Axes, Dim, Divide, Label, One, Prod, text::Message};
use crate::base::AxisSpec;

/// Holds only if this type is `Wanted`. Until the compiler knows that it is, `Out` is unknown.
///
/// It holds back a value whose type would let the compiler go on, and report a second error for one mistake.
/// `T: Is<T, ..>` waits only for `T` to be known.
pub trait Is<Wanted, In, Out> {
    /// Hands the value on.
    fn admit(value: In) -> Out;
    /// Hands the value on, and this one with it.
    fn pass(self, value: In) -> (Out, Wanted);
}

impl<T, Value> Is<T, Value, Value> for T {
    fn admit(value: Value) -> Value {
        value
    }
    fn pass(self, value: Value) -> (Value, T) {
        (value, self)
    }
}

/// The end of a shape that its first axis is at.
pub struct Front;
/// The end of a shape that its last axis is at.
pub struct Back;

/// A shape with an axis to take off this `End`.
pub trait Take<End> {
    /// That axis.
    type Axis;
    /// The other axes.
    type Rest;
    /// Takes it off.
    fn take(self) -> (Self::Axis, Self::Rest);
}

impl<D: Axes> Take<Back> for D {
    type Axis = D::Last;
    type Rest = D::Lead;
    fn take(self) -> (D::Last, D::Lead) {
        (self.last(), self.lead())
    }
}

/// A shape whose axes merge into one, as a group's do.
pub trait Merge {
    /// A `Prod` of the axes, or [`One`] if there are none.
    type Merged: Dim;
    /// Merges them.
    fn merge(self) -> Self::Merged;
}

impl Merge for () {
    type Merged = One;
    fn merge(self) -> One {
        One
    }
}

impl<A: Dim> Merge for (A,) {
    type Merged = A;
    fn merge(self) -> A {
        self.0
    }
}

impl<A> Take<Front> for (A,) {
    type Axis = A;
    type Rest = ();
    fn take(self) -> (A, ()) {
        (self.0, ())
    }
}

/// Implements the traits for ranks 2 and up: one rank for each axis that is listed.
macro_rules! for_longer_tuples {
    () => {};
    ($Second:ident $second:ident $(, $Rest:ident $rest:ident)*) => {
        impl<A, $Second, $($Rest),*> Take<Front> for (A, $Second, $($Rest,)*) {
            type Axis = A;
            type Rest = ($Second, $($Rest,)*);
            fn take(self) -> (A, Self::Rest) {
                let (first, $second, $($rest,)*) = self;
                (first, ($second, $($rest,)*))
            }
        }

        impl<A: Dim, $Second: Dim, $($Rest: Dim),*> Merge for (A, $Second, $($Rest,)*) {
            type Merged = <(Prod<A, $Second>, $($Rest,)*) as Merge>::Merged;
            fn merge(self) -> Self::Merged {
                let (first, $second, $($rest,)*) = self;
                (Prod(first, $second), $($rest,)*).merge()
            }
        }

        for_longer_tuples!($($Rest $rest),*);
    };
}
for_longer_tuples!(B b, C c, D d, E e, F f, G g, H h);

/// An axis of which `Rest` is left when `Parts` are split off: its own name, or the size that remains.
pub trait Remainder<Parts, Rest> {
    /// What is left, as a bare name: it takes the size that is there.
    fn remainder(size: usize) -> Rest;
}

impl<A: Divide<Parts::Dim>, Parts: Label> Remainder<Parts, A::Out> for A {
    fn remainder(size: usize) -> A::Out {
        Dim::nearest(size)
    }
}

/// Refuses a split that leaves two sizes to infer, or whose fixed sizes cannot make up the axis's.
#[track_caller]
pub(crate) const fn check_split(axis: &AxisSpec, parts: &AxisSpec, bare_parts: usize) {
    let message = Message::new("cannot split axis `").axis(axis).text("` into `").axis(parts);
    if bare_parts > 1 {
        message.text("`: only one part's size can be inferred, so give the others as values, such as `Dyn(4)`").fail()
    }
    let Some(size) = axis.size() else { return };
    let (factor, is_whole) = (fixed_factor(parts), parts.size().is_some());
    if !size.is_multiple_of(factor) || (is_whole && size != factor) {
        let relation = if is_whole { ", not " } else { ", not a multiple of " };
        message.text("`: its size is ").number(size).text(relation).number(factor).fail()
    }
}

/// The product of the parts whose sizes are fixed.
const fn fixed_factor(spec: &AxisSpec) -> usize {
    match (spec, spec.size()) {
        (_, Some(size)) => size,
        (AxisSpec::Prod(outer, inner), None) => fixed_factor(outer).saturating_mul(fixed_factor(inner)),
        (_, None) => 1,
    }
}
