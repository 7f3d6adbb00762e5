//! Sharing a budget of bytes among a model's weights.
//!
//! Small errors add up: a weight costs its sensitivity times its type's squared error. All start at 4 bits, and then step up
//! in the order of what a step saves for each byte. So a small matrix gets more bits than a large one with the same job.

use super::roles::{Matrix, Role};
use dimwise::quantized::Scheme;
use std::collections::BTreeMap;

/// A type, and its squared error in ten-thousandths of the squared weights.
type Rung = (Scheme, f64);

/// For rows that are blocks of 256, and of 32. Each step saves less for a byte than the one before.
const WIDE: [Rung; 4] = [(Scheme::Q4_K, 50.0), (Scheme::Q5_K, 12.3), (Scheme::Q6_K, 2.9), (Scheme::Q8_0, 0.2)];
const NARROW: [Rung; 4] = [(Scheme::Q4_0, 69.0), (Scheme::Q5_0, 17.1), (Scheme::Q5_1, 11.4), (Scheme::Q8_0, 0.2)];
/// These are better for their size but slower to multiply by, so only a table that is looked up starts from them.
const WIDE_LOOKUP: Rung = (Scheme::IQ4_XS, 57.0);
const NARROW_LOOKUP: Rung = (Scheme::IQ4_NL, 56.0);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Budget {
    Lean,
    Ample,
}

impl Budget {
    /// What a weight brings to the pool: no more than llama.cpp gives it, on average, in Q4_0 and in Q4_K_M.
    fn bytes_for(self, matrix: &Matrix) -> u128 {
        let (count, is_wide) = (matrix.count, Scheme::Q4_K.fits(matrix.columns));
        let either = |wide, narrow| bytes(if is_wide { wide } else { narrow }, count);
        match (self, matrix.role) {
            (_, Role::Output) => either(Scheme::Q6_K, Scheme::Q8_0),
            (Budget::Lean, _) => bytes(Scheme::Q4_0, count),
            (Budget::Ample, Role::Value | Role::Down) => either(Scheme::Q4_K, Scheme::Q5_0) + count / 10,
            (Budget::Ample, _) => either(Scheme::Q4_K, Scheme::Q5_0),
        }
    }
}

/// Weights that get the same type.
struct Group<'a> {
    members: Vec<&'a Matrix>,
    ladder: [Rung; 4],
    rung: usize,
    /// Beside the others of its role.
    emphasis: f64,
}

impl Group<'_> {
    fn bytes_at(&self, rung: usize) -> u128 {
        self.members.iter().map(|matrix| bytes(self.ladder[rung].0, matrix.count)).sum()
    }

    fn price_of_leaving(&self, rung: usize) -> u128 {
        self.bytes_at(rung + 1) - self.bytes_at(rung)
    }
}

pub(super) fn schemes(matrices: &[Matrix], budget: Budget) -> BTreeMap<String, Scheme> {
    let matrices = Vec::from_iter(matrices.iter().filter(|matrix| Scheme::Q8_0.fits(matrix.columns)));
    let mut groups = grouped(&matrices);
    let mut totals = BTreeMap::<Role, f64>::new();
    groups.iter().for_each(|group| *totals.entry(group.members[0].role).or_default() += group.emphasis);

    let mut steps = Vec::new();
    for (index, group) in groups.iter().enumerate() {
        let role = group.members[0].role;
        let sensitivity = share_of_loss(role) * group.emphasis / totals[&role];
        for (rung, pair) in group.ladder.windows(2).enumerate() {
            steps.push((sensitivity * (pair[0].1 - pair[1].1) / group.price_of_leaving(rung) as f64, index, rung));
        }
    }
    steps.sort_by(|one, other| other.0.total_cmp(&one.0));

    let mut spare = matrices.iter().map(|matrix| budget.bytes_for(matrix)).sum::<u128>();
    spare -= groups.iter().map(|group| group.bytes_at(0)).sum::<u128>();
    for (_, index, rung) in steps {
        let group = &mut groups[index];
        if let Some(left) = spare.checked_sub(group.price_of_leaving(rung)).filter(|_| group.rung == rung) {
            (spare, group.rung) = (left, rung + 1);
        }
    }
    let chosen = groups.iter().map(|group| (&group.members, group.ladder[group.rung].0));
    chosen.flat_map(|(members, scheme)| members.iter().map(move |matrix| (matrix.name.clone(), scheme))).collect()
}

fn grouped<'a>(matrices: &[&'a Matrix]) -> Vec<Group<'a>> {
    let (mut depths, mut stacks) = (BTreeMap::new(), BTreeMap::<_, Vec<_>>::new());
    for &matrix in matrices {
        if let Some((stack, place)) = matrix.layer() {
            depths.entry(stack).and_modify(|last| *last = place.max(*last)).or_insert(place);
        }
        stacks.entry((matrix.stacked_name(), matrix.columns)).or_default().push(matrix);
    }
    let group = |members: Vec<&'a Matrix>| {
        let (first, is_wide) = (members[0], Scheme::Q4_K.fits(members[0].columns));
        let (mut ladder, lookup) = if is_wide { (WIDE, WIDE_LOOKUP) } else { (NARROW, NARROW_LOOKUP) };
        if first.role == Role::Lookup {
            ladder[0] = lookup;
        }
        let emphasis = first.layer().map_or(1.0, |(stack, place)| emphasis(first.role, place, depths[stack]));
        Group { members, ladder, rung: 0, emphasis }
    };
    stacks.into_values().map(group).collect()
}

/// Roughly what all the weights of a role add to the divergence of a model's predictions, if all have the same relative
/// error. They are rounded from the Fisher information of two sizes of SmolLM2 and of DistilGPT2.
fn share_of_loss(role: Role) -> f64 {
    match role {
        Role::Lookup => 2.0,
        Role::Merge => 4.0,
        Role::Query | Role::Other => 5.0,
        Role::Key => 8.0,
        Role::Value => 9.0,
        Role::Gate => 11.0,
        Role::Up => 17.0,
        Role::Attention => 22.0,
        Role::Down => 35.0,
        Role::Output => 50.0,
    }
}

/// Attention is about as sensitive at every depth. Perceptrons grow more so towards the output, and it is often an early
/// one that writes the few huge features on which later layers rely.
fn emphasis(role: Role, place: usize, last: usize) -> f64 {
    let factor = match role {
        Role::Gate | Role::Up | Role::Down if place == last => 8.0,
        Role::Gate | Role::Up | Role::Down if place == 0 => 3.0,
        Role::Down if place <= last.div_ceil(8) => 3.0,
        Role::Gate | Role::Up | Role::Down if place + 1 == last => 2.0,
        Role::Gate | Role::Up | Role::Down => 1.0,
        _ => return 1.0,
    };
    factor * (1.0 + place as f64 / (last as f64 + 1.0))
}

fn bytes(scheme: Scheme, count: u128) -> u128 {
    let (weights, bytes) = scheme.block().expect("a mix shares out GGUF's types");
    count / weights as u128 * bytes as u128
}
