//! Fits a pattern to the shapes of its operands.

use crate::{Axis, Error, Form, Label, List, Operation, Pattern, counted};
use smallvec::{SmallVec, smallvec};
use std::ops::Range;

/// A pattern with no groups, no `...` and no unknown sizes left.
///
/// The axes that `...` stands for have labels of their own, numbered after the pattern's.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resolved {
    /// The size of each label.
    pub sizes: List<usize>,
    /// Each operand's labels, with groups opened. An axis of size 1 that `...` stretches is left out.
    pub inputs: SmallVec<[List<Label>; 2]>,
    /// The result's labels, with groups opened.
    pub output: List<Label>,
    /// The result's shape, with groups merged.
    pub output_shape: List<usize>,
}

impl Pattern {
    /// Gives every label a size, from the operands' `shapes` and the sizes that are `given`.
    ///
    /// # Errors
    /// If the operands' number or ranks are not the pattern's, if two sizes disagree, or if one cannot be inferred.
    pub fn resolve(
        &self,
        shapes: &[&[usize]],
        given: impl IntoIterator<Item = (Label, usize)>,
    ) -> Result<Resolved, Error> {
        self.check_operand_count(shapes.len())?;
        let sizes = self.labels.iter().map(|label| label.size.map(|size| (size, None))).collect();
        let mut solver = Solver { pattern: self, sizes, groups: SmallVec::new(), ellipsis: List::new() };
        for (label, size) in given {
            solver.sizes[label] = Some((size, None));
        }
        for (operand, shape) in shapes.iter().enumerate() {
            solver.read_operand(operand, shape)?;
        }
        solver.split_groups()?;
        solver.finish(shapes)
    }

    /// Checks that there is one operand for each term.
    ///
    /// # Errors
    /// If there is not.
    pub fn check_operand_count(&self, count: usize) -> Result<(), Error> {
        if count == self.inputs.len() {
            return Ok(());
        }
        let (wanted, found) = (counted(self.inputs.len(), "operand", "operands"), counted(count, "is", "are"));
        let span = self.inputs[0].span.start..self.inputs[self.inputs.len() - 1].span.end;
        Err(self.error(&span, format!("the pattern takes {wanted}, but {found} given")))
    }

    /// What the term of `operand` asks of its rank, for messages: ``"`b ... d` needs at least 2 axes"``.
    pub fn rank_needed(&self, operand: usize) -> String {
        let term = &self.inputs[operand];
        let text = self.quote(&term.span);
        match term.ellipsis() {
            Some(_) => format!("`{text}` needs at least {}", counted(term.axes.len() - 1, "axis", "axes")),
            None if term.axes.is_empty() => "an empty term needs rank 0".into(),
            None => format!("`{text}` needs {}", counted(term.axes.len(), "axis", "axes")),
        }
    }

    /// The axes of `operand`, of rank `rank`, that its `...` stands for.
    fn ellipsis_axes(&self, operand: usize, rank: usize) -> Result<Range<usize>, Error> {
        let term = &self.inputs[operand];
        match term.ellipsis() {
            Some(start) if rank + 1 >= term.axes.len() => Ok(start..start + rank + 1 - term.axes.len()),
            None if rank == term.axes.len() => Ok(rank..rank),
            _ => {
                let (name, found) = (self.operand_name(operand), counted(rank, "axis", "axes"));
                Err(self.error(&term.span, format!("{name} has {found}, but {}", self.rank_needed(operand))))
            }
        }
    }
}

/// The size of the one unknown part of an axis of size `total`, or 1 if all its `parts` are known.
///
/// ```
/// assert_eq!(dimwise_pattern::missing_factor(12, &[None, Some(4)]), Ok(3));
/// ```
///
/// # Errors
/// With the reason, if the parts do not fit or leave more than one answer.
pub fn missing_factor(total: usize, parts: &[Option<usize>]) -> Result<usize, String> {
    let unknown = parts.iter().filter(|part| part.is_none()).count();
    let known = product(parts.iter().flatten().copied()).ok_or("the sizes of its parts overflow")?;
    match unknown {
        0 if known == total => Ok(1),
        0 => Err(format!("that takes size {known}")),
        1 if known == 0 => Err("no size can be inferred beside a part of size 0".into()),
        1 if total.is_multiple_of(known) => Ok(total / known),
        1 => Err(format!("{total} is not a multiple of {known}")),
        _ => Err(format!("{unknown} parts have no size, and only one can be inferred")),
    }
}

fn product(mut sizes: impl Iterator<Item = usize>) -> Option<usize> {
    sizes.try_fold(1, usize::checked_mul)
}

/// A group in an operand's term, with the size of the axis that it splits.
struct Group<'a> {
    operand: usize,
    axis: &'a Axis,
    size: usize,
}

struct Solver<'a> {
    pattern: &'a Pattern,
    /// Each label's size so far, with the operand that it came from.
    sizes: List<Option<(usize, Option<usize>)>>,
    groups: SmallVec<[Group<'a>; 4]>,
    /// The sizes that `...` stands for, from the right.
    ellipsis: List<usize>,
}

