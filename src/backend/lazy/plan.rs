//! The kernels that do some work, and a cache of them by the work's structure.

use super::{
    LazyStats,
    call::{Call, ValueId},
    fuse::fuse,
    graph::Work,
};
use std::{collections::HashMap, sync::Arc};

/// The most plans that a stream keeps.
const MOST_PLANS: usize = 256;
/// The most calls in those plans together.
const MOST_PLANNED_CALLS: usize = 32 << 10;

/// All that a plan depends on. Data, numbers and seeds are no part of it.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Structure {
    pub calls: Vec<Call>,
    /// For each value, whether one of the calls makes it and it has to outlast them.
    pub kept: Vec<bool>,
}

/// One call to the inner device.
pub(super) struct Planned {
    pub call: Call,
    /// The recorded calls that it stands for, in order.
    pub members: Vec<usize>,
    /// The values that it is the last kernel to touch.
    pub dying: Vec<ValueId>,
}

impl Structure {
    pub fn of(work: &Work) -> Structure {
        let mut kept = vec![false; work.kept.len()];
        work.graph.calls.iter().flat_map(Call::writes).for_each(|value| kept[value] = work.kept[value]);
        Structure { calls: work.graph.calls.clone(), kept }
    }

    pub fn plan(&self) -> Vec<Planned> {
        let mut kernels = fuse(self);
        let mut touched_later = vec![false; self.kept.len()];
        for Planned { call, dying, .. } in kernels.iter_mut().rev() {
            let is_last_touch = |&value: &ValueId| !std::mem::replace(&mut touched_later[value], true);
            dying.extend(call.reads().chain(call.writes()).filter(is_last_touch));
        }
        kernels
    }
}

/// The plans that were used last.
#[derive(Default)]
pub(super) struct PlanCache {
    /// Each plan, with the time of its last use.
    plans: HashMap<Structure, (Arc<[Planned]>, u64)>,
    time: u64,
}

impl PlanCache {
    pub fn plan(&mut self, work: &Work, stats: &mut LazyStats) -> Arc<[Planned]> {
        let structure = Structure::of(work);
        self.time += 1;
        if let Some((plan, last_used)) = self.plans.get_mut(&structure) {
            *last_used = self.time;
            stats.plans_reused += 1;
            return plan.clone();
        }
        stats.plans_made += 1;
        self.make_room(structure.calls.len());
        let plan: Arc<[Planned]> = structure.plan().into();
        self.plans.insert(structure, (plan.clone(), self.time));
        plan
    }

    fn make_room(&mut self, calls: usize) {
        while let Some(oldest) = self.plans.values().map(|&(_, last_used)| last_used).min() {
            let planned: usize = self.plans.keys().map(|structure| structure.calls.len()).sum();
            if self.plans.len() < MOST_PLANS && planned + calls <= MOST_PLANNED_CALLS {
                break;
            }
            self.plans.retain(|_, (_, last_used)| *last_used != oldest);
        }
    }
}
