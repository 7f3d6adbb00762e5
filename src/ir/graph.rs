//! The trace of a function over symbolic scalars. Unlike a program, it remembers overridden derivatives.

use super::{Primitive, Sym, primitive::Rule};
use crate::base::{Class, Scalar};
use smallvec::SmallVec;
use std::{cell::RefCell, collections::HashMap};

/// Positions of earlier nodes.
pub(crate) type Args = SmallVec<[usize; 4]>;

#[derive(Clone, Debug)]
pub(super) enum Node {
    Input(usize),
    Constant(Scalar),
    Apply(Primitive, Args),
    /// `value`, but differentiated with respect to `args` by `rules`.
    Override {
        value: usize,
        args: Args,
        rules: SmallVec<[Rule; 2]>,
    },
}

#[derive(PartialEq, Eq, Hash)]
enum Key {
    Constant(Class, u64),
    Apply(Primitive, Args),
}

/// Nodes in an order in which each follows its arguments. Equal subexpressions are one node.
#[derive(Default)]
pub(crate) struct Graph {
    nodes: RefCell<Vec<(Node, Class)>>,
    known: RefCell<HashMap<Key, usize>>,
    /// The two nodes of each `Complex` value, whose own position counts in this list.
    pairs: RefCell<Vec<[usize; 2]>>,
}

impl Graph {
    pub(super) fn add(&self, node: Node, class: Class) -> Sym<'_> {
        let key = match &node {
            Node::Constant(Scalar::Float(value)) => Some(Key::Constant(class, value.to_bits())),
            Node::Constant(value) => Some(Key::Constant(class, value.to_i64() as u64)),
            Node::Apply(primitive, args) => Some(Key::Apply(*primitive, args.clone())),
            Node::Input(_) | Node::Override { .. } => None,
        };
        let mut nodes = self.nodes.borrow_mut();
        let next = nodes.len();
        let position = key.map_or(next, |key| *self.known.borrow_mut().entry(key).or_insert(next));
        if position == next {
            nodes.push((node, class));
        }
        Sym { graph: self, position, class }
    }

    pub(super) fn pair(&self, re: Sym, im: Sym) -> Sym<'_> {
        let mut pairs = self.pairs.borrow_mut();
        pairs.push([re.position, im.position]);
        Sym { graph: self, position: pairs.len() - 1, class: Class::Complex }
    }

    pub(super) fn planes(&self, pair: Sym) -> [Sym<'_>; 2] {
        self.pairs.borrow()[pair.position].map(|position| Sym { graph: self, position, class: Class::Float })
    }

    pub(super) fn take_nodes(&self) -> Vec<(Node, Class)> {
        self.nodes.take()
    }
}
