//! A function of one item, run for all the items along an axis.

use super::{
    Gives, Mapped, Stacks,
    bundle::{flatten, rebuild},
};
use crate::autograd;
use crate::base::Result;
use crate::raw::op;
use crate::shape::{Dim, Selector};

/// Calls a function of one item once, for all the items along `axis`.
///
/// The function sees the inputs without that axis, and each result has it first: `(Seq, Batch, In)` is `(Seq, In)`
/// inside, and a result `(Out,)` is `(Batch, Out)` outside. Each op in it is one call for all the items, and each item
/// draws its own random numbers. What the function captures, a model included, is shared by the items.
///
/// ```
/// # use dimwise::{autograd::vmap, prelude::*};
/// dims! { Batch, Feature }
/// let x = tensor![[3.0, 4.0], [5.0, 12.0]].with_dims((Batch, Feature))?;
/// let lengths: Tensor<Float, (Batch,)> = vmap(Batch, &x, |x| x.square().sum_all().sqrt())?;
/// assert_eq!(lengths.to_vec::<f32>()?, [5.0, 13.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// Within the function, `backward` gives one item's gradients. Returned, they become
/// [`ItemGradients`](crate::autograd::ItemGradients). See the [guide](crate::guide::transforms).
///
/// # Errors
/// If the axis differs in size between the inputs, or the function fails. Within it, these are errors: reading a tensor
/// that differs from item to item, an op whose size depends on such a tensor, and storing one in a shared model.
#[track_caller]
pub fn vmap<S: Selector, In: Mapped<S::Key, At, A>, At, A: Dim, Out: Stacks<(A,)>, R: Gives<Value = Out>>(
    _axis: S,
    inputs: In,
    function: impl FnOnce(&In::Item) -> R,
) -> Result<Out::Stacked> {
    let (mut arguments, mut shapes) = (Vec::new(), None);
    let axis = inputs.arguments(&mut arguments);
    let results = op("vmap", || {
        autograd::vmap::vmap(&arguments, |items| {
            let outputs = function(&rebuild(&inputs.item_shapes(), items)).into_bundle()?;
            shapes = Some(outputs.shapes());
            Ok(flatten(&outputs))
        })
    })?;
    let (axis, shapes) = axis.zip(shapes).expect("an input has the axis, and the function has returned");
    Ok(rebuild(&Out::stacked((axis,), &shapes), &results))
}
