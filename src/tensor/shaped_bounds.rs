//! The bounds on kinds and devices again, with shapes, so that a message says which tensor of a line is meant.
//!
//! Each holds wherever its plain form does. A kind's gives a `Proof` too, so that the result makes no second error.

use super::bounds::{Arithmetic, Bitwise, Divisible, Inexact, IsBool, IsFloat, Mixes, Numeric, Ordered, SameDevice};
use crate::base::{Complex, Float};
use crate::shape::Seal;
use num_complex::{Complex32, Complex64};

macro_rules! kinds {
    ($($Rule:ident: $Bound:ident<$Proof:ident>, $message:literal, $label:literal;)*) => {$(
        #[doc = concat!("[`", stringify!($Bound), "`], for a tensor of the shape `D`. That bound is enough for this one.")]
        #[diagnostic::on_unimplemented(message = $message, label = $label)]
        pub trait $Rule<D> {
            #[doc(hidden)]
            const SEALED: Seal;
            /// A type that exists only if the rule holds.
            type Proof;
        }

        #[diagnostic::do_not_recommend]
        impl<K: $Bound<$Proof = Proof>, D, Proof> $Rule<D> for K {
            const SEALED: Seal = Seal;
            type Proof = Proof;
        }
    )*};
}

kinds! {
    FloatIn: IsFloat<FloatProof>,
        "this needs a `Float` tensor, but the one of `{D}` is `{Self}`",
        "convert it with `.to_float()`; of a `Complex`, take `.real()` or `.abs()`";
    InexactIn: Inexact<InexactProof>,
        "this needs a `Float` tensor, but the one of `{D}` is `{Self}`",
        "convert it with `.to_float()`";
    OrderedIn: Ordered<OrderedProof>,
        "this needs real values, but the tensor of `{D}` is `{Self}`",
        "complex numbers have no order; take `.abs()` or `.real()`";
    NumericIn: Numeric<NumericProof>,
        "this needs a `Float` or `Int` tensor, but the one of `{D}` is `{Self}`",
        "convert a `Bool` with `.to_float()` or `.to_int()`; of a `Complex`, take `.abs()` or `.real()`";
    ArithmeticIn: Arithmetic<ArithmeticProof>,
        "this needs a `Float` or `Int` tensor, but the one of `{D}` is `{Self}`",
        "convert it with `.to_float()` or `.to_int()`; the operators on `Bool` are `&`, `|`, `^` and `!`";
    BoolIn: IsBool<BoolProof>,
        "this needs a `Bool` tensor, but the one of `{D}` is `{Self}`",
        "make one with a comparison, or with `.to_bool()`";
    BitwiseIn: Bitwise<BitwiseProof>,
        "this needs a `Bool` or `Int` tensor, but the one of `{D}` is `{Self}`",
        "make one with a comparison, `.to_bool()` or `.to_int()`";
    DivisibleIn: Divisible<DivisibleProof>,
        "the tensor of `{D}` is `{Self}`, which has no `/`",
        "convert it with `.to_float()`, or use `floor_divide`";
}

/// [`Mixes`], for operands of the shapes `D` and `OtherD`. That bound is enough for this one.
///
/// In an operator, `Float` may also stand on the left of `Complex`.
#[diagnostic::on_unimplemented(
    message = "cannot combine `{Self}` of `{D}` with `{Other}` of `{OtherD}`",
    label = "kinds never mix, nor do indices into different axes; `.to_float()`, `.to_int()` and `.to_bool()` convert"
)]
pub trait Combines<Other, D, OtherD> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The kind of the result.
    type Proof;
}

macro_rules! real_with_complex {
    ($($other:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<D, OtherD> Combines<$other, D, OtherD> for Float {
            const SEALED: Seal = Seal;
            type Proof = Complex;
        }
    )*};
}

real_with_complex!(Complex, Complex32, Complex64);

#[diagnostic::do_not_recommend]
impl<K: Mixes<Other, Mixed = Mixed>, Other, D, OtherD, Mixed> Combines<Other, D, OtherD> for K {
    const SEALED: Seal = Seal;
    type Proof = Mixed;
}

/// [`SameDevice`], for operands of the shapes `D` and `OtherD`. That bound is enough for this one.
#[diagnostic::on_unimplemented(
    message = "the operand of `{D}` is on `{Self}`, but that of `{OtherD}` is on `{Other}`",
    label = "move one with `.to(&device)`"
)]
pub trait Beside<Other, D, OtherD> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// A type that exists only if the rule holds.
    type Proof;
}

#[diagnostic::do_not_recommend]
impl<Dev: SameDevice<Other, DeviceProof = Proof>, Other, D, OtherD, Proof> Beside<Other, D, OtherD> for Dev {
    const SEALED: Seal = Seal;
    type Proof = Proof;
}
