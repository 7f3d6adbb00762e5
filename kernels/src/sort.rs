//! Stable sorting down the columns of matrices. NaN is greater than everything, and the two zeros are equal.
//!
//! ```
//! use dimwise_kernels::sort::Sortable;
//!
//! let mut positions = [0; 4];
//! f32::sort(&[2.0, f32::NAN, -1.0, 2.0], 4, 1, false, &mut positions);
//! assert_eq!(positions, [2, 0, 3, 1]);
//! ```

use std::ops::{BitOr, Shl};

/// The types that can be sorted: `f32`, `f64`, `i64` and `u8`.
pub trait Sortable: bytemuck::Pod + Send + Sync {
    /// Gives the rows in the order that sorts each column of the matrices that follow one another in `values`.
    ///
    /// # Panics
    /// If a size is zero or the lengths differ.
    fn sort(values: &[Self], rows: usize, columns: usize, descending: bool, positions: &mut [i64]);
}

macro_rules! sortable {
    ($($type:ident: |$value:ident| $key:expr;)*) => {$(
        impl Sortable for $type {
            fn sort(values: &[$type], rows: usize, columns: usize, descending: bool, positions: &mut [i64]) {
                assert_eq!(values.len(), positions.len(), "a sort gives one position for each value");
                let key = |$value: $type| u64::from(if descending { !($key) } else { $key });
                if size_of::<$type>() <= 4 && u32::try_from(rows).is_ok() {
                    sort(values, rows, columns, positions, key, |entry: u64| i64::from(entry as u32));
                } else {
                    sort(values, rows, columns, positions, key, |entry: u128| entry as i64);
                }
            }
        }
    )*};
}

/// An unsigned integer that orders as the float does. Adding zero makes a negative zero positive.
macro_rules! float_key {
    ($value:ident as $key:ident) => {
        match ($value + 0.0).to_bits() {
            _ if $value.is_nan() => $key::MAX,
            negative if negative >> ($key::BITS - 1) == 1 => !negative,
            positive => positive | 1 << ($key::BITS - 1),
        }
    };
}

sortable! {
    f32: |value| float_key!(value as u32);
    f64: |value| float_key!(value as u64);
    i64: |value| value.cast_unsigned() ^ (1 << 63);
    u8: |value| value;
}

/// An entry has a key in its high half and a row in its low half. No two are equal, so an unstable sort is stable.
fn sort<T: Copy, Entry: Ord + Copy + From<u64> + Shl<usize, Output = Entry> + BitOr<Output = Entry>>(
    values: &[T],
    rows: usize,
    columns: usize,
    positions: &mut [i64],
    key: impl Fn(T) -> u64,
    row_of: impl Fn(Entry) -> i64,
) {
    let half = size_of::<Entry>() * 4;
    let mut entries = Vec::with_capacity(rows);
    for (values, positions) in values.chunks_exact(rows * columns).zip(positions.chunks_exact_mut(rows * columns)) {
        for column in 0..columns {
            let values = values[column..].iter().step_by(columns).zip(0..);
            entries.extend(values.map(|(&value, row)| Entry::from(key(value)) << half | Entry::from(row)));
            entries.sort_unstable();
            for (position, entry) in positions[column..].iter_mut().step_by(columns).zip(entries.drain(..)) {
                *position = row_of(entry);
            }
        }
    }
}
