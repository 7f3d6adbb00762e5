//! Derivatives of recorded results, and of functions.

use super::{
    Borrowed, Bundle, Returned, Tensors,
    bundle::{flatten, rebuild},
};
use crate::autograd::{self, GradOptions, trace::Trace};
use crate::backend::Device;
use crate::base::Result;
use crate::raw::{DynTensor, op};
use crate::tensor::{
    Tensor,
    bounds::{IsFloat, IsScalar},
};

/// The gradient of a rank-0 `output` by each of `inputs`, which need not be leaves. It has their type.
///
/// That of an input on which the output does not depend is zero.
///
/// ```
/// # use dimwise::{autograd::{GradOptions, grad}, prelude::*};
/// let (x, y) = (tensor![1.0, 2.0].requires_grad(), Float::full((), 3.0, &Cpu).requires_grad());
/// let (dx, dy) = grad(&(x.square() * &y).sum_all(), (&x, &y), GradOptions::new().create_graph())?;
/// assert_eq!((dx.to_vec::<f32>()?, dy.item::<f32>()?), (vec![6.0, 12.0], 5.0));
/// assert_eq!(grad(&dy, &x, GradOptions::new())?.to_vec::<f32>()?, [2.0, 4.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If the output or an input is not tracked, or an earlier pass has freed the graph.
#[track_caller]
pub fn grad<K: IsFloat, D: IsScalar, Dev: Device, In: Tensors>(
    output: &Tensor<K, D, Dev>,
    inputs: impl Borrowed<Owned = In>,
    options: GradOptions,
) -> Result<In> {
    let inputs = inputs.owned();
    Ok(rebuild(&inputs.shapes(), &output.raw.grad(&flatten(&inputs).iter().collect::<Vec<_>>(), options)?))
}

type ShapesOf<R> = <<R as Returned>::Value as Bundle>::Shapes;

/// Lends `function` to a transform of the core, which calls it once. Gives the shapes of what it returned too.
fn untyped<In: Bundle, R: Returned, T>(
    function: impl FnOnce(&In) -> R,
    inputs: &In,
    transform: impl FnOnce(&mut dyn FnMut(&[DynTensor]) -> Result<Vec<DynTensor>>, &[DynTensor]) -> Result<T>,
) -> Result<(T, ShapesOf<R>)> {
    let (mut function, mut shapes) = (Some(function), None);
    let mut flat_function = |flat: &[DynTensor]| {
        let outputs = function.take().expect("it is called once")(&rebuild(&inputs.shapes(), flat)).into_result()?;
        shapes = Some(outputs.shapes());
        Ok(flatten(&outputs))
    };
    let outcome = transform(&mut flat_function, &flatten(inputs))?;
    Ok((outcome, shapes.expect("the function has returned")))
}

/// Calls `function` on the tape.
pub(super) fn trace<In: Bundle, R: Returned>(
    function: impl FnOnce(&In) -> R,
    inputs: &In,
) -> Result<(Trace, ShapesOf<R>)> {
    untyped(function, inputs, Trace::new)
}

/// Calls `function` in forward mode.
fn forward<In: Tensors, R: Returned>(
    function: impl FnOnce(&In) -> R,
    inputs: &In,
    tangents: &In,
) -> Result<(R::Value, R::Value)> {
    let ([values, changes], shapes) =
        untyped(function, inputs, |function, inputs| autograd::trace::jvp(function, inputs, &flatten(tangents)))?;
    Ok((rebuild(&shapes, &values), rebuild(&shapes, &changes)))
}

/// The gradient of a function with one rank-0 result.
pub(super) fn gradient_of<In: Tensors, R: Returned>(function: impl FnOnce(&In) -> R, inputs: &In) -> Result<In> {
    let (trace, _) = trace(function, inputs)?;
    Ok(rebuild(&inputs.shapes(), &trace.pull_back(&[trace.outputs()[0].ones_like()?])?))
}

/// The value of a function with a rank-0 result, and its gradient at `inputs`.
///
/// As with every transform here, the inputs need not be tracked, and the results are tracked only if they depend on
/// something else that is. So transforms nest, and a loss may be made from their results.
///
/// ```
/// # use dimwise::{autograd::value_and_grad, prelude::*};
/// let (value, (da, db)) = value_and_grad(|(a, b)| (a * b).sum_all(), (&tensor![1.0, 2.0], &tensor![3.0, 4.0]))?;
/// assert_eq!((value.item::<f32>()?, da.to_vec::<f32>()?, db.to_vec::<f32>()?), (11.0, vec![3.0, 4.0], vec![1.0, 2.0]));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If the function fails, or an op in it lacks the derivative.
#[track_caller]
pub fn value_and_grad<In: Tensors, K: IsFloat, D: IsScalar, Dev: Device, R: Returned<Value = Tensor<K, D, Dev>>>(
    function: impl FnOnce(&In) -> R,
    inputs: impl Borrowed<Owned = In>,
) -> Result<(Tensor<K, D, Dev>, In)> {
    let inputs = inputs.owned();
    op("value_and_grad", || {
        let (trace, dims) = trace(function, &inputs)?;
        let value = trace.outputs();
        let gradients = trace.pull_back(&[value[0].ones_like()?])?;
        Ok((rebuild(&dims, &value), rebuild(&inputs.shapes(), &gradients)))
    })
}

