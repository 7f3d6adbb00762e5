//! Trading time for memory: a stretch of the graph is dropped, and recorded again when its derivative is needed.

use super::{
    fingerprint::Fingerprint,
    region::{Region, call_user},
};
use crate::{
    base::{DType, Result, Shape, ensure},
    raw::{
        Draws, DynTensor, Site, is_grad_enabled, op,
        tape::{Call, Derivative, Edge, Order, Push, Recording, Saved, Step, Tangents, Targets, UserCode, walk},
        transform::Nesting,
    },
};
use std::{
    collections::{BTreeSet, HashMap, HashSet},
    sync::Arc,
};

type Recompute = dyn Fn() -> Result<Vec<DynTensor>> + Send + Sync;

/// The level of a tensor's outermost layer. Each has a tape of its own, and so gets a node of its own.
type Depth = Option<Order>;

/// Gives what `first` gives, from a node that keeps only `again`, which must compute the same.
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
    let nesting = Nesting::current();
    let again: Arc<Recompute> = Arc::new(move || nesting.resume(|| draws.replay(&again)));
    let mut origins = HashMap::new();
    for depth in BTreeSet::from_iter(outputs.iter().flat_map(DynTensor::parts).map(depth_of)) {
        let parts = parts_at(depth, &outputs);
        let boundary = region.boundary(&parts);
        let mut results = Vec::from_iter(parts.iter().map(DynTensor::untracked));
        if !boundary.is_empty() {
            let (first, user_code) = (FirstRun::new(&parts, &boundary)?, region.user_code(&parts));
            let rule = Checkpoint { again: again.clone(), depth, first, user_code, bytes: region.bytes(&parts) };
            Recording::from_edges(boundary).finish(Some(Call::new(Arc::new(rule))), &mut results);
        }
        origins.insert(depth, results.into_iter());
    }
    let mut origin = |part: &DynTensor| origins.get_mut(&depth_of(part))?.next()?.origin().cloned();
    Ok(outputs.iter().map(|output| output.with_origins(&mut output.parts().into_iter().map(&mut origin))).collect())
}

fn depth_of(tensor: &DynTensor) -> Depth {
    tensor.layer().map(|layer| layer.level.order())
}

fn parts_at(depth: Depth, outputs: &[DynTensor]) -> Vec<DynTensor> {
    outputs.iter().flat_map(DynTensor::parts).filter(|part| depth_of(part) == depth).cloned().collect()
}

/// Its operands are whatever tracked tensors the function used.
struct Checkpoint {
    again: Arc<Recompute>,
    depth: Depth,
    first: FirstRun,
    user_code: UserCode,
    bytes: usize,
}

impl Checkpoint {
    fn recorded_again(&self) -> Result<(Region, Vec<DynTensor>)> {
        let region = Region::begin();
        let outputs = call_user(true, || self.first.confirmed(region, parts_at(self.depth, &(self.again)()?)))?;
        Ok((region, outputs))
    }
}

impl Derivative for Checkpoint {
    fn reverse(&self, _: Saved, step: &mut Step) -> Result<()> {
        let (region, outputs) = self.recorded_again()?;
        let operands: HashMap<_, _> = self.first.boundary.iter().map(Edge::key).zip(0..).collect();
        let seeded = outputs.into_iter().zip(&mut step.gradients);
        let roots = seeded.filter_map(|(output, seed)| Some((output.origin()?.clone(), seed.take()?))).collect();
        let wanted = Vec::from_iter(
            self.first.boundary.iter().filter(|edge| step.wanted(operands[&edge.key()]).is_some()).cloned(),
        );
        let gradients = walk(roots, Targets::Boundary(&wanted, region.start), step.inner_options())?;
        gradients.into_iter().try_for_each(|(edge, gradient)| step.give(operands[&edge.key()], |_| Ok(gradient)))
    }

    fn forward(&self, _: Saved, push: Push) -> Result<Tangents> {
        let (region, outputs) = self.recorded_again()?;
        let given = self.first.boundary.iter().zip(push.tangents).filter_map(|(edge, tangent)| Some((edge, tangent?)));
        Ok(region.push(given, &outputs)?.into())
    }

    fn holds_values(&self) -> bool {
        true
    }

    fn working_bytes(&self, _: &Saved) -> usize {
        self.bytes
    }

    fn user_code(&self) -> UserCode {
        self.user_code
    }
}

/// What a second run is held against. If it computed something else, its gradients would be those of that.
struct FirstRun {
    site: Site,
    /// The node's operands, in order.
    boundary: Vec<Edge>,
    types: Vec<Option<(Shape, DType)>>,
    fingerprints: Vec<Option<Fingerprint>>,
}

impl FirstRun {
    fn new(outputs: &[DynTensor], boundary: &[Edge]) -> Result<FirstRun> {
        let fingerprint = |output: &DynTensor| output.dtype().is_float().then(|| Fingerprint::of(output)).transpose();
        Ok(FirstRun {
            site: Site::current(),
            boundary: boundary.to_vec(),
            types: float_types(outputs),
            fingerprints: outputs.iter().map(fingerprint).collect::<Result<_>>()?,
        })
    }

    fn confirmed(&self, region: Region, outputs: Vec<DynTensor>) -> Result<Vec<DynTensor>> {
        let (location, keys) =
            (self.site.location, |edges: &[Edge]| HashSet::<_>::from_iter(edges.iter().map(Edge::key)));
        ensure!(
            float_types(&outputs) == self.types && keys(&region.boundary(&outputs)) == keys(&self.boundary),
            Autograd,
            "the function checkpointed at {location} gave other shapes, or used other tensors, when it was run again"
        );
        let problem = || {
            format!(
                "the function checkpointed at {location} gave other values when it was run again. Keep what it \
                 changes, and any generator that it uses on another thread, in the module."
            )
        };
        let drift = region.drift(&outputs);
        let checked = |(output, first): (DynTensor, &Option<Fingerprint>)| match first {
            Some(first) if output.is_tracked() => output.unless(&first.differs_from(&output, drift)?, &problem),
            _ => Ok(output),
        };
        op(self.site.op, || outputs.into_iter().zip(&self.fingerprints).map(checked).collect())
    }
}

fn float_types(outputs: &[DynTensor]) -> Vec<Option<(Shape, DType)>> {
    outputs.iter().map(|output| output.dtype().is_float().then(|| (output.shape().into(), output.dtype()))).collect()
}
