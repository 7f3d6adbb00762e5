//! The Rust types that tensors are made from and read into.

use super::{Bool, DType, Float, Int, Kind, Scalar, sealed::Sealed};
use half::{bf16, f16};

/// A Rust type that a tensor can store: `f64`, `f32`, `f16`, `bf16`, `i64`, `i32`, `u32`, `u8` or `bool`.
#[diagnostic::on_unimplemented(
    message = "a tensor cannot hold `{Self}`",
    note = "the element types are f64, f32, f16, bf16, i64, i32, u32, u8 and bool"
)]
pub trait Element:
    Sealed
    + bytemuck::NoUninit
    + bytemuck::CheckedBitPattern
    + Default
    + Into<Scalar>
    + PartialOrd
    + std::fmt::Debug
    + Send
    + Sync
{
    /// The kind of tensor that holds this type.
    type Kind: Kind;
    /// This type as a run-time value.
    const DTYPE: DType;
}

macro_rules! elements {
    ($($element:ty: $kind:ident $dtype:ident),*) => {$(
        impl Element for $element {
            type Kind = $kind;
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements! {
    f64: Float F64, f32: Float F32, f16: Float F16, bf16: Float BF16,
    i64: Int I64, i32: Int I32, u32: Int U32, u8: Int U8,
    bool: Bool Bool
}
