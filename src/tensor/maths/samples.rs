//! Ops on samples along an axis: their integral, their slopes and their covariance.

use crate::backend::Device;
use crate::base::{Float, Int, Kind, Number, Result};
use crate::shape::{Along, Axes, BroadcastsTo, Dim, Dims, HasAxis, Resized, Selector, matching};
use crate::tensor::Tensor;
use crate::tensor::bounds::{Inexact, TensorOrNumber};

/// The shape `D` with the twin of its last axis after that.
type Paired<D> = <D as Dims>::Push<<<D as Axes>::Last as Dim>::Twin>;

fn paired<D: Axes>(dims: D) -> Paired<D> {
    dims.push(dims.last().twin())
}

/// Calculus on samples, and covariance.
///
/// `spacing` is the step between samples, or a vector of their coordinates along the chosen axis.
impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The integral along the axis by the trapezoid rule. The axis is dropped.
    #[doc = example!(
        "let y = tensor![0.0, 2.0, 2.0];",
        "assert_eq!(y.trapezoid(Last, 0.5).item::<f32>()?, 1.5);",
        "assert_eq!(y.trapezoid(Last, &tensor![0.0, 1.0, 4.0]).item::<f32>()?, 7.0);"
    )]
    /// # Panics
    /// If the coordinates differ from the axis in size.
    #[track_caller]
    #[doc(alias = "trapz")]
    pub fn trapezoid<S: Selector, At, V: TensorOrNumber<K, Dev>>(
        &self,
        _axis: S,
        spacing: V,
    ) -> Tensor<K, D::Without, Dev>
    where
        K: Inexact,
        D: HasAxis<S::Key, At>,
        V::Dims: BroadcastsTo<(D::Axis,)>,
    {
        matching::broadcast_to("trapezoid", (self.dims.axis(),), spacing.operand_dims());
        Tensor::wrap(
            self.raw.trapezoid(D::POSITION as isize, self.meet_value("trapezoid", spacing)),
            self.dims.without(),
        )
    }

    /// The [`trapezoid`](Tensor::trapezoid) integral up to each sample after the first, so the axis is one shorter.
    #[doc = example!("assert_close!(tensor![0.0, 2.0, 2.0].cumulative_trapezoid(Last, 1.0), tensor![1.0, 3.0]);")]
    /// # Panics
    /// If the coordinates differ from the axis in size.
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn cumulative_trapezoid<S: Selector + Along, At, V: TensorOrNumber<K, Dev>>(
        &self,
        _axis: S,
        spacing: V,
    ) -> Tensor<K, D::Put<Resized<D::Axis, usize>>, Dev>
    where
        K: Inexact,
        D: HasAxis<S::Key, At>,
        V::Dims: BroadcastsTo<(D::Axis,)>,
    {
        matching::broadcast_to("cumulative_trapezoid", (self.dims.axis(),), spacing.operand_dims());
        let totals =
            self.raw.cumulative_trapezoid(D::POSITION as isize, self.meet_value("cumulative_trapezoid", spacing));
        Tensor::wrap_with(totals, |sizes| self.dims.put(Dim::nearest(sizes[D::POSITION])))
    }

    /// The slope at each sample along the axis, by finite differences. The shape stays.
    ///
    /// They are of second order inside, and of `edge_order`, 1 or 2, at the ends. This is NumPy's op, for one axis. To
    /// differentiate a computation, see [`backward`](Tensor::backward).
    #[doc = example!(
        "let squares = tensor![0.0, 1.0, 4.0, 9.0];",
        "assert_close!(squares.gradient(Last, 1.0, 1), tensor![1.0, 2.0, 4.0, 5.0]);",
        "assert_close!(squares.gradient(Last, 1.0, 2), tensor![0.0, 2.0, 4.0, 6.0]);"
    )]
    /// # Panics
    /// If the coordinates differ from the axis in size, `edge_order` is another number, or the axis is no
    /// longer than it.
    #[track_caller]
    pub fn gradient<S: Selector + Along, At, V: TensorOrNumber<K, Dev>>(
        &self,
        _axis: S,
        spacing: V,
        edge_order: usize,
    ) -> Self
    where
        K: Inexact,
        D: HasAxis<S::Key, At>,
        V::Dims: BroadcastsTo<(D::Axis,)>,
    {
        matching::broadcast_to("gradient", (self.dims.axis(),), spacing.operand_dims());
        Tensor::wrap(
            self.raw.gradient(D::POSITION as isize, self.meet_value("gradient", spacing), edge_order),
            self.dims,
        )
    }

    /// The covariance of each pair of variables, over the observations along the axis.
    ///
    /// The variables lie along the last of the other axes, which gains its twin: `(Batch, Sample, Feature)` over
    /// `Sample` is `(Batch, Feature, Prime<Feature>)`. `correction` is as for [`var`](Tensor::var).
    #[doc = example!(
        "dims! { Sample, Feature }",
        "let x = tensor![[0.0, 4.0], [1.0, 2.0], [2.0, 0.0]].with_dims((Sample, Feature))?;",
        "let covariance: Tensor<Float, (Feature, Prime<Feature>)> = x.cov(Sample, 1);",
        "assert_close!(covariance, tensor![[1.0, -2.0], [-2.0, 4.0]]);"
    )]
    #[track_caller]
    pub fn cov<S: Selector, At>(&self, _axis: S, correction: impl Number) -> Tensor<K, Paired<D::Without>, Dev>
    where
        K: Inexact,
        D: HasAxis<S::Key, At, Without: Axes>,
    {
        Tensor::wrap(self.raw.cov(D::POSITION as isize, correction), paired(self.dims.without()))
    }

    /// As [`cov`](Tensor::cov), where each observation was made several times, has a weight, or both.
    #[doc = example!(
        "let twice = tensor![[0.0, 3.0]].weighted_cov(Last, 1, Some(&tensor![2, 1]), None)?;",
        "assert_close!(twice, tensor![[0.0, 0.0, 3.0]].cov(Last, 1));"
    )]
    /// # Errors
    /// If a frequency or a weight is negative, they leave no observation, or they differ from the axis in size.
    #[track_caller]
    #[doc(alias = "fweights", alias = "aweights")]
    pub fn weighted_cov<S: Selector, At>(
        &self,
        _axis: S,
        correction: impl Number,
        frequencies: Option<&Tensor<Int, (D::Axis,), Dev>>,
        weights: Option<&Tensor<Float, (D::Axis,), Dev>>,
    ) -> Result<Tensor<K, Paired<D::Without>, Dev>>
    where
        K: Inexact,
        D: HasAxis<S::Key, At, Without: Axes>,
    {
        let weights = weights.map(|weights| self.try_meet("cov", weights)).transpose()?;
        let found = self.raw.weighted_cov(D::POSITION as isize, correction, frequencies.map(Tensor::as_dyn), weights);
        Tensor::try_wrap(found, paired(self.dims.without()))
    }

    /// Pearson's correlation of each pair of variables, over the axis. The shape is that of [`cov`](Tensor::cov).
    #[doc = example!(
        "assert_close!(tensor![[0.0, 1.0, 2.0], [4.0, 2.0, 0.0]].corrcoef(Last), tensor![[1.0, -1.0], [-1.0, 1.0]]);"
    )]
    #[track_caller]
    pub fn corrcoef<S: Selector, At>(&self, _axis: S) -> Tensor<K, Paired<D::Without>, Dev>
    where
        K: Inexact,
        D: HasAxis<S::Key, At, Without: Axes>,
    {
        Tensor::wrap(self.raw.corrcoef(D::POSITION as isize), paired(self.dims.without()))
    }
}
