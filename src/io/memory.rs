//! Host memory whose size a file decides. Lacking it is an error, where Rust's collections would abort.

use crate::{Error, ErrorKind, Result};
use dimwise_kernels::memory;

/// The most that one name, number or entry of a header takes in memory, beside its text.
const BYTES_PER_ITEM: usize = 256;
/// How many copies of a header's text there can be at once, spare capacity included.
const COPIES: usize = 4;

pub(super) fn zeroed(len: usize) -> Result<Vec<u8>> {
    memory::zeroed(len).map_err(|_| no_room(len))
}

/// Checks that there is room to parse or to build a header, since neither step can report a lack of it.
pub(super) fn require_room_for_header(text_len: usize, items: usize) -> Result<()> {
    let len = text_len.saturating_mul(COPIES).saturating_add(items.saturating_mul(BYTES_PER_ITEM));
    memory::Reservation::new(len).map(drop).map_err(|_| no_room(len))
}

/// As [`require_room_for_header`], to parse this JSON.
pub(super) fn require_room_for_json(text: &[u8]) -> Result<()> {
    require_room_for_header(text.len(), text.iter().filter(|byte| matches!(byte, b',' | b'{')).count())
}

pub(super) fn no_room(len: usize) -> Error {
    Error::new(ErrorKind::Fault, format!("out of memory: the host cannot allocate {len} bytes"))
}
