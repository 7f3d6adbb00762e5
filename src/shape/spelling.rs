//! Whether two axes have the same name, as a type.
//!
//! Stable Rust can require two types to be equal, but not to differ. So each axis carries a hash of its name in eight
//! digits. A chance match can only refuse a shape or let one by: no result depends on it.

use super::Dim;
use super::logic::{And, Answer, No, Yes};

/// One hexadecimal digit.
pub struct Digit<const N: usize>;

/// The supertrait makes an unknown digit equal to itself.
pub trait Numeral: Compares<Is<Self> = Yes> + Sized {}

dimwise_macros::impl_for_digits!();

pub trait Spelling {
    type A: Numeral;
    type B: Numeral;
    type C: Numeral;
    type D: Numeral;
    type E: Numeral;
    type F: Numeral;
    type G: Numeral;
    type H: Numeral;
    type Is<Other: Spelling>: Answer;
}

type Is<X, Y> = <X as Compares>::Is<Y>;

impl<A: Numeral, B: Numeral, C: Numeral, D: Numeral, E: Numeral, F: Numeral, G: Numeral, H: Numeral> Spelling
    for (A, B, C, D, E, F, G, H)
{
    type A = A;
    type B = B;
    type C = C;
    type D = D;
    type E = E;
    type F = F;
    type G = G;
    type H = H;
    type Is<X: Spelling> = And<
        And<And<Is<A, X::A>, Is<B, X::B>>, And<Is<C, X::C>, Is<D, X::D>>>,
        And<And<Is<E, X::E>, Is<F, X::F>>, And<Is<G, X::G>, Is<H, X::H>>>,
    >;
}

/// Digits of the axes' spellings, as a spelling.
macro_rules! digits {
    ($($Axis:ident $place:ident),*) => { ($(<<$Axis as Dim>::Spelling as Spelling>::$place,)*) };
}

pub type Blank = (Digit<0>, Digit<0>, Digit<0>, Digit<0>, Digit<0>, Digit<0>, Digit<0>, Digit<0>);
pub type Mingled<X, Y> = digits!(X A, X C, X E, X G, Y A, Y C, Y E, Y G);
pub type Rotated<X> = digits!(X B, X C, X D, X E, X F, X G, X H, X A);
pub type Riffled<X> = digits!(X E, X A, X F, X B, X G, X C, X H, X D);
pub type Scrambled<X> = digits!(X D, X G, X B, X H, X C, X A, X E, X F);
/// Written out, so that it can be compared even for a generic axis.
type Spelt<X> = digits!(X A, X B, X C, X D, X E, X F, X G, X H);

/// Whether two axes have one name, or both have none.
pub type Same<X, Y> = <Spelt<X> as Spelling>::Is<<Y as Dim>::Spelling>;
pub type IsNameless<X> = <Blank as Spelling>::Is<<X as Dim>::Spelling>;
