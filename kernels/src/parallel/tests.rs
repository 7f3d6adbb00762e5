use std::panic::catch_unwind;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

use super::*;

fn assert_each_task_runs_once(tasks: usize) {
    let calls: Vec<_> = (0..tasks).map(|_| AtomicUsize::new(0)).collect();
    for_each(tasks, &|index| _ = calls[index].fetch_add(1, Relaxed));
    assert!(calls.iter().all(|count| count.load(Relaxed) == 1));
}

#[test]
fn each_task_runs_once_while_callers_compete_and_the_thread_count_changes() {
    thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| (0..2000).for_each(|round| assert_each_task_runs_once(round % 50)));
        }
        for count in [1, 4, 2, 3, 0] {
            set_thread_count(count);
            (0..200).for_each(assert_each_task_runs_once);
        }
    });
}

#[test]
fn a_task_may_start_a_job() {
    for_each(8, &|index| assert_each_task_runs_once(index));
}

#[test]
fn a_panic_reaches_the_caller_after_every_started_task_has_ended() {
    let running = AtomicUsize::new(0);
    let outcome = catch_unwind(|| {
        for_each(64, &|index| {
            assert!(index != 9, "task nine failed");
            running.fetch_add(1, Relaxed);
            thread::yield_now();
            running.fetch_sub(1, Relaxed);
        });
    });
    assert_eq!(outcome.unwrap_err().downcast_ref(), Some(&"task nine failed"));
    assert_eq!(running.load(Relaxed), 0);
    assert_each_task_runs_once(64);
}

#[test]
fn chunks_of_several_slices_line_up() {
    let (mut long, mut short) = ([0; 7], [0; 2]);
    for_each_chunk((chunks(&mut long, 3), Some(chunks(&mut short, 1))), |index, (long, short)| {
        long.fill(index + 1);
        short.unwrap().fill(index + 1);
    });
    assert_eq!((long, short), ([1, 1, 1, 2, 2, 2, 3], [1, 2]));
}

#[test]
fn ranges_cover_the_items() {
    for items in [0, 1, 1000, 100_001] {
        let total = AtomicUsize::new(0);
        for_each_range(items, items_per_task(items, 3), |range| _ = total.fetch_add(range.sum(), Relaxed));
        assert_eq!(total.into_inner(), (0..items).sum());
    }
}
