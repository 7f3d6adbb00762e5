//! Telling that a reshape or a split would put the named parts of a `Prod` in another order.
//!
//! A generic axis may turn out to be any `Prod`, so no bound could ask for proof that the order stays. What can be
//! proved is that it does not. Then a second impl applies, and the compiler refuses to choose between the two.

use super::formula::{Literal, Plus, Times};
use super::logic::{And, Answer, No, Not, Or, Yes};
use super::resize::{Fixed, RunTime};
use super::spelling::{IsNameless, Same};
use super::{Axes, Dim, Dims, Seal};

/// A shape whose named parts, with every [`Prod`](super::Prod) taken apart, are not known to have another order in
/// `To`. The compiler infers `Verdict`.
///
/// If they are, it says "type annotations needed", so this trait's name has to be the message.
pub trait PartsMustKeepTheirOrder<To, Verdict> {
    #[doc(hidden)]
    const SEALED: Seal;
}

pub enum Kept {}

pub enum UseRearrangeToReorder {}

impl<D, To> PartsMustKeepTheirOrder<To, Kept> for D {
    const SEALED: Seal = Seal;
}

impl<D, To, Old, New, OldMerges: Answer, NewMerges: Answer> PartsMustKeepTheirOrder<To, UseRearrangeToReorder> for D
where
    D: Parts<Parts = Old, HasProd = OldMerges>,
    To: Parts<Parts = New, HasProd = NewMerges>,
    Or<OldMerges, NewMerges>: Reorders<Old, New>,
{
    const SEALED: Seal = Seal;
}

/// `Self` is whether there is a `Prod` at all, which spares most reshapes the comparison of every two names.
pub trait Reorders<Old, New> {}

impl<Old: Inverts<Old, New, Answer = Yes>, New> Reorders<Old, New> for Yes {}

/// A shape with every `Prod` taken apart.
pub trait Parts {
    type Parts: Dims;
    type HasProd: Answer;
}

impl Parts for () {
    type Parts = ();
    type HasProd = No;
}

impl<D: Axes<Last = A, Lead = Lead>, A: Dim<Sizing = S>, S: Appends<A, Lead::Parts>, Lead: Parts> Parts for D {
    type Parts = S::Parts;
    type HasProd = Or<Lead::HasProd, S::IsProd>;
}

/// Puts the parts of the axis `A`, which has this sizing, after `Front`. Only a `Prod`'s size is a product.
pub trait Appends<A, Front> {
    type Parts: Dims;
    type IsProd: Answer;
}

macro_rules! whole {
    ($([$($generics:tt)*] $Sizing:ty;)*) => {$(
        impl<A: Dim, Front: Dims, $($generics)*> Appends<A, Front> for $Sizing {
            type Parts = Front::Push<A>;
            type IsProd = No;
        }
    )*};
}

whole! {
    [X] RunTime<X>;
    [const N: usize] Fixed<Literal<N>>;
    [X, Y] Fixed<Plus<X, Y>>;
}

impl<A, Front, Outer: Dim<Sizing = S>, Inner: Dim<Sizing = T>, S: Appends<Outer, Front>, T: Appends<Inner, S::Parts>>
    Appends<A, Front> for Fixed<Times<Outer, Inner>>
{
    type Parts = T::Parts;
    type IsProd = Yes;
}

/// Whether two of these parts, which start `From`, change places in `To`.
pub trait Inverts<From, To> {
    type Answer: Answer;
}

impl<From, To> Inverts<From, To> for () {
    type Answer = No;
}

impl<D: Axes<Lead: Inverts<From, To> + Overtaken<D::Last, From, To>>, From, To> Inverts<From, To> for D {
    type Answer = Or<<D::Lead as Inverts<From, To>>::Answer, <D::Lead as Overtaken<D::Last, From, To>>::Answer>;
}

/// Whether one of these parts comes only before `Later` in `From`, and only after it in `To`.
pub trait Overtaken<Later, From, To> {
    type Answer: Answer;
}

impl<Later, From, To> Overtaken<Later, From, To> for () {
    type Answer = No;
}

type Has<D, First, Second> = <D as InThisOrder<First, Second>>::Answer;

impl<D: Axes<Last = Own, Lead: Overtaken<Later, From, To>>, Own: Dim, Later: Dim, From, To> Overtaken<Later, From, To>
    for D
where
    From: InThisOrder<Later, Own>,
    To: InThisOrder<Later, Own> + InThisOrder<Own, Later>,
{
    type Answer = Or<
        <D::Lead as Overtaken<Later, From, To>>::Answer,
        And<
            Has<To, Later, Own>,
            Not<Or<Or<Has<To, Own, Later>, Has<From, Later, Own>>, Or<IsNameless<Own>, IsNameless<Later>>>>,
        >,
    >;
}

/// Whether `First` comes somewhere before `Second`.
pub trait InThisOrder<First, Second> {
    type Answer: Answer;
}

impl<First, Second> InThisOrder<First, Second> for () {
    type Answer = No;
}

impl<D: Axes<Lead: InThisOrder<First, Second>>, First: Dim, Second: Dim> InThisOrder<First, Second> for D {
    type Answer = Or<Has<D::Lead, First, Second>, And<Same<D::Last, Second>, <D::Lead as Dims>::Holds<First>>>;
}
