//! Activation checkpointing.

use super::{Module, with_parameters};
use crate::{
    Dim, Result,
    autograd::{Borrowed, Bundle, Mapped, Returned, Stacks, Stepped, recompute},
    scan_in_segments,
    shape::{Along, Selector},
};
use std::sync::Arc;

/// Runs `function` on a module and its inputs without keeping its activations. The backward pass runs it again.
///
/// The gradients are those of a plain call, at every order. The second run works on a copy of the module as it was,
/// so running statistics are updated once, and the module's generators draw the same numbers on any thread. So does
/// any other [`Rng`](crate::Rng) on the calling thread. Tracked tensors that `function` captures get their gradients
/// too. With no module, pass `&()`.
///
/// ```
/// # use dimwise::{nn::{Linear, checkpoint}, prelude::*};
/// let layer = Linear::new(Const::<2>, Dyn(50), &mut Rng::new(0), &Cpu);
/// let x = tensor![1.0, 2.0];
/// let plain = layer.forward(&x).tanh().sum_all().backward()?;
/// let thrifty = checkpoint(&layer, &x, |layer, x| layer.forward(x).tanh())?.sum_all().backward()?;
/// assert_close!(thrifty.get(&layer.weight).unwrap(), plain.get(&layer.weight).unwrap());
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// If `function` fails. A backward pass fails if the second run gives other shapes or values, or uses other tensors.
#[track_caller]
pub fn checkpoint<M: Module + Clone + Send + Sync + 'static, In: Borrowed, R: Returned>(
    module: &M,
    inputs: In,
    function: impl Fn(&M, &In::Owned) -> R + Send + Sync + 'static,
) -> Result<R::Value> {
    let shared = Arc::new((function, inputs.owned()));
    let (kept, snapshot) = (shared.clone(), stand_in_for(module)?);
    let again = move || (kept.0)(&stand_in_for(&snapshot)?, &kept.1).into_result();
    recompute(|| (shared.0)(module, &shared.1), again)
}

/// [`scan_recomputed`](crate::autograd::scan_recomputed) with a step that uses `module`, as [`checkpoint`] lends it.
///
/// ```
/// # use dimwise::{nn::{Linear, checkpoint_scan}, prelude::*};
/// dims! { Seq, Hidden }
/// let cell = Linear::new(Hidden(4), Hidden(4), &mut Rng::new(0), &Cpu);
/// let (x, start) = (Float::ones((Seq(100), Hidden(4)), &Cpu), Float::zeros((Hidden(4),), &Cpu));
/// let (last, ()) = checkpoint_scan(&cell, Seq, &x, start, |cell, h, x| ((cell.forward(&h) + x).tanh(), ()))?;
/// assert!(last.sum_all().backward()?.get(&cell.weight).is_some());
/// # Ok::<(), dimwise::Error>(())
/// ```
///
/// # Errors
/// As for [`scan`](crate::autograd::scan) and for [`checkpoint`].
///
/// # Panics
/// As for [`scan`](crate::autograd::scan).
#[track_caller]
pub fn checkpoint_scan<M, S, In, At, A, State, Out, R>(
    module: &M,
    _axis: S,
    inputs: In,
    state: State,
    step: impl Fn(&M, State, &In::Item) -> R + Send + Sync + 'static,
) -> Result<(State, Out::Stacked)>
where
    M: Module + Clone + Send + Sync + 'static,
    S: Selector + Along,
    In: Mapped<S::Key, At, A>,
    A: Dim,
    State: Bundle,
    Out: Stacks<(A,)>,
    R: Stepped<State, Outputs = Out>,
{
    scan_in_segments(module, stand_in_for, inputs, state, step)
}

/// A clone has parameters and random numbers of its own, but the second run needs the original's.
fn stand_in_for<M: Module + Clone>(module: &M) -> Result<M> {
    with_parameters(module, &Vec::from_iter(module.parameters().into_iter().map(|(_, param)| param.value())))
}
