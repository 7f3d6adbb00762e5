//! Joining tensors, and growing one.

use crate::backend::Device;
use crate::base::Kind;
use crate::raw::DynTensor;
use crate::shape::{Abut, Adjoin, Const, Dim, Dims, Dyn, HasAxis, Insert, Listed, Resizable, Seal, Selector};
use crate::shape::{After, Unjoins, matching};
use crate::tensor::bounds::{Beside, Combines};
use crate::tensor::{Tensor, mixing::meet_all, or_panic};
pub(crate) use plumbing::Part;

/// Joins tensors end to end along `axis`. Half precision beside f32 gives f32.
///
/// `parts` is an array, a slice or a `Vec` of tensors of one type; or a tuple of two to four tensors or
/// parameters, whose fixed sizes may differ on `axis`. An axis that is sized at run time keeps its name, also when it
/// is joined with `One`. A fixed one becomes the computed `Const` for an array or a tuple, and otherwise `Dyn`.
/// To join axes with different names, use [`Tensor::join`].
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Seq, Hidden }
/// let (past, new) = (Float::zeros((Seq(5), Hidden(8)), &Cpu), Float::ones((Seq(1), Hidden(8)), &Cpu));
/// assert_eq!(cat([&past, &new], Seq).dims(), (Seq(6), Hidden(8)));
///
/// let joined: Tensor<Int, (Const<3>,)> = cat((&tensor![1, 2], &tensor![3]), Last);
/// assert_eq!(joined.to_vec::<i64>()?, [1, 2, 3]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If there are no parts, or they differ in the size of another axis.
#[track_caller]
#[doc(alias = "concat", alias = "concatenate", alias = "hstack", alias = "vstack", alias = "dstack")]
#[doc(alias = "column_stack")]
pub fn cat<K: Kind, Shapes: Abut<S::Key, At>, Dev: Device, S: Selector, At>(
    parts: impl Parts<Kind = K, Shapes = Shapes, Device = Dev>,
    _axis: S,
) -> Tensor<K, Shapes::Whole, Dev> {
    let joined = or_panic(DynTensor::cat(meet_all("cat", &parts.untyped()), Shapes::JOINED_AT as isize));
    Tensor::typed(joined, parts.shapes().abutted())
}

