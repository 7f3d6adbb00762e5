//! Run-time checks that the axes an operation matches have the same sizes.
//!
//! They are stricter than the untyped core, which would stretch `Batch(1)` and cannot see inside a `Prod`. The
//! generic functions only compare; the messages are made by code that is compiled once.

use super::proof::part_count;
use super::{Broadcast, Broadcasted, BroadcastsTo, Dim, Dims};
use crate::base::{AxisSpec, PerAxis, Result, ShapeText, bail, ensure};
use std::fmt;

/// The axes of `left` broadcast with `right`, or a panic.
#[track_caller]
pub(crate) fn broadcast<A: Dims + Broadcast<B>, B: Dims>(op: &'static str, left: A, right: B) -> Broadcasted<A, B> {
    match Broadcast::<B>::broadcast(left, right) {
        Some(out) => out,
        None => Mismatch::new(op, left, right).in_broadcast(Stretching::Either),
    }
}

/// Panics unless `source` broadcasts to `target`, which the message puts on the left.
#[track_caller]
pub(crate) fn broadcast_to<T: Dims, S: BroadcastsTo<T>>(op: &'static str, target: T, source: S) {
    if !source.broadcasts_to(target) {
        Mismatch::new(op, target, source).in_broadcast(Stretching::Right)
    }
}

/// Panics unless two axes are equal. `shapes` are those of the operands that they come from.
#[track_caller]
pub(crate) fn same_axis<A: Dim>(op: &'static str, (left, right): (A, A), shapes: (impl Dims, impl Dims)) {
    same_axes(op, ((left,), (right,)), shapes);
}

/// Panics unless two runs of axes are equal. `shapes` are those of the operands that they come from.
#[track_caller]
pub(crate) fn same_axes<D: Dims>(op: &'static str, (left, right): (D, D), shapes: (impl Dims, impl Dims)) {
    if left != right {
        Mismatch::new(op, shapes.0, shapes.1).among(&Described::of(left), &Described::of(right))
    }
}

/// As [`same_axes`], for runs that are of one type though no bound says so.
#[track_caller]
pub(crate) fn same_parts(op: &'static str, (left, right): (impl Dims, impl Dims), shapes: (impl Dims, impl Dims)) {
    if left.parts() != right.parts() {
        Mismatch::new(op, shapes.0, shapes.1).among(&Described::of(left), &Described::of(right))
    }
}

/// Panics unless two operands' shapes are equal.
#[track_caller]
pub(crate) fn same_dims<D: Dims>(op: &'static str, left: D, right: D) {
    same_axes(op, (left, right), (left, right));
}

/// For each axis, the size that its bare part must have for the shape to be `sizes`.
///
/// `given` holds each axis's number of bare parts, and the product of its other parts.
pub(super) fn bare_sizes(specs: &[AxisSpec], given: &[(usize, usize)], sizes: &[usize]) -> Result<PerAxis<usize>> {
    let found = ShapeText::unnamed(sizes);
    let wanted = fmt::from_fn(|f| {
        write_tuple(
            f,
            specs.iter().zip(given).map(|(spec, &(bare_parts, size))| match bare_parts {
                0 if spec.has_name() => format!("{spec}={size}"),
                0 if *spec == AxisSpec::Dyn => size.to_string(),
                _ => spec.to_string(),
            }),
        )
    });
    ensure!(specs.len() == sizes.len(), Shape, "the shape is {found}, of rank {}, not {wanted}", sizes.len());
    let mut bare = PerAxis::new();
    for (position, (&(bare_parts, known), &size)) in given.iter().zip(sizes).enumerate() {
        let axis = fmt::from_fn(|f| match specs[position] {
            spec if spec.has_name() => write!(f, "axis {spec}"),
            _ => write!(f, "axis {position}"),
        });
        match bare_parts {
            0 => ensure!(size == known, Shape, "{axis} is {size}, not {known}: the shape is {found}, not {wanted}"),
            1 => ensure!(
                size.is_multiple_of(known),
                Shape,
                "{axis} is {size}, not a multiple of {known}: the shape is {found}, not {wanted}"
            ),
            _ => bail!(Shape, "{axis} can split {size} in more than one way: give all but one of its parts a size"),
        }
        bare.push(size.checked_div(known).unwrap_or(0));
    }
    Ok(bare)
}

fn write_tuple(f: &mut fmt::Formatter<'_>, items: impl Iterator<Item = String>) -> fmt::Result {
    let items: Vec<String> = items.collect();
    write!(f, "({}{})", items.join(", "), if items.len() == 1 { "," } else { "" })
}

/// A typed shape with its types erased.
pub(crate) struct Described {
    specs: &'static [AxisSpec],
    parts: Vec<usize>,
}

/// One axis of a [`Described`] shape.
#[derive(Clone, Copy, PartialEq)]
struct DescribedAxis<'a> {
    spec: &'a AxisSpec,
    parts: &'a [usize],
}

impl Described {
    pub fn of<D: Dims>(dims: D) -> Self {
        Described { specs: D::SPECS, parts: dims.parts() }
    }

