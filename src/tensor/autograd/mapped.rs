//! The inputs of `vmap` and `scan`.

use super::bundle::{Bundle, Sealed, flatten, for_tuples};
use crate::backend::Device;
use crate::base::Kind;
use crate::raw::DynTensor;
use crate::shape::{Dim, HasAxis};
use crate::tensor::Tensor;

/// An input of [`vmap`](crate::autograd::vmap) or [`scan`](crate::autograd::scan) that every item sees whole, even if it has the
/// axis. A closure can just as well capture it.
///
/// ```
/// # use dimwise::{autograd::{Shared, vmap}, prelude::*};
/// dims! { Point }
/// let x = tensor![1.0, 3.0].with_axis(Last, Point);
/// let shares = vmap(Point, (&x, Shared(&x)), |(own, all)| own / all.sum(Point))?;
/// assert_eq!(shares.to_vec::<f32>()?, [0.25, 0.75]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Shared<T>(pub T);

/// Tensors that have the axis `A`, which `Key` chooses: `&x`, or a tuple or array of such inputs and [`Shared`] ones.
#[diagnostic::on_unimplemented(
    message = "cannot go through `{Self}` item by item",
    label = "expected `&x` for a tensor `x`, `Shared(&x)`, or a tuple of these"
)]
pub trait Mapped<Key, At, A: Dim>: Sealed {
    /// What the function sees: the same tensors, without that axis.
    type Item: Bundle;

    #[doc(hidden)]
    fn item_shapes(&self) -> <Self::Item as Bundle>::Shapes;

    /// Lists each tensor with the position of the axis, and gives the axis unless all are shared.
    #[doc(hidden)]
    fn arguments(&self, arguments: &mut Vec<(DynTensor, Option<usize>)>) -> Option<A>;
}

impl<K: Kind, D: HasAxis<Key, At, Axis = A>, Dev: Device, Key, At, A: Dim> Mapped<Key, At, A> for &Tensor<K, D, Dev> {
    type Item = Tensor<K, D::Without, Dev>;

    fn item_shapes(&self) -> D::Without {
        self.dims.without()
    }

    fn arguments(&self, arguments: &mut Vec<(DynTensor, Option<usize>)>) -> Option<A> {
        arguments.push((self.raw.clone(), Some(D::POSITION)));
        Some(self.dims.axis())
    }
}

impl<T> Sealed for Shared<T> {}

impl<T: Bundle, Key, A: Dim> Mapped<Key, (), A> for Shared<&T> {
    type Item = T;

    fn item_shapes(&self) -> T::Shapes {
        self.0.shapes()
    }

    fn arguments(&self, arguments: &mut Vec<(DynTensor, Option<usize>)>) -> Option<A> {
        arguments.extend(flatten(self.0).into_iter().map(|tensor| (tensor, None)));
        None
    }
}

impl<T: Mapped<Key, At, A>, const N: usize, Key, At, A: Dim> Mapped<Key, At, A> for [T; N] {
    type Item = [T::Item; N];

    fn item_shapes(&self) -> <Self::Item as Bundle>::Shapes {
        self.iter().map(T::item_shapes).collect()
    }

    fn arguments(&self, arguments: &mut Vec<(DynTensor, Option<usize>)>) -> Option<A> {
        self.iter().fold(None, |axis, input| axis.or(input.arguments(arguments)))
    }
}

/// Each input first gets a type parameter for the position of its axis.
macro_rules! tuple {
    ($($item:ident $position:tt),*) => { tuple!(@ [] [AtA AtB AtC AtD AtE AtF AtG AtH] $($item $position)*); };
    (@ [$($done:tt)*] [$at:ident $($spare:ident)*] $item:ident $position:tt $($rest:tt)*) => {
        tuple!(@ [$($done)* $item $at $position] [$($spare)*] $($rest)*);
    };
    (@ [$($item:ident $at:ident $position:tt)*] $spare:tt) => {
        impl<Key, Along: Dim, $($item: Mapped<Key, $at, Along>, $at),*> Mapped<Key, ($($at,)*), Along> for ($($item,)*) {
            type Item = ($($item::Item,)*);

            fn item_shapes(&self) -> <Self::Item as Bundle>::Shapes {
                ($(self.$position.item_shapes(),)*)
            }

            fn arguments(&self, arguments: &mut Vec<(DynTensor, Option<usize>)>) -> Option<Along> {
                None$(.or(self.$position.arguments(arguments)))*
            }
        }
    };
}
for_tuples!(tuple);
