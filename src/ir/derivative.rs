//! The derivative of a program is another program, so derivatives of every order come from the same table.

use super::{
    Program, Sym,
    graph::{Graph, Node},
    primitive::At,
};
use crate::base::{Class, Scalar};
use std::sync::{Arc, PoisonError, RwLock};

/// A set of a program's inputs or outputs, a bit for each.
pub(crate) type Mask = u128;

/// Where an operand of a derivative comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Source {
    Input(usize),
    Output(usize),
    /// The gradient of this output.
    Gradient(usize),
}

/// A program with one output for each wanted input: its gradient, before any broadcasting is undone.
pub(crate) struct Derivative {
    pub program: Arc<Program>,
    /// The program's operands. Only these have to be saved.
    pub sources: Vec<Source>,
}

#[derive(Default)]
pub(super) struct DerivativeCache(RwLock<Vec<(Mask, Mask, Arc<Derivative>)>>);

impl Program {
    /// The gradients of the `wanted` inputs, given those of the `seeded` outputs.
    ///
    /// Narrowing either set never adds to the sources.
    pub fn derivative(&self, wanted: Mask, seeded: Mask) -> Arc<Derivative> {
        let cache = &self.derivatives.0;
        let known = cache.read().unwrap_or_else(PoisonError::into_inner);
        if let Some((.., found)) = known.iter().find(|entry| (entry.0, entry.1) == (wanted, seeded)) {
            return found.clone();
        }
        drop(known);
        let derivative = Arc::new(self.differentiate(wanted, seeded));
        cache.write().unwrap_or_else(PoisonError::into_inner).push((wanted, seeded, derivative.clone()));
        derivative
    }

    fn differentiate(&self, wanted: Mask, seeded: Mask) -> Derivative {
        let graph = Graph::default();
        let mut sources = Vec::new();
        let mut operand = |source, class| {
            sources.push((source, class));
            graph.add(Node::Input(sources.len() - 1), class)
        };

        // Replay the forward trace, reading a result that was stored instead of computing it again.
        let mut values: Vec<Sym> = Vec::with_capacity(self.trace.len());
        for (position, (node, class)) in self.trace.iter().enumerate() {
            let moved = |args: &[usize]| args.iter().map(|&arg| values[arg].position).collect();
            let value = match (node, self.trace_outputs.iter().position(|&output| output == position)) {
                (Node::Input(input), _) => operand(Source::Input(*input), *class),
                (Node::Constant(_), _) => graph.add(node.clone(), *class),
                (_, Some(output)) => operand(Source::Output(output), *class),
                (Node::Apply(primitive, args), None) => graph.add(Node::Apply(*primitive, moved(args)), *class),
                (Node::Override { value, args, rules }, None) => {
                    let value = values[*value].position;
                    graph.add(Node::Override { value, args: moved(args), rules: rules.clone() }, *class)
                }
            };
            values.push(value);
        }

        let mut gradients: Vec<Option<Sym>> = vec![None; self.trace.len()];
        for (output, &position) in self.trace_outputs.iter().enumerate() {
            if seeded >> output & 1 == 1 && self.trace[position].1 == Class::Float {
                accumulate(&mut gradients[position], operand(Source::Gradient(output), Class::Float));
            }
        }
        let mut results = vec![graph.add(Node::Constant(Scalar::Float(0.0)), Class::Float); self.inputs.len()];
        for (position, (node, _)) in self.trace.iter().enumerate().rev() {
            let Some(g) = gradients[position] else { continue };
            let (args, rules) = match node {
                Node::Input(input) => {
                    results[*input] = g;
                    continue;
                }
                Node::Constant(_) => continue,
                Node::Apply(primitive, args) => (args, primitive.rules()),
                Node::Override { args, rules, .. } => (args, &rules[..]),
            };
            let y = values[position];
            let [a, b, c] = std::array::from_fn(|i| args.get(i).map_or(y, |&arg| values[arg]));
            for (&arg, rule) in args.iter().zip(rules).filter(|&(&arg, _)| self.trace[arg].1 == Class::Float) {
                accumulate(&mut gradients[arg], rule(At { a, b, c, y, g }));
            }
        }

        let outputs = (0..results.len()).filter(|input| wanted >> input & 1 == 1).map(|input| results[input].position);
        without_unread_operands(graph.take_nodes(), outputs.collect(), &sources)
    }
}

fn accumulate<'g>(total: &mut Option<Sym<'g>>, term: Sym<'g>) {
    *total = Some(total.map_or(term, |total| total + term));
}

/// An operand stays if an output reads it, or if a further derivative could, through an override.
fn without_unread_operands(trace: Vec<(Node, Class)>, outputs: Vec<usize>, sources: &[(Source, Class)]) -> Derivative {
    let mut reached = vec![false; trace.len()];
    outputs.iter().for_each(|&output| reached[output] = true);
    for (position, (node, _)) in trace.iter().enumerate().rev() {
        match node {
            Node::Apply(_, args) if reached[position] => args.iter().for_each(|&arg| reached[arg] = true),
            Node::Override { value, args, .. } if reached[position] => {
                args.iter().chain([value]).for_each(|&arg| reached[arg] = true);
            }
            _ => {}
        }
    }

    let (mut kept_sources, mut classes) = (Vec::new(), Vec::new());
    let renumber = |((node, class), reached)| match node {
        Node::Input(input) if reached => {
            kept_sources.push(sources[input].0);
            classes.push(class);
            (Node::Input(classes.len() - 1), class)
        }
        node if reached => (node, class),
        _ => (Node::Constant(Scalar::Float(0.0).cast(class)), class),
    };
    let trace = trace.into_iter().zip(reached).map(renumber).collect();
    Derivative { program: Program::lower(classes, trace, outputs), sources: kept_sources }
}

#[cfg(test)]
mod tests {
    use super::{Source::*, *};
    use crate::ir::composite;

    #[test]
    fn only_what_a_derivative_reads_is_saved() {
        let sources =
            |op: &crate::ir::Composite, wanted| op.program(Class::Float).derivative(wanted, 1).sources.clone();
        assert_eq!(sources(composite!(Float, |a, b| a + b), 0b11), [Gradient(0)]);
        assert_eq!(sources(composite!(Float, |a, b| a * b), 0b01), [Input(1), Gradient(0)]);
        assert_eq!(sources(composite!(Float, |a| a.exp()), 0b1), [Output(0), Gradient(0)]);
        assert_eq!(sources(composite!(Float, |a| a.floor()), 0b1), []);
    }

    #[test]
    fn an_override_replaces_the_mechanical_derivative() {
        let relu = composite!(Float, |x| x.max(0.0).with_derivative(&[x], &[|at| at.y.le(0.0).select(0.0, at.g)]));
        assert_eq!(relu.program(Class::Float).derivative(1, 1).sources, [Output(0), Gradient(0)]);
        assert_eq!(relu.program(Class::Float).steps.len(), 3);
    }
}