    /// Each axis as messages show it: `Batch=32`, `Head*HeadDim=9*64`.
    pub fn axis_texts(&self) -> impl Iterator<Item = String> {
        self.axes().into_iter().map(|axis| match axis.spec {
            AxisSpec::One => "One".to_owned(),
            spec if spec.has_name() => format!("{spec}={}", axis.size_text()),
            _ => axis.size_text(),
        })
    }

    fn axes(&self) -> Vec<DescribedAxis<'_>> {
        let mut rest = self.parts.as_slice();
        let axis = |spec| {
            let parts;
            (parts, rest) = rest.split_at(part_count(spec));
            DescribedAxis { spec, parts }
        };
        self.specs.iter().map(axis).collect()
    }
}

impl fmt::Display for Described {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write_tuple(f, self.axis_texts())
    }
}

impl DescribedAxis<'_> {
    /// The size, as `9*64` for a `Prod`.
    fn size_text(self) -> String {
        self.parts.iter().map(usize::to_string).collect::<Vec<_>>().join("*")
    }

    fn stretches(self) -> bool {
        matches!((self.spec, self.parts), (AxisSpec::One | AxisSpec::Dyn, [1]))
    }
}

/// Which operand may stretch to fit the other.
#[derive(Clone, Copy, PartialEq)]
enum Stretching {
    Either,
    Right,
    Neither,
}

/// Two operands whose sizes clash. Its methods find the axis at fault and panic.
pub(super) struct Mismatch {
    op: &'static str,
    left: Described,
    right: Described,
}

impl Mismatch {
    #[cold]
    pub fn new(op: &'static str, left: impl Dims, right: impl Dims) -> Self {
        Mismatch { op, left: Described::of(left), right: Described::of(right) }
    }

    #[track_caller]
    fn in_broadcast(self, stretching: Stretching) -> ! {
        self.fail(clash(&self.left.axes(), &self.right.axes(), stretching))
    }

    #[track_caller]
    fn among(self, left: &Described, right: &Described) -> ! {
        self.fail(clash(&left.axes(), &right.axes(), Stretching::Neither))
    }

    #[track_caller]
    pub fn in_product(self) -> ! {
        self.multiplied(&self.left.axes())
    }

    /// The right operand meets the rows of the left one, and not its columns.
    #[track_caller]
    pub fn in_solve(self) -> ! {
        let mut inverse = self.left.axes();
        let rank = inverse.len();
        inverse.swap(rank - 2, rank - 1);
        self.multiplied(&inverse)
    }

    #[track_caller]
    fn multiplied(&self, left: &[DescribedAxis]) -> ! {
        let right = self.right.axes();
        let (left_batch, right_batch) = (left.len().saturating_sub(2), right.len().saturating_sub(2));
        let inner = clash(&left[left.len() - 1..], &right[..=right_batch], Stretching::Neither);
        self.fail(inner.or_else(|| clash(&left[..left_batch], &right[..right_batch], Stretching::Either)))
    }

    #[track_caller]
    fn fail(&self, clash: Option<Clash>) -> ! {
        let Mismatch { op, left, right } = self;
        let Some(Clash { left: left_axis, right: right_axis, stretching }) = clash else {
            let is_halved = left.specs.iter().any(|spec| matches!(spec, AxisSpec::HalfFreq(_)));
            let cause = if is_halved { ". They may be the spectra of signals of different lengths." } else { "" };
            panic!("{op}: the shapes {left} and {right} do not fit{cause}")
        };
        let (name, left_size, right_size) = (left_axis.spec, left_axis.size_text(), right_axis.size_text());
        let axis = if name.has_name() { format!("axis {name}") } else { format!("a {name} axis") };
        let could_stretch = match stretching {
            Stretching::Either => left_size == "1" || right_size == "1",
            Stretching::Right => right_size == "1",
            Stretching::Neither => false,
        };
        let advice =
            if could_stretch { format!(". To broadcast over {name}, make that axis One.") } else { ".".into() };
        let joint = operator_of(op);
        panic!("{op}: {axis} is {left_size} on the left but {right_size} on the right: {left} {joint} {right}{advice}")
    }
}

struct Clash<'a> {
    left: DescribedAxis<'a>,
    right: DescribedAxis<'a>,
    stretching: Stretching,
}

/// The last pair of axes, matched from the right, that differ and do not stretch.
fn clash<'a>(left: &[DescribedAxis<'a>], right: &[DescribedAxis<'a>], stretching: Stretching) -> Option<Clash<'a>> {
    let pairs = left.iter().rev().zip(right.iter().rev());
    pairs.map(|(&left, &right)| Clash { left, right, stretching }).find(|pair| {
        let stretches = match stretching {
            Stretching::Either => pair.left.stretches() || pair.right.stretches(),
            Stretching::Right => pair.right.stretches(),
            Stretching::Neither => false,
        };
        pair.left != pair.right && !stretches
    })
}

/// What stands between the two shapes in a message.
fn operator_of(op: &str) -> &'static str {
    match op {
        "add" => "+",
        "sub" => "-",
        "mul" => "*",
        "div" => "/",
        _ => "and",
    }
}
