//! What derivatives are taken of and by: one `Float` tensor, or several.

use super::bundle::{Bundle, Sealed, for_tuples};
use crate::backend::Device;
use crate::base::Result;
use crate::raw::DynTensor;
use crate::shape::Dims;
use crate::tensor::{Tensor, bounds::Inexact};

/// A `Float` tensor, or a tuple, array or `Vec` of them. Their gradients have the same type.
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no gradient",
    label = "expected a `Float` tensor, or a tuple, array or `Vec` of them"
)]
pub trait Tensors: Bundle {}

/// [`Tensors`] as they are passed in: `&x`, or a tuple of references such as `(&x, &layer.weight)`.
#[diagnostic::on_unimplemented(
    message = "cannot take a derivative by `{Self}`",
    label = "expected `&x` for a `Float` tensor `x`, or a tuple such as `(&x, &y)`"
)]
pub trait Borrowed: Sealed {
    /// The same tensors, owned.
    type Owned: Tensors;

    #[doc(hidden)]
    fn owned(self) -> Self::Owned;
}

/// What a function that is differentiated may return: [`Tensors`], or a `Result` of them.
#[diagnostic::on_unimplemented(
    message = "cannot differentiate a function that returns `{Self}`",
    label = "it must return a `Float` tensor, a tuple of them, or a `dimwise::Result` of either"
)]
pub trait Returned: Sealed {
    /// The tensors.
    type Value: Tensors;

    #[doc(hidden)]
    fn into_result(self) -> Result<Self::Value>;
}

#[diagnostic::do_not_recommend]
impl<T: Tensors> Returned for Result<T> {
    type Value = T;

    fn into_result(self) -> Self {
        self
    }
}

/// These are spelled out for each type, since blanket impls would overlap those for `Result` and for tuples.
macro_rules! tensors {
    ([$($generics:tt)*] $tensors:ty) => {
        impl<$($generics)*> Tensors for $tensors {}

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Borrowed for &$tensors {
            type Owned = $tensors;

            fn owned(self) -> $tensors {
                self.clone()
            }
        }

        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Returned for $tensors {
            type Value = Self;

            fn into_result(self) -> Result<Self> {
                Ok(self)
            }
        }
    };
}

tensors!([K: Inexact, D: Dims, Dev: Device] Tensor<K, D, Dev>);
tensors!([] DynTensor);
tensors!([T: Tensors] Vec<T>);
tensors!([T: Tensors, const N: usize] [T; N]);

macro_rules! tuple {
    ($($item:ident $position:tt),*) => {
        tensors!([$($item: Tensors),*] ($($item,)*));

        #[diagnostic::do_not_recommend]
        impl<$($item: Borrowed),*> Borrowed for ($($item,)*) {
            type Owned = ($($item::Owned,)*);

            fn owned(self) -> Self::Owned {
                ($(self.$position.owned(),)*)
            }
        }
    };
}
for_tuples!(tuple);
