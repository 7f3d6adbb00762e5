//! Normalisation over the last axis, over groups of channels, and over a batch.

use crate::backend::Device;
use crate::base::Kind;
use crate::raw::{BatchStatistics, DynTensor};
use crate::shape::{Along, Axis, Dim, Dims, EndsWith, HasAxes, HasAxis, Selector, matching};
use crate::tensor::{
    Tensor,
    bounds::{Inexact, IsFloat},
    or_panic,
};

type Vector<K, A, Dev> = Tensor<K, (A,), Dev>;

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Gives the last axis mean 0 and variance 1, then multiplies by `weight` and adds `bias`.
    ///
    /// The shape stays. `eps` is added to the variance, which is the biased one. To normalise several axes together,
    /// use [`Tensor::layer_norm_over`].
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let y = tensor![[1.0, 3.0]].layer_norm(Some(&tensor![2.0, 2.0]), Some(&tensor![10.0, 10.0]), 0.0);
    /// assert_eq!(y.to_vec::<f32>()?, [8.0, 12.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the weight or the bias is not as long as the last axis, or `eps` is negative.
    #[track_caller]
    pub fn layer_norm<Feature: Dim>(
        &self,
        weight: Option<&Tensor<K, (Feature,), Dev>>,
        bias: Option<&Tensor<K, (Feature,), Dev>>,
        eps: f64,
    ) -> Self
    where
        K: IsFloat,
        D: EndsWith<Feature>,
    {
        let weight = self.vector_along("layer_norm", weight, self.dims.end(), self.dims);
        let bias = self.vector_along("layer_norm", bias, self.dims.end(), self.dims);
        Tensor::wrap(self.raw.layer_norm(weight, bias, eps), self.dims)
    }

    /// Divides the last axis by its root mean square, then multiplies by `weight`.
    ///
    /// The shape stays. `eps` is added to the mean square. As in PyTorch, `Complex` values are squared as they are,
    /// with no conjugate.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![4.0, -4.0].rms_norm(Some(&tensor![1.0, 3.0]), 0.0).to_vec::<f32>()?, [1.0, -3.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::layer_norm`].
    #[track_caller]
    pub fn rms_norm<Feature: Dim>(&self, weight: Option<&Tensor<K, (Feature,), Dev>>, eps: f64) -> Self
    where
        K: Inexact,
        D: EndsWith<Feature>,
    {
        let weight = self.vector_along("rms_norm", weight, self.dims.end(), self.dims);
        Tensor::wrap(self.raw.rms_norm(weight, eps), self.dims)
    }

    /// As [`Tensor::layer_norm`], over `axes` together. The weight and the bias have those axes, in that order.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (x, both) = (tensor![[1.0, 1.0], [3.0, 3.0]], (Axis::<0>, Axis::<1>));
    /// let y = x.layer_norm_over(both, Some(&tensor![[1.0, 2.0], [3.0, 4.0]]), None, 0.0);
    /// assert_close!(y, tensor![[-1.0, -2.0], [3.0, 4.0]]);
    /// ```
    ///
    /// # Panics
    /// If the weight or the bias has other sizes than the axes, or `eps` is negative.
    #[track_caller]
    #[doc(alias = "normalized_shape")]
    pub fn layer_norm_over<S: Along, At>(
        &self,
        _axes: S,
        weight: Option<&Tensor<K, D::Chosen, Dev>>,
        bias: Option<&Tensor<K, D::Chosen, Dev>>,
        eps: f64,
    ) -> Self
    where
        K: IsFloat,
        D: HasAxes<S::Keys, At>,
    {
        let weight = self.affine_over("layer_norm_over", weight, self.dims.chosen());
        let bias = self.affine_over("layer_norm_over", bias, self.dims.chosen());
        Tensor::wrap(self.raw.layer_norm_over(D::POSITIONS, weight, bias, eps), self.dims)
    }

    /// As [`Tensor::rms_norm`], over `axes` together. The weight has those axes, in that order.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let y = tensor![[4.0, 0.0], [0.0, 0.0]].rms_norm_over((Axis::<0>, Axis::<1>), None, 0.0);
    /// assert_close!(y, tensor![[2.0, 0.0], [0.0, 0.0]]);
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::layer_norm_over`].
    #[track_caller]
    pub fn rms_norm_over<S: Along, At>(&self, _axes: S, weight: Option<&Tensor<K, D::Chosen, Dev>>, eps: f64) -> Self
    where
        K: Inexact,
        D: HasAxes<S::Keys, At>,
    {
        let weight = self.affine_over("rms_norm_over", weight, self.dims.chosen());
        Tensor::wrap(self.raw.rms_norm_over(D::POSITIONS, weight, eps), self.dims)
    }

    /// An optional operand for the core, after checking it against the axes `chosen`, and this precision.
    #[track_caller]
    fn affine_over<'a, Chosen: Dims>(
        &self,
        op: &'static str,
        values: Option<&'a Tensor<K, Chosen, Dev>>,
        chosen: Chosen,
    ) -> Option<&'a DynTensor> {
        let values = values?;
        matching::same_axes(op, (chosen, values.dims), (self.dims, values.dims));
        Some(self.meet(op, values))
    }

    /// Divides by `(k + alpha * m) ^ beta`, where `m` is the mean square of `size` neighbours along `channel`.
    ///
    /// The shape stays. Past either end the neighbours are zeros. PyTorch's defaults are 1e-4, 0.75 and 1.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![1.0, 2.0].local_response_norm(Last, 2, 2.0, 1.0, 0.0), tensor![1.0, 0.4]);
    /// ```
    ///
    /// # Panics
    /// If `size` is 0.
    #[track_caller]
    pub fn local_response_norm<S: Selector + Along, At>(
        &self,
        _channel: S,
        size: usize,
        alpha: f64,
        beta: f64,
        k: f64,
    ) -> Self
    where
        K: IsFloat,
        D: HasAxis<S::Key, At>,
    {
        Tensor::wrap(self.raw.local_response_norm(D::POSITION as isize, size, alpha, beta, k), self.dims)
    }

    /// Normalises each example's channels in `groups` equal groups, then scales and shifts each channel.
    ///
    /// The shape is `(Batch, Channel, ..)`, and stays. With one channel a group, this is instance norm.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![[[1.0], [3.0], [10.0], [2.0]]];
    /// assert_eq!(x.group_norm(2, None, None, 0.0).to_vec::<f32>()?, [-1.0, 1.0, 1.0, -1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `groups` does not divide the channels, the weight or the bias has another size, or `eps` is negative.
    #[track_caller]
    #[doc(alias = "instance_norm")]
    pub fn group_norm<At>(
        &self,
        groups: usize,
        weight: Option<&Tensor<K, (D::Axis,), Dev>>,
        bias: Option<&Tensor<K, (D::Axis,), Dev>>,
        eps: f64,
    ) -> Self
    where
        K: IsFloat,
        D: HasAxis<Axis<1>, At>,
    {
        let weight = self.vector_along("group_norm", weight, self.dims.axis(), self.dims);
        let bias = self.vector_along("group_norm", bias, self.dims.axis(), self.dims);
        Tensor::wrap(self.raw.group_norm(groups, weight, bias, eps), self.dims)
    }

    /// Normalises each position of the axis `channel` by the statistics given: batch norm at inference.
    ///
    /// The shape stays, and so does the precision whatever that of `mean` and `variance`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (mean, variance) = (tensor![1.0, 10.0], tensor![4.0, 16.0]);
    /// let y = tensor![[5.0, 6.0]].batch_norm(Axis::<1>, &mean, &variance, None, None, 0.0);
    /// assert_eq!(y.to_vec::<f32>()?, [2.0, -1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If an operand does not have one value a channel, or `eps` is negative.
    #[track_caller]
    pub fn batch_norm<S: Selector, At>(
        &self,
        _channel: S,
        mean: &Tensor<K, (D::Axis,), Dev>,
        variance: &Tensor<K, (D::Axis,), Dev>,
        weight: Option<&Tensor<K, (D::Axis,), Dev>>,
        bias: Option<&Tensor<K, (D::Axis,), Dev>>,
        eps: f64,
    ) -> Self
    where
        K: IsFloat,
        D: HasAxis<S::Key, At>,
    {
        let channel = self.dims.axis();
        for statistic in [mean.dims, variance.dims] {
            matching::same_axis("batch_norm", (channel, statistic.0), (self.dims, statistic));
        }
        let weight = self.vector_along("batch_norm", weight, channel, self.dims);
        let bias = self.vector_along("batch_norm", bias, channel, self.dims);
        let (mean, variance) = (self.meet("batch_norm", mean), self.meet("batch_norm", variance));
        Tensor::wrap(self.raw.batch_norm(D::POSITION as isize, mean, variance, weight, bias, eps), self.dims)
    }

    /// Normalises each position of the axis `channel` over all the other axes: batch norm in training.
    ///
    /// The shape stays. The statistics come back too, untracked, for updating running averages.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let (y, statistics) = tensor![[1.0], [5.0]].batch_norm_train(Axis::<1>, None, None, 0.0);
    /// assert_eq!(y.to_vec::<f32>()?, [-1.0, 1.0]);
    /// assert_eq!((statistics.mean.to_vec::<f32>()?, statistics.variance.to_vec::<f32>()?), (vec![3.0], vec![8.0]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Tensor::batch_norm`], and if a channel has fewer than two values.
    #[track_caller]
    pub fn batch_norm_train<S: Selector, At>(
        &self,
        _channel: S,
        weight: Option<&Tensor<K, (D::Axis,), Dev>>,
        bias: Option<&Tensor<K, (D::Axis,), Dev>>,
        eps: f64,
    ) -> (Self, BatchStatistics<Vector<K, D::Axis, Dev>>)
    where
        K: IsFloat,
        D: HasAxis<S::Key, At>,
    {
        let channel = self.dims.axis();
        let weight = self.vector_along("batch_norm_train", weight, channel, self.dims);
        let bias = self.vector_along("batch_norm_train", bias, channel, self.dims);
        let (output, statistics) = or_panic(self.raw.batch_norm_train(D::POSITION as isize, weight, bias, eps));
        let [mean, variance] = [statistics.mean, statistics.variance].map(|raw| Tensor::typed(raw, (channel,)));
        (Tensor::typed(output, self.dims), BatchStatistics { mean, variance })
    }
}
