//! Whole Jacobians: one pass over a recorded call for many rows, or for many columns, at once.

use super::trace::Trace;
use crate::{
    base::{Class, DType, Result, Shape, element_count},
    raw::{
        DynTensor, Operand,
        tape::{GradOptions, UserCode},
        transform::Level,
        with_grad_mode,
    },
};
use std::ops::Range;

/// About the most memory that the gradients or tangents of one pass take, if none is freed.
const PASS_BYTES: usize = 256 << 20;

impl Trace {
    /// For each output and then each input, the derivative of each element by each element, on the axes of both.
    pub fn jacobian(&self) -> Result<Vec<DynTensor>> {
        self.outputs.iter().try_for_each(|output| output.require("the output", &[Class::Float]))?;
        let (rows, columns) = (spans(&self.outputs), spans(&self.inputs));
        let [row_count, column_count] = [&rows, &columns].map(|spans| spans.last().map_or(0, |span| span.end));
        let user_code = self.region.user_code(&self.outputs);
        let by_columns =
            column_count < row_count && user_code == UserCode::None && !self.inputs.iter().any(DynTensor::is_complex);
        let stacks = match (row_count.min(column_count), by_columns) {
            (0, _) => Vec::new(),
            (_, true) => self.in_passes(&self.inputs, user_code, |units| self.columns(units))?,
            (_, false) => self.in_passes(&self.outputs, user_code, |units| self.rows(units))?,
        };

        let mut blocks = Vec::new();
        for (o, (output, rows)) in self.outputs.iter().zip(&rows).enumerate() {
            for (i, (input, columns)) in self.inputs.iter().zip(&columns).enumerate() {
                let shape: Shape = output.shape().iter().chain(input.shape()).copied().collect();
                blocks.push(match (element_count(&shape)?, by_columns) {
                    (0, _) => input.constant(&shape, 0.0)?,
                    (_, true) => {
                        let block = stacks[o].narrowed(0, columns.start, columns.len()).axis_moved(0, output.rank());
                        block.in_precision(input.dtype())?.moved(input.device())?.reshaped(&shape)?
                    }
                    (_, false) => stacks[i].narrowed(0, rows.start, rows.len()).reshaped(&shape)?,
                });
            }
        }
        Ok(blocks)
    }

    /// Gives `pass` a unit vector for each element of `tensors`, and stacks each of its results.
    fn in_passes(
        &self,
        tensors: &[DynTensor],
        user_code: UserCode,
        pass: impl Fn(Vec<Option<DynTensor>>) -> Result<Vec<DynTensor>>,
    ) -> Result<Vec<DynTensor>> {
        let spans = spans(tensors);
        let (total, at_once) = (spans.last().map_or(0, |span| span.end), self.most_at_once(user_code));
        let mut chunks = Vec::new();
        for first in (0..total).step_by(at_once) {
            let count = at_once.min(total - first);
            // The level does not run as a `vmap` does, since what a rule draws at random must be the same for all.
            let level = Level::of_items(count);
            let unit = |(tensor, span): (&DynTensor, &Range<usize>)| {
                let chosen: Operand = if count == 1 { first.into() } else { level.item_number(first, tensor)?.into() };
                let positions = DynTensor::arange(span.len(), DType::I64, tensor.device())?.add(span.start)?;
                positions.reshaped(tensor.shape())?.eq(chosen)?.cast(tensor.dtype())
            };
            let is_met = |span: &Range<usize>| span.start < first + count && first < span.end;
            let units = tensors.iter().zip(&spans).map(|part| is_met(part.1).then(|| unit(part)).transpose());
            let results = pass(units.collect::<Result<_>>()?)?;
            chunks.push(results.iter().map(|result| level.stacked(result)).collect::<Result<Vec<_>>>()?);
        }
        if chunks.len() == 1 {
            return Ok(chunks.remove(0));
        }
        let stack = |result| DynTensor::joined(&Vec::from_iter(chunks.iter().map(|chunk| &chunk[result])), 0);
        (0..chunks[0].len()).map(stack).collect()
    }

    fn most_at_once(&self, user_code: UserCode) -> usize {
        if user_code == UserCode::Any {
            return 1;
        }
        let items = |output: &DynTensor| output.maps().filter_map(Level::count).fold(1, usize::saturating_mul);
        let bytes = self.region.bytes_between(&self.inputs, &self.outputs);
        let bytes = bytes.saturating_mul(self.outputs.iter().map(items).max().unwrap_or(1));
        (PASS_BYTES / bytes.max(1)).max(1)
    }

    fn rows(&self, seeds: Vec<Option<DynTensor>>) -> Result<Vec<DynTensor>> {
        let seeded = self.outputs.iter().zip(&seeds).filter_map(|(output, seed)| Some((output, seed.as_ref()?)));
        self.pull(seeded, GradOptions::new().retain_graph())
    }

    fn columns(&self, tangents: Vec<Option<DynTensor>>) -> Result<Vec<DynTensor>> {
        let given = self.inputs.iter().zip(tangents).filter_map(|(input, tangent)| Some((input.origin()?, tangent?)));
        let changes = with_grad_mode(self.is_nested, || self.region.push(given, &self.outputs))?;
        self.outputs
            .iter()
            .zip(changes)
            .map(|(output, change)| change.map_or_else(|| output.zeros_like(), Ok))
            .collect()
    }
}

/// The places of each tensor's elements, if all are counted in a row.
fn spans(tensors: &[DynTensor]) -> Vec<Range<usize>> {
    let place = |end: &mut usize, tensor: &DynTensor| {
        let start = std::mem::replace(end, end.saturating_add(tensor.numel()));
        Some(start..*end)
    };
    tensors.iter().scan(0, place).collect()
}
