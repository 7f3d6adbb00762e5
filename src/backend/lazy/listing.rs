//! Recorded calls and planned kernels, for people to read.

use super::call::{Call, Operand, ValueId, View};
use crate::{base::Scalar, ir::Step, sorting::inserted};
use std::{
    collections::{BTreeSet, HashMap},
    fmt,
};

/// What a [`Lazy`](crate::Lazy) device has yet to run. It prints as a line for each call or kernel, in order.
///
/// A line names its results, what it does, and its operands. The primitives of a program stand in braces, and `&`
/// marks a buffer of which only a part is written.
///
/// ```
/// # use dimwise::prelude::*;
/// let device = Lazy::new(Cpu);
/// let x = DynTensor::from_slice(&[1.0_f32, 2.0], &[2], &device)?;
/// let y = x.mul(2.0)?;
/// assert_eq!(device.pending().to_string(), "%1: f32[2] = map{mul}(%0, 2.0)\n");
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug)]
pub struct Listing(Vec<Line>);

#[derive(Clone, Debug)]
struct Line {
    text: String,
    reads: BTreeSet<ValueId>,
    writes: Vec<ValueId>,
}

impl Listing {
    /// Lists each call with its numbers.
    pub(super) fn new<'a>(calls: impl Iterator<Item = (&'a Call, Vec<Scalar>)>) -> Listing {
        let line = |(call, scalars): (&Call, Vec<Scalar>)| Line {
            text: describe(call, &scalars),
            reads: inserted(call.reads()),
            writes: call.writes().collect(),
        };
        Listing(calls.map(line).collect())
    }

    /// The same as a Graphviz graph, with a box for each line and an ellipse for each value that exists already.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let device = Lazy::new(Cpu);
    /// let y = Float::ones((Dyn(3),), &device).exp();
    /// assert!(device.pending().to_graphviz().contains("call0 -> call1"));
    /// ```
    pub fn to_graphviz(&self) -> String {
        let mut text = String::from("digraph lazy {\n");
        let mut sources = HashMap::new();
        for (position, line) in self.0.iter().enumerate() {
            text += &format!("  call{position} [shape=box, label=\"{}\"];\n", line.text);
            for value in &line.reads {
                if !sources.contains_key(value) {
                    text += &format!("  value{value} [label=\"%{value}\"];\n");
                    sources.insert(value, format!("value{value}"));
                }
                text += &format!("  {} -> call{position};\n", sources[value]);
            }
            sources.extend(line.writes.iter().map(|value| (value, format!("call{position}"))));
        }
        text + "}\n"
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|line| writeln!(f, "{}", line.text))
    }
}

fn describe(call: &Call, scalars: &[Scalar]) -> String {
    let result = |view: &View| format!("%{}: {}{:?}", view.value, view.dtype, view.layout.shape);
    let results: Vec<_> = call.outputs.iter().map(|output| result(&output.view)).collect();

    let mut action = call.kernel.name();
    let steps = call.kernel.code().into_iter().flat_map(|code| &code.program.steps);
    let primitive = |(step, _): &(Step, _)| match step {
        Step::Apply(primitive, _) => Some(format!("{primitive:?}").to_lowercase()),
        Step::Input(_) | Step::Constant(_) => None,
    };
    let primitives: Vec<_> = steps.filter_map(primitive).collect();
    if !primitives.is_empty() {
        action += &format!("{{{}}}", primitives.join(" "));
    }

    let mut scalars = scalars.iter();
    let operand = |input: &Operand| match input {
        Operand::View(view) => format!("%{}", view.value),
        Operand::Scalar => scalars.next().map(Scalar::to_string).unwrap_or_default(),
        Operand::Iota(_) => "iota".into(),
        Operand::Absent => "none".into(),
    };
    let rewritten = call.outputs.iter().filter_map(|output| output.earlier).map(|value| format!("&%{value}"));
    let operands: Vec<_> = rewritten.chain(call.inputs.iter().map(operand)).collect();
    format!("{} = {action}({})", results.join(", "), operands.join(", "))
}
