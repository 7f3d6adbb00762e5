//! Ops with a gradient of their own, the check of one, and recomputed ones.

use super::{
    Borrowed, Bundle, Returned, Tensors,
    bundle::{flatten, rebuild},
};
use crate::autograd::{
    self,
    custom::{Direction, UserRule},
};
use crate::base::Result;
use crate::raw::{DynTensor, op};
use std::sync::{Arc, OnceLock};

/// An op with a forward and a backward pass of your own, on `Inputs`: one `Float` tensor, or a tuple of them.
///
/// Anything else that the op needs, `Int` and `Bool` tensors included, is a field of the type. Test it with
/// [`gradcheck`]. It runs under [`vmap`](crate::autograd::vmap) if its passes read no tensor on the host.
///
/// ```
/// # use dimwise::{Result, autograd::CustomOp, prelude::*};
/// /// Rounds, but passes the gradient on as if it had not.
/// struct StraightThrough;
///
/// impl<D: Dims> CustomOp<Tensor<Float, D>> for StraightThrough {
///     type Output = Tensor<Float, D>;
///     const NAME: &str = "straight_through";
///
///     fn forward(&self, x: &Tensor<Float, D>) -> Result<Self::Output> {
///         Ok(x.round())
///     }
///     fn backward(&self, _: &Tensor<Float, D>, _: &Self::Output, gradient: &Self::Output) -> Result<Tensor<Float, D>> {
///         Ok(gradient.clone())
///     }
/// }
///
/// let x = tensor![0.4, 1.6].requires_grad();
/// let gradients = StraightThrough.apply(&x)?.square().sum_all().backward()?;
/// assert_eq!(gradients.get(&x).unwrap().to_vec::<f32>()?, [0.0, 4.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[doc(alias = "Function", alias = "custom_vjp")]
pub trait CustomOp<Inputs: Tensors>: Sized + Send + Sync + 'static {
    /// One `Float` tensor, or a tuple of them.
    type Output: Tensors;

    /// What errors and graphs call the op.
    const NAME: &'static str;

    /// Whether [`CustomOp::backward`] and [`CustomOp::tangent`] compute with tensor ops alone, so that they have derivatives.
    ///
    /// If not, asking for one is an `Err` that names the op. Values that went through the host would otherwise count as
    /// constants, and give a wrong answer.
    const BACKWARD_IS_DIFFERENTIABLE: bool = false;

    /// Computes the output. The inputs are not tracked here.
    fn forward(&self, inputs: &Inputs) -> Result<Self::Output>;

    /// Computes the inputs' gradients from the output's. An output that nothing used has a gradient of zeros.
    fn backward(&self, inputs: &Inputs, output: &Self::Output, gradient: &Self::Output) -> Result<Inputs>;

    /// For forward mode, computes how fast the output changes as the inputs move by `tangents`.
    ///
    /// By default it comes from a [differentiable](CustomOp::BACKWARD_IS_DIFFERENTIABLE) backward pass, at about twice
    /// that pass's cost, and is otherwise an `Err`.
    #[doc(alias = "jvp", alias = "custom_jvp")]
    fn tangent(&self, inputs: &Inputs, output: &Self::Output, tangents: &Inputs) -> Result<Self::Output> {
        if !Self::BACKWARD_IS_DIFFERENTIABLE {
            return Err(autograd::custom::lacks_tangent(Self::NAME));
        }
        let shapes = output.shapes();
        let mut backward =
            |seeds: &[DynTensor]| Ok(flatten(&self.backward(inputs, output, &rebuild(&shapes, seeds))?));
        Ok(rebuild(&shapes, &autograd::custom::transposed(&mut backward, &flatten(output), &flatten(tangents))?))
    }

    /// Runs the op, and records it if an input is tracked.
    ///
    /// # Errors
    /// If `forward` fails, or uses a tracked tensor that is not an input.
    #[track_caller]
    fn apply(self, inputs: impl Borrowed<Owned = Inputs>) -> Result<Self::Output> {
        let inputs = inputs.owned();
        let shared = Arc::new((self, inputs.shapes(), OnceLock::new()));
        let (this, input_shapes, output_shapes) = &*shared;
        let mut forward = |flat: &[DynTensor]| {
            let output = this.forward(&rebuild(input_shapes, flat))?;
            output_shapes.get_or_init(|| output.shapes());
            Ok(flatten(&output))
        };
        let kept = shared.clone();
        let apply = Box::new(move |direction, [inputs, outputs, vectors]: [&[DynTensor]; 3]| {
            let (this, input_shapes, output_shapes) = &*kept;
            let (inputs, output): (Inputs, _) = (rebuild(input_shapes, inputs), rebuild(output_shapes.wait(), outputs));
            match direction {
                Direction::Reverse => {
                    let gradients = this.backward(&inputs, &output, &rebuild(output_shapes.wait(), vectors))?;
                    inputs.match_precisions(Self::NAME, &gradients).map(|()| flatten(&gradients))
                }
                Direction::Forward => {
                    let tangents = this.tangent(&inputs, &output, &rebuild(input_shapes, vectors))?;
                    output.match_precisions(Self::NAME, &tangents).map(|()| flatten(&tangents))
                }
            }
        });
        let rule = UserRule { name: Self::NAME, is_differentiable: Self::BACKWARD_IS_DIFFERENTIABLE, apply };
        let outputs = op(Self::NAME, || autograd::custom::apply(&flatten(&inputs), &mut forward, rule))?;
        Ok(rebuild(output_shapes.wait(), &outputs))
    }
}

