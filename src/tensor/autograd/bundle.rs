//! Several tensors as one value, which the core takes as a flat list.

use crate::backend::Device;
use crate::base::{Kind, Result};
use crate::raw::DynTensor;
use crate::shape::{Dims, matching};
use crate::tensor::Tensor;
pub(crate) use sealed::Sealed;

mod sealed {
    use super::{Device, Dims, DynTensor, Kind, Result, Tensor};

    pub trait Sealed {}

    impl<K: Kind, D: Dims, Dev: Device> Sealed for Tensor<K, D, Dev> {}
    impl Sealed for DynTensor {}
    impl Sealed for () {}
    impl<T> Sealed for Vec<T> {}
    impl<T, const N: usize> Sealed for [T; N] {}
    impl<T> Sealed for Result<T> {}
    impl<T: super::Bundle> Sealed for &T {}
}

/// A tensor of any kind, a store of [`Gradients`](crate::autograd::Gradients), or a tuple, array or `Vec` of these.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not made of tensors",
    label = "expected a tensor, `Gradients`, or a tuple, array or `Vec` of them"
)]
pub trait Bundle: Sealed + Clone + Send + Sync + 'static {
    /// The types and sizes, without the values.
    #[doc(hidden)]
    type Shapes: Clone + Send + Sync + 'static;

    #[doc(hidden)]
    fn shapes(&self) -> Self::Shapes;

    #[doc(hidden)]
    fn push_to(&self, flat: &mut Vec<DynTensor>);

    #[doc(hidden)]
    fn take_from(shapes: &Self::Shapes, flat: &mut dyn Iterator<Item = DynTensor>) -> Self;

    /// Panics unless the counts and sizes are the same.
    #[doc(hidden)]
    #[track_caller]
    fn match_shapes(op: &'static str, left: &Self::Shapes, right: &Self::Shapes);

    /// Refuses a typed f64 tensor whose counterpart is narrower, and the reverse.
    #[doc(hidden)]
    fn match_precisions(&self, op: &'static str, other: &Self) -> Result<()>;
}

pub(super) fn flatten(tensors: &impl Bundle) -> Vec<DynTensor> {
    let mut flat = Vec::new();
    tensors.push_to(&mut flat);
    flat
}

pub(super) fn rebuild<T: Bundle>(shapes: &T::Shapes, flat: &[DynTensor]) -> T {
    T::take_from(shapes, &mut flat.iter().cloned())
}

/// What the function of [`vmap`](crate::autograd::vmap) may return: a [`Bundle`], or a
/// `Result` of one.
#[diagnostic::on_unimplemented(
    message = "a mapped function cannot return `{Self}`",
    label = "it must return a tensor, `Gradients`, a tuple of them, or a `dimwise::Result` of any of these"
)]
pub trait Gives: Sealed {
    /// The tensors.
    type Value: Bundle;

    #[doc(hidden)]
    fn into_bundle(self) -> Result<Self::Value>;
}

#[diagnostic::do_not_recommend]
impl<T: Bundle> Gives for Result<T> {
    type Value = T;

    fn into_bundle(self) -> Self {
        self
    }
}

#[diagnostic::do_not_recommend]
impl<T: Bundle> Gives for T {
    type Value = T;

    fn into_bundle(self) -> Result<T> {
        Ok(self)
    }
}

impl<K: Kind, D: Dims, Dev: Device> Bundle for Tensor<K, D, Dev> {
    type Shapes = D;

    fn shapes(&self) -> D {
        self.dims
    }

    fn push_to(&self, flat: &mut Vec<DynTensor>) {
        flat.push(self.raw.clone());
    }

    fn take_from(dims: &D, flat: &mut dyn Iterator<Item = DynTensor>) -> Self {
        Tensor::typed(flat.next().expect("there is a tensor for each shape"), *dims)
    }

    fn match_shapes(op: &'static str, left: &D, right: &D) {
        matching::same_dims(op, *left, *right);
    }

    fn match_precisions(&self, op: &'static str, other: &Self) -> Result<()> {
        self.try_meet(op, other).map(drop)
    }
}

