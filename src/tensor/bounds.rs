//! The bounds that tensor methods put on kinds, devices and operands. Each exists to carry one error message.
//!
//! Name one to write a function as generic as the method it calls. They are sealed.
//! The bounds on axes are in [`shape`](crate::shape).

pub(crate) use super::autograd::HasGradient;
pub use super::indexing::{Indices, PointsInto};
pub use super::layers::{AttentionMask, KeyMask, ReducesLoss, ScoreMask};
pub use super::maths::{CommonKind, Precision};
pub use super::shaped_bounds::{
    ArithmeticIn, Beside, BitwiseIn, BoolIn, Combines, DivisibleIn, FloatIn, InexactIn, NumericIn, OrderedIn,
};
pub(crate) use super::shapes::Part;
pub use super::shapes::{Parts, Portions, TensorList, Vectors};
use super::{Idx, Tensor};
use crate::backend::Device;
pub use crate::base::Mixes;
use crate::base::{Bool, Complex, Element, Float, Int, Kind, Number};
use crate::raw::Operand;
use crate::shape::{After, Dim, Dims, Seal};
use num_complex::{Complex32, Complex64};
pub(crate) use plumbing::{Anywhere, Value};

/// The kind [`Float`].
#[diagnostic::on_unimplemented(
    message = "this needs a `Float` tensor, but this one is `{Self}`",
    label = "convert it with `.to_float()`; of a `Complex`, take `.real()` or `.abs()`"
)]
pub trait IsFloat: Numeric + Inexact {
    #[doc(hidden)]
    type FloatProof;
}
#[diagnostic::do_not_recommend]
impl IsFloat for Float {
    type FloatProof = ();
}

/// The kind [`Complex`].
#[diagnostic::on_unimplemented(
    message = "this needs a `Complex` tensor, but this one is `{Self}`",
    label = "convert it with `.to_complex()`"
)]
pub trait IsComplex: Inexact {}
#[diagnostic::do_not_recommend]
impl IsComplex for Complex {}

/// The kinds with gradients and elementary functions: [`Float`] and [`Complex`].
#[diagnostic::on_unimplemented(
    message = "this needs a `Float` tensor, but this one is `{Self}`",
    label = "convert it with `.to_float()`"
)]
pub trait Inexact: Arithmetic + Divisible + Mixes<f64, Mixed = Self> {
    #[doc(hidden)]
    type InexactProof;
}

/// The kinds whose values have an order: all but [`Complex`].
#[diagnostic::on_unimplemented(
    message = "this needs real values, but the tensor is `{Self}`",
    label = "complex numbers have no order; take `.abs()` or `.real()`"
)]
pub trait Ordered: Kind<Real = Self> {
    #[doc(hidden)]
    type OrderedProof;
}

/// The kinds with `+`, `-` and `*`: those that are [`Numeric`], and [`Complex`].
#[diagnostic::on_unimplemented(
    message = "this needs a `Float` or `Int` tensor, but this one is `{Self}`",
    label = "convert it with `.to_float()` or `.to_int()`; the operators on `Bool` are `&`, `|`, `^` and `!`"
)]
pub trait Arithmetic: Kind + Mixes<i32, Mixed = Self> + Mixes<i64, Mixed = Self> + Mixes<usize, Mixed = Self> {
    #[doc(hidden)]
    type ArithmeticProof;
}

macro_rules! members {
    ($($Bound:ident<$Proof:ident>: $([$($generics:tt)*] $kind:ty),*;)*) => {$($(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> $Bound for $kind {
            type $Proof = ();
        }
    )*)*};
}

members! {
    Inexact<InexactProof>: [] Float, [] Complex;
    Ordered<OrderedProof>: [] Float, [] Int, [] Bool, [A: Dim] Idx<A>;
    Arithmetic<ArithmeticProof>: [] Float, [] Complex, [] Int, [A: Dim] Idx<A>;
    Numeric<NumericProof>: [] Float, [] Int, [A: Dim] Idx<A>;
    Bitwise<BitwiseProof>: [] Bool, [] Int, [A: Dim] Idx<A>;
    Divisible<DivisibleProof>: [] Float, [] Complex;
}

/// The kinds of integers: [`Int`] and [`Idx`].
#[diagnostic::on_unimplemented(
    message = "this needs an `Int` tensor, but this one is `{Self}`",
    label = "convert it with `.to_int()`"
)]
pub trait IsInt: Numeric + Bitwise + Mixes<Int, Mixed = Self> {}
#[diagnostic::do_not_recommend]
impl IsInt for Int {}
#[diagnostic::do_not_recommend]
impl<A: Dim> IsInt for Idx<A> {}

/// The kind [`Bool`].
#[diagnostic::on_unimplemented(
    message = "this needs a `Bool` tensor, but this one is `{Self}`",
    label = "make one with a comparison, or with `.to_bool()`"
)]
pub trait IsBool: Bitwise {
    #[doc(hidden)]
    type BoolProof;
}
#[diagnostic::do_not_recommend]
impl IsBool for Bool {
    type BoolProof = ();
}

/// The kinds of real numbers: [`Float`], [`Int`] and [`Idx`].
///
/// ```
/// # use dimwise::{bounds::Numeric, prelude::*};
/// fn next_square<K: Numeric, D: Dims>(x: &Tensor<K, D>) -> Tensor<K, D> {
///     x * x + x * 2 + 1
/// }
/// assert_eq!(next_square(&tensor![3]).item::<i64>()?, 16);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "this needs a `Float` or `Int` tensor, but this one is `{Self}`",
    label = "convert a `Bool` with `.to_float()` or `.to_int()`; of a `Complex`, take `.abs()` or `.real()`"
)]
pub trait Numeric: Arithmetic + Ordered {
    #[doc(hidden)]
    type NumericProof;
}

