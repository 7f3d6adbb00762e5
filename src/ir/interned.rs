//! Programs that are traced again and again, as a closure in a training loop is.
//!
//! Their constants become operands, so one program, with its derivatives and its compiled forms, serves every value.

use super::{
    Primitive, Program, Sym,
    graph::{Args, Node},
};
use crate::base::{Class, Scalar};
use std::{
    collections::HashMap,
    sync::{Arc, LazyLock, Mutex, PoisonError},
};

/// A program that makes ever new closures must not fill memory with them.
const MOST_KEPT: usize = 1024;

#[derive(PartialEq, Eq, Hash)]
enum NodeKey {
    Input(usize),
    Constant(u64),
    Apply(Primitive, Args),
    Override(usize, Args, Args),
}

type Key = (Vec<NodeKey>, Vec<usize>);

static KNOWN: LazyLock<Mutex<HashMap<Key, Arc<Program>>>> = LazyLock::new(Mutex::default);

impl Program {
    /// Traces a function of `Float`s. The program takes the function's operands, and then the constants given with it.
    pub fn interned(
        operands: usize,
        function: impl for<'g> FnOnce(&[Sym<'g>]) -> Vec<Sym<'g>>,
    ) -> (Arc<Program>, Vec<f64>) {
        let (mut trace, outputs) = Program::record(&vec![Class::Float; operands], function);
        let mut constants = Vec::new();
        for (node, _) in &mut trace {
            if let Node::Constant(Scalar::Float(value)) = *node
                && operands + constants.len() + outputs.len() < Program::MAX_OPERANDS / 2
            {
                *node = Node::Input(operands + constants.len());
                constants.push(value);
            }
        }
        let key = (trace.iter().map(|(node, _)| key_of(node)).collect(), outputs.clone());
        let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
        if known.len() >= MOST_KEPT {
            known.clear();
        }
        let inputs = vec![Class::Float; operands + constants.len()];
        (known.entry(key).or_insert_with(|| Program::lower(inputs, trace, outputs)).clone(), constants)
    }
}

fn key_of(node: &Node) -> NodeKey {
    match node {
        Node::Input(input) => NodeKey::Input(*input),
        Node::Constant(value) => NodeKey::Constant(value.to_f64().to_bits()),
        Node::Apply(primitive, args) => NodeKey::Apply(*primitive, args.clone()),
        Node::Override { value, args, rules } => {
            NodeKey::Override(*value, args.clone(), rules.iter().map(|&rule| rule as usize).collect())
        }
    }
}