/// A list differs from another only in how it is put together from its items.
macro_rules! list {
    ([$($generics:tt)*] $list:ty, |$shapes:ident, $flat:ident| $take:expr) => {
        impl<$($generics)*> Bundle for $list {
            type Shapes = Vec<T::Shapes>;

            fn shapes(&self) -> Self::Shapes {
                self.iter().map(T::shapes).collect()
            }

            fn push_to(&self, flat: &mut Vec<DynTensor>) {
                self.iter().for_each(|item| item.push_to(flat));
            }

            fn take_from($shapes: &Self::Shapes, $flat: &mut dyn Iterator<Item = DynTensor>) -> Self {
                $take
            }

            fn match_shapes(op: &'static str, left: &Self::Shapes, right: &Self::Shapes) {
                let (own, others) = (left.len(), right.len());
                assert!(own == others, "{op}: one list has {own} tensors, but the other has {others}");
                for (left, right) in left.iter().zip(right) {
                    T::match_shapes(op, left, right);
                }
            }

            fn match_precisions(&self, op: &'static str, other: &Self) -> Result<()> {
                self.iter().zip(other).try_for_each(|(own, other)| own.match_precisions(op, other))
            }
        }
    };
}

list!([T: Bundle] Vec<T>, |shapes, flat| shapes.iter().map(|shapes| T::take_from(shapes, flat)).collect());
list!([T: Bundle, const N: usize] [T; N], |shapes, flat| std::array::from_fn(|at| T::take_from(&shapes[at], flat)));

/// Its kind and shape are checked at run time.
impl Bundle for DynTensor {
    type Shapes = ();

    fn shapes(&self) {}

    fn push_to(&self, flat: &mut Vec<DynTensor>) {
        flat.push(self.clone());
    }

    fn take_from((): &(), flat: &mut dyn Iterator<Item = DynTensor>) -> Self {
        flat.next().expect("there is a tensor for each shape")
    }

    fn match_shapes(_: &'static str, (): &(), (): &()) {}

    fn match_precisions(&self, _: &'static str, _: &Self) -> Result<()> {
        Ok(())
    }
}

impl Bundle for () {
    type Shapes = ();

    fn shapes(&self) {}

    fn push_to(&self, _: &mut Vec<DynTensor>) {}

    fn take_from((): &(), _: &mut dyn Iterator<Item = DynTensor>) {}

    fn match_shapes(_: &'static str, (): &(), (): &()) {}

    fn match_precisions(&self, _: &'static str, (): &()) -> Result<()> {
        Ok(())
    }
}

/// Calls a macro with the type parameters and positions of each size of tuple.
macro_rules! for_tuples {
    ($each:ident) => {
        $each!(A 0);
        $each!(A 0, B 1);
        $each!(A 0, B 1, C 2);
        $each!(A 0, B 1, C 2, D 3);
        $each!(A 0, B 1, C 2, D 3, E 4);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6);
        $each!(A 0, B 1, C 2, D 3, E 4, F 5, G 6, H 7);
    };
}
pub(super) use for_tuples;

macro_rules! tuple {
    ($($item:ident $position:tt),*) => {
        impl<$($item),*> Sealed for ($($item,)*) {}
        impl<$($item: Bundle),*> Bundle for ($($item,)*) {
            type Shapes = ($($item::Shapes,)*);

            fn shapes(&self) -> Self::Shapes {
                ($(self.$position.shapes(),)*)
            }

            fn push_to(&self, flat: &mut Vec<DynTensor>) {
                $(self.$position.push_to(flat);)*
            }

            fn take_from(shapes: &Self::Shapes, flat: &mut dyn Iterator<Item = DynTensor>) -> Self {
                ($($item::take_from(&shapes.$position, flat),)*)
            }

            fn match_shapes(op: &'static str, left: &Self::Shapes, right: &Self::Shapes) {
                $($item::match_shapes(op, &left.$position, &right.$position);)*
            }

            fn match_precisions(&self, op: &'static str, other: &Self) -> Result<()> {
                $(self.$position.match_precisions(op, &other.$position)?;)*
                Ok(())
            }
        }
    };
}
for_tuples!(tuple);
