//! Layers that multiply one part of their input by another, or by a learned slope.

use crate::backend::Device;
use crate::base::Kind;
use crate::shape::{Along, BroadcastsTo, Const, Dim, Dims, Divide, EndsWith, HasAxis, Selector, With, matching};
use crate::tensor::{Tensor, bounds::IsFloat};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// The gated linear unit: the first half of `axis` times the sigmoid of the second.
    ///
    /// The axis is halved. If it is sized at run time it keeps its name.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_close!(tensor![2.0, 6.0, 0.0, 100.0].glu(Last), tensor![1.0, 6.0]);
    /// ```
    ///
    /// # Panics
    /// If the axis has an odd size.
    #[track_caller]
    pub fn glu<S: Selector + Along, At, Half: Dim>(&self, _axis: S) -> Tensor<K, D::Put<Half>, Dev>
    where
        K: IsFloat,
        D: HasAxis<S::Key, At, Axis: Divide<Const<2>, Out = Half>>,
    {
        Tensor::wrap_with(self.raw.glu(D::POSITION as isize), |sizes| self.dims.put(Half::nearest(sizes[D::POSITION])))
    }

    /// Multiplies what is not positive by the slope of its position along `channel`.
    ///
    /// The shape stays. `weight` has that axis, or else [`One`](crate::One) for a slope that all share.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let y = tensor![[-4.0, -4.0], [1.0, 2.0]].prelu(Last, &tensor![0.5, 0.25]);
    /// assert_close!(y, tensor![[-2.0, -1.0], [1.0, 2.0]]);
    /// ```
    ///
    /// # Panics
    /// If the weight has another size than the axis.
    #[track_caller]
    pub fn prelu<S: Selector, At, Slope: Dim>(&self, _channel: S, weight: &Tensor<K, (Slope,), Dev>) -> Self
    where
        K: IsFloat,
        D: HasAxis<S::Key, At>,
        (Slope,): BroadcastsTo<(D::Axis,)>,
    {
        matching::broadcast_to("prelu", (self.dims.axis(),), weight.dims);
        Tensor::wrap(self.raw.prelu(D::POSITION as isize, self.meet("prelu", weight)), self.dims)
    }

    /// `self · weight[i] · other + bias[i]` for each output `i`.
    ///
    /// `(.., Left)` and `(.., Right)` with a weight of `(Out, Left, Right)` give `(.., Out)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let weight = tensor![[[1.0, 0.0, 0.0], [0.0, 0.0, 1.0]]];
    /// assert_close!(tensor![1.0, 2.0].bilinear(&tensor![3.0, 4.0, 5.0], &weight, None), tensor![13.0]);
    /// ```
    ///
    /// # Panics
    /// If two axes that it matches differ in size.
    #[track_caller]
    pub fn bilinear<Out: Dim, Left: Dim, Right: Dim>(
        &self,
        other: &Tensor<K, With<D, Right>, Dev>,
        weight: &Tensor<K, (Out, Left, Right), Dev>,
        bias: Option<&Tensor<K, (Out,), Dev>>,
    ) -> Tensor<K, With<D, Out>, Dev>
    where
        K: IsFloat,
        D: EndsWith<Left>,
    {
        let (lead, (outputs, left, right)) = (self.dims.lead(), weight.dims);
        matching::same_axis("bilinear", (self.dims.end(), left), (self.dims, weight.dims));
        matching::same_dims("bilinear", lead.push(right), other.dims);
        let bias = self.vector_along("bilinear", bias, outputs, weight.dims);
        let (other, weight) = (self.meet("bilinear", other), self.meet("bilinear", weight));
        Tensor::wrap(self.raw.bilinear(other, weight, bias), lead.push(outputs))
    }
}