/// The value of a function, and `seed` times its Jacobian: the gradient of the sum of `value * seed`.
///
/// ```
/// # use dimwise::{autograd::vjp, prelude::*};
/// let (value, gradient) = vjp(|x| x.cumsum(Last), &tensor![1.0, 2.0], &tensor![1.0, 10.0])?;
/// assert_eq!((value.to_vec::<f32>()?, gradient.to_vec::<f32>()?), (vec![1.0, 3.0], vec![11.0, 10.0]));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`value_and_grad`].
///
/// # Panics
/// If an axis of `seed` has another size than that of the value.
#[track_caller]
pub fn vjp<In: Tensors, R: Returned>(
    function: impl FnOnce(&In) -> R,
    inputs: impl Borrowed<Owned = In>,
    seed: impl Borrowed<Owned = R::Value>,
) -> Result<(R::Value, In)> {
    let (inputs, seed) = (inputs.owned(), seed.owned());
    let (trace, shapes) = op("vjp", || trace(function, &inputs))?;
    R::Value::match_shapes("vjp", &shapes, &seed.shapes());
    rebuild::<R::Value>(&shapes, &trace.outputs()).match_precisions("vjp", &seed)?;
    let gradients = op("vjp", || trace.pull_back(&flatten(&seed)))?;
    Ok((rebuild(&shapes, &trace.outputs()), rebuild(&inputs.shapes(), &gradients)))
}

/// The value of a function, and its Jacobian times `tangent`: how fast it changes as the inputs move that way.
///
/// Each op gives its result's tangent at once, so memory does not grow with the depth, and no hook runs. Only what
/// depends on a tracked tensor, such as a parameter, is recorded: call it under [`no_grad`](crate::no_grad) to keep nothing.
///
/// ```
/// # use dimwise::{autograd::jvp, prelude::*};
/// let (value, change) = jvp(|x| x.cumsum(Last), &tensor![1.0, 2.0], &tensor![1.0, 10.0])?;
/// assert_eq!((value.to_vec::<f32>()?, change.to_vec::<f32>()?), (vec![1.0, 3.0], vec![1.0, 11.0]));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`value_and_grad`]. A custom op needs a [rule for it](crate::autograd::CustomOp::tangent).
///
/// # Panics
/// If an axis of `tangent` has another size than that of the input.
#[track_caller]
pub fn jvp<In: Tensors, R: Returned>(
    function: impl FnOnce(&In) -> R,
    inputs: impl Borrowed<Owned = In>,
    tangent: impl Borrowed<Owned = In>,
) -> Result<(R::Value, R::Value)> {
    let (inputs, tangent) = (inputs.owned(), tangent.owned());
    In::match_shapes("jvp", &inputs.shapes(), &tangent.shapes());
    inputs.match_precisions("jvp", &tangent)?;
    op("jvp", || forward(function, &inputs, &tangent))
}

/// The Hessian of a function with a rank-0 result, times `vector`, without forming the Hessian: [`jvp`] of its gradient.
///
/// ```
/// # use dimwise::{autograd::hvp, prelude::*};
/// assert_close!(hvp(|x| x.pow(3.0).sum_all(), &tensor![1.0, 2.0], &tensor![1.0, -1.0])?, tensor![6.0, -12.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`value_and_grad`].
///
/// # Panics
/// If an axis of `vector` has another size than that of the input.
#[track_caller]
pub fn hvp<In: Tensors, K: IsFloat, D: IsScalar, Dev: Device, R: Returned<Value = Tensor<K, D, Dev>>>(
    function: impl FnOnce(&In) -> R,
    inputs: impl Borrowed<Owned = In>,
    vector: impl Borrowed<Owned = In>,
) -> Result<In> {
    let (inputs, vector) = (inputs.owned(), vector.owned());
    In::match_shapes("hvp", &inputs.shapes(), &vector.shapes());
    inputs.match_precisions("hvp", &vector)?;
    op("hvp", || Ok(forward(|inputs| gradient_of(function, inputs), &inputs, &vector)?.1))
}
