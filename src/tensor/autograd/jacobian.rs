//! Whole matrices of first and second derivatives.

use super::{
    Borrowed, Bundle, Returned, Stacks, Tensors,
    bundle::{for_tuples, rebuild},
    transforms::{gradient_of, trace},
};
use crate::backend::Device;
use crate::base::Result;
use crate::raw::{DynTensor, op};
use crate::shape::{Dims, Doubles, HasTwins};
use crate::tensor::{
    Tensor,
    bounds::{IsFloat, IsScalar},
};

/// The derivative of each element of a function's value by each element of `inputs`.
///
/// Its axes are the value's and then the input's: from `(In,)` to `(Batch, Out)` it is `(Batch, Out, In)`. For tuples,
/// it is a tuple with an entry for each output, which is a tuple with an entry for each input.
///
/// ```
/// # use dimwise::{autograd::jacobian, prelude::*};
/// dims! { Batch, In, Out }
/// let weights = Float::full((Batch(4), Out(3), In(2)), 0.5, &Cpu);
/// let slopes: Tensor<Float, (Batch, Out, In)> = jacobian(|x| weights.matmul(x), &Float::ones((In(2),), &Cpu))?;
/// assert_close!(slopes, weights);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// The function is called once. One batched pass then gives all the rows, or in forward mode all the columns if they are
/// fewer. It is split where it would take over about 256 MiB. With a hook or a custom op in the function it always gives
/// rows, so that each is a true gradient, and one at a time unless those are known to use tensor ops alone.
///
/// # Errors
/// As for [`value_and_grad`](crate::autograd::value_and_grad).
#[track_caller]
#[doc(alias = "jacrev", alias = "jacfwd")]
pub fn jacobian<In: Bundle, Out: Blocks<In>, R: Returned<Value = Out>>(
    function: impl FnOnce(&In) -> R,
    inputs: impl Borrowed<Owned = In>,
) -> Result<Out::Blocks> {
    let inputs = inputs.owned();
    op("jacobian", || {
        let (trace, shapes) = trace(function, &inputs)?;
        Ok(rebuild(&Out::blocks(&shapes, &inputs.shapes()), &trace.jacobian()?))
    })
}

/// The second derivatives of a function with a rank-0 result. It has the axes of the input, and then their
/// [twins](crate::Prime). For a tuple of inputs, it is a tuple of tuples, as for [`jacobian`].
///
/// ```
/// # use dimwise::{autograd::hessian, prelude::*};
/// let curvature = hessian(|x| x.slice(s![0]).square() * x.slice(s![1]), &tensor![3.0, 5.0])?;
/// assert_close!(curvature, tensor![[10.0, 6.0], [6.0, 0.0]]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`value_and_grad`](crate::autograd::value_and_grad).
#[track_caller]
pub fn hessian<In: Curvature, K: IsFloat, D: IsScalar, Dev: Device, R: Returned<Value = Tensor<K, D, Dev>>>(
    function: impl FnOnce(&In) -> R,
    inputs: impl Borrowed<Owned = In>,
) -> Result<In::Hessian> {
    let inputs = inputs.owned();
    op("hessian", || {
        let (trace, _) = trace(|inputs| gradient_of(function, inputs), &inputs)?;
        Ok(rebuild(&In::hessian(&inputs.shapes()), &trace.jacobian()?))
    })
}

/// Outputs that have a [`jacobian`] by the inputs `In`.
#[diagnostic::on_unimplemented(message = "cannot take the Jacobian of `{Self}` by `{In}`")]
pub trait Blocks<In: Bundle>: Tensors {
    /// For each output and then each input, a tensor with the axes of both.
    type Blocks: Bundle;

    #[doc(hidden)]
    fn blocks(outputs: &Self::Shapes, inputs: &In::Shapes) -> <Self::Blocks as Bundle>::Shapes;
}

impl<In: Stacks<D>, K: IsFloat, D: Dims, Dev: Device> Blocks<In> for Tensor<K, D, Dev> {
    type Blocks = In::Stacked;

    fn blocks(dims: &D, inputs: &In::Shapes) -> <In::Stacked as Bundle>::Shapes {
        In::stacked(*dims, inputs)
    }
}

impl Blocks<DynTensor> for DynTensor {
    type Blocks = DynTensor;

    fn blocks((): &(), (): &()) {}
}

/// Inputs that have a [`hessian`].
#[diagnostic::on_unimplemented(
    message = "cannot take the Hessian by `{Self}`",
    label = "expected a `Float` tensor, or a tuple of them"
)]
pub trait Curvature: Tensors {
    /// For each two inputs, a tensor with the axes of the first and the twins of the second's.
    type Hessian: Bundle;

    #[doc(hidden)]
    fn hessian(inputs: &Self::Shapes) -> <Self::Hessian as Bundle>::Shapes;
}

impl<K: IsFloat, D: Doubles, Dev: Device> Curvature for Tensor<K, D, Dev> {
    type Hessian = Tensor<K, D::Doubled, Dev>;

    fn hessian(dims: &D) -> D::Doubled {
        dims.doubled()
    }
}

impl Curvature for DynTensor {
    type Hessian = DynTensor;

    fn hessian((): &()) {}
}

/// A tensor whose axes have twins.
pub trait Twinned: Tensors {
    type Twins: Tensors;

    fn twins(shapes: &Self::Shapes) -> <Self::Twins as Bundle>::Shapes;
}

impl<K: IsFloat, D: Dims + HasTwins, Dev: Device> Twinned for Tensor<K, D, Dev> {
    type Twins = Tensor<K, D::Twins, Dev>;

    fn twins(dims: &D) -> D::Twins {
        dims.twins()
    }
}

macro_rules! tuple {
    ($($item:ident $position:tt),*) => {
        impl<In: Bundle, $($item: Blocks<In>),*> Blocks<In> for ($($item,)*) {
            type Blocks = ($($item::Blocks,)*);

            fn blocks(outputs: &Self::Shapes, inputs: &In::Shapes) -> <Self::Blocks as Bundle>::Shapes {
                ($($item::blocks(&outputs.$position, inputs),)*)
            }
        }

        impl<$($item: Twinned),*> Curvature for ($($item,)*)
        where
            Self: Blocks<($($item::Twins,)*)> + Bundle<Shapes = ($($item::Shapes,)*)>,
        {
            type Hessian = <Self as Blocks<($($item::Twins,)*)>>::Blocks;

            fn hessian(inputs: &Self::Shapes) -> <Self::Hessian as Bundle>::Shapes {
                Self::blocks(inputs, &($($item::twins(&inputs.$position),)*))
            }
        }
    };
}
for_tuples!(tuple);
