//! Making one program out of several.

use super::{
    Primitive, Program, Step,
    graph::{Graph, Node},
};
use crate::base::{Class, DType};
use std::sync::Arc;

/// A program that grows step by step. A value is named by its position, and equal steps are made once.
///
/// It is for running only: overridden derivatives are not carried over.
#[derive(Default)]
pub(crate) struct ProgramBuilder {
    graph: Graph,
    inputs: Vec<Class>,
}

impl ProgramBuilder {
    /// Adds an operand, after those that there are.
    pub fn input(&mut self, class: Class) -> usize {
        self.inputs.push(class);
        self.graph.add(Node::Input(self.inputs.len() - 1), class).position
    }

    /// What storing `value` in `dtype` would leave.
    pub fn cast(&mut self, value: usize, dtype: DType) -> usize {
        self.graph.add(Node::Apply(Primitive::Cast(dtype), [value][..].into()), dtype.class()).position
    }

    /// The results of `program` on `operands`, which are of the kinds that it takes.
    pub fn inline(&mut self, program: &Program, operands: &[usize]) -> Vec<usize> {
        let mut values: Vec<usize> = Vec::with_capacity(program.steps.len());
        for (step, class) in &program.steps {
            values.push(match step {
                Step::Input(input) => operands[*input],
                Step::Constant(value) => self.graph.add(Node::Constant(*value), *class).position,
                Step::Apply(primitive, args) => {
                    let args = args.iter().map(|&arg| values[arg]).collect();
                    self.graph.add(Node::Apply(*primitive, args), *class).position
                }
            });
        }
        program.outputs.iter().map(|&output| values[output]).collect()
    }

    pub fn finish(self, outputs: Vec<usize>) -> Arc<Program> {
        Program::lower(self.inputs, self.graph.take_nodes(), outputs)
    }
}
