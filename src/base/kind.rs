//! The four plain kinds of tensor, as types and as a run-time value.

use super::{BoolType, ComplexType, DType, Error, FloatType, IntType, Mixes, sealed::Sealed};
use std::fmt;

/// What a tensor's elements are: [`Float`], [`Complex`], [`Int`], [`Bool`], or [`Idx`](crate::Idx) of an axis.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of tensor",
    label = "expected `Float`, `Complex`, `Int`, `Bool` or `Idx<Axis>`",
    note = "a tensor's precision is not in its type: choose it with `.to_dtype(F16)`"
)]
pub trait Kind: Sealed + Mixes<Self, Mixed = Self> + Copy + fmt::Debug + Send + Sync + 'static {
    /// The precisions of this kind. Its default is that of the constructors which the kind names.
    type DType: Copy
        + Default
        + Eq
        + fmt::Debug
        + fmt::Display
        + Into<DType>
        + TryFrom<DType, Error = Error>
        + Send
        + Sync;

    /// The kind of its magnitudes and real parts: `Float` for `Complex`, and otherwise itself.
    type Real: Kind;
}

/// Real numbers, in f64, f32, f16 or bf16.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Float;

/// Complex numbers, with parts of f64 or f32. They have gradients as `Float` has, and no order.
///
/// See the [guide](crate::guide::complex).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Complex;

/// Integers, in i64, i32, u32 or u8. Its arithmetic wraps.
///
/// As indices they may point into any axis. [`Idx`](crate::Idx) says which.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Int;

/// Truth values. Comparisons give this kind, and masks take it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bool;

impl Sealed for Float {}
impl Sealed for Complex {}
impl Sealed for Int {}
impl Sealed for Bool {}

#[diagnostic::do_not_recommend]
impl Kind for Float {
    type DType = FloatType;
    type Real = Self;
}
#[diagnostic::do_not_recommend]
impl Kind for Complex {
    type DType = ComplexType;
    type Real = Float;
}
#[diagnostic::do_not_recommend]
impl Kind for Int {
    type DType = IntType;
    type Real = Self;
}
#[diagnostic::do_not_recommend]
impl Kind for Bool {
    type DType = BoolType;
    type Real = Self;
}

/// A [`Kind`] at run time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Float,
    Int,
    Bool,
    /// No device sees this kind, only the two `Float` planes of such a tensor.
    Complex,
}

impl Class {
    pub fn default_dtype(self) -> DType {
        match self {
            Class::Float => DType::F32,
            Class::Int => DType::I64,
            Class::Bool => DType::Bool,
            Class::Complex => DType::C64,
        }
    }

    /// The method that brings a tensor into this kind, for messages.
    pub fn conversion(self) -> &'static str {
        match self {
            Class::Float => "to_float()",
            Class::Int => "to_int()",
            Class::Bool => "to_bool()",
            Class::Complex => "to_complex()",
        }
    }
}

impl fmt::Display for Class {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(self, f)
    }
}
