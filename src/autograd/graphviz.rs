//! The recorded graph as text that Graphviz draws.

use crate::{
    base::ShapeText,
    raw::{DynTensor, tape::Node},
};
use std::collections::{BTreeMap, HashMap};

impl DynTensor {
    /// The graph that leads to this tensor, in Graphviz's `dot` language.
    /// See [`Tensor::to_graphviz`](crate::Tensor::to_graphviz).
    ///
    /// Each box is a step of an op, with the line that called it and the shape that it gave. Leaves are rounded.
    #[doc(alias = "make_dot")]
    pub fn to_graphviz(&self) -> String {
        let mut nodes = BTreeMap::new();
        let mut frontier: Vec<&Node> = self.origin().map(|origin| &*origin.node).into_iter().collect();
        while let Some(node) = frontier.pop() {
            if nodes.insert(node.order, node).is_none() {
                frontier.extend(node.inputs.iter().flatten().map(|edge| &*edge.node));
            }
        }
        let numbers: HashMap<_, _> = nodes.keys().zip(0..).collect();
        let mut lines = vec!["digraph {".to_owned(), "  node [shape=box];".to_owned()];
        for (number, node) in nodes.values().enumerate() {
            let style = if node.leaf.is_some() { ", style=rounded" } else { "" };
            lines.push(format!("  n{number} [label=\"{}\"{style}];", label(node)));
            lines.extend(
                node.inputs.iter().flatten().map(|edge| format!("  n{} -> n{number};", numbers[&edge.node.order])),
            );
        }
        lines.join("\n") + "\n}\n"
    }
}

fn label(node: &Node) -> String {
    let mut lines = vec![if node.leaf.is_some() { "leaf" } else { node.site.op }.to_owned()];
    lines.extend(node.outputs.iter().flatten().map(|slot| {
        format!(
            "{} {}",
            slot.dtype,
            ShapeText { sizes: &slot.shape, labels: slot.labels.get().copied().unwrap_or_default() }
        )
    }));
    lines.push(format!("{}:{}", node.site.location.file(), node.site.location.line()));
    lines.iter().map(|line| line.replace('\\', "\\\\").replace('"', "\\\"")).collect::<Vec<_>>().join("\\n")
}