/// The kinds with bit operations: [`Bool`], [`Int`] and [`Idx`].
#[diagnostic::on_unimplemented(
    message = "this needs a `Bool` or `Int` tensor, but this one is `{Self}`",
    label = "make one with a comparison, `.to_bool()` or `.to_int()`"
)]
pub trait Bitwise: Ordered {
    #[doc(hidden)]
    type BitwiseProof;
}

/// The kinds with `/`: [`Float`] and [`Complex`].
#[diagnostic::on_unimplemented(
    message = "a tensor of `{Self}` has no `/`",
    label = "convert it with `.to_float()`, or use `floor_divide`"
)]
pub trait Divisible: Kind {
    #[doc(hidden)]
    type DivisibleProof;
}

/// A device that is the same as `Other`.
#[diagnostic::on_unimplemented(
    message = "one operand is on `{Self}`, but another is on `{Other}`",
    label = "move one with `.to(&device)`"
)]
pub trait SameDevice<Other> {
    #[doc(hidden)]
    type DeviceProof;
    #[doc(hidden)]
    const SEALED: Seal;
}
#[diagnostic::do_not_recommend]
impl<Dev: Device> SameDevice<Dev> for Dev {
    type DeviceProof = ();
    const SEALED: Seal = Seal;
}
#[diagnostic::do_not_recommend]
impl<Dev: Device> SameDevice<Anywhere> for Dev {
    type DeviceProof = ();
    const SEALED: Seal = Seal;
}

/// A kind whose values can be read as `T`.
#[diagnostic::on_unimplemented(
    message = "cannot read a tensor of `{Self}` as `{T}`",
    label = "`Float` is read as f32, f64, f16 or bf16; `Complex` as Complex32 or Complex64; `Int` and `Idx` as i64, i32, u32 or u8; and `Bool` as bool. \
             To change kind, use `.to_float()`, `.to_int()` or `.to_bool()` first"
)]
pub trait ReadsAs<T>: Kind {
    #[doc(hidden)]
    const SEALED: Seal;
}
#[diagnostic::do_not_recommend]
impl<K: Kind, T: Element> ReadsAs<T> for K
where
    T::Kind: plumbing::SameKind<K>,
{
    const SEALED: Seal = Seal;
}

/// The shape of rank 0.
#[diagnostic::on_unimplemented(
    message = "this needs a tensor of rank 0, but this one is `{Self}`",
    label = "reduce it first, as with `.sum_all()` or `.mean_all()`"
)]
pub trait IsScalar: Dims {}
#[diagnostic::do_not_recommend]
impl IsScalar for () {}

/// What can stand beside a tensor of kind `K` on `Dev`: another such tensor, owned or borrowed, or a number.
///
/// `R::Dims` is the operand's shape, which is `()` for a number.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a tensor or a number")]
pub trait TensorOrNumber<K, Dev>: Value<Dims = Self::Shape> {
    #[doc(hidden)]
    const SEALED: Seal;
    /// `Self::Dims` again. A bound on this is no second error when the kinds do not mix.
    type Shape: Dims;
}
impl<R: Value, K: Mixes<R::Kind, Mixed = Mixed>, Mixed, Dev: SameDevice<R::Device>> TensorOrNumber<K, Dev> for R {
    const SEALED: Seal = Seal;
    type Shape = After<Mixed, R::Dims>;
}

mod plumbing {
    use super::{Dim, Dims, Idx, Int, Kind, Operand};

    /// The device of a number, which goes with any other.
    pub struct Anywhere;

    pub trait SameKind<K> {}
    impl<K: Kind> SameKind<K> for K {}
    impl<A: Dim> SameKind<Idx<A>> for Int {}

    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a tensor or a number",
        label = "expected a tensor, a reference to one, or a number"
    )]
    pub trait Value {
        /// A tensor's kind, or a number's own type.
        type Kind;
        type Dims: Dims;
        type Device;

        fn operand_dims(&self) -> Self::Dims;

        fn into_operand<'a>(self) -> Operand<'a>
        where
            Self: 'a;
    }
}

macro_rules! values {
    ($([$($generics:tt)*] $value:ty: $kind:ty, $dims:ty, $device:ty, |$this:ident| $shape:expr, $operand:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Value for $value {
            type Kind = $kind;
            type Dims = $dims;
            type Device = $device;

            fn operand_dims(&self) -> $dims {
                let $this = self;
                $shape
            }

            fn into_operand<'a>(self) -> Operand<'a>
            where
                Self: 'a,
            {
                let $this = self;
                Operand::from($operand)
            }
        }
    )*};
}

values! {
    [N: Number] N: N, (), Anywhere, |_number| (), _number;
    [] Complex32: Complex32, (), Anywhere, |_number| (), _number;
    [] Complex64: Complex64, (), Anywhere, |_number| (), _number;
    [] bool: bool, (), Anywhere, |_truth| (), _truth;
    [K: Kind, D: Dims, Dev: Device] Tensor<K, D, Dev>: K, D, Dev, |tensor| tensor.dims, tensor.raw;
    [K: Kind, D: Dims, Dev: Device] &Tensor<K, D, Dev>: K, D, Dev, |tensor| tensor.dims, &tensor.raw;
}
