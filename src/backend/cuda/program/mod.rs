//! A scalar program as a kernel: its operands in the terms of `operands.cuh`, and the program printed over them.

mod operands;
mod print;

pub(super) use operands::Operands;

/// The threads in a block.
pub(super) const THREADS: usize = 256;
/// Below this many elements a launch costs more than its work, so one general kernel serves every layout. That spares
/// compilations.
pub(super) const SMALL: usize = 8192;
/// The axes of the general kernel, unless it needs more.
pub(super) const GENERAL_RANK: usize = 4;