/// Joins tensors of one shape along a new axis. Half precision beside f32 gives f32.
///
/// The new axis is `Const<N>` for an array, and `Dyn` for a slice or a `Vec`. `place` is its position in the result,
/// or the name of the axis that it goes before.
///
/// ```
/// # use dimwise::prelude::*;
/// let (x, y) = (tensor![1, 2, 3], tensor![4, 5, 6]);
/// let points: Tensor<Int, (Const<3>, Const<2>)> = stack([&x, &y], Last);
/// assert_eq!(points.to_vec::<i64>()?, [1, 4, 2, 5, 3, 6]);
/// assert_eq!(stack(vec![x, y], Axis::<0>).dims(), (Dyn(2), Const::<3>));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Panics
/// If there are no parts, or they differ in the size of an axis.
#[track_caller]
pub fn stack<K: Kind, D: Insert<S::Key, At, Count>, Dev: Device, Count: Dim, S: Selector, At>(
    parts: impl TensorList<Kind = K, Dims = D, Device = Dev, Count = Count>,
    _place: S,
) -> Tensor<K, D::Inserted, Dev> {
    let untyped: Vec<_> = parts.tensors().iter().map(|part| &part.tensor().raw).collect();
    let stacked = or_panic(DynTensor::stack(meet_all("stack", &untyped), D::PLACE as isize));
    let first = parts.tensors()[0].tensor().dims;
    for part in parts.tensors() {
        matching::same_dims("stack", first, part.tensor().dims);
    }
    Tensor::typed(stacked, first.inserted(Dim::nearest(parts.tensors().len())))
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// This tensor and then `other`, end to end along `axis`, which becomes a [`Plus`](crate::Plus) of their two axes.
    ///
    /// `(Batch, Up, Time)` and `(Batch, Skip, Time)` give `(Batch, Plus<Up, Skip>, Time)`. So the layer that follows
    /// can say what it takes, and in which order. For more of the same things, as in a cache, [`cat`] keeps the name.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch, Up, Skip }
    /// let (up, skip) = (Float::zeros((Batch(1), Up(2)), &Cpu), Float::ones((Batch(1), Skip(1)), &Cpu));
    /// let both = up.join(&skip, Up);
    /// assert_eq!((both.dims(), both.to_vec::<f32>()?), ((Batch(1), Plus(Up(2), Skip(1))), vec![0.0, 0.0, 1.0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the tensors differ in the size of another axis.
    #[track_caller]
    pub fn join<Other: Adjoin<D, S::Key, At, Whole = Whole>, S: Selector, At, Whole: Dims>(
        &self,
        other: &Tensor<K, Other, Dev>,
        _axis: S,
    ) -> Tensor<K, Whole, Dev> {
        let dims = other.dims.after(self.dims);
        Tensor::wrap(DynTensor::cat(&[&self.raw, self.meet("join", other)], Other::JOINED_AT as isize), dims)
    }

    /// Views of the two parts of `axis`, which is a [`Plus`](crate::Plus). It undoes [`Tensor::join`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Mean, Spread }
    /// let (mean, spread) = tensor![1, 2, 3].with_axis(Last, Plus(Mean(2), Spread)).unjoin(Last);
    /// assert_eq!((mean.dims(), spread.dims(), spread.to_vec::<i64>()?), ((Mean(2),), (Spread(1),), vec![3]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn unjoin<S: Selector, At, A: Dim, B: Dim>(
        &self,
        _axis: S,
    ) -> (Tensor<K, D::Put<A>, Dev>, Tensor<K, D::Put<B>, Dev>)
    where
        D: HasAxis<S::Key, At> + Unjoins<D::Axis, A, B>,
    {
        let (first, second) = D::addends(self.dims.axis());
        let part = |start: usize, size| self.raw.narrow(D::POSITION as isize, start as isize, size);
        (
            Tensor::wrap(part(0, first.size()), self.dims.put(first)),
            Tensor::wrap(part(first.size(), second.size()), self.dims.put(second)),
        )
    }

    /// Grows `axis` by `rows`, in amortised constant time a row. The type and the precision stay.
    ///
    /// Spare room is kept after the axis, so the tensor may not be contiguous. It is copied whole if a clone or a view
    /// of it is still alive, or if the op is recorded.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Head, Seq, HeadDim = 64 }
    /// let mut cache = Float::zeros((Head(3), Seq(0), HeadDim), &Cpu);
    /// for _ in 0..5 {
    ///     cache.append_(&Float::ones((Head(3), Seq(1), HeadDim), &Cpu), Seq);
    /// }
    /// assert_eq!(cache.dims(), (Head(3), Seq(5), HeadDim));
    /// ```
    ///
    /// # Panics
    /// If `rows` differs in the size of another axis.
    #[track_caller]
    #[doc(alias = "push", alias = "extend")]
    pub fn append_<S: Selector, At, A: Dim>(&mut self, rows: &Self, _axis: S)
    where
        D: HasAxis<S::Key, At, Axis = A, Put<A> = D>,
        D::Axis: Resizable,
    {
        matching::same_axes("append_", (self.dims.without(), rows.dims.without()), (self.dims, rows.dims));
        or_panic(self.raw.append_(self.meet("append_", rows), D::POSITION as isize));
        self.dims = self.dims.put(A::sized(self.shape()[D::POSITION]));
    }
}

/// An array, a slice or a `Vec` of tensors of one type, or of references to them.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of tensors",
    label = "expected an array, a slice or a `Vec`, such as `[&a, &b]`"
)]
pub trait TensorList {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The tensors' kind.
    type Kind: Kind;
    /// The tensors' shape.
    type Dims: Dims;
    /// The tensors' device.
    type Device: Device;
    /// An axis that counts them: `Const<N>` for an array, and otherwise `Dyn`.
    type Count: Dim;

    #[doc(hidden)]
    fn tensors(&self) -> &[impl Part<Kind = Self::Kind, Dims = Self::Dims, Device = Self::Device>];
}

