//! Trading time for memory: a stretch of the graph is dropped, and recorded again when its gradient is needed.

use super::{
    GradOptions,
    region::{Region, call_user},
    walk::{Step, Targets, walk},
};
use crate::{
    base::{Result, ensure},
    raw::{
        Draws, DynTensor, is_grad_enabled,
        tape::{Edge, Op, Recompute, Recording},
    },
};
use std::{collections::HashMap, sync::Arc};

/// Gives what `first` gives, as the results of one node that keeps only `again`, which must compute the same.
pub(crate) fn checkpoint(
    first: &mut dyn FnMut() -> Result<Vec<DynTensor>>,
    again: Box<Recompute>,
) -> Result<Vec<DynTensor>> {
    if !is_grad_enabled() {
        return call_user(false, first);
    }
    // The first run is recorded too, to learn which tracked tensors it uses, however it came by them.
    let region = Region::begin();
    let (outputs, draws) = Draws::record(|| call_user(true, first));
    let outputs = outputs?;
    ensure!(
        !region.has_leaves(&outputs),
        Autograd,
        "the function makes a tracked leaf of its own, which running it again would replace. Make that outside."
    );
    let boundary = region.boundary(&outputs);
    let mut outputs: Vec<_> = outputs.iter().map(DynTensor::detach).collect();
    if !boundary.is_empty() {
        Recording::from_edges(boundary).finish(Op::Checkpoint { again: Arc::from(again), draws }, &mut outputs);
    }
    Ok(outputs)
}

pub(super) fn backward(step: &mut Step, again: Arc<Recompute>, draws: &Draws) -> Result<()> {
    let (node, region) = (step.node, Region::begin());
    let outputs = draws.replay(|| call_user(true, &*again))?;
    drop(again);

    let operands: HashMap<_, _> = node.inputs.iter().flatten().enumerate().map(|(i, edge)| (edge.key(), i)).collect();
    let float_shapes = outputs.iter().map(|output| output.dtype().is_float().then(|| output.shape()));
    let same_shapes = float_shapes.eq(node.outputs.iter().map(|slot| slot.as_ref().map(|slot| &slot.shape[..])));
    let boundary = region.boundary(&outputs);
    ensure!(
        same_shapes
            && boundary.len() == operands.len()
            && boundary.iter().all(|edge| operands.contains_key(&edge.key())),
        Autograd,
        "the function checkpointed at {} gave other shapes, or used other tensors, when it was run again",
        node.site.location
    );

    let seeded = outputs.into_iter().zip(&mut step.gradients);
    let roots = seeded.filter_map(|(output, seed)| Some((output.origin()?.clone(), seed.take()?))).collect();
    let wanted: Vec<Edge> = boundary.into_iter().filter(|edge| step.wanted(operands[&edge.key()]).is_some()).collect();
    let options = if step.is_recorded() { GradOptions::new().create_graph() } else { GradOptions::new() };
    let gradients = walk(roots, Targets::Boundary(&wanted, region), options)?;
    gradients.into_iter().try_for_each(|(edge, gradient)| step.give(operands[&edge.key()], |_| Ok(gradient)))
}
