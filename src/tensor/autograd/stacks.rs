//! The same tensors, with more axes in front.

use super::bundle::{Bundle, for_tuples};
use crate::backend::Device;
use crate::base::Kind;
use crate::raw::DynTensor;
use crate::shape::{Concat, Dims};
use crate::tensor::Tensor;

/// A [`Bundle`] whose tensors can each take the axes `Front` before their own.
#[diagnostic::on_unimplemented(message = "cannot put the axes `{Front}` before those of `{Self}`")]
pub trait Stacks<Front: Dims>: Bundle {
    /// The same, with those axes.
    type Stacked: Bundle;

    #[doc(hidden)]
    fn stacked(front: Front, shapes: &Self::Shapes) -> <Self::Stacked as Bundle>::Shapes;
}

impl<Front: Concat<D>, K: Kind, D: Dims, Dev: Device> Stacks<Front> for Tensor<K, D, Dev> {
    type Stacked = Tensor<K, Front::Joined, Dev>;

    fn stacked(front: Front, dims: &D) -> Front::Joined {
        front.concat(*dims)
    }
}

impl<Front: Dims> Stacks<Front> for DynTensor {
    type Stacked = DynTensor;

    fn stacked(_: Front, (): &()) {}
}

impl<Front: Dims> Stacks<Front> for () {
    type Stacked = ();

    fn stacked(_: Front, (): &()) {}
}

impl<Front: Dims, T: Stacks<Front>> Stacks<Front> for Vec<T> {
    type Stacked = Vec<T::Stacked>;

    fn stacked(front: Front, shapes: &Self::Shapes) -> <Self::Stacked as Bundle>::Shapes {
        shapes.iter().map(|shapes| T::stacked(front, shapes)).collect()
    }
}

impl<Front: Dims, T: Stacks<Front>, const N: usize> Stacks<Front> for [T; N] {
    type Stacked = [T::Stacked; N];

    fn stacked(front: Front, shapes: &Self::Shapes) -> <Self::Stacked as Bundle>::Shapes {
        Vec::<T>::stacked(front, shapes)
    }
}

macro_rules! tuple {
    ($($item:ident $position:tt),*) => {
        impl<Front: Dims, $($item: Stacks<Front>),*> Stacks<Front> for ($($item,)*) {
            type Stacked = ($($item::Stacked,)*);

            fn stacked(front: Front, shapes: &Self::Shapes) -> <Self::Stacked as Bundle>::Shapes {
                ($($item::stacked(front, &shapes.$position),)*)
            }
        }
    };
}
for_tuples!(tuple);
