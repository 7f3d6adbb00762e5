//! The typed shell. A method checks types, makes one call into the untyped core, and labels the result.

mod access;
pub(crate) mod autograd;
pub mod bounds;
mod cast;
mod complex;
mod create;
pub mod distributions;
mod dot_general;
mod eval;
mod fused;
mod gradients;
mod indexing;
mod inspect;
#[cfg(feature = "cuda")]
mod kernel_operand;
pub(crate) mod layers;
mod linalg;
mod literal;
mod maths;
mod mixing;
#[cfg(feature = "ndarray")]
mod ndarray;
mod operators;
pub mod patterns;
mod quantized;
mod random;
mod random_named;
mod ranges;
mod relabel;
mod shaped_bounds;
mod shapes;
mod signal;
mod slice;

pub use fused::fuse;
pub use indexing::Idx;
pub use inspect::AsDyn;
pub use literal::literal;
pub use quantized::Quantized;
pub use shapes::{block_diag, cartesian_prod, cat, meshgrid, stack};

use crate::backend::{Cpu, Device};
use crate::base::{AxisSpec, Kind, Result};
use crate::raw::DynTensor;
use crate::shape::Dims;
use std::marker::PhantomData;

/// A tensor whose kind `K`, axes `D` and device `Dev` are part of its type.
///
/// It is a value: `clone` is cheap, and no write is seen through another tensor. The kind names the constructor, as
/// in [`Float::zeros`](crate::Float::zeros). The [guide to axes](crate::guide::axes) says what the types prove.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Batch, Rgb = 3 }
/// let pixels = Float::ones((Batch(2), Rgb), &Cpu);
/// let gains = tensor![1.0, 0.5, 0.25].with_axis(Last, Rgb);
/// let toned: Tensor<Float, (Batch, Rgb)> = 2.0 * pixels * gains;
/// assert_eq!(toned.slice(s![-1]).to_vec::<f32>()?, [2.0, 1.0, 0.5]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Operators
///
/// | operators | kinds |
/// |---|---|
/// | `+`, `-`, `*`, unary `-` | `Float`, `Complex`, `Int`, `Idx` |
/// | `/` | `Float`, `Complex` |
/// | `&`, `\|`, `^`, `!` | `Bool`, `Int`, `Idx` |
///
/// Each takes owned and borrowed tensors, which [broadcast](crate::shape::Broadcast), and has an assigning form that
/// keeps the left side's shape and precision. Any number goes on the right, and an `f64`, `i64` or `Complex64` on the left. The
/// buffer of an owned operand is reused where it can be. An operator panics if two axes that it matches differ in size.
///
/// # Precisions
///
/// Half precision promotes to f32, but f64 meets only f64. Beside a narrower `Float` tensor every op refuses it: with
/// an `Err` if it returns `Result`, and otherwise with a panic. See the [guide to precision](crate::guide::precision).
#[derive(Clone)]
#[must_use = "an operation returns a new tensor, and leaves its operands as they were"]
#[doc(alias = "logical_and", alias = "logical_or", alias = "logical_xor", alias = "logical_not")]
#[doc(alias = "bitwise_and", alias = "bitwise_or", alias = "bitwise_xor", alias = "bitwise_not")]
#[doc(alias = "positive")]
#[doc(alias = "negative", alias = "subtract", alias = "multiply", alias = "divide", alias = "true_divide")]
#[doc(alias = "add_", alias = "sub_", alias = "mul_", alias = "div_")]
pub struct Tensor<K: Kind, D: Dims, Dev: Device = Cpu> {
    raw: DynTensor,
    dims: D,
    marker: PhantomData<fn() -> (K, Dev)>,
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Gives types to a tensor of the core, which must be of the kind `K` and on a `Dev`.
    #[track_caller]
    pub(crate) fn typed(raw: DynTensor, dims: D) -> Self {
        Tensor { raw: labelled(raw, D::SPECS, dims.sizes().as_ref()), dims, marker: PhantomData }
    }

    /// Gives types to a result of the core, or panics with its error.
    #[track_caller]
    pub(crate) fn wrap(result: Result<DynTensor>, dims: D) -> Self {
        Self::typed(or_panic(result), dims)
    }

    /// As [`Tensor::wrap`], for an op whose axes are best made from the sizes that the core arrived at.
    #[track_caller]
    pub(crate) fn wrap_with(result: Result<DynTensor>, dims: impl FnOnce(&[usize]) -> D) -> Self {
        let raw = or_panic(result);
        let dims = dims(raw.shape());
        Self::typed(raw, dims)
    }

    /// Gives types to a result of the core, for an op that can fail on its data.
    #[track_caller]
    pub(crate) fn try_wrap(result: Result<DynTensor>, dims: D) -> Result<Self> {
        Ok(Self::typed(result?, dims))
    }
}

/// The value, or a panic at the user's line with the error as its whole message.
#[track_caller]
pub(crate) fn or_panic<T>(result: Result<T>) -> T {
    match result {
        Ok(value) => value,
        Err(error) => panic!("{error}"),
    }
}

#[track_caller]
fn labelled(raw: DynTensor, specs: &'static [AxisSpec], sizes: &[usize]) -> DynTensor {
    if !raw.layout().has_shape(sizes) {
        mislabelled(raw.shape(), sizes);
    }
    raw.labelled(specs)
}

#[cold]
#[track_caller]
fn mislabelled(shape: &[usize], sizes: &[usize]) -> ! {
    panic!("a bug in dimwise: a result's shape is {shape:?}, but its type gives {sizes:?}")
}

mod guarantees {
    use super::{Tensor, bounds::IsFloat};
    use crate::{AnyDevice, Bool, Const, Dyn, Float, Int, One, Rank3};
    use static_assertions::{assert_eq_size, assert_impl_all, assert_not_impl_any};

    assert_impl_all!(Tensor<Float, Rank3>: Send, Sync, Clone, Unpin);
    assert_impl_all!(Tensor<Int, (), AnyDevice>: Send, Sync);

    // The shell is one pointer, and one word for each size that is known at run time only.
    assert_eq_size!(Tensor<Float, (Const<3>, One)>, Option<Tensor<Float, ()>>, usize);
    assert_eq_size!(Tensor<Bool, (Dyn, Const<3>, Dyn), AnyDevice>, [usize; 3]);

    // Whatever tracks a tensor asks for this bound.
    assert_impl_all!(Float: IsFloat);
    assert_not_impl_any!(Int: IsFloat);
    assert_not_impl_any!(Bool: IsFloat);
}
