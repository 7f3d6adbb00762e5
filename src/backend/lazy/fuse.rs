//! Merging elementwise calls into the elementwise call or the reduction that first reads them.
//!
//! A group runs where its last call, the root, stood. A call only ever moves later, and no further than its first
//! reader, so the order stays valid and nothing is computed twice.

use super::{
    call::{Call, Operand, Output, ValueId, View},
    compose::through_view,
    plan::{Planned, Structure},
};
use crate::{
    backend::{Code, Kernel},
    base::{Class, DType, Layout},
    ir::{ProgramBuilder, Step},
};
use std::borrow::Cow;

/// The most primitives in a merged program.
const MOST_STEPS: usize = 128;
/// The most inputs and outputs of a merged program.
const MOST_OPERANDS: usize = 48;

/// A call within a group, with every layout in the shape that the group runs over.
struct Member {
    call: usize,
    inputs: Vec<Operand>,
    /// The results that are read outside the group too.
    stored: Vec<Output>,
}

struct Group<'a> {
    root: &'a Call,
    /// From the root backwards.
    members: Vec<Member>,
    /// `None` while no member has a `Float` value.
    precision: Option<DType>,
    steps: usize,
    operands: usize,
}

/// The kernels that do the work of these calls, in order.
pub(super) fn fuse(structure: &Structure) -> Vec<Planned> {
    let Structure { calls, kept } = structure;
    // For each value, the roots of the groups that read it.
    let mut readers: Vec<Vec<usize>> = vec![Vec::new(); kept.len()];
    let mut groups: Vec<Option<Group>> = calls.iter().map(|_| None).collect();
    for (position, call) in calls.iter().enumerate().rev() {
        let first_reader = call.writes().flat_map(|value| &readers[value]).copied().min();
        let joined = first_reader.filter(|&root| {
            let escapes = |value: ValueId| kept[value] || readers[value].iter().any(|&reader| reader != root);
            groups[root].as_mut().and_then(|group| group.admit(position, call, escapes)).is_some()
        });
        if joined.is_none() {
            groups[position] = Some(Group::new(position, call));
        }
        call.reads().for_each(|value| readers[value].push(joined.unwrap_or(position)));
    }
    groups.into_iter().flatten().map(|group| group.into_planned(calls)).collect()
}

