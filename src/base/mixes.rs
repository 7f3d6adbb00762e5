//! Which kinds and numbers may meet in one op.

use super::{Bool, Complex, Float, Int, Kind, Number, sealed::Seal};
use num_complex::{Complex32, Complex64};

/// A kind that can be combined with `Other`: the same kind, or a Rust number or `bool` that it can hold.
///
/// [`Idx`](crate::Idx) and [`Int`] mix too, and the result has the kind of the left one. `Complex` takes `Float`.
#[diagnostic::on_unimplemented(
    message = "cannot combine a tensor of `{Self}` with `{Other}`",
    label = "kinds never mix, nor do indices into different axes; `.to_float()`, `.to_int()` and `.to_bool()` convert"
)]
pub trait Mixes<Other> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The same kind. A bound on this, and not on the kind, is no second error when the kinds do not mix.
    type Mixed: Kind;
}

/// Lists the types, where `Number<Kind = Int>` would leave a literal such as `0.5` undecided until too late.
pub trait Integer {}

macro_rules! integers {
    ($($integer:ty),*) => {$(impl Integer for $integer {})*};
}
integers!(i8, i16, i32, i64, isize, u8, u16, u32, u64, usize);

macro_rules! mixes {
    ($([$($generics:tt)*] $kind:ty: $other:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Mixes<$other> for $kind {
            const SEALED: Seal = Seal;
            type Mixed = Self;
        }
    )*};
}
pub(crate) use mixes;

mixes! {
    [] Float: Float;
    [N: Number] Float: N;
    [] Complex: Complex;
    [] Complex: Float;
    [N: Number] Complex: N;
    [] Complex: Complex32;
    [] Complex: Complex64;
    [] Int: Int;
    [N: Integer] Int: N;
    [] Bool: Bool;
    [] Bool: bool;
}
