//! Grids, windows, blocks and shuffles at their edges, and the axis of a tensor of rank 0.

use super::{counting, ints, list, refusal, values};
use dimwise::{Result, prelude::*};

#[test]
fn the_one_element_of_rank_0_lies_along_axis_0() -> Result<()> {
    let x = ints(&[7], &[]);
    for axis in [0, -1] {
        let results = [x.sum_keep(&[axis]), x.cumsum(axis), x.flip(&[axis]), x.squeeze(axis), x.transpose(axis, 0)];
        for result in results.into_iter().chain([x.topk(1, axis).map(|(values, _)| values)]) {
            assert_close!(result?, x);
        }
    }
    assert!(x.sum(&[1]).is_err() && x.sum(&[0, -1]).is_err() && x.transpose(0, 1).is_err() && x.select(0, 0).is_err());
    assert_eq!(x.index_select(0, &list(&[0, -1]))?.shape(), [2]);
    Ok(())
}

#[test]
fn combinations_are_counted_before_they_are_listed() -> Result<()> {
    let x = counting(&[30]);
    assert_eq!(x.combinations(28, Replacement::Without)?.shape(), [435, 28]);
    assert_eq!(x.combinations(0, Replacement::With)?.shape(), [1, 0]);
    assert_eq!(list(&[]).combinations(2, Replacement::With)?.shape(), [0, 2]);
    assert!(refusal(x.combinations(1000, Replacement::With)).contains("too many ways to choose 1000 of 30"));
    assert!(refusal(counting(&[2, 2]).combinations(1, Replacement::With)).contains("needs a vector"));
    Ok(())
}

#[test]
fn the_indices_of_a_triangle_are_those_that_it_keeps() -> Result<()> {
    for (rows, columns) in [(3, 5), (5, 3)] {
        let all = counting(&[rows, columns]).ge(0)?;
        for offset in (-6..=6).chain([isize::MIN, isize::MAX]) {
            assert_close!(DynTensor::tril_indices(rows, columns, offset, &Cpu)?, all.tril(offset)?.nonzero()?.t()?);
            assert_close!(DynTensor::triu_indices(rows, columns, offset, &Cpu)?, all.triu(offset)?.nonzero()?.t()?);
        }
    }
    let side = 1 << 30;
    assert_eq!(values(DynTensor::tril_indices(side, side, 1 - side as isize, &Cpu)), [side as i64 - 1, 0]);
    assert!(refusal(DynTensor::triu_indices(usize::MAX, 2, 0, &Cpu)).contains("more elements than can be addressed"));
    Ok(())
}

#[test]
fn sizes_that_do_not_fit_are_refused() {
    let x = counting(&[2, 3, 4]);
    assert_eq!(refusal(x.unfold(1, 4, 1)), "unfold: a window of 4 does not fit axis 1 of (2, 3, 4)");
    assert_eq!(refusal(x.pixel_shuffle(2)), "pixel_shuffle: axis 0 of (2, 3, 4) is not a multiple of 4");
    assert_eq!(refusal(x.pixel_unshuffle(2)), "pixel_unshuffle: axis 1 of (2, 3, 4) is not a multiple of 2");
    assert_eq!(refusal(x.sum_to_size(&[2, 1])), "sum_to_size: (2, 1) does not stretch to (2, 3, 4)");
    assert!(refusal(x.diagonal_scatter(&list(&[1, 2]), 0, 0, 1)).contains("takes a source of shape (4, 2), not (2,)"));
    assert!(refusal(DynTensor::block_diag(&[&x])).contains("block 1 has more than two axes"));
    assert!(refusal(DynTensor::meshgrid(&[&list(&[1]), &x])).contains("tensor 2 must be a vector"));
    assert!(x.unfold(0, 1, 0).is_err() && x.channel_shuffle(0, 0).is_err() && x.pixel_shuffle(usize::MAX).is_err());
    assert!(x.split_every(0, 0).is_err() && x.split_evenly(0, 0).is_err() && x.unravel_index(&[0]).is_err());
    assert_eq!(values(list(&[1, 2, 3]).unfold(0, 2, usize::MAX)), [1, 2]);
    assert_eq!(values(list(&[1, 2, 3]).diff(usize::MAX, 0)), [0; 0]);
}

#[test]
fn counts_of_repeats_are_checked() -> Result<()> {
    let x = list(&[7, 8, 9]);
    assert_eq!(values(x.repeat_each(&list(&[0, 200, 100]).to_dtype(U8)?, 0, None)?.sum_all()), [2500]);
    assert_eq!(values(x.repeat_each(&list(&[2]), 0, Some(6))), [7, 7, 8, 8, 9, 9]);
    assert_eq!(values(list(&[]).repeat_each(&list(&[]), 0, None)), [0; 0]);
    assert_eq!(refusal(x.repeat_each(&list(&[1, -1, 1]), 0, None)), "repeat_each: a count is negative");
    assert_eq!(refusal(x.repeat_each(&list(&[1, 1, 1]), 0, Some(2))), "repeat_each: the counts do not add up to 2");
    assert!(refusal(x.repeat_each(&list(&[1, 1]), 0, None)).contains("does not stretch"));
    assert!(x.repeat_each(&list(&[i64::MAX, i64::MAX, 3]), 0, None).is_err());
    Ok(())
}
