//! Making masks, and choosing by them.

use std::hint::select_unpredictable;

use super::loops::blockwise;
use super::{Binary, Select};

/// A comparison. Only [`Comparison::Ne`] holds for a NaN. For "greater", swap the operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Comparison {
    /// `a == b`.
    Eq,
    /// `a != b`.
    Ne,
    /// `a < b`.
    Lt,
    /// `a <= b`.
    Le,
}

/// The types that routines compute in: `f32`, `f64`, `i64`, and `u8` for masks.
pub trait Compute: bytemuck::Pod + Send + Sync {
    /// The routine that gives the mask of where `op` holds.
    fn comparison(op: Comparison) -> Binary<Self, u8>;
    /// The routine that chooses between two values by a mask.
    fn select() -> Select<Self>;
}

macro_rules! compute {
    ($($type:ty),*) => {$(
        impl Compute for $type {
            fn comparison(op: Comparison) -> Binary<Self, u8> {
                match op {
                    Comparison::Eq => blockwise!(Binary<$type, u8>, |a, b| u8::from(a == b)),
                    Comparison::Ne => blockwise!(Binary<$type, u8>, |a, b| u8::from(a != b)),
                    Comparison::Lt => blockwise!(Binary<$type, u8>, |a, b| u8::from(a < b)),
                    Comparison::Le => blockwise!(Binary<$type, u8>, |a, b| u8::from(a <= b)),
                }
            }

            fn select() -> Select<Self> {
                blockwise!(Select<$type>, |mask, if_set, if_clear| select_unpredictable(mask != 0, if_set, if_clear))
            }
        }
    )*};
}
compute!(f32, f64, i64, u8);
