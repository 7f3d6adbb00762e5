//! Rules that constant evaluation checks: they take any size, and ask no bound of generic callers.
//!
//! These errors come from `cargo build`; `cargo check` does not evaluate them. The compiler points at the caller of
//! the function that holds the `const { .. }` block, so the block belongs in the public method itself.

use super::text::Message;
use crate::base::AxisSpec;

/// Refuses a reshape that changes a fixed element count, or the order of named parts inside a `Prod`.
#[track_caller]
pub const fn check_reshape(from: &[AxisSpec], to: &[AxisSpec]) {
    if let (Some(have), Some(want)) = (element_count(from), element_count(to))
        && have != want
    {
        let message = Message::new("cannot reshape ").shape(from).text(", ").number(have).text(" elements, into ");
        message.shape(to).text(", ").number(want).text(" elements").fail()
    }
    check_order(from, to);
}

/// Refuses to regroup named parts in another order. `cargo check` finds that too, unless the shape has generic axes.
#[track_caller]
pub const fn check_order(from: &[AxisSpec], to: &[AxisSpec]) {
    let (mut part, mut previous) = (0, None);
    while let Some(spec) = nth_part(from, part) {
        if let AxisSpec::Named(name, _) = spec
            && count(from, name) == 1
            && count(to, name) == 1
        {
            let place = place_of(to, name);
            if let Some((earlier, earlier_place)) = previous
                && earlier_place > place
            {
                let message = Message::new("reshaping ").shape(from).text(" into ").shape(to).text(" would mix up `");
                let message = message.text(earlier).text("` and `").text(name);
                message.text("`, for it moves no data. To reorder axes, use `rearrange!` or `permute`").fail()
            }
            previous = Some((*name, place));
        }
        part += 1;
    }
}

/// Refuses to give an axis a label of another fixed size.
#[track_caller]
pub const fn check_relabel(from: &[AxisSpec], to: &[AxisSpec]) {
    if let ([old, from @ ..], [new, to @ ..]) = (from, to) {
        if let (Some(have), Some(want)) = (old.size(), new.size())
            && have != want
        {
            let message = Message::new("cannot relabel axis `").axis(old).text("`, of size ").number(have);
            message.text(", as `").axis(new).text("`, of size ").number(want).fail()
        }
        check_relabel(from, to);
    }
}

/// Refuses a label such as `Prod(Head, Seq)`, which could split a size in more than one way.
#[track_caller]
pub const fn check_bare_parts(label: &AxisSpec, bare_parts: usize) {
    if bare_parts > 1 {
        Message::new("cannot tell how to split an axis into `")
            .axis(label)
            .text("`: give all but one part a size")
            .fail()
    }
}

/// Refuses to read one element from a shape with a fixed axis whose size is not 1.
#[track_caller]
pub const fn check_single(specs: &[AxisSpec]) {
    let mut part = 0;
    while let Some(spec) = nth_part(specs, part) {
        if !matches!(spec.size(), None | Some(1)) {
            let message = Message::new("shape ").shape(specs).text(" does not hold exactly one element: ");
            message.text("reduce or slice it first, or read it with `to_vec`").fail()
        }
        part += 1;
    }
}

/// A constant position outside a fixed axis.
#[derive(Clone, Copy)]
pub struct OutOfRange {
    axis: AxisSpec,
    size: usize,
    position: isize,
}

impl OutOfRange {
    /// A negative position counts from the end. One that is a bound, not an element's, may equal the size.
    pub(super) const fn find(axis: AxisSpec, position: isize, is_element: bool) -> Option<OutOfRange> {
        let Some(size) = axis.size() else { return None };
        let needed = position.unsigned_abs() + (is_element && position >= 0) as usize;
        if needed > size { Some(OutOfRange { axis, size, position }) } else { None }
    }
}

/// Refuses a slice with a constant position outside a fixed axis.
#[track_caller]
pub const fn check_slice(fault: Option<OutOfRange>) {
    if let Some(OutOfRange { axis, size, position }) = fault {
        let message =
            Message::new(if position < 0 { "position -" } else { "position " }).number(position.unsigned_abs());
        message.text(" is out of range for axis `").axis(&axis).text("`, of size ").number(size).fail()
    }
}

/// Refuses to take `length` elements from `start` of a fixed axis that has too few. `None` is a run-time value.
#[track_caller]
pub const fn check_span(axis: &AxisSpec, start: Option<usize>, length: Option<usize>) {
    let start = if let Some(start) = start { start } else { 0 };
    if let (Some(size), Some(length)) = (axis.size(), length)
        && start.saturating_add(length) > size
    {
        let message = Message::new("cannot take ").number(length).text(" elements");
        let message = if start > 0 { message.text(" from position ").number(start) } else { message };
        message.text(" of axis `").axis(axis).text("`, of size ").number(size).fail()
    }
}

const fn element_count(specs: &[AxisSpec]) -> Option<usize> {
    let [first, rest @ ..] = specs else { return Some(1) };
    match (first.size(), element_count(rest)) {
        (Some(size), Some(others)) => size.checked_mul(others),
        _ => None,
    }
}

/// The number of parts of an axis that are not themselves a `Prod`.
pub(super) const fn part_count(spec: &AxisSpec) -> usize {
    match spec {
        AxisSpec::Prod(outer, inner) => part_count(outer) + part_count(inner),
        _ => 1,
    }
}

/// The `part`th axis of a shape with every `Prod` taken apart.
const fn nth_part(specs: &[AxisSpec], part: usize) -> Option<&AxisSpec> {
    match specs {
        [] => None,
        [first, rest @ ..] if part >= part_count(first) => nth_part(rest, part - part_count(first)),
        [AxisSpec::Prod(outer, _), ..] if part < part_count(outer) => nth_part(std::slice::from_ref(outer), part),
        [AxisSpec::Prod(outer, inner), ..] => nth_part(std::slice::from_ref(inner), part - part_count(outer)),
        [first, ..] => Some(first),
    }
}

/// How many parts of a shape have this name.
pub(super) const fn count(specs: &[AxisSpec], name: &str) -> usize {
    let (mut part, mut found) = (0, 0);
    while let Some(spec) = nth_part(specs, part) {
        found += is_named(spec, name) as usize;
        part += 1;
    }
    found
}

/// Which part of a shape is the first with this name.
pub(super) const fn place_of(specs: &[AxisSpec], name: &str) -> usize {
    let mut part = 0;
    while let Some(spec) = nth_part(specs, part)
        && !is_named(spec, name)
    {
        part += 1;
    }
    part
}

const fn is_named(spec: &AxisSpec, name: &str) -> bool {
    let AxisSpec::Named(other, _) = spec else { return false };
    let (mut left, mut right) = (name.as_bytes(), other.as_bytes());
    while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right)
        && *a == *b
    {
        (left, right) = (left_rest, right_rest);
    }
    left.is_empty() && right.is_empty()
}
