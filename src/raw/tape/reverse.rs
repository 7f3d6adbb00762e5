//! The backward pass: the order in which nodes run, and the sums of their gradients. Nothing here recurses.

use super::{Call, Edge, Node, Order, Slot, hooks, with_grad_mode};
use crate::{
    base::{Class, DType, Result, Scalar, ensure, error},
    ir::composite,
    raw::{DynTensor, Elementwise, Site, anomaly, profile::Span},
    sorting::sort_by_number,
};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::{SmallVec, smallvec};
use std::{collections::BinaryHeap, sync::Arc};

/// How a backward pass treats the graph. By default it frees saved values as it goes, and records nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[must_use]
pub struct GradOptions {
    retain: bool,
    record: bool,
}

impl GradOptions {
    /// The default options.
    pub fn new() -> GradOptions {
        GradOptions::default()
    }

    /// Keeps the saved values, so that another pass can go through the same graph.
    pub fn retain_graph(self) -> GradOptions {
        GradOptions { retain: true, ..self }
    }

    /// Records the pass itself, so that the gradients can be differentiated again. This retains the graph too.
    pub fn create_graph(self) -> GradOptions {
        GradOptions { retain: true, record: true }
    }
}

/// Whose gradients a walk gives.
#[derive(Clone, Copy)]
pub(crate) enum Targets<'a> {
    Leaves,
    Results(&'a [Edge]),
    /// Results from before a moment. The walk stops at them, since it is one step of a larger walk.
    Boundary(&'a [Edge], Order),
}

impl DynTensor {
    pub(crate) fn require_seed(&self, seed: &DynTensor) -> Result<()> {
        self.require("the output", &[Class::Float, Class::Complex])?;
        self.common_dtype(seed)?;
        seed.require("the seed", &[self.class()])?;
        let (own, given) = (self.describe(), seed.describe());
        ensure!(own.sizes == given.sizes, Shape, "the seed is {given}, but it must be {own}");
        self.fault().cloned().map_or(Ok(()), Err)
    }

    /// Where a backward pass from this tensor starts: one place for each plane.
    pub(crate) fn roots(&self, seed: &DynTensor) -> Result<Vec<(Edge, DynTensor)>> {
        self.require_seed(seed)?;
        self.planes().iter().zip(seed.planes()).map(|(plane, seed)| plane.root(seed)).collect()
    }

    fn root(&self, seed: &DynTensor) -> Result<(Edge, DynTensor)> {
        let origin = self.origin().ok_or_else(|| {
            error!(
                Autograd,
                "the output is not tracked: it depends on no tensor marked with `requires_grad`, it was computed under \
                 `no_grad`, or it is a gradient taken without `create_graph`"
            )
        })?;
        Ok((origin.clone(), seed.clone()))
    }
}

/// The gradients, with respect to `inputs`, of the sum of each output times its seed.
pub(crate) fn gradients_of(
    seeded: &[(&DynTensor, &DynTensor)],
    inputs: &[&DynTensor],
    options: GradOptions,
) -> Result<Vec<DynTensor>> {
    let mut roots = Vec::new();
    for (output, seed) in seeded {
        roots.extend(output.roots(seed)?);
    }
    let untracked = |position: usize| {
        let (number, shape) = (position + 1, inputs[position].describe());
        error!(
            Autograd,
            "input {number}, of shape {shape}, is not tracked. Call `requires_grad` on it before using it."
        )
    };
    let planes = inputs.iter().enumerate().flat_map(|(position, input)| input.planes().iter().zip([position; 2]));
    let targets = planes.map(|(plane, position)| plane.origin().cloned().ok_or_else(|| untracked(position)));
    let targets = targets.collect::<Result<Vec<_>>>()?;
    let found = walk(roots, Targets::Results(&targets), options)?;
    let found: FxHashMap<_, _> = found.iter().map(|(edge, gradient)| (edge.key(), gradient)).collect();

    let gradient = |target: &Edge| {
        let gradient = found.get(&target.key()).map_or_else(|| target.slot().zeros(), |&found| Ok(found.clone()))?;
        // A constant gradient is tracked too. Then its own derivative is zero, while forgetting to record is an error.
        if options.record { gradient.anchored() } else { Ok(gradient) }
    };
    let mut gradients = targets.iter().map(gradient).collect::<Result<Vec<_>>>()?.into_iter();
    Ok(inputs.iter().map(|input| input.with_planes(&mut gradients)).collect())
}

/// Sends each seed back from its edge, and gives the gradients that reach the targets.
pub(crate) fn walk(
    roots: Vec<(Edge, DynTensor)>,
    targets: Targets,
    options: GradOptions,
) -> Result<Vec<(Edge, DynTensor)>> {
    anomaly::require_none()?;
    let mut walk = Walk::plan(&roots, targets, options)?;
    with_grad_mode(options.record, || {
        for (edge, seed) in roots {
            walk.accumulate(&edge, seed)?;
        }
        walk.run()
    })
}

/// A node that lies on a path to a target.
struct Visit {
    node: Arc<Node>,
    /// For each result, its gradient so far.
    totals: Totals,
    /// How many edges into this node have yet to deliver.
    waiting: usize,
    /// Whether a target lies beyond this node, so that its rule must run.
    leads_on: bool,
    is_root: bool,
}

type Totals = SmallVec<[Option<DynTensor>; 1]>;

impl Visit {
    /// A total is kept in at least f32 until its last term, or it would stall: in bf16, 256 + 1 is 256.
    fn total_dtype(&self, slot: &Slot) -> DType {
        let dtype = DType::from(slot.dtype);
        if self.waiting > 1 { dtype.accumulator() } else { dtype }
    }

    /// Gives each complete total the precision of its result.
    fn round_totals(&mut self) -> Result<()> {
        for (total, slot) in self.totals.iter_mut().zip(&self.node.outputs) {
            if let (Some(total), Some(slot)) = (total, slot) {
                *total = total.in_precision(slot.dtype.into())?;
            }
        }
        Ok(())
    }
}

struct Walk {
    visits: FxHashMap<Order, Visit>,
    /// `None` for every leaf.
    targets: Option<FxHashSet<(Order, usize)>>,
    /// Nodes before this one belong to an enclosing walk.
    floor: Option<Order>,
    options: GradOptions,
    #[cfg(feature = "linalg")]
    usage: super::usage::Usage,
}

impl Walk {
    /// Finds the nodes to visit. It refuses a freed graph before any more of it is freed.
    fn plan(roots: &[(Edge, DynTensor)], targets: Targets, options: GradOptions) -> Result<Walk> {
        let (targets, floor) = match targets {
            Targets::Leaves => (None, None),
            Targets::Results(edges) => (Some(edges), None),
            Targets::Boundary(edges, start) => (Some(edges), Some(start)),
        };
        // No node older than every target can depend on one.
        let oldest = targets.and_then(|targets| targets.iter().map(|target| target.node.order).min());
        let mut frontier: Vec<&Arc<Node>> = roots.iter().map(|(edge, _)| &edge.node).collect();
        let (mut seen, mut reached) = (FxHashSet::default(), Vec::new());
        while let Some(node) = frontier.pop() {
            if oldest.is_none_or(|oldest| node.order >= oldest) && seen.insert(node.order) {
                reached.push(node);
                frontier.extend(edges_within(node, floor).map(|edge| &edge.node));
            }
        }
        sort_by_number(&mut reached, |node| node.order.number());

        let targets = targets.map(|targets| targets.iter().map(Edge::key).collect());
        let mut walk = Walk {
            visits: FxHashMap::with_capacity_and_hasher(reached.len(), Default::default()),
            targets,
            floor,
            options,
            #[cfg(feature = "linalg")]
            usage: Default::default(),
        };
        for node in reached {
            let mut leads_on = false;
            for edge in edges_within(node, floor) {
                if walk.wants(edge) {
                    walk.visit(edge).waiting += 1;
                    leads_on = true;
                }
            }
            match leads_on.then(|| node.call()).as_deref() {
                Some(None) => return Err(node.already_freed()),
                #[cfg(feature = "linalg")]
                Some(Some(call)) => walk.usage.follow(node, call)?,
                _ => {}
            }
            if leads_on || (0..node.outputs.len()).any(|output| walk.is_target(node, output)) {
                let totals = smallvec![None; node.outputs.len()];
                walk.visits
                    .insert(node.order, Visit { node: node.clone(), totals, waiting: 0, leads_on, is_root: false });
            }
        }
        for (edge, _) in roots {
            walk.visits.entry(edge.node.order).and_modify(|visit| visit.is_root = true);
            #[cfg(feature = "linalg")]
            walk.usage.mark(edge)?;
        }
        Ok(walk)
    }

    fn is_target(&self, node: &Node, output: usize) -> bool {
        self.targets.as_ref().map_or(node.leaf.is_some(), |targets| targets.contains(&(node.order, output)))
    }

    fn wants(&self, edge: &Edge) -> bool {
        self.visits.get(&edge.node.order).is_some_and(|visit| visit.leads_on || self.is_target(&edge.node, edge.output))
    }

    fn visit(&mut self, edge: &Edge) -> &mut Visit {
        self.visits.get_mut(&edge.node.order).expect("only a wanted edge is visited")
    }

    fn run(mut self) -> Result<Vec<(Edge, DynTensor)>> {
        // Leaves go first, as soon as they are complete. Otherwise the latest goes first, which frees memory soonest.
        let priority = |visit: &Visit| (visit.node.leaf.is_some(), visit.node.order);
        let mut ready: BinaryHeap<_> = self.visits.values().filter(|visit| visit.waiting == 0).map(priority).collect();
        let mut found = Vec::new();
        while let Some((_, order)) = ready.pop() {
            let mut visit = self.visits.remove(&order).expect("a node is ready only once");
            visit.round_totals()?;
            let node = visit.node.clone();
            if self.floor.is_none_or(|floor| order > floor) {
                hooks::run(&node, &mut visit.totals, self.targets.is_none())?;
            }
            for (output, total) in visit.totals.iter().enumerate().filter(|&(output, _)| self.is_target(&node, output))
            {
                found.extend(total.clone().map(|total| (Edge { node: node.clone(), output }, total)));
            }
            if visit.leads_on {
                self.run_rule(visit)?;
            }
            for edge in edges_within(&node, self.floor) {
                if self.wants(edge) {
                    let input = self.visit(edge);
                    input.waiting -= 1;
                    ready.extend((input.waiting == 0).then(|| priority(input)));
                }
            }
        }
        Ok(found)
    }

    fn run_rule(&mut self, Visit { node, totals, is_root, .. }: Visit) -> Result<()> {
        let mut kept = node.call();
        // Freeing the root even when it holds nothing makes a second pass from it an error every time.
        let holds_values = |call: &Call| call.saved.has_tensors() || call.rule.holds_values();
        let frees = !self.options.retain && (is_root || kept.as_ref().is_some_and(holds_values));
        let Call { rule, saved } =
            if frees { kept.take() } else { kept.clone() }.ok_or_else(|| node.already_freed())?;
        drop(kept);
        if totals.iter().all(Option::is_none) {
            return Ok(());
        }
        let (_entered, _span) = (Site::enter(Some(node.site)), Span::begin(node.site.op, true));
        rule.reverse(saved.with_origin(&node), &mut Step { node: &node, gradients: totals, walk: self })?;
        if anomaly::is_watching() {
            let total = |edge: &Edge| self.visits.get(&edge.node.order)?.totals[edge.output].as_ref();
            anomaly::rule_ended(node.site, node.inputs.iter().flatten().filter_map(total))?;
        }
        Ok(())
    }

    /// Adds to the gradient of `edge`, undoing any broadcast, promotion or move on the way.
    fn accumulate(&mut self, edge: &Edge, gradient: DynTensor) -> Result<()> {
        if !self.wants(edge) {
            return Ok(());
        }
        let slot = edge.slot();
        let gradient = if slot.fits(&gradient) {
            gradient
        } else {
            gradient.summed_to(&slot.shape, slot.dtype.into())?.moved(&slot.device)?
        };
        // A tracked seed, or a saved operand handed on as it is, must not drag its graph into a plain gradient.
        let gradient = if gradient.is_tracked() && !self.options.record { gradient.untracked() } else { gradient };
        let visit = self.visit(edge);
        let (dtype, total) = (visit.total_dtype(slot), &mut visit.totals[edge.output]);
        *total = Some(match total.take() {
            Some(total) => {
                let sum = composite!(Float, |total, term| total + term);
                Elementwise::new(sum, &mut [total.into(), gradient.into()])?.storing(dtype).run()?
            }
            None => gradient,
        });
        Ok(())
    }
}

fn edges_within(node: &Node, floor: Option<Order>) -> impl Iterator<Item = &Edge> {
    node.inputs.iter().flatten().filter(move |_| floor.is_none_or(|floor| node.order > floor))
}

/// What a gradient rule works with: one node, the gradients of its results, and the way on to its operands.
pub(crate) struct Step<'a> {
    pub node: &'a Arc<Node>,
    /// For each result, its gradient if any reached it. At least one did.
    pub gradients: Totals,
    walk: &'a mut Walk,
}