impl Solver<'_> {
    fn read_operand(&mut self, operand: usize, shape: &[usize]) -> Result<(), Error> {
        let term = &self.pattern.inputs[operand];
        let covered = self.pattern.ellipsis_axes(operand, shape.len())?;
        let named_sizes = shape[..covered.start].iter().chain(&shape[covered.end..]);
        for (axis, &size) in term.axes.iter().filter(|axis| axis.form != Form::Ellipsis).zip(named_sizes) {
            match axis.label() {
                Some(label) => self.bind(label, size, operand, axis)?,
                None => self.groups.push(Group { operand, axis, size }),
            }
        }
        for (from_right, &size) in shape[covered.clone()].iter().rev().enumerate() {
            match self.ellipsis.get_mut(from_right) {
                None => self.ellipsis.push(size),
                Some(known) if *known == 1 => *known = size,
                Some(known) if *known == size || size == 1 => {}
                Some(known) => {
                    let name = self.pattern.operand_name(operand);
                    let message = format!("`...` cannot broadcast size {known} with size {size} in {name}");
                    return Err(self.pattern.error(&term.axes[covered.start].span, message));
                }
            }
        }
        Ok(())
    }

    fn bind(&mut self, label: Label, size: usize, operand: usize, axis: &Axis) -> Result<(), Error> {
        let (known, source) = *self.sizes[label].get_or_insert((size, Some(operand)));
        if known == size {
            return Ok(());
        }
        let (name, here) = (&self.pattern.labels[label].name, self.pattern.operand_name(operand));
        let message = match source {
            Some(first) if first == operand => format!("label `{name}` is both {known} and {size} in {here}"),
            Some(first) => format!("label `{name}` is {known} in operand {} but {size} in {here}", first + 1),
            None => format!("`{name}` is given as {known} but is {size} in {here}"),
        };
        Err(self.pattern.error(&axis.span, message))
    }

    /// Infers the parts of groups. One group may give another what it lacks, so this goes on while any is solved.
    fn split_groups(&mut self) -> Result<(), Error> {
        while !self.groups.is_empty() {
            let waiting = std::mem::take(&mut self.groups);
            let count = waiting.len();
            for group in waiting {
                let labels: List<Label> = group.axis.leaves().into_iter().filter_map(Axis::label).collect();
                if labels.iter().filter(|&&label| self.sizes[label].is_none()).count() > 1 {
                    self.groups.push(group);
                    continue;
                }
                let size = self.missing_factor(&group)?;
                for label in labels {
                    self.sizes[label].get_or_insert((size, Some(group.operand)));
                }
            }
            if self.groups.len() == count {
                self.missing_factor(&self.groups[0])?;
            }
        }
        Ok(())
    }

    fn missing_factor(&self, group: &Group) -> Result<usize, Error> {
        let labels = group.axis.leaves().into_iter().filter_map(Axis::label);
        let parts: List<Option<usize>> = labels.map(|label| self.sizes[label].map(|(size, _)| size)).collect();
        missing_factor(group.size, &parts).map_err(|reason| {
            let (text, name) = (self.pattern.quote(&group.axis.span), self.pattern.operand_name(group.operand));
            let message = format!("an axis of size {} in {name} does not fit `{text}`: {reason}", group.size);
            self.pattern.error(&group.axis.span, message)
        })
    }

    fn finish(self, shapes: &[&[usize]]) -> Result<Resolved, Error> {
        let pattern = self.pattern;
        let mut sizes: List<usize> = self.sizes.iter().map(|size| size.map_or(0, |(size, _)| size)).collect();
        sizes.extend(self.ellipsis.iter().rev().copied());
        let ellipsis = pattern.labels.len()..sizes.len();

        let mut inputs = SmallVec::new();
        for (operand, (term, shape)) in pattern.inputs.iter().zip(shapes).enumerate() {
            let covered = &shape[pattern.ellipsis_axes(operand, shape.len())?];
            let own = (ellipsis.end - covered.len()..).zip(covered);
            let unstretched: List<Label> =
                own.filter(|&(label, &size)| sizes[label] == size).map(|(label, _)| label).collect();
            let mut labels = List::new();
            term.axes.iter().for_each(|axis| open(axis, &unstretched, &mut labels));
            inputs.push(labels);
        }

        if pattern.operation == Operation::Repeat {
            self.check_new_axes_have_sizes()?;
        }
        let ellipsis: List<Label> = ellipsis.collect();
        let (mut output, mut output_shape) = (List::new(), smallvec![]);
        for axis in &pattern.output.axes {
            let start = output.len();
            open(axis, &ellipsis, &mut output);
            let parts = output[start..].iter().map(|&label| sizes[label]);
            match axis.form {
                Form::Group(_) => output_shape
                    .push(product(parts).ok_or_else(|| pattern.error(&axis.span, "this group's size overflows"))?),
                _ => output_shape.extend(parts),
            }
        }
        Ok(Resolved { sizes, inputs, output, output_shape })
    }

    fn check_new_axes_have_sizes(&self) -> Result<(), Error> {
        let leaves = self.pattern.output.leaves();
        match leaves.iter().find(|leaf| leaf.label().is_some_and(|label| self.sizes[label].is_none())) {
            Some(leaf) => {
                let message = format!("the new axis `{}` is given no size", self.pattern.quote(&leaf.span));
                Err(self.pattern.error(&leaf.span, message))
            }
            None => Ok(()),
        }
    }
}

/// Appends the labels of `axis`, with `ellipsis` in the place of `...`.
fn open(axis: &Axis, ellipsis: &[Label], labels: &mut List<Label>) {
    match &axis.form {
        Form::Label(label) => labels.push(*label),
        Form::Ellipsis => labels.extend_from_slice(ellipsis),
        Form::Group(members) => members.iter().for_each(|member| open(member, ellipsis, labels)),
    }
}