macro_rules! lists {
    ($([$($generics:tt)*] $List:ty: $Count:ty;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<T: Part, $($generics)*> TensorList for $List {
            const SEALED: Seal = Seal;
            type Kind = T::Kind;
            type Dims = T::Dims;
            type Device = T::Device;
            type Count = $Count;

            fn tensors(&self) -> &[impl Part<Kind = T::Kind, Dims = T::Dims, Device = T::Device>] {
                &self[..]
            }
        }

        // With one impl for every `TensorList`, what is not a list would be an error for each of the types here.
        #[diagnostic::do_not_recommend]
        impl<T: Part, $($generics)*> Parts for $List {
            const SEALED: Seal = Seal;
            type Kind = T::Kind;
            type Shapes = <$Count as Listed>::List<T::Dims>;
            type Device = T::Device;

            fn shapes(&self) -> Self::Shapes {
                let shapes: Vec<_> = self.iter().map(|part| part.tensor().dims).collect();
                TryFrom::try_from(shapes).ok().expect("a list has as many tensors as its type says")
            }

            fn untyped(&self) -> Vec<&DynTensor> {
                self.iter().map(|part| &part.tensor().raw).collect()
            }
        }
    )*};
}

lists! {
    [const N: usize] [T; N]: Const<N>;
    [const N: usize] &[T; N]: Const<N>;
    [] &[T]: Dyn;
    [] Vec<T>: Dyn;
    [] &Vec<T>: Dyn;
}

/// What [`cat`] joins: a [`TensorList`], or a tuple of tensors of one kind and on one device.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a list of tensors of one kind and on one device",
    label = "expected an array, a slice, a `Vec` or a tuple, such as `[&a, &b]` or `(&a, &b)`"
)]
pub trait Parts {
    #[doc(hidden)]
    const SEALED: Seal;
    /// The tensors' kind.
    type Kind: Kind;
    /// All the tensors' shapes, in an array, a `Vec` or a tuple.
    type Shapes;
    /// The tensors' device.
    type Device: Device;

    #[doc(hidden)]
    fn shapes(&self) -> Self::Shapes;

    #[doc(hidden)]
    fn untyped(&self) -> Vec<&DynTensor>;
}

/// A type, once each of the proofs is known.
macro_rules! after {
    ($Type:ty) => { $Type };
    ($Type:ty, $Proof:ty $(, $Later:ty)*) => { After<$Proof, after!($Type $(, $Later)*)> };
}

macro_rules! tuples {
    ($($($T:ident $Mixed:ident $Near:ident $position:tt)+;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<A: Part, $($T: Part, $Mixed, $Near),+> Parts for (A, $($T),+)
        where
            $(
                A::Kind: Combines<$T::Kind, A::Dims, $T::Dims, Proof = $Mixed>,
                A::Device: Beside<$T::Device, A::Dims, $T::Dims, Proof = $Near>,
            )+
        {
            const SEALED: Seal = Seal;
            type Kind = after!(A::Kind $(, $Mixed)+);
            type Shapes = (A::Dims, $($T::Dims),+);
            type Device = after!(A::Device $(, $Near)+);

            fn shapes(&self) -> Self::Shapes {
                (self.0.tensor().dims, $(self.$position.tensor().dims),+)
            }

            fn untyped(&self) -> Vec<&DynTensor> {
                vec![&self.0.tensor().raw, $(&self.$position.tensor().raw),+]
            }
        }
    )*};
}
tuples! { B B0 B1 1; B B0 B1 1 C C0 C1 2; B B0 B1 1 C C0 C1 2 D D0 D1 3; }

mod plumbing {
    use super::{Device, Dims, Kind, Tensor};

    /// A tensor or a parameter, or a reference to one.
    pub trait Part {
        type Kind: Kind;
        type Dims: Dims;
        type Device: Device;

        fn tensor(&self) -> &Tensor<Self::Kind, Self::Dims, Self::Device>;
    }

    impl<K: Kind, D: Dims, Dev: Device> Part for Tensor<K, D, Dev> {
        type Kind = K;
        type Dims = D;
        type Device = Dev;

        fn tensor(&self) -> &Self {
            self
        }
    }

    impl<T: Part> Part for &T {
        type Kind = T::Kind;
        type Dims = T::Dims;
        type Device = T::Device;

        fn tensor(&self) -> &Tensor<T::Kind, T::Dims, T::Device> {
            T::tensor(self)
        }
    }
}
