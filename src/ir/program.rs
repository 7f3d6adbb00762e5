//! A straight-line program over scalars, as a device runs it.

use super::{
    Primitive, Sym,
    derivative::DerivativeCache,
    graph::{Args, Graph, Node},
};
use crate::base::{Class, Scalar};
use std::{
    any::Any,
    fmt,
    sync::{Arc, OnceLock},
};

/// One value of a program.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Step {
    /// The operand at this position.
    Input(usize),
    Constant(Scalar),
    /// A primitive applied to the values of earlier steps.
    Apply(Primitive, Args),
}

/// A function from some scalars to some scalars. It knows their kinds, and each launch picks the precision.
pub(crate) struct Program {
    /// The kind of each operand. An operand that no output needs has no step.
    pub inputs: Vec<Class>,
    /// Each step with the kind of its value. Every step leads to an output.
    pub steps: Vec<(Step, Class)>,
    /// The step that gives each output. It may be an input or a constant, and two outputs may share one.
    pub outputs: Vec<usize>,
    pub(super) trace: Vec<(Node, Class)>,
    pub(super) trace_outputs: Vec<usize>,
    pub(super) derivatives: DerivativeCache,
    plan: OnceLock<Box<dyn Any + Send + Sync>>,
    #[cfg(feature = "cuda")]
    kernels: OnceLock<Box<dyn Any + Send + Sync>>,
}

impl Program {
    /// The most inputs and outputs, together, that a program with a derivative can have.
    pub const MAX_OPERANDS: usize = super::Mask::BITS as usize;

    pub fn trace(inputs: &[Class], function: impl for<'g> FnOnce(&[Sym<'g>]) -> Vec<Sym<'g>>) -> Arc<Program> {
        let (trace, outputs) = Program::record(inputs, function);
        Program::lower(inputs.to_vec(), trace, outputs)
    }

    /// The nodes of a trace, and the positions of its outputs.
    pub(super) fn record(
        inputs: &[Class],
        function: impl for<'g> FnOnce(&[Sym<'g>]) -> Vec<Sym<'g>>,
    ) -> (Vec<(Node, Class)>, Vec<usize>) {
        let graph = Graph::default();
        let operands: Vec<_> = inputs.iter().enumerate().map(|(i, &class)| graph.add(Node::Input(i), class)).collect();
        let outputs = function(&operands).iter().map(|output| output.position).collect();
        (graph.take_nodes(), outputs)
    }

    /// Drops what no output needs, and looks through overridden derivatives.
    pub(super) fn lower(inputs: Vec<Class>, trace: Vec<(Node, Class)>, trace_outputs: Vec<usize>) -> Arc<Program> {
        let mut needed = vec![false; trace.len()];
        trace_outputs.iter().for_each(|&output| needed[output] = true);
        for (position, (node, _)) in trace.iter().enumerate().rev() {
            match node {
                Node::Apply(_, args) if needed[position] => args.iter().for_each(|&arg| needed[arg] = true),
                Node::Override { value, .. } if needed[position] => needed[*value] = true,
                _ => {}
            }
        }

        let mut steps = Vec::new();
        let mut step_of = vec![usize::MAX; trace.len()];
        for (position, (node, class)) in trace.iter().enumerate().filter(|&(position, _)| needed[position]) {
            let step = match node {
                Node::Input(input) => Step::Input(*input),
                Node::Constant(value) => Step::Constant(*value),
                Node::Apply(primitive, args) => Step::Apply(*primitive, args.iter().map(|&arg| step_of[arg]).collect()),
                Node::Override { value, .. } => {
                    step_of[position] = step_of[*value];
                    continue;
                }
            };
            step_of[position] = steps.len();
            steps.push((step, *class));
        }
        let outputs = trace_outputs.iter().map(|&output| step_of[output]).collect();
        Arc::new(Program {
            inputs,
            steps,
            outputs,
            trace,
            trace_outputs,
            derivatives: DerivativeCache::default(),
            plan: OnceLock::new(),
            #[cfg(feature = "cuda")]
            kernels: OnceLock::new(),
        })
    }

    pub fn output_class(&self, output: usize) -> Class {
        self.steps[self.outputs[output]].1
    }

    /// The operands that an output is computed from.
    #[cfg(feature = "cuda")]
    pub fn inputs_of(&self, output: usize) -> impl Iterator<Item = usize> {
        let mut is_needed = smallvec::SmallVec::<[bool; 128]>::from_elem(false, self.steps.len());
        is_needed[self.outputs[output]] = true;
        self.steps.iter().enumerate().rev().filter_map(move |(position, (step, _))| {
            match is_needed[position].then_some(step)? {
                Step::Input(input) => return Some(*input),
                Step::Apply(_, args) => args.iter().for_each(|&arg| is_needed[arg] = true),
                Step::Constant(_) => {}
            }
            None
        })
    }

    /// What the CPU works out about this program on its first run, kept here so that a launch costs no look-up.
    pub fn plan<Plan: Any + Send + Sync>(&self, make: impl FnOnce(&Program) -> Plan) -> &Plan {
        self.plan.get_or_init(|| Box::new(make(self))).downcast_ref().expect("only one back end keeps plans here")
    }

    /// The kernels that have been compiled from this program, kept here so that a launch need not print it.
    #[cfg(feature = "cuda")]
    pub fn kernels<Kernels: Any + Default + Send + Sync>(&self) -> &Kernels {
        let kernels = self.kernels.get_or_init(|| Box::new(Kernels::default()));
        kernels.downcast_ref().expect("only one back end keeps kernels here")
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (position, (step, _)) in self.steps.iter().enumerate() {
            match step {
                Step::Input(input) => write!(f, "%{position} = input {input}; ")?,
                Step::Constant(value) => write!(f, "%{position} = {value}; ")?,
                Step::Apply(primitive, args) => write!(f, "%{position} = {primitive:?}{args:?}; ")?,
            }
        }
        write!(f, "return {:?}", self.outputs)
    }
}
