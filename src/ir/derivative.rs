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
    /// The tangent of this input.
    Tangent(usize),
}

/// A program that gives gradients, before any broadcasting is undone, or tangents.
pub(crate) struct Derivative {
    pub program: Arc<Program>,
    /// The program's operands. Only these have to be saved.
    pub sources: Vec<Source>,
    /// The inputs whose gradients it gives, or the outputs whose tangents it gives.
    pub gives: Mask,
}

#[derive(Clone, Copy, PartialEq)]
enum Request {
    Gradients { wanted: Mask, seeded: Mask },
    Tangents { moving: Mask },
}

#[derive(Default)]
pub(super) struct DerivativeCache(RwLock<Vec<(Request, Arc<Derivative>)>>);

/// A derivative that is being traced.
struct Tracing<'g> {
    graph: &'g Graph,
    sources: Vec<(Source, Class)>,
    /// For each node of the program's own trace.
    values: Vec<Sym<'g>>,
}

impl Program {
    /// The gradients of the `wanted` inputs, given those of the `seeded` outputs.
    ///
    /// Narrowing either set never adds to the sources.
    pub fn derivative(&self, wanted: Mask, seeded: Mask) -> Arc<Derivative> {
        self.cached(Request::Gradients { wanted, seeded })
    }

    /// The tangents of the outputs that depend on the `moving` inputs. It reads what their gradients read.
    pub fn tangents(&self, moving: Mask) -> Arc<Derivative> {
        self.cached(Request::Tangents { moving })
    }

    fn cached(&self, request: Request) -> Arc<Derivative> {
        let cache = &self.derivatives.0;
        let known = cache.read().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, found)) = known.iter().find(|entry| entry.0 == request) {
            return found.clone();
        }
        drop(known);
        let graph = Graph::default();
        let mut tracing = Tracing::replaying(self, &graph);
        let results = match request {
            Request::Gradients { wanted, seeded } => tracing.gradients(self, wanted, seeded),
            Request::Tangents { moving } => tracing.tangents(self, moving),
        };
        let gives = results.iter().rev().fold(0, |mask, result| mask << 1 | Mask::from(result.is_some()));
        let outputs = results.iter().flatten().map(|result| result.position).collect();
        let (program, sources) = without_unread_operands(graph.take_nodes(), outputs, &tracing.sources);
        let derivative = Arc::new(Derivative { program, sources, gives });
        cache.write().unwrap_or_else(PoisonError::into_inner).push((request, derivative.clone()));
        derivative
    }
}

impl<'g> Tracing<'g> {
    /// Replays the program's trace, reading a result that was stored instead of computing it again.
    fn replaying(program: &Program, graph: &'g Graph) -> Self {
        let mut tracing = Tracing { graph, sources: Vec::new(), values: Vec::with_capacity(program.trace.len()) };
        for (position, (node, class)) in program.trace.iter().enumerate() {
            let moved = |args: &[usize]| args.iter().map(|&arg| tracing.values[arg].position).collect();
            let value = match (node, program.trace_outputs.iter().position(|&output| output == position)) {
                (Node::Input(input), _) => tracing.operand(Source::Input(*input), *class),
                (Node::Constant(_), _) => graph.add(node.clone(), *class),
                (_, Some(output)) => tracing.operand(Source::Output(output), *class),
                (Node::Apply(primitive, args), None) => graph.add(Node::Apply(*primitive, moved(args)), *class),
                (Node::Override { value, args, rules }, None) => {
                    let value = tracing.values[*value].position;
                    graph.add(Node::Override { value, args: moved(args), rules: rules.clone() }, *class)
                }
            };
            tracing.values.push(value);
        }
        tracing
    }

    fn operand(&mut self, source: Source, class: Class) -> Sym<'g> {
        self.sources.push((source, class));
        self.graph.add(Node::Input(self.sources.len() - 1), class)
    }

    /// Each `Float` argument of a node, with what multiplies by the node's slope along it. That serves both modes.
    fn slopes(&self, program: &Program, position: usize) -> Vec<(usize, impl Fn(Sym<'g>) -> Sym<'g> + use<'g>)> {
        let (args, rules) = match &program.trace[position] {
            (Node::Apply(primitive, args), Class::Float) => (&args[..], primitive.rules()),
            (Node::Override { args, rules, .. }, Class::Float) => (&args[..], &rules[..]),
            _ => (&[][..], &[][..]),
        };
        let y = self.values[position];
        let [a, b, c] = std::array::from_fn(|i| args.get(i).map_or(y, |&arg| self.values[arg]));
        let floats = args.iter().zip(rules).filter(|&(&arg, _)| program.trace[arg].1 == Class::Float);
        floats.map(|(&arg, &rule)| (arg, move |g| rule(At { a, b, c, y, g }))).collect()
    }

    fn gradients(&mut self, program: &Program, wanted: Mask, seeded: Mask) -> Vec<Option<Sym<'g>>> {
        let mut gradients: Vec<Option<Sym>> = vec![None; program.trace.len()];
        for (output, &position) in program.trace_outputs.iter().enumerate() {
            if seeded >> output & 1 == 1 && program.trace[position].1 == Class::Float {
                accumulate(&mut gradients[position], self.operand(Source::Gradient(output), Class::Float));
            }
        }
        let mut results = vec![self.graph.add(Node::Constant(Scalar::Float(0.0)), Class::Float); program.inputs.len()];
        for (position, (node, _)) in program.trace.iter().enumerate().rev() {
            let Some(gradient) = gradients[position] else { continue };
            if let Node::Input(input) = node {
                results[*input] = gradient;
            }
            for (arg, slope) in self.slopes(program, position) {
                accumulate(&mut gradients[arg], slope(gradient));
            }
        }
        (0..).zip(results).map(|(input, result)| (wanted >> input & 1 == 1).then_some(result)).collect()
    }

    fn tangents(&mut self, program: &Program, moving: Mask) -> Vec<Option<Sym<'g>>> {
        let mut tangents: Vec<Option<Sym>> = Vec::with_capacity(program.trace.len());
        for (position, (node, _)) in program.trace.iter().enumerate() {
            let mut tangent = match *node {
                Node::Input(input) if moving >> input & 1 == 1 => {
                    Some(self.operand(Source::Tangent(input), Class::Float))
                }
                _ => None,
            };
            for (arg, slope) in self.slopes(program, position) {
                let Some(of_arg) = tangents[arg] else { continue };
                let mut term = slope(of_arg);
                // What does not move stays still at a pole too, as when a clamp holds it there.
                if matches!(node, Node::Apply(primitive, _) if primitive.has_poles()) {
                    term = (of_arg.eq(0.0) & term.ne(term)).select(0.0, term);
                }
                accumulate(&mut tangent, term);
            }
            tangents.push(tangent);
        }
        program.trace_outputs.iter().map(|&position| tangents[position]).collect()
    }
}

fn accumulate<'g>(total: &mut Option<Sym<'g>>, term: Sym<'g>) {
    *total = Some(total.map_or(term, |total| total + term));
}

/// An operand stays if an output reads it, or if a further derivative could, through an override.
fn without_unread_operands(
    trace: Vec<(Node, Class)>,
    outputs: Vec<usize>,
    sources: &[(Source, Class)],
) -> (Arc<Program>, Vec<Source>) {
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
    (Program::lower(classes, trace, outputs), kept_sources)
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