impl<'a> Step<'a> {
    /// Takes the gradient of a node's only result.
    pub fn gradient(&mut self) -> DynTensor {
        self.gradients[0].take().expect("a rule runs only if a gradient reached it")
    }

    /// The options of a pass that a rule makes as a part of this one.
    pub fn inner_options(&self) -> GradOptions {
        GradOptions { retain: self.walk.options.record, ..self.walk.options }
    }

    /// For each column of this result of a decomposition, whether the pass's output is computed from it.
    #[cfg(feature = "linalg")]
    pub fn used_columns(&self, output: usize) -> Result<DynTensor> {
        self.walk.usage.columns(&Edge { node: self.node.clone(), output })
    }

    /// What the gradient of an operand must be like, if it is wanted.
    pub fn wanted(&self, operand: usize) -> Option<&'a Slot> {
        self.edge(operand).map(Edge::slot)
    }

    /// Delivers an operand's gradient, computing it only if it is wanted. It may be broadcast and in any precision.
    pub fn give(&mut self, operand: usize, gradient: impl FnOnce(&Slot) -> Result<DynTensor>) -> Result<()> {
        self.edge(operand).map_or(Ok(()), |edge| self.walk.accumulate(edge, gradient(edge.slot())?))
    }

    /// Lets `add` change an operand's gradient so far, so that a few elements of a large tensor cost little.
    pub fn add_in_place(&mut self, operand: usize, add: impl FnOnce(DynTensor) -> Result<DynTensor>) -> Result<()> {
        let Some(edge) = self.edge(operand) else { return Ok(()) };
        let (slot, visit) = (edge.slot(), self.walk.visit(edge));
        let (dtype, total) = (visit.total_dtype(slot), &mut visit.totals[edge.output]);
        let so_far = match total.take() {
            Some(narrow) if narrow.dtype().size_in_bytes() < dtype.size_in_bytes() => narrow.in_precision(dtype)?,
            Some(so_far) => so_far,
            None => DynTensor::filled(&slot.shape, Scalar::Int(0), dtype, &slot.device)?,
        };
        *total = Some(add(so_far)?);
        Ok(())
    }

    fn edge(&self, operand: usize) -> Option<&'a Edge> {
        self.node.inputs.get(operand)?.as_ref().filter(|edge| self.walk.wants(edge))
    }
}
