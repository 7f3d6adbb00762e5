//! Reordering axes, and the elements along them.

use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{
    After, Along, Dim, Dims, HasAxes, HasAxis, Insert, Matrices, Permute, Reversed, Selection, Selector, Swap, Turn,
    Unreverses,
};
use crate::tensor::Tensor;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A view with the axes in the order given. Each must be chosen once.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Height, Width, Rgb = 3 }
    /// let image = Float::zeros((Height(4), Width(5), Rgb), &Cpu);
    /// assert_eq!(image.permute((Rgb, Height, Width)).dims(), (Rgb, Height(4), Width(5)));
    /// ```
    #[track_caller]
    pub fn permute<S: Selection, At>(&self, _order: S) -> Tensor<K, D::Chosen, Dev>
    where
        D: Permute<S::Keys, At>,
    {
        Tensor::wrap(self.raw.permute(D::POSITIONS), self.dims.chosen())
    }

    /// A view with two axes exchanged.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq, Head, HeadDim = 64 }
    /// let x = Float::zeros((Seq(5), Head(9), HeadDim), &Cpu);
    /// assert_eq!(x.transpose(Seq, Head).dims(), (Head(9), Seq(5), HeadDim));
    /// ```
    #[track_caller]
    #[doc(alias = "swapaxes", alias = "swapdims")]
    pub fn transpose<A: Selector, B: Selector, AtA, AtB>(&self, _first: A, _second: B) -> Tensor<K, D::Swapped, Dev>
    where
        D: HasAxis<A::Key, AtA> + HasAxis<B::Key, AtB> + Swap<AtA, AtB>,
    {
        let (first, second) = (<D as HasAxis<A::Key, AtA>>::POSITION, <D as HasAxis<B::Key, AtB>>::POSITION);
        Tensor::wrap(self.raw.transpose(first as isize, second as isize), self.dims.swapped())
    }

    /// A view with the last two axes exchanged.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x: Tensor<Int, (Const<3>, Const<2>)> = tensor![[1, 2, 3], [4, 5, 6]].t();
    /// assert_eq!(x.to_vec::<i64>()?, [1, 4, 2, 5, 3, 6]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "T", alias = "mT")]
    pub fn t<Transposed: Dims>(&self) -> Tensor<K, Transposed, Dev>
    where
        D: Matrices<Transposed = Transposed>,
    {
        Tensor::wrap(self.raw.t(), self.dims.transposed())
    }

    /// The conjugate, with the last two axes exchanged. Unless the tensor is `Complex`, that is [`Tensor::t`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![[Complex32::ONE, Complex32::I]].adjoint().imag(), tensor![[0.0], [-1.0]]);
    /// ```
    #[track_caller]
    #[doc(alias = "H", alias = "mH", alias = "dagger")]
    pub fn adjoint<Transposed: Dims>(&self) -> Tensor<K, Transposed, Dev>
    where
        D: Matrices<Transposed = Transposed>,
    {
        Tensor::wrap(self.raw.adjoint(), self.dims.transposed())
    }

    /// A view with one axis moved, and the others in their order.
    ///
    /// `place` is the axis's position in the result, or the name of the axis that it goes before.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Height, Width, Rgb = 3 }
    /// let image = Float::zeros((Rgb, Height(4), Width(5)), &Cpu);
    /// assert_eq!(image.movedim(Rgb, Last).dims(), (Height(4), Width(5), Rgb));
    /// ```
    #[track_caller]
    #[doc(alias = "moveaxis")]
    pub fn movedim<S: Selector, At, Place: Selector, To, Moved: Dims>(
        &self,
        _axis: S,
        _place: Place,
    ) -> Tensor<K, Moved, Dev>
    where
        D: HasAxis<S::Key, At>,
        D::Without: Insert<Place::Key, To, D::Axis, Inserted = Moved>,
    {
        let moved = self.raw.movedim(&[D::POSITION as isize], &[D::Without::PLACE as isize]);
        Tensor::wrap(moved, self.dims.without().inserted(self.dims.axis()))
    }

    /// A view with one axis or several reversed. The shape stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].flip(Last).to_vec::<i64>()?, [2, 1, 4, 3]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "fliplr", alias = "flipud")]
    #[rustfmt::skip] // Errors quote the signature down to the bound, and one more line would make them too long.
    pub fn flip<S: Along, At>(&self, _axes: S) -> Self
    where D: HasAxes<S::Keys, At>,
    {
        Tensor::wrap(self.raw.flip(D::POSITIONS), self.dims)
    }

    /// As [`Tensor::flip`], but `axis` becomes [`Reversed`], so that forgetting to turn it back does not compile.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Step }
    /// let rewards = tensor![1, 2, 4].with_axis(Last, Step);
    /// let to_come = rewards.reverse(Step).cumsum(Last).unreverse(Last);
    /// assert_eq!((to_come.dims(), to_come.to_vec::<i64>()?), ((Step(3),), vec![7, 6, 4]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[rustfmt::skip] // As for `flip`.
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn reverse<S: Selector + Along, At>(&self, _axis: S) -> Tensor<K, After<S::Apart, D::Put<Reversed<D::Axis>>>, Dev>
    where D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.flip(&[D::POSITION as isize]), self.dims.put(Reversed(self.dims.axis())))
    }

    /// A view with a [`Reversed`] axis turned back. See [`Tensor::reverse`], which it undoes.
    #[track_caller]
    pub fn unreverse<S: Selector, At, A: Dim>(&self, _axis: S) -> Tensor<K, D::Put<A>, Dev>
    where
        D: HasAxis<S::Key, At> + Unreverses<D::Axis, A>,
    {
        Tensor::wrap(self.raw.flip(&[D::POSITION as isize]), self.dims.put(D::forwards(self.dims.axis())))
    }

    /// A view turned by quarter turns, from the axis `from` towards the axis `to`.
    ///
    /// An odd number of turns exchanges the two sizes. The names stay where they are, and a fixed axis becomes `Dyn`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Height, Width }
    /// let image = tensor![[1, 2, 3], [4, 5, 6]].with_dims((Height, Width))?;
    /// let turned = image.rot90(1, Height, Width);
    /// assert_eq!((turned.dims(), turned.to_vec::<i64>()?), ((Height(3), Width(2)), vec![3, 6, 2, 5, 1, 4]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[rustfmt::skip] // As for `flip`.
    pub fn rot90<A: Selector, B: Selector, AtA, AtB>(&self, turns: isize, _from: A, _to: B) -> Tensor<K, D::Turned, Dev>
    where D: HasAxes<(A::Key, B::Key), (AtA, AtB)> + Turn<AtA, AtB>,
    {
        Tensor::wrap_with(self.raw.rot90(turns, D::POSITIONS[0], D::POSITIONS[1]), |sizes| self.dims.turned(sizes))
    }

    /// Moves the elements `shift` places along `axis`. Those that leave one end come in at the other.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![1, 2, 3, 4].roll(1, Last).to_vec::<i64>()?, [4, 1, 2, 3]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn roll<S: Selector + Along, At>(&self, shift: isize, _axis: S) -> Self
    where
        D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.roll(&[shift], &[D::POSITION as isize]), self.dims)
    }

    /// As [`Tensor::roll`], along all the elements in row-major order. The shape stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![[1, 2], [3, 4]].roll_all(1).to_vec::<i64>()?, [4, 1, 2, 3]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn roll_all(&self, shift: isize) -> Self {
        Tensor::wrap(self.raw.roll_all(shift), self.dims)
    }
}
