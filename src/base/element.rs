//! The Rust types that tensors are made from and read into.

use super::{Bool, Complex, DType, Float, Int, Kind, Result, Scalar, error, sealed::Sealed};
use half::{bf16, f16};
use num_complex::{Complex32, Complex64};

/// A Rust type that a tensor can store: `f64`, `f32`, `f16`, `bf16`, `Complex64`, `Complex32`, `i64`, `i32`, `u32`, `u8` or `bool`.
#[diagnostic::on_unimplemented(
    message = "a tensor cannot hold `{Self}`",
    note = "the element types are f64, f32, f16, bf16, Complex64, Complex32, i64, i32, u32, u8 and bool"
)]
pub trait Element: Sealed + ReadBytes + Default + Into<Scalar> + PartialEq + std::fmt::Debug + Send + Sync {
    /// The kind of tensor that holds this type.
    type Kind: Kind;
    /// This type as a run-time value.
    const DTYPE: DType;
}

/// Makes host values from bytes. Each impl is compiled here, so that reading is fast in a user's debug build too.
pub trait ReadBytes: bytemuck::NoUninit + bytemuck::CheckedBitPattern {
    /// `len` values, whose bytes `fill` writes.
    fn read(len: usize, fill: &mut dyn FnMut(&mut [u8]) -> Result<()>) -> Result<Vec<Self>>;

    /// The values that a tensor's bytes hold, where they lie.
    fn view(bytes: &[u8]) -> &[Self] {
        bytemuck::checked::cast_slice(bytes)
    }

    /// As [`ReadBytes::view`], for writing.
    fn view_mut(bytes: &mut [u8]) -> &mut [Self] {
        bytemuck::checked::cast_slice_mut(bytes)
    }
}

macro_rules! plain_data {
    ($($element:ty),*) => {$(
        impl ReadBytes for $element {
            fn read(len: usize, fill: &mut dyn FnMut(&mut [u8]) -> Result<()>) -> Result<Vec<Self>> {
                let mut values = bytemuck::try_zeroed_vec(len)
                    .map_err(|()| error!(Fault, "the host has no room for {len} values of {}", Self::DTYPE))?;
                fill(bytemuck::cast_slice_mut(&mut values))?;
                Ok(values)
            }

            // Any bits are a value, so there is nothing to check.
            fn view(bytes: &[u8]) -> &[Self] {
                bytemuck::cast_slice(bytes)
            }

            fn view_mut(bytes: &mut [u8]) -> &mut [Self] {
                bytemuck::cast_slice_mut(bytes)
            }
        }
    )*};
}

plain_data!(f64, f32, f16, bf16, Complex64, Complex32, i64, i32, u32, u8);

impl ReadBytes for bool {
    fn read(len: usize, fill: &mut dyn FnMut(&mut [u8]) -> Result<()>) -> Result<Vec<bool>> {
        Ok(u8::read(len, fill)?.into_iter().map(|byte| byte != 0).collect())
    }
}

macro_rules! elements {
    ($($element:ty: $kind:ident $dtype:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Element for $element {
            type Kind = $kind;
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements! {
    f64: Float F64, f32: Float F32, f16: Float F16, bf16: Float BF16,
    Complex64: Complex C128, Complex32: Complex C64,
    i64: Int I64, i32: Int I32, u32: Int U32, u8: Int U8,
    bool: Bool Bool
}
