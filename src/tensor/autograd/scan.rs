//! A step with a carried state, run along an axis.

use super::{
    Bundle, Mapped, Stacks,
    bundle::{Sealed, flatten, rebuild},
};
use crate::autograd::{
    self,
    scan::{Repeat, StateAndOutputs, Step},
    vmap::Argument,
};
use crate::base::Result;
use crate::raw::{DynTensor, op};
use crate::shape::{Along, Dim, Selector};
use std::sync::{Arc, OnceLock};

/// Runs `step` at each position along `axis`, in order, and gives the last state and all the outputs.
///
/// The step takes the state and the inputs without that axis, and returns the next state and its outputs, or `()` for
/// none. Each output then has the axis first. Time and memory are linear in the steps, for the gradient too.
///
/// ```
/// # use dimwise::{autograd::scan, prelude::*};
/// dims! { Day }
/// let deposits = tensor![10.0, 0.0, 5.0].with_axis(Last, Day);
/// let (last, daily) = scan(Day, &deposits, Float::zeros((), &Cpu), |balance, deposit| {
///     let next = balance * 2.0 + deposit;
///     (next.clone(), next)
/// })?;
/// assert_eq!((last.item::<f32>()?, daily.to_vec::<f32>()?), (45.0, vec![10.0, 20.0, 45.0]));
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// Along an empty axis the step is called once, as by [`vmap`](crate::autograd::vmap), to learn its outputs' sizes.
///
/// # Errors
/// If the axis differs in size between the inputs, or the step fails.
///
/// # Panics
/// If the state or the outputs change their sizes from one step to the next.
#[track_caller]
pub fn scan<S, In, At, A, State, Out, R>(
    _axis: S,
    inputs: In,
    state: State,
    mut step: impl FnMut(State, &In::Item) -> R,
) -> Result<(State, Out::Stacked)>
where
    S: Selector + Along,
    In: Mapped<S::Key, At, A>,
    A: Dim,
    State: Bundle,
    Out: Stacks<(A,)>,
    R: Stepped<State, Outputs = Out>,
{
    run(inputs, state, |shapes, arguments, state| {
        autograd::scan::scan(arguments, state, &mut |state, inputs| shapes.call(&mut step, state, inputs))
    })
}

/// As [`scan`], but it keeps only about the square root of the steps for the backward pass, and runs the rest again.
///
/// That costs one more forward pass, and gives the same gradients. The step may capture tensors, or a model in an `Arc`.
/// To borrow a model, use [`nn::checkpoint_scan`](crate::nn::checkpoint_scan).
///
/// ```
/// # use dimwise::{autograd::scan_recomputed, prelude::*};
/// dims! { Step }
/// let rate = Float::full((), 0.5, &Cpu).requires_grad();
/// let (kept, steps) = (rate.clone(), Int::arange(Step(4), &Cpu));
/// let (last, ()) = scan_recomputed(Step, &steps, Float::ones((), &Cpu), move |x, _| (x * &kept, ()))?;
/// assert_eq!(last.backward()?.get(&rate).unwrap().item::<f32>()?, 0.5);
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`scan`] and for [`recompute`](crate::autograd::recompute).
///
/// # Panics
/// As for [`scan`].
#[track_caller]
pub fn scan_recomputed<S, In, At, A, State, Out, R>(
    _axis: S,
    inputs: In,
    state: State,
    step: impl Fn(State, &In::Item) -> R + Send + Sync + 'static,
) -> Result<(State, Out::Stacked)>
where
    S: Selector + Along,
    In: Mapped<S::Key, At, A>,
    A: Dim,
    State: Bundle,
    Out: Stacks<(A,)>,
    R: Stepped<State, Outputs = Out>,
{
    scan_in_segments(&(), |()| Ok(()), inputs, state, move |(), state, inputs| step(state, inputs))
}

