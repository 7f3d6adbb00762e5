//! What every other layer speaks: kinds, precisions, scalars, layouts and errors.

mod axis_spec;
mod dtype;
mod element;
mod error;
mod kind;
mod layout;
mod mixes;
mod scalar;
mod slice;

pub use axis_spec::AxisSpec;
pub(crate) use axis_spec::ShapeText;
pub use dtype::{BoolType, ComplexType, DType, FloatType, IntType};
pub use element::Element;
pub use error::{Error, ErrorKind, Result};
pub(crate) use error::{bail, ensure, error};
pub(crate) use kind::Class;
pub use kind::{Bool, Complex, Float, Int, Kind};
pub(crate) use layout::{Layout, PerAxis, Shape, broadcast_shapes, element_count, per_axis};
pub use mixes::Mixes;
pub(crate) use mixes::{Integer, mixes};
pub use scalar::{Number, Scalar};
pub use slice::SliceEntry;
pub(crate) use slice::{SliceRange, resolve_index};

/// Keeps the set of kinds, elements and devices ours to extend.
pub(crate) mod sealed {
    pub trait Sealed {}

    /// The type of a hidden constant that a sealed trait requires. Other crates cannot name it, so cannot write an impl.
    ///
    /// A private supertrait would not do: users may put an axis of their own in a trait's parameter, and a supertrait
    /// with the same parameters would show in errors. A trait of kinds or shapes with no type parameter needs no seal.
    pub struct Seal;
}
