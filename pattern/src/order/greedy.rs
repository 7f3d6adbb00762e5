//! An order for many operands: always multiply the pair that frees the most memory.

use super::volume;
use crate::Label;
use std::collections::{BTreeSet, BinaryHeap};
use std::{cmp::Reverse, mem};

/// How many other holders of each of its labels a tensor is weighed against. Without a bound, a label that every
/// operand has would make the search quadratic.
const MAX_PARTNERS: usize = 32;

pub(super) fn order(operands: &[&[Label]], output: &[Label], sizes: &[usize]) -> Vec<(usize, usize)> {
    let mut network = Network {
        sizes,
        output: output.iter().copied().collect(),
        tensors: Vec::new(),
        holders: vec![BTreeSet::new(); sizes.len()],
        by_volume: BTreeSet::new(),
        candidates: BinaryHeap::new(),
    };
    operands.iter().for_each(|labels| network.add(labels.iter().copied().collect()));
    (0..operands.len()).for_each(|tensor| network.propose_partners(tensor));

    let mut pairs = Vec::new();
    while let Some((left, right)) = network.best_pair() {
        let product = network.product_labels(left, right).collect();
        network.remove(left);
        network.remove(right);
        network.add(product);
        network.propose_partners(network.tensors.len() - 1);
        pairs.push((left, right));
    }
    pairs
}

struct Network<'a> {
    sizes: &'a [usize],
    output: BTreeSet<Label>,
    /// The labels of each operand and product, until it is multiplied.
    tensors: Vec<Option<BTreeSet<Label>>>,
    /// The remaining tensors that hold each label.
    holders: Vec<BTreeSet<usize>>,
    /// The remaining tensors, from the smallest.
    by_volume: BTreeSet<(i128, usize)>,
    /// Pairs that share a label, by how much memory grows if they are multiplied. Some are out of date.
    candidates: BinaryHeap<Reverse<(i128, usize, usize)>>,
}

impl Network<'_> {
    fn labels(&self, tensor: usize) -> impl Iterator<Item = Label> {
        self.tensors[tensor].iter().flatten().copied()
    }

    /// Saturates far above any tensor that could exist, and far below where sums of a few would overflow.
    fn volume(&self, labels: impl Iterator<Item = Label>) -> i128 {
        volume(labels, self.sizes).min(1e36) as i128
    }

    fn add(&mut self, labels: BTreeSet<Label>) {
        let tensor = self.tensors.len();
        for &label in &labels {
            self.holders[label].insert(tensor);
        }
        self.by_volume.insert((self.volume(labels.iter().copied()), tensor));
        self.tensors.push(Some(labels));
    }

    fn remove(&mut self, tensor: usize) {
        self.by_volume.remove(&(self.volume(self.labels(tensor)), tensor));
        for label in mem::take(&mut self.tensors[tensor]).into_iter().flatten() {
            self.holders[label].remove(&tensor);
        }
    }

    fn product_labels(&self, left: usize, right: usize) -> impl Iterator<Item = Label> {
        let right_only = self.labels(right).filter(move |&label| !self.holders[label].contains(&left));
        self.labels(left).chain(right_only).filter(move |label| {
            self.output.contains(label) || self.holders[*label].iter().any(|&other| other != left && other != right)
        })
    }

    /// Weighs `tensor` against earlier tensors that share a label with it.
    fn propose_partners(&mut self, tensor: usize) {
        let nearest = |label: Label| self.holders[label].range(..tensor).rev().take(MAX_PARTNERS).copied();
        let partners: BTreeSet<usize> = self.labels(tensor).flat_map(nearest).collect();
        for partner in partners {
            let freed = self.volume(self.labels(partner)) + self.volume(self.labels(tensor));
            let growth = self.volume(self.product_labels(partner, tensor)) - freed;
            self.candidates.push(Reverse((growth, partner, tensor)));
        }
    }

    /// The best pair that shares a label, or else the two smallest tensors.
    fn best_pair(&mut self) -> Option<(usize, usize)> {
        while let Some(Reverse((_, left, right))) = self.candidates.pop() {
            if self.tensors[left].is_some() && self.tensors[right].is_some() {
                return Some((left, right));
            }
        }
        let mut smallest = self.by_volume.iter().map(|&(_, tensor)| tensor);
        smallest.next().zip(smallest.next())
    }
}
