//! What the types say about an axis, carried to run time so that messages can name it.

use std::fmt;

/// What is known of an axis at compile time.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum AxisSpec {
    /// An axis from `dims!`, with its size if that is fixed.
    Named(&'static str, Option<usize>),
    /// `Const<N>`.
    Const(usize),
    /// `Dyn`.
    Dyn,
    /// `One`.
    One,
    /// `Prod<A, B>`.
    Prod(&'static AxisSpec, &'static AxisSpec),
    /// `Plus<A, B>`.
    Plus(&'static AxisSpec, &'static AxisSpec),
    /// `Prime<A>`.
    Prime(&'static AxisSpec),
    /// `Reversed<A>`.
    Reversed(&'static AxisSpec),
    /// `Freq<A>`.
    Freq(&'static AxisSpec),
    /// `HalfFreq<A>`.
    HalfFreq(&'static AxisSpec),
}

impl AxisSpec {
    /// The axis's size, where its type fixes it.
    pub const fn size(&self) -> Option<usize> {
        match *self {
            AxisSpec::Named(_, size) => size,
            AxisSpec::Const(size) => Some(size),
            AxisSpec::Dyn => None,
            AxisSpec::One => Some(1),
            AxisSpec::Prime(base) | AxisSpec::Reversed(base) | AxisSpec::Freq(base) => base.size(),
            AxisSpec::HalfFreq(base) => match base.size() {
                Some(points) => Some(points / 2 + 1),
                None => None,
            },
            AxisSpec::Plus(first, second) => match (first.size(), second.size()) {
                (Some(first), Some(second)) => first.checked_add(second),
                _ => None,
            },
            AxisSpec::Prod(outer, inner) => match (outer.size(), inner.size()) {
                (Some(outer), Some(inner)) => outer.checked_mul(inner),
                _ => None,
            },
        }
    }

    /// Whether the axis says more about itself than its size does.
    pub(crate) fn has_name(&self) -> bool {
        !matches!(self, AxisSpec::Const(_) | AxisSpec::Dyn | AxisSpec::One)
    }
}

impl fmt::Display for AxisSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            AxisSpec::Named(name, _) => f.write_str(name),
            AxisSpec::Const(size) => write!(f, "{size}"),
            AxisSpec::Dyn => f.write_str("Dyn"),
            AxisSpec::One => f.write_str("One"),
            AxisSpec::Prod(outer, inner) => write!(f, "{outer}*{inner}"),
            AxisSpec::Plus(first, second) => write!(f, "({first}+{second})"),
            AxisSpec::Prime(base) => write!(f, "{base}'"),
            AxisSpec::Reversed(base) => write!(f, "Reversed<{base}>"),
            AxisSpec::Freq(base) => write!(f, "Freq<{base}>"),
            AxisSpec::HalfFreq(base) => write!(f, "HalfFreq<{base}>"),
        }
    }
}

/// Prints a shape as `(Batch=32, 64)`, with whatever names are known.
#[derive(Clone, Copy)]
pub(crate) struct ShapeText<'a> {
    pub sizes: &'a [usize],
    pub labels: &'a [AxisSpec],
}

impl<'a> ShapeText<'a> {
    pub fn unnamed(sizes: &'a [usize]) -> Self {
        ShapeText { sizes, labels: &[] }
    }
}

impl fmt::Display for ShapeText<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("(")?;
        for (axis, size) in self.sizes.iter().enumerate() {
            if axis > 0 {
                f.write_str(", ")?;
            }
            match self.labels.get(axis) {
                Some(AxisSpec::One) => f.write_str("One")?,
                Some(label) if label.has_name() => write!(f, "{label}={size}")?,
                _ => write!(f, "{size}")?,
            }
        }
        f.write_str(if self.sizes.len() == 1 { ",)" } else { ")" })
    }
}
