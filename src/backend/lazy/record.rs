//! The seam, as a stream answers it: a compute call is recorded, and a read runs what it needs.

use super::{
    call::{Call, Operand, Output, ValueId, View},
    graph::{Goal, Pending},
    stream::Stream,
    value::{Handle, Value},
};
use crate::{
    backend::{Array, Backend, Buffer, FastForm, Input, InputOutline, Kernel, Map, Outlines},
    base::{Error, Result},
};
use std::sync::Arc;

impl Stream {
    /// Records a call, and gives each output a handle to its new value.
    fn record(&self, kernel: &Kernel, arguments: &[Input], outputs: &mut [&mut Array]) {
        let mut state = self.state();
        state.make_room(self.inner());
        let pending = &mut state.pending;

        let (mut inputs, mut scalars) = (Vec::with_capacity(arguments.len()), Vec::new());
        for argument in arguments {
            inputs.push(match *argument {
                Input::Array(array) => Operand::View(self.view_of(array, pending)),
                Input::Output(output) => Operand::View(self.view_of(outputs[output], pending)),
                Input::Iota(layout) => Operand::Iota(layout.clone()),
                Input::Scalar(value) => {
                    scalars.push(value);
                    Operand::Scalar
                }
                Input::Absent => Operand::Absent,
            });
        }
        let output_of = |array: &&mut Array| {
            let view = View { value: ValueId::MAX, layout: array.layout.clone(), dtype: array.dtype };
            let mut output = Output { view, bytes: array.buffer.byte_len(), earlier: None };
            if matches!(kernel, Kernel::Scatter { .. }) || !output.fills_its_buffer() {
                output.earlier = Handle::value_of(array).map(|earlier| pending.id_of(earlier));
            }
            output
        };
        let written = outputs.iter().map(output_of).collect();
        let results = pending.add(Call { kernel: kernel.to_static(), inputs, outputs: written }, scalars);
        outputs.iter_mut().zip(results).for_each(|(output, result)| output.buffer = Handle::to(result));
    }

    /// Wraps memory that has just been copied to the inner device.
    fn holding(&self, buffer: Arc<dyn Buffer>) -> Arc<dyn Buffer> {
        let mut state = self.state();
        state.pinned_bytes = state.pinned_bytes.saturating_add(buffer.byte_len());
        Handle::ready(buffer)
    }

    fn view_of(&self, array: &Array, pending: &mut Pending) -> View {
        let bytes = array.buffer.byte_len();
        let value = match Handle::value_of(array) {
            Some(value) => pending.id_of(value),
            // An array with no elements is read without ever being written.
            None => pending.id_of(&Value::new(bytes, Some(self.inner().alloc(bytes)))),
        };
        View { value, layout: array.layout.clone(), dtype: array.dtype }
    }
}

impl Backend for Stream {
    fn alloc(&self, bytes: usize) -> Result<Arc<dyn Buffer>> {
        Ok(Handle::unwritten(bytes))
    }

    fn upload(&self, bytes: &[u8]) -> Result<Arc<dyn Buffer>> {
        Ok(self.holding(self.inner().upload(bytes)?))
    }

    fn download(&self, array: &Array, bytes: &mut [u8]) -> Result<()> {
        self.inner().download(&self.resolve(&[array])?[0], bytes)
    }

    fn count(&self, mask: &Array) -> Result<usize> {
        self.inner().count(&self.resolve(&[mask])?[0])
    }

    fn refuse_late(&self, mask: &Array, error: &dyn Fn() -> Error) -> Option<Result<()>> {
        self.inner().refuse_late(&self.resolve(&[mask]).ok()?[0], error)
    }

    fn evaluate(&self, arrays: &[&Array]) -> Result<()> {
        self.inner().evaluate(&self.resolve(arrays)?.iter().collect::<Vec<_>>())
    }

    fn fetch(&self, array: &Array) -> Option<Result<Arc<dyn Buffer>>> {
        Some(self.inner().fetch(array)?.map(|buffer| self.holding(buffer)))
    }

    fn lend(&self, array: &Array) -> Result<Array> {
        self.inner().lend(&self.resolve(&[array])?[0])
    }

    fn synchronize(&self) -> Result<()> {
        let mut state = self.state();
        let values = state.pending.graph.values.iter();
        let awaited: Vec<_> = values.filter(|value| value.is_held() && value.is_pending()).cloned().collect();
        state.compute(Goal::Everything, self.inner());
        drop(state);
        self.inner().synchronize()?;
        awaited.iter().find_map(|value| value.contents().clone()?.err()).map_or(Ok(()), Err)
    }

    fn outline(&self, kernel: &Kernel, inputs: &[InputOutline]) -> Option<Outlines> {
        match kernel {
            // Its composite is all elementwise, and so fuses with the ops around it.
            Kernel::Fast { form: FastForm::Rope(_), .. } => None,
            _ => self.inner().outline(kernel, inputs),
        }
    }

    fn run(&self, kernel: &Kernel, inputs: &[Input], outputs: &mut [&mut Array]) -> Result<()> {
        self.record(kernel, inputs, outputs);
        // The guide to devices counts a factorisation among the ops that run at once.
        #[cfg(feature = "linalg")]
        if let Kernel::Factorise(_) = kernel {
            self.resolve(&[outputs[0]])?;
        }
        Ok(())
    }

    fn reserve(&self, map: Map, outputs: &mut [&mut Array]) -> Result<()> {
        self.reserve_outputs(map, outputs)
    }

    fn sorts_partly(&self) -> bool {
        self.inner().sorts_partly()
    }
}
