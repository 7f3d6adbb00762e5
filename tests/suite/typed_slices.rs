//! `s![]`: its values are NumPy's, and its types follow the resize rule.

use crate::panics::panic_message;
use dimwise::prelude::*;

dims! { Batch, Seq, Head, Rgb = 3, HeadDim = 4 }

fn counting<D: Dims>(dims: D) -> Tensor<Int, D> {
    let count: usize = dims.sizes().as_ref().iter().product();
    Int::from_vec((0..count as i64).collect(), dims, &Cpu).unwrap()
}

fn values<D: Dims>(x: &Tensor<Int, D>) -> Vec<i64> {
    x.to_vec().unwrap()
}

/// Each range of `0..7` gives these values: as `Const<N>` on a fixed axis, and under its own name on a named one.
macro_rules! assert_ranges {
    ($([$($entry:tt)*] => [$($value:literal),*])*) => {$({
        const EXPECTED: &[i64] = &[$($value),*];
        let fixed: Tensor<Int, (Const<{ EXPECTED.len() }>,)> = counting((Const::<7>,)).slice(s![$($entry)*]);
        let named: Tensor<Int, (Seq,)> = counting((Seq(7),)).slice(s![..., $($entry)*]);
        assert_eq!([values(&fixed), values(&named)], [EXPECTED; 2], "{}", stringify!($($entry)*));
    })*};
}

#[test]
fn constant_ranges_compute_their_sizes() {
    const HALF: usize = 3;
    assert_ranges! {
        [..] => [0, 1, 2, 3, 4, 5, 6]
        [2..5] => [2, 3, 4]
        [2..=5] => [2, 3, 4, 5]
        [5..2] => []
        [7..] => []
        [4..] => [4, 5, 6]
        [..2] => [0, 1]
        [-2..] => [5, 6]
        [..-5] => [0, 1]
        [-4..-2] => [3, 4]
        [4..=-1] => [4, 5, 6]
        [2..-2] => [2, 3, 4]
        [-5..4] => [2, 3]
        [..;3] => [0, 3, 6]
        [1..;2] => [1, 3, 5]
        [-6..6;4] => [1, 5]
        [..;-1] => [6, 5, 4, 3, 2, 1, 0]
        [..;-4] => [6, 2]
        [5..1;-2] => [5, 3]
        [2..;-1] => [2, 1, 0]
        [2..=0;-1] => [2, 1, 0]
        [..=4;-1] => [6, 5, 4]
        [..-3;-1] => [6, 5]
        [-2..2;-2] => [5, 3]
        [4..-5;-1] => [4, 3]
        [2 * 2..const { HALF } + 3] => [4, 5]
        [-const { HALF }..] => [4, 5, 6]
    }
}

#[test]
fn run_time_entries_take_any_integer_and_clamp() {
    let x = counting((Const::<7>,));
    let (two, back, huge) = (2_u8, -2_i64, u64::MAX);
    let cut: Tensor<Int, (Dyn,)> = x.slice(s![two..back]);
    assert_eq!(values(&cut), [2, 3, 4]);
    assert_eq!(values(&x.slice(s![-two..huge])), [5, 6]);
    assert_eq!(values(&x.slice(s![..=huge;huge])), [0]);
    assert_eq!(values(&x.slice(s![..;back])), [6, 4, 2, 0]);
    assert_eq!([x.slice(s![back]), x.slice(s![-two]), x.slice(s![two + 3])].map(|one| values(&one)), [[5]; 3]);
    let (window, inclusive) = (1..3, ..=1_usize);
    assert_eq!((values(&x.slice(s![window])), values(&x.slice(s![inclusive]))), (vec![1, 2], vec![0, 1]));
    for position in 0..7 {
        assert_eq!(x.slice(s![position]).item::<i32>().unwrap(), position);
    }
    assert_eq!(counting((Seq(3),)).slice(s![1..100]).dims(), (Seq(2),));
}

