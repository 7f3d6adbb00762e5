//! The order and the sizes of batches.

use super::*;
use dimwise::{optim::Batches, prelude::*};

fn epoch(batches: Batches<Batch>, number: u64) -> Vec<Vec<i64>> {
    batches.indices(number, &Cpu).map(|batch| batch.to_vec().unwrap()).collect()
}

#[test]
fn only_the_last_batch_is_short_or_dropped() {
    let batches = Batches::new(5, Batch(2));
    assert_eq!(epoch(batches, 0), [vec![0, 1], vec![2, 3], vec![4]]);
    assert_eq!(epoch(batches.drop_last(), 0), [[0, 1], [2, 3]]);
    assert!(epoch(Batches::new(0, Batch(2)).shuffled(&mut Rng::new(0)), 0).is_empty());
}

#[test]
fn each_epoch_is_its_own_repeatable_permutation() {
    let order = |seed, number| epoch(Batches::new(50, Batch(8)).shuffled(&mut Rng::new(seed)), number).concat();
    assert_eq!(order(0, 1), order(0, 1));
    assert_ne!(order(0, 1), order(0, 0));
    assert_ne!(order(0, 1), order(1, 0));
    let mut sorted = order(0, 1);
    sorted.sort();
    assert_eq!(sorted, Vec::from_iter(0..50));
}

#[test]
fn examples_may_lie_along_any_axis() {
    let data = tensor![[0, 1, 2], [10, 11, 12]];
    let last = Batches::new(3, Batch(2)).of(&data, Last, 0).last().unwrap();
    assert_eq!((last.dims(), last.to_vec::<i64>().unwrap()), ((Const::<2>, Batch(1)), vec![2, 12]));
}
