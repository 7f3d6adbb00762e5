//! Windows that slide along one axis, and the differences between neighbours.

use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Along, Const, Dim, Dims, HasAxis, Length, Resized, Selector, Window};
use crate::tensor::Tensor;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// A view of a window at every `step`th position of `axis` where one fits. Nothing is copied.
    ///
    /// `axis` then counts the windows, as [`Window`] says, and their elements lie along the new last axis `window`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Time, Lag }
    /// let frames = tensor![1, 2, 3, 4, 5, 6].with_axis(Last, Time).unfold(Time, Lag(3), 2);
    /// assert_eq!((frames.dims(), frames.to_vec::<i64>()?), ((Time(2), Lag(3)), vec![1, 2, 3, 3, 4, 5]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `window` is longer than `axis`, or `step` is 0.
    #[track_caller]
    #[doc(alias = "sliding_window_view")]
    pub fn unfold<S: Selector + Along, At, W: Dim, Step: Length, Count: Dim>(
        &self,
        _axis: S,
        window: W,
        step: Step,
    ) -> Tensor<K, <D::Put<Count> as Dims>::Push<W>, Dev>
    where
        D: HasAxis<S::Key, At, Axis: Window<W, Step, Const<0>, Const<1>, Out = Count>>,
    {
        let windows = self.raw.unfold(D::POSITION as isize, window.size(), step.length());
        Tensor::wrap_with(windows, |sizes| self.dims.put(Count::nearest(sizes[D::POSITION])).push(window))
    }

    /// Each position of `axis` less the one before it, `order` times over. Of `Bool`, it is whether they differ.
    ///
    /// The axis is [`Resized`] at run time, to be shorter by `order`. To keep its length, [`cat`](crate::cat) something
    /// before or after it first.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let squares = tensor![1, 4, 9, 16];
    /// assert_eq!(squares.diff(1, Last).to_vec::<i64>()?, [3, 5, 7]);
    /// assert_eq!(squares.diff(2, Last).to_vec::<i64>()?, [2, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn diff<S: Selector + Along, At>(
        &self,
        order: usize,
        _axis: S,
    ) -> Tensor<K, D::Put<Resized<D::Axis, usize>>, Dev>
    where
        D: HasAxis<S::Key, At>,
    {
        self.resized(self.raw.diff(order, D::POSITION as isize))
    }
}