#[test]
fn entries_meet_their_axes_on_both_sides_of_the_ellipsis() {
    let heads = Prod(Head(2), HeadDim);
    let x = counting((Batch(2), Seq(5), Rgb, heads));
    assert_eq!(x.slice(s![]).dims(), x.dims());
    assert_eq!(x.slice(s![1]).dims(), (Seq(5), Rgb, heads));
    assert_eq!(x.slice(s![None, 1, 2.., None]).dims(), (One, Seq(3), One, Rgb, heads));
    assert_eq!(
        x.slice(s![..1, ..., None, 1.., ..3, None]).dims(),
        (Batch(1), Seq(5), One, Const::<2>, Const::<3>, One)
    );
    assert_eq!(x.slice(s![0, 0, ..., ..;-1, 1..]).dims(), (Rgb, Dyn(7)));
    assert_eq!(values(&x.slice(s![1, ..., 2, -1])), [143, 167, 191, 215, 239]);
    assert_eq!(counting(()).slice(s![None]).dims(), (One,));
}

#[test]
fn the_last_axis_slices_at_any_rank() {
    fn rotated<D: Axes<Last = HeadDim>>(x: &Tensor<Int, D>) -> Tensor<Int, With<D, Const<2>>> {
        x.slice(s![..., 2..]) - x.slice(s![..., ..2]) * x.slice(s![..., 1..3])
    }
    fn first<D: Axes>(x: &Tensor<Int, D>) -> Tensor<Int, D::Lead> {
        x.slice(s![..., 0])
    }
    fn newest<B: Dim, T: Resizable>(x: &Tensor<Int, (B, T)>) -> Tensor<Int, (B, T)> {
        x.slice(s![.., 1..]).slice(s![.., -1..])
    }
    let x = counting((Batch(2), HeadDim));
    assert_eq!((values(&rotated(&x)), values(&first(&x))), (vec![2, 1, -14, -23], vec![0, 4]));
    assert_eq!(values(&newest(&x.with_axis(Last, Seq))), [3, 7]);
}

#[test]
fn entries_are_evaluated_once_from_left_to_right() {
    let mut calls = 0;
    let mut next = || {
        calls += 1;
        calls
    };
    let slice = s![next(), ..., next()..next() + 4;next()];
    let x = counting((Batch(2), Seq(8)));
    assert_eq!((values(&x.slice(slice)), calls), (vec![10, 14], 4));
    assert_eq!(x.as_dyn().slice(&slice).unwrap().to_vec::<i64>().unwrap(), [10, 14]);
}

#[test]
fn a_bad_run_time_entry_panics_at_the_caller() {
    let (x, zero) = (counting((Batch(2), Prod(Head(1), HeadDim))), 0);
    assert_eq!(
        panic_message(|| x.slice(s![2])),
        "slice: index 2 is out of range for axis Batch of (Batch=2, Head*HeadDim=4)"
    );
    assert!(panic_message(|| x.slice(s![..;zero])).contains("the step is 0 on axis Batch"));
    assert_eq!(
        panic_message(|| x.slice(s![.., ..6])),
        "slice: a constant range runs off its axis: (Batch=2, Head*HeadDim=4) has no slice of (Batch=2, 6)."
    );
}

#[test]
fn assignment_broadcasts_and_checks_named_sizes() {
    let mut x = counting((Seq(3), Rgb));
    let before = x.clone();
    x.slice_assign(s![1..], counting((Rgb,)));
    x.slice_assign(s![..;-2, 0], before.slice(s![..2, 2]));
    x.slice_assign(s![1, -1], -1);
    assert_eq!((values(&x), values(&before)), (vec![5, 1, 2, 0, 1, -1, 2, 1, 2], (0..9).collect()));

    let message = panic_message(|| x.slice_assign(s![1..], counting((Seq(1), Rgb))));
    assert!(message.starts_with("slice_assign: axis Seq is 2 on the left but 1 on the right"), "{message}");
    assert!(panic_message(|| x.slice_assign(s![3], 0)).starts_with("slice_assign: index 3 is out of range"));
}
