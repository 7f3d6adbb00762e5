//! One call of a pattern macro, at run time.

use crate::{
    backend::Device,
    base::Kind,
    raw::{DynTensor, op},
    shape::{Dim, Dims, Label, PartsMustKeepTheirOrder, matching::Described, pattern::check_split, proof::check_order},
    tensor::{Tensor, mixing::meet_all, or_panic},
};
use dimwise_pattern::{List, Operation, Pattern, Reduction, missing_factor};
use std::sync::OnceLock;

/// The pattern of one macro call, parsed the first time that the call runs.
pub struct LazyPattern {
    operation: Operation,
    text: &'static str,
    parsed: OnceLock<Pattern>,
}

impl LazyPattern {
    /// `text` has been checked by the macro.
    pub const fn new(operation: Operation, text: &'static str) -> LazyPattern {
        LazyPattern { operation, text, parsed: OnceLock::new() }
    }
}

/// A typed tensor of any kind, shape and device.
pub trait Operand {
    /// The tensor with its types forgotten.
    fn untyped(&self) -> &DynTensor;
    /// Its shape, with the size of each part of a `Prod`.
    fn shape_text(&self) -> String;
}

impl<K: Kind, D: Dims, Dev: Device> Operand for Tensor<K, D, Dev> {
    fn untyped(&self) -> &DynTensor {
        self.as_dyn()
    }
    fn shape_text(&self) -> String {
        Described::of(self.dims()).to_string()
    }
}

/// A pattern with its operands. The generic methods only compare and label: the rest is compiled once.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pattern: &'a Pattern,
    operands: &'a [&'a dyn Operand],
}

impl<'a> Call<'a> {
    /// Starts a call.
    pub fn new(pattern: &'a LazyPattern, operands: &'a [&'a dyn Operand]) -> Call<'a> {
        let parse = || Pattern::parse(pattern.operation, pattern.text).expect("the macro parsed this pattern");
        Call { pattern: pattern.parsed.get_or_init(parse), operands }
    }

    /// Panics unless two axes with one label, each with the number of its operand, are equal part by part.
    #[track_caller]
    pub fn same_size<A: Dim>(self, label: usize, first: (usize, A), other: (usize, A)) {
        if first.1 != other.1 {
            let [first, other] = [first, other].map(|(operand, axis)| (operand, axis_text(axis)));
            self.refuse_sizes(label, first, other)
        }
    }

    /// Cuts `axis` of `operand` into `parts`, which the pattern writes as `group`.
    #[track_caller]
    #[rustfmt::skip] // Errors quote the signature down to the bound.
    pub fn split<A: Dim, Parts: Label, Verdict>(self, operand: usize, group: &str, axis: A, parts: Parts) -> Parts::Dim
    where (A,): PartsMustKeepTheirOrder<(Parts::Dim,), Verdict>,
    {
        const { check_split(&A::SPEC, &Parts::Dim::SPEC, Parts::BARE_PARTS) };
        const { check_order(&[A::SPEC], &[Parts::Dim::SPEC]) };
        let sizes = [Some(parts.given_size()), None];
        match missing_factor(axis.size(), &sizes[..=Parts::BARE_PARTS]) {
            Ok(inferred) => parts.fill(inferred),
            Err(reason) => self.refuse_split(operand, group, &axis_text(axis), &reason),
        }
    }

    /// Runs the pattern, given each label's size. The result has `dims`, and the first operand's kind and device.
    #[track_caller]
    pub fn finish<K: Kind, D: Dims, Dev: Device>(
        self,
        _first: &Tensor<K, impl Dims, Dev>,
        dims: D,
        sizes: &[usize],
        reduction: Option<Reduction>,
    ) -> Tensor<K, D, Dev> {
        Tensor::typed(self.run(sizes, reduction), dims)
    }

    #[track_caller]
    fn run(self, sizes: &[usize], reduction: Option<Reduction>) -> DynTensor {
        let operands: List<&DynTensor> = self.operands.iter().map(|operand| operand.untyped()).collect();
        let (operands, sizes) = (meet_all(self.pattern.operation.name(), &operands), sizes.iter().copied().enumerate());
        or_panic(op(self.pattern.operation.name(), || match self.pattern.operation {
            Operation::Einsum => DynTensor::contracted(self.pattern, operands, sizes),
            _ => operands[0].arranged(self.pattern, sizes, reduction),
        }))
    }

    #[track_caller]
    fn refuse_sizes(self, label: usize, (first, expected): (usize, String), (other, found): (usize, String)) -> ! {
        let name = &self.pattern.labels[label].name;
        let (there, here) = (self.pattern.operand_name(first), self.pattern.operand_name(other));
        if first == other {
            self.fail(&format!("label `{name}` is both {expected} and {found} in {here}"), &[first])
        }
        self.fail(&format!("label `{name}` is {expected} in {there} but {found} in {here}"), &[first, other])
    }

    #[track_caller]
    fn refuse_split(self, operand: usize, group: &str, axis: &str, reason: &str) -> ! {
        let name = self.pattern.operand_name(operand);
        self.fail(&format!("axis {axis} of {name} does not fit `{group}`, since {reason}"), &[operand])
    }

    #[track_caller]
    pub(super) fn refuse_ellipses(self, earlier: impl Dims, other: impl Dims) -> ! {
        let (earlier, other) = (Described::of(earlier), Described::of(other));
        let every: Vec<usize> = (0..self.operands.len()).collect();
        self.fail(&format!("`...` is both {earlier} and {other}, which do not broadcast"), &every)
    }

    #[track_caller]
    fn fail(self, problem: &str, operands: &[usize]) -> ! {
        let shapes: Vec<String> = operands.iter().map(|&operand| self.operands[operand].shape_text()).collect();
        let Pattern { operation, text, .. } = self.pattern;
        panic!("{}: {problem}: {text:?} on {}.", operation.name(), shapes.join(" and "))
    }
}

fn axis_text(axis: impl Dim) -> String {
    Described::of((axis,)).axis_texts().collect()
}