/// Checks the derivative of each element of a function's value by each element of `inputs`, in f64.
///
/// Central differences with a step of 1e-6 must agree to within 1e-5 of their magnitude, or of 1 if that is more. It
/// calls the function twice for each input element, so keep the inputs small, and away from kinks. To check a second
/// derivative, check a function that returns the first. Any `Float` tensor that the function captures must be f64.
///
/// ```
/// # use dimwise::{autograd::gradcheck, prelude::*};
/// let x = tensor![0.3, -1.2];
/// gradcheck(|x| x.softmax(Last), &x)?;
/// let error = gradcheck(|x| x * x.detach(), &x).unwrap_err();
/// assert!(error.to_string().contains("is 3.000000e-1, but finite differences give 6.000000e-1"));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// At the first derivative that disagrees, naming it. Also if the function fails, or returns less than f64.
#[track_caller]
pub fn gradcheck<In: Borrowed, R: Returned>(mut function: impl FnMut(&In::Owned) -> R, inputs: In) -> Result<()> {
    let inputs = inputs.owned();
    let mut untyped = |flat: &[DynTensor]| Ok(flatten(&function(&rebuild(&inputs.shapes(), flat)).into_result()?));
    op("gradcheck", || autograd::gradcheck::gradcheck(&mut untyped, &flatten(&inputs)))
}

/// Gives what `first` gives and drops its graph. The backward pass calls `again`, which must compute the same.
///
/// On the calling thread, `again` draws from any [`Rng`](crate::Rng) what `first` drew.
/// [`nn::checkpoint`](crate::nn::checkpoint) makes both closures from one function, and is the usual way. This is for
/// state of your own that only the first run may change.
///
/// ```
/// # use dimwise::{autograd::recompute, prelude::*};
/// let (x, mut calls) = (tensor![3.0].requires_grad(), 0);
/// let kept = x.clone();
/// let y = recompute(|| { calls += 1; x.square() }, move || Ok(kept.square()))?;
/// assert_close!(y.sum_all().backward()?.get(&x).unwrap(), tensor![6.0]);
/// assert_eq!(calls, 1);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If `first` fails. A backward pass fails if `again` does, gives other shapes or values, or uses other tensors.
#[track_caller]
pub fn recompute<R: Returned>(
    first: impl FnOnce() -> R,
    again: impl Fn() -> Result<R::Value> + Send + Sync + 'static,
) -> Result<R::Value> {
    let (mut first, mut shapes) = (Some(first), None);
    let mut untyped = || {
        let outputs = first.take().expect("the first run is one call")().into_result()?;
        shapes = Some(outputs.shapes());
        Ok(flatten(&outputs))
    };
    let outputs =
        op("checkpoint", || autograd::checkpoint::checkpoint(&mut untyped, Box::new(move || Ok(flatten(&again()?)))))?;
    Ok(rebuild(&shapes.expect("the function has returned"), &outputs))
}
