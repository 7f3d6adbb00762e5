//! A call of the seam as plain data. It holds no memory and no number, so equal calls can share a plan.

use crate::{
    backend::Kernel,
    base::{DType, Layout},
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

#[derive(Clone, PartialEq)]
pub(super) struct Call {
    pub kernel: Kernel<'static>,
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
        mem::discriminant(&self.kernel).hash(state);
        self.kernel.code().map(|code| Arc::as_ptr(&code.program)).hash(state);
        self.inputs.iter().filter_map(Operand::view).for_each(|view| (view.value, view.layout.offset).hash(state));
        self.outputs.iter().for_each(|output| (output.earlier, output.view.layout.numel()).hash(state));
    }
}
