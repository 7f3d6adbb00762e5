//! A call of the seam as plain data. It holds no memory and no number, so equal calls can share a plan.

use crate::{
    backend::{Combine, Distribution, FastForm, Reduction, Scan},
    base::{DType, Layout, Shape},
    ir::Program,
};
use std::{
    hash::{Hash, Hasher},
    mem,
    sync::Arc,
};

/// A position among the values of a graph.
pub(super) type ValueId = usize;

#[derive(Clone, PartialEq)]
pub(super) struct View {
    pub value: ValueId,
    pub layout: Layout,
    pub dtype: DType,
}

#[derive(Clone, PartialEq)]
pub(super) enum Operand {
    View(View),
    /// The next of the numbers that go with the call.
    Scalar,
    Iota(Layout),
    /// An optional operand of a fast form that was left out.
    Absent,
}

impl Operand {
    pub fn view(&self) -> Option<&View> {
        if let Operand::View(view) = self { Some(view) } else { None }
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Output {
    pub view: View,
    /// The size of the whole buffer.
    pub bytes: usize,
    /// The value that the buffer starts as, where the call does not replace all of it.
    pub earlier: Option<ValueId>,
}

impl Output {
    pub fn fills_its_buffer(&self) -> bool {
        self.view.layout.numel().checked_mul(self.view.dtype.size_in_bytes()) == Some(self.bytes)
    }
}

/// A program and the precision that it runs in. Programs are traced once, so their addresses tell them apart.
#[derive(Clone)]
pub(super) struct Code {
    pub program: Arc<Program>,
    pub precision: DType,
}

impl PartialEq for Code {
    fn eq(&self, other: &Code) -> bool {
        Arc::ptr_eq(&self.program, &other.program) && self.precision == other.precision
    }
}

/// A method of the seam, with its settings. Where the order of the operands is not plain, it is given.
#[derive(Clone, PartialEq)]
pub(super) enum Op {
    Map(Code),
    Reduce(Reduction, Code, Shape),
    Scan(Scan, usize),
    /// `[left, right, alpha]`, and then `[addend, beta]` if there is an addend.
    Matmul,
    /// `[table, index]`.
    Gather {
        axis: usize,
        wraps: bool,
    },
    /// `[values, index]`.
    Scatter {
        combine: Combine,
        axis: usize,
        wraps: bool,
    },
    Sort {
        axis: usize,
        descending: bool,
    },
    /// `[key, stream]`.
    Random(Distribution),
    /// A second output, if there is one, is all that is saved for the backward pass.
    Fast(FastForm),
    /// The form's `operands`, the gradient, and what was saved. It has an output for each wanted gradient.
    FastBackward {
        form: FastForm,
        operands: usize,
        wanted: Vec<bool>,
    },
}

/// The position of a product's addend among its operands.
pub(super) const ADDEND: usize = 3;

impl Op {
    pub fn code(&self) -> Option<&Code> {
        if let Op::Map(code) | Op::Reduce(_, code, _) = self { Some(code) } else { None }
    }

    /// Whether the seam lets this operand be what an output held before the call.
    pub fn reads_in_place(&self, operand: usize) -> bool {
        matches!((self, operand), (Op::Map(_), _) | (Op::Matmul, ADDEND))
    }

    pub fn name(&self) -> String {
        let variant = |form: &FastForm| format!("{form:?}").chars().take_while(char::is_ascii_alphanumeric).collect();
        let name: String = match self {
            Op::Map(_) => "map".into(),
            Op::Reduce(reduction, ..) => format!("{reduction:?}"),
            Op::Scan(scan, _) => format!("running_{scan:?}"),
            Op::Matmul => "matmul".into(),
            Op::Gather { .. } => "gather".into(),
            Op::Scatter { .. } => "scatter".into(),
            Op::Sort { .. } => "sort".into(),
            Op::Random(distribution) => format!("random_{distribution:?}"),
            Op::Fast(form) => variant(form),
            Op::FastBackward { form, .. } => variant(form) + "_backward",
        };
        name.to_lowercase()
    }
}

#[derive(Clone, PartialEq)]
pub(super) struct Call {
    pub op: Op,
    pub inputs: Vec<Operand>,
    pub outputs: Vec<Output>,
}

impl Call {
    /// Every value that it needs, perhaps more than once.
    pub fn reads(&self) -> impl Iterator<Item = ValueId> {
        let operands = self.inputs.iter().filter_map(Operand::view).map(|view| view.value);
        operands.chain(self.outputs.iter().filter_map(|output| output.earlier))
    }

    pub fn writes(&self) -> impl Iterator<Item = ValueId> {
        self.outputs.iter().map(|output| output.view.value)
    }

    pub fn renumber(&mut self, mut new_id: impl FnMut(ValueId) -> ValueId) {
        for input in &mut self.inputs {
            if let Operand::View(view) = input {
                view.value = new_id(view.value);
            }
        }
        for output in &mut self.outputs {
            output.earlier = output.earlier.map(&mut new_id);
            output.view.value = new_id(output.view.value);
        }
    }
}

/// A fast form with a NaN among its settings is not equal to itself. That only makes it miss every cache.
impl Eq for Call {}

/// Hashes just enough to tell most calls apart, since every op that is recorded pays for it.
impl Hash for Call {
    fn hash<H: Hasher>(&self, state: &mut H) {
        mem::discriminant(&self.op).hash(state);
        self.op.code().map(|code| Arc::as_ptr(&code.program)).hash(state);
        self.inputs.iter().filter_map(Operand::view).for_each(|view| (view.value, view.layout.offset).hash(state));
        self.outputs.iter().for_each(|output| (output.earlier, output.view.layout.numel()).hash(state));
    }
}
