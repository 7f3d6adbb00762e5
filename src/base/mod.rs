//! What every other layer speaks: kinds, precisions, scalars, layouts and errors.

mod axis_spec;
mod dtype;
mod element;
mod error;
mod kind;
mod layout;
mod scalar;
mod slice;

pub use axis_spec::AxisSpec;
pub(crate) use axis_spec::ShapeText;
pub use dtype::{BoolType, DType, FloatType, IntType};
pub use element::Element;
pub use error::{Error, ErrorKind, Result};
pub(crate) use error::{bail, ensure, error};
pub(crate) use kind::Class;
pub use kind::{Bool, Float, Int, Kind};
pub(crate) use layout::{Layout, PerAxis, Shape, broadcast_shapes, element_count, per_axis};
pub use scalar::{Number, Scalar};
pub use slice::SliceEntry;
pub(crate) use slice::{SliceRange, resolve_index};

/// Keeps the set of kinds, elements and devices ours to extend.
pub(crate) mod sealed {
    pub trait Sealed {}
}
