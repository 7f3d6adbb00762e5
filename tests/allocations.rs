//! In a steady loop, the in-place ops allocate nothing, but for the few bytes that rayon takes to wake a thread.
//!
//! This is a binary of its own because it replaces the allocator.

use dimwise::{Result, prelude::*};
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use std::{
    alloc::System,
    sync::{Mutex, MutexGuard, PoisonError},
};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

dims! { Row, Column, Inner }

/// One that fits in a block, and one that is large enough to share among threads.
const SHAPES: [(Row, Column); 2] = [(Row(3), Column(5)), (Row(257), Column(1031))];

/// The count covers every thread, so the tests take turns.
fn take_turn(threads: usize) -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    Cpu::set_thread_count(threads);
    turn
}

/// Whether a loop over `step` settles into allocating at most `bytes` a step. The first rounds may trace programs,
/// start threads and size their scratch space.
fn settles_within(bytes: usize, mut step: impl FnMut()) -> bool {
    const STEPS: usize = 8;
    (0..10).any(|_round| {
        let region = Region::new(ALLOCATOR);
        (0..STEPS).for_each(|_| step());
        region.change().bytes_allocated <= bytes * STEPS
    })
}

macro_rules! assert_no_allocations {
    ($($step:expr;)*) => {$(
        assert!(settles_within(0, || $step), "`{}` keeps allocating", stringify!($step));
    )*};
}

#[test]
fn the_count_sees_a_new_tensor_and_a_copy_on_write() {
    let _turn = take_turn(1);
    let mut x = Float::ones(SHAPES[0], &Cpu);
    assert!(!settles_within(0, || drop(&x + 1.0)));
    assert!(!settles_within(0, || {
        let _shared = x.clone();
        x += 1.0;
    }));
}

#[test]
fn float_updates_allocate_nothing() {
    let _turn = take_turn(1);
    for ((rows, columns), dtype) in SHAPES.into_iter().flat_map(|dims| [(dims, F32), (dims, BF16)]) {
        let mut x = Float::ones((rows, columns), &Cpu).to_dtype(dtype);
        let (same, row) = (Float::ones((rows, columns), &Cpu), Float::ones((columns,), &Cpu));
        let transposed = Float::ones((columns, rows), &Cpu).transpose(Row, Column);
        assert_no_allocations! {
            x += &same;
            x -= &row;
            x *= 0.5;
            x /= &transposed;
            x.fill_(3.0);
            x.zero_();
            x.assign(&transposed);
            x.clamp_(-1.0, &row);
            x.clamp_min_(0.0);
            x.clamp_max_(&same);
            x.add_scaled_(&same, 0.1);
            x.sub_scaled_(&row, 0.1);
            x.floor_divide_(&row);
            x.trunc_divide_(2.0);
            x.remainder_(2.0);
            x.fmod_(2.0);
            x.slice_assign(s![1], &row);
            x.slice_assign(s![.., 0..4;2], 7.0);
        }
    }
}

#[test]
fn integer_and_mask_updates_allocate_nothing() {
    let _turn = take_turn(1);
    for dims in SHAPES {
        let (mut x, other) = (Int::ones(dims, &Cpu).to_dtype(I32), Int::ones(dims, &Cpu));
        let (mut mask, other_mask) = (Bool::ones(dims, &Cpu), Bool::zeros(dims, &Cpu));
        assert_no_allocations! {
            x += &other;
            x *= 3;
            x &= 0xff;
            x |= &other;
            x ^= &other;
            x.floor_divide_(2).unwrap();
            x.trunc_divide_(3).unwrap();
            mask &= &other_mask;
            mask |= true;
            mask ^= &other_mask;
        }
    }
}

#[test]
fn accumulating_products_allocates_nothing() {
    let _turn = take_turn(1);
    for (rows, columns) in SHAPES {
        let mut total = Float::zeros((rows, columns), &Cpu);
        let (left, right) = (Float::ones((rows, Inner(40)), &Cpu), Float::ones((Inner(40), columns), &Cpu));
        assert_no_allocations! {
            total.addmm_(&left, &right, 1.0, 0.5);
            total.addmm_(&left, &right, 2.0, 0.0);
        }
    }
}

#[test]
fn appending_allocates_only_when_the_room_grows() -> Result<()> {
    let _turn = take_turn(1);
    let step = Float::ones((Inner(2), Row(1), Column(8)), &Cpu);
    let mut cache = step.clone();
    let region = Region::new(ALLOCATOR);
    (1..4096).for_each(|_| cache.append_(&step, Row));
    let allocations = region.change().allocations;
    assert!(allocations < 200, "4095 rows took {allocations} allocations");
    assert_no_allocations! { cache.append_(&step, Row); }
    assert!(cache.eq(1.0).all_all().item::<bool>()?);
    Ok(())
}

#[test]
fn a_second_thread_adds_only_the_job_that_wakes_it() {
    const JOB_BYTES: usize = 16;
    let _turn = take_turn(2);
    let (mut x, other) = (Float::ones(SHAPES[1], &Cpu), Float::ones(SHAPES[1], &Cpu));
    assert!(settles_within(JOB_BYTES, || x += &other));
    assert!(settles_within(JOB_BYTES, || x.floor_divide_(&other)));
}
