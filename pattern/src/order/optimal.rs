//! The cheapest order, by dynamic programming over the subsets of the operands.

use super::volume;
use crate::Label;

/// A set of operands, one bit each.
type Subset = usize;

pub(super) fn order(operands: &[&[Label]], output: &[Label], sizes: &[usize]) -> Vec<(usize, usize)> {
    // The output counts as one more holder of its labels, which is in no subset.
    let mut holders: Vec<Subset> = vec![0; sizes.len()];
    for (index, labels) in operands.iter().chain([&output]).enumerate() {
        labels.iter().for_each(|&label| holders[label] |= 1 << index);
    }
    let keeps = |subset: Subset, label: Label| holders[label] & subset != 0 && holders[label] & !subset != 0;

    let everything: Subset = (1 << operands.len()) - 1;
    let mut cost = vec![0.0; everything + 1];
    let mut first_half: Vec<Subset> = vec![0; everything + 1];
    for subset in (1..=everything).filter(|subset| !subset.is_power_of_two()) {
        let cost_of = |left: Subset| {
            let right = subset ^ left;
            let involved = (0..sizes.len()).filter(|&label| keeps(left, label) || keeps(right, label));
            cost[left] + cost[right] + volume(involved, sizes)
        };
        let best = halves(subset).map(|left| (cost_of(left), left)).min_by(|a, b| a.0.total_cmp(&b.0));
        (cost[subset], first_half[subset]) = best.expect("two operands or more can be divided");
    }

    let mut pairs = Vec::new();
    list_pairs(everything, &first_half, operands.len(), &mut pairs);
    pairs
}

/// Each way to divide `subset` in two, as the half that lacks its last operand.
fn halves(subset: Subset) -> impl Iterator<Item = Subset> {
    let rest = subset ^ (1 << subset.ilog2());
    std::iter::successors(Some(rest), move |half| Some((half - 1) & rest).filter(|&next| next != 0))
}

/// Appends the pairs that make the product of `subset`, and gives that product's number.
fn list_pairs(subset: Subset, first_half: &[Subset], operand_count: usize, pairs: &mut Vec<(usize, usize)>) -> usize {
    if subset.is_power_of_two() {
        return subset.ilog2() as usize;
    }
    let left = list_pairs(first_half[subset], first_half, operand_count, pairs);
    let right = list_pairs(subset ^ first_half[subset], first_half, operand_count, pairs);
    pairs.push((left, right));
    operand_count + pairs.len() - 1
}
