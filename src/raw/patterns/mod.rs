//! Ops that are told what to do by labels on axes: einsum, `dot_general` and the einops family.

mod contract;
mod dot_general;
mod einops;
mod einsum;

use super::DynTensor;
use crate::base::{PerAxis, Result, Shape, error};
use dimwise_pattern::{Label, List, Operation, Pattern, Resolved};

type Labels = PerAxis<Label>;

/// A pattern, and the sizes that the caller gives to some of its labels.
fn parse(operation: Operation, text: &str, sizes: &[(&str, usize)]) -> Result<(Pattern, List<(Label, usize)>)> {
    let pattern = Pattern::parse(operation, text).map_err(|problem| error!(Value, "{problem}"))?;
    let mut given: List<(Label, usize)> = List::new();
    for &(name, size) in sizes {
        let label = pattern.label(name).ok_or_else(|| error!(Value, "`{name}` has a size, but is not in {text:?}"))?;
        if given.iter().any(|&(earlier, _)| earlier == label) {
            return Err(error!(Value, "`{name}` is given a size twice"));
        }
        given.push((label, size));
    }
    Ok((pattern, given))
}

fn resolve(
    pattern: &Pattern,
    operands: &[&DynTensor],
    given: impl IntoIterator<Item = (Label, usize)>,
) -> Result<Resolved> {
    let shapes: List<&[usize]> = operands.iter().map(|operand| operand.shape()).collect();
    pattern.resolve(&shapes, given).map_err(|problem| {
        let shapes: Vec<String> = operands.iter().map(|operand| operand.describe().to_string()).collect();
        match shapes.len() {
            0 => error!(Shape, "{problem}"),
            1 => error!(Shape, "{problem}. The shape is {}.", shapes[0]),
            _ => error!(Shape, "{problem}. The shapes are {}.", shapes.join(" and ")),
        }
    })
}

fn shape_of(labels: &[Label], sizes: &[usize]) -> Shape {
    labels.iter().map(|&label| sizes[label]).collect()
}

/// A tensor with one label for each axis.
struct Labelled {
    tensor: DynTensor,
    labels: Labels,
}

impl Labelled {
    /// `tensor` with its groups split into `labels`. That is always a view.
    fn split(tensor: &DynTensor, labels: Labels, sizes: &[usize]) -> Result<Labelled> {
        Ok(Labelled { tensor: tensor.reshaped(&shape_of(&labels, sizes))?, labels })
    }

    fn position(&self, label: Label) -> Option<usize> {
        self.labels.iter().position(|&own| own == label)
    }

    fn has(&self, label: Label) -> bool {
        self.labels.contains(&label)
    }

    /// The size of `label` here: 1 where this tensor lacks it, and so would stretch.
    fn extent(&self, label: Label) -> usize {
        self.position(label).map_or(1, |axis| self.tensor.shape()[axis])
    }

    /// The axes in the order that they have in `order`, which holds all of them.
    fn ordered(&self, order: &[Label]) -> DynTensor {
        self.tensor.permuted(&order.iter().filter_map(|&label| self.position(label)).collect::<PerAxis<usize>>())
    }

    /// With one axis for each label of `order`, of size 1 where this tensor lacks the label.
    fn aligned(&self, order: &[Label]) -> Result<DynTensor> {
        self.ordered(order).reshaped(&order.iter().map(|&label| self.extent(label)).collect::<Shape>())
    }
}
