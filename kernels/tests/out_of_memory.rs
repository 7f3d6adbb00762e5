//! Kernels under an allocator that refuses large requests.

use std::alloc::{GlobalAlloc, Layout, System};

use dimwise_kernels::sort::Sortable;

const ROWS: usize = 100_000;

/// Grants room for an `i64` for each row, and no more.
struct Stingy;

// SAFETY: it either fails, or leaves the request to the system's allocator.
unsafe impl GlobalAlloc for Stingy {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        if layout.size() > 8 * ROWS { std::ptr::null_mut() } else { unsafe { System.alloc(layout) } }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: the system's allocator made this block.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Stingy = Stingy;

#[test]
fn a_sort_without_memory_is_an_error_and_a_selection_needs_little() {
    let (values, mut positions) = (Vec::from_iter(0..ROWS as i64), vec![0; ROWS]);
    assert!(i64::sort(&values, ROWS, 1, true, &mut positions).is_err());
    i64::sort(&values, ROWS, 1, true, &mut positions[..2]).unwrap();
    assert_eq!(positions[..2], [99_999, 99_998]);
}