/// As [`scan_recomputed`], for a step that changes its `context`. A second run gets a `copy` of that as it was.
#[track_caller]
pub(crate) fn scan_in_segments<C, Key, In, At, A, State, Out, R>(
    context: &C,
    copy: fn(&C) -> Result<C>,
    inputs: In,
    state: State,
    step: impl Fn(&C, State, &In::Item) -> R + Send + Sync + 'static,
) -> Result<(State, Out::Stacked)>
where
    C: Send + Sync + 'static,
    In: Mapped<Key, At, A>,
    A: Dim,
    State: Bundle,
    Out: Stacks<(A,)>,
    R: Stepped<State, Outputs = Out>,
{
    run(inputs, state, |shapes, arguments, state| {
        let shapes = shapes.clone();
        let step = Arc::new(move |context: &C, state, inputs: &[DynTensor]| {
            shapes.call(&mut |state, inputs| step(context, state, inputs), state, inputs)
        });
        let snapshot = || {
            let (before, step) = (copy(context)?, step.clone());
            Ok(Box::new(move || {
                let (own, step) = (copy(&before)?, step.clone());
                Ok(Box::new(move |state, inputs: &[DynTensor]| step(&own, state, inputs)) as Box<Step>)
            }) as Box<Repeat>)
        };
        autograd::scan::scan_recomputed(arguments, state, &mut |state, inputs| step(context, state, inputs), &snapshot)
    })
}

/// What a step of [`scan`] may return: `(next state, outputs)`, or a `Result` of that.
#[diagnostic::on_unimplemented(
    message = "the state is `{State}`, but the step returns `{Self}`",
    label = "it must return `(state, outputs)` with a state of the same type, or a `dimwise::Result` of that"
)]
pub trait Stepped<State>: Sealed {
    /// What is gathered from all the steps.
    type Outputs;

    #[doc(hidden)]
    fn into_parts(self) -> Result<(State, Self::Outputs)>;
}

#[diagnostic::do_not_recommend]
impl<State, Outputs> Stepped<State> for (State, Outputs) {
    type Outputs = Outputs;

    fn into_parts(self) -> Result<Self> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<State, Outputs> Stepped<State> for Result<(State, Outputs)> {
    type Outputs = Outputs;

    fn into_parts(self) -> Self {
        self
    }
}

/// The types and sizes that every step must keep to.
struct Shapes<Item: Bundle, State: Bundle, Out: Bundle> {
    item: Item::Shapes,
    state: State::Shapes,
    outputs: OnceLock<Out::Shapes>,
}

impl<Item: Bundle, State: Bundle, Out: Bundle> Shapes<Item, State, Out> {
    fn call<R: Stepped<State, Outputs = Out>>(
        &self,
        step: &mut impl FnMut(State, &Item) -> R,
        state: Vec<DynTensor>,
        inputs: &[DynTensor],
    ) -> Result<StateAndOutputs> {
        // The state is handed over whole, so that the step can write over it.
        let state = State::take_from(&self.state, &mut state.into_iter());
        let (state, outputs) = step(state, &rebuild(&self.item, inputs)).into_parts()?;
        State::match_shapes("scan", &self.state, &state.shapes());
        Out::match_shapes("scan", self.outputs.get_or_init(|| outputs.shapes()), &outputs.shapes());
        Ok((flatten(&state), flatten(&outputs)))
    }
}

#[track_caller]
fn run<Key, In: Mapped<Key, At, A>, At, A: Dim, State: Bundle, Out: Stacks<(A,)>>(
    inputs: In,
    state: State,
    untyped: impl FnOnce(&Arc<Shapes<In::Item, State, Out>>, &[Argument], Vec<DynTensor>) -> Result<StateAndOutputs>,
) -> Result<(State, Out::Stacked)> {
    let shapes = Arc::new(Shapes { item: inputs.item_shapes(), state: state.shapes(), outputs: OnceLock::new() });
    let (mut arguments, first) = (Vec::new(), flatten(&state));
    let axis = inputs.arguments(&mut arguments);
    drop(state);
    let (last, outputs) = op("scan", || untyped(&shapes, &arguments, first))?;
    let (axis, of_outputs) = axis.zip(shapes.outputs.get()).expect("an input has the axis, and the step has returned");
    Ok((rebuild(&shapes.state, &last), rebuild(&Out::stacked((axis,), of_outputs), &outputs)))
}