impl<'a> Group<'a> {
    fn new(position: usize, root: &'a Call) -> Group<'a> {
        let inputs = shape_of(root).and_then(|shape| relaid(&root.inputs, |layout| Some(layout.expanded(shape))));
        Group {
            root,
            members: vec![Member { call: position, inputs: inputs.unwrap_or_default(), stored: root.outputs.clone() }],
            precision: precision_of(root),
            steps: root.kernel.code().map_or(0, steps_of),
            operands: root.inputs.len() + root.outputs.len(),
        }
    }

    /// Takes in a call whose results this group is the first to read, unless that would be wrong or slower.
    fn admit(&mut self, position: usize, call: &Call, escapes: impl Fn(ValueId) -> bool) -> Option<()> {
        let Kernel::Map(code) = &call.kernel else { return None };
        let result = &call.outputs[0].view.layout;
        let is_plain = |output: &Output| output.fills_its_buffer() && output.view.layout == *result;
        // The root writes in place only into a buffer that is complete, and that nothing else in the kernel reads.
        let mut rewritten = self.root.outputs.iter().filter_map(|output| output.earlier);
        let clashes = rewritten.any(|earlier| call.reads().chain(call.writes()).any(|value| value == earlier));
        let precision = precision_of(call);
        let agrees = precision.zip(self.precision).is_none_or(|(own, others)| own == others);
        if !call.outputs.iter().all(is_plain) || clashes || !agrees {
            return None;
        }

        let (view, reads) = self.sole_view_of(call)?;
        let escaping = call.outputs.iter().filter(|output| escapes(output.view.value));
        let stored: Vec<Output> =
            escaping.map(|output| Output { view: View { layout: view.clone(), ..output.view }, ..*output }).collect();
        let can_store =
            matches!(self.root.kernel, Kernel::Map(_)) && view.numel() == result.numel() && !view.may_overlap();
        let repeats_work = view.may_overlap() && steps_of(code) > 0;
        let steps = self.steps + steps_of(code);
        let operands = self.operands + call.inputs.len() + stored.len() - reads;
        if (!stored.is_empty() && !can_store) || repeats_work || steps > MOST_STEPS || operands > MOST_OPERANDS {
            return None;
        }

        let inputs = relaid(&call.inputs, |operand| through_view(view, result, operand))?;
        self.members.push(Member { call: position, inputs, stored });
        (self.precision, self.steps, self.operands) = (self.precision.or(precision), steps, operands);
        Some(())
    }

    /// The layout under which the group reads the results of `call`, if there is just one, and how often it does.
    fn sole_view_of(&self, call: &Call) -> Option<(&Layout, usize)> {
        let mut found = None;
        for view in self.members.iter().flat_map(|member| &member.inputs).filter_map(Operand::view) {
            if let Some(output) = call.outputs.iter().find(|output| output.view.value == view.value) {
                let (layout, reads) = found.get_or_insert((&view.layout, 0));
                if **layout != view.layout || view.dtype != output.view.dtype {
                    return None;
                }
                *reads += 1;
            }
        }
        found
    }

    fn into_planned(mut self, calls: &[Call]) -> Planned {
        self.members.reverse();
        let call = if self.members.len() == 1 { self.root.clone() } else { self.merged(calls) };
        Planned { call, members: self.members.iter().map(|member| member.call).collect(), dying: Vec::new() }
    }

    /// One call for the whole group. Its numbers are those of the members, in order.
    fn merged(&self, calls: &[Call]) -> Call {
        let precision = self.precision.unwrap_or(DType::F32);
        let mut builder = ProgramBuilder::default();
        let (mut inputs, mut outputs, mut results) = (Vec::<Operand>::new(), Vec::new(), Vec::new());
        // The step that loads each input, and the step that gives each value made within the group.
        let (mut loads, mut computed) = (Vec::new(), Vec::<(ValueId, usize)>::new());
        for member in &self.members {
            let call = &calls[member.call];
            let program = &call.kernel.code().expect("only calls with programs are merged").program;
            let mut args = Vec::new();
            for (input, &class) in member.inputs.iter().zip(&program.inputs) {
                let made = input.view().and_then(|view| computed.iter().find(|(value, _)| *value == view.value));
                let loaded = || inputs.iter().position(|known| known == input && *input != Operand::Scalar);
                let known = made.map(|&(_, step)| step).or_else(|| loaded().map(|position| loads[position]));
                args.push(known.unwrap_or_else(|| {
                    let step = builder.input(class);
                    inputs.push(input.clone());
                    loads.push(step);
                    step
                }));
            }
            for (output, step) in call.outputs.iter().zip(builder.inline(program, &args)) {
                let View { value, dtype, .. } = output.view;
                if let Some(stored) = member.stored.iter().find(|stored| stored.view.value == value) {
                    outputs.push(stored.clone());
                    results.push(step);
                }
                // A value that never reaches memory is still rounded or wrapped as if it had.
                let is_exact = dtype == precision || matches!(dtype, DType::F64 | DType::I64 | DType::Bool);
                computed.push((value, if is_exact { step } else { builder.cast(step, dtype) }));
            }
        }
        let code = Code { program: Cow::Owned(builder.finish(results)), precision };
        let kernel = match &self.root.kernel {
            Kernel::Reduce { reduction, shape, .. } => {
                Kernel::Reduce { reduction: *reduction, first: code, shape: shape.clone() }
            }
            _ => Kernel::Map(code),
        };
        Call { kernel, inputs, outputs }
    }
}

/// The shape that a call runs its program over, if it has a program and any elements.
fn shape_of(call: &Call) -> Option<&[usize]> {
    match &call.kernel {
        Kernel::Map(_) => Some(&call.outputs[0].view.layout.shape[..]),
        Kernel::Reduce { shape, .. } if !shape.contains(&0) => Some(&shape[..]),
        _ => None,
    }
}

fn relaid(inputs: &[Operand], relay: impl Fn(&Layout) -> Option<Layout>) -> Option<Vec<Operand>> {
    let one = |input: &Operand| match input {
        Operand::View(view) => Some(Operand::View(View { layout: relay(&view.layout)?, ..*view })),
        Operand::Iota(layout) => relay(layout).map(Operand::Iota),
        Operand::Scalar | Operand::Absent => Some(input.clone()),
    };
    inputs.iter().map(one).collect()
}

fn steps_of(code: &Code) -> usize {
    code.program.steps.iter().filter(|(step, _)| matches!(step, Step::Apply(..))).count()
}

/// The precision that a call has to run in, or `None` if it makes no difference.
fn precision_of(call: &Call) -> Option<DType> {
    let code = call.kernel.code().filter(|code| code.program.steps.iter().any(|&(_, class)| class == Class::Float))?;
    // A fill or a copy into f32 rounds once, whether as it loads or as it stores.
    let only_moves = matches!(call.kernel, Kernel::Map(_)) && steps_of(code) == 0;
    let to_single = call.outputs.iter().all(|output| output.view.dtype == DType::F32);
    Some(if only_moves && to_single { DType::F32 } else { code.precision })
}
