//! Memory whose element type is known only at run time.
//!
//! It is reached through pointers because an operand may be the output, and because the tiles of different threads
//! interleave in a strided array.

use super::walk::{Side, Tile, Track, Walk};
use crate::{backend::Array, base::DType};
use dimwise_kernels::{convert::convert, copy::copy_strided};
use std::slice::{from_raw_parts, from_raw_parts_mut};

/// Evaluates `$body` with `$type` naming the Rust type that stores `$dtype`.
macro_rules! with_storage {
    ($dtype:expr, |$type:ident| $body:expr) => {
        with_storage!($dtype, $type, $body, F64 => f64, F32 => f32, F16 => half::f16, BF16 => half::bf16,
            I64 => i64, I32 => i32, U32 => u32, U8 | Bool => u8)
    };
    ($dtype:expr, $type:ident, $body:expr, $($($name:ident)|+ => $storage:ty),*) => {
        match $dtype {
            $($(DType::$name)|+ => {
                type $type = $storage;
                $body
            })*
            DType::C128 | DType::C64 => unreachable!("a device sees only the planes of a complex tensor"),
        }
    };
}

/// The address of an element, and its type.
#[derive(Clone, Copy)]
pub(super) struct Place {
    pub address: *mut u8,
    pub dtype: DType,
}

// SAFETY: it is only an address. Whoever reads or writes through it vouches that no other thread does.
unsafe impl Sync for Place {}

impl Place {
    pub fn new<T>(address: *const T, dtype: DType) -> Place {
        Place { address: address.cast_mut().cast(), dtype }
    }

    /// The start of an array that is only read, after checking that the track stays within it.
    pub fn of_input(array: &Array, walk: &Walk, track: &Track) -> Place {
        let bytes = array.elements::<u8>();
        Place::new(bytes.as_ptr(), array.dtype).checked(bytes.len(), walk, track)
    }

    /// As [`Place::of_input`], for an array that is written.
    pub fn of_output(array: &mut Array, walk: &Walk, track: &Track) -> Place {
        let dtype = array.dtype;
        let bytes = array.elements_mut::<u8>();
        Place::new(bytes.as_mut_ptr(), dtype).checked(bytes.len(), walk, track)
    }

    fn checked(self, bytes: usize, walk: &Walk, track: &Track) -> Place {
        let len = bytes >> self.dtype.size_in_bytes().ilog2();
        assert!(walk.stays_within(track, len), "an operand's layout leaves its buffer of {len} elements");
        self
    }

    /// The place `elements` further on.
    pub fn at(self, elements: isize) -> Place {
        Place { address: self.address.wrapping_offset(elements * self.dtype.size_in_bytes() as isize), ..self }
    }

    /// Converts `len` consecutive elements as `as` does. A `Bool` target must be given only zeros and ones.
    ///
    /// # Safety
    /// The elements must be valid for reading here and for writing at `target`. They may overlap only if the types
    /// are the same.
    pub unsafe fn convert_to(self, target: Place, len: usize) {
        // SAFETY: the caller vouches for both ranges.
        unsafe {
            if self.dtype == target.dtype {
                return self.address.copy_to(target.address, len * self.dtype.size_in_bytes());
            }
            with_storage!(self.dtype, |From| {
                let source = from_raw_parts(self.address.cast::<From>(), len);
                with_storage!(target.dtype, |To| convert(source, from_raw_parts_mut(target.address.cast::<To>(), len)))
            })
        }
    }
}

/// Copies a tile between two places of one type. Each is the place of the tile's first element.
///
/// # Safety
/// The tile's elements must be valid for reading at `source` and for writing at `target`, and must not overlap.
pub(super) unsafe fn copy_tile(tile: &Tile, source: (Place, Side), target: (Place, Side)) {
    // SAFETY: the caller's promises are passed on.
    unsafe { copy_tile_of(0, tile, source, target) }
}

/// As [`copy_tile`], for one tile of a copy that writes `whole_bytes`.
///
/// # Safety
/// As for [`copy_tile`].
pub(super) unsafe fn copy_tile_of(whole_bytes: usize, tile: &Tile, source: (Place, Side), target: (Place, Side)) {
    let (size, axes) = (target.0.dtype.size_in_bytes(), tile.copy_axes(source.1, target.1));
    // SAFETY: the axes reach just the tile's elements.
    unsafe { copy_strided(size, &axes, source.0.address, target.0.address, whole_bytes) }
}
