//! Choosing the scales and the codes that stand for some weights.
//!
//! Each group first gets the best scale and least weight that a search finds. Those are then rounded to what a block can
//! store. Lanes never mix and no multiplication is fused, so every processor and number of threads gives the same bytes.

mod groups;
mod search;
mod stored;
#[cfg(test)]
mod tests;

use half::{bf16, f16};

use super::format::{Coding, Format, STEP};
use crate::matmul::assert_len;
use crate::parallel::{chunks, for_each_chunk, items_per_task};
use crate::simd::Isa;
use groups::{Groups, LANES};

/// Beside the most important column of its block, no other counts for less than this, so none is given up altogether.
const LEAST_IMPORTANCE: f32 = 1e-4;
/// About how many times the search visits a weight.
const VISITS: usize = 32;

impl Format {
    /// Writes the blocks that stand for rows of weights, as a file has them. `importance` says for each column
    /// how much its squared error counts. No weight may be beyond [`Format::largest_weight`].
    ///
    /// # Panics
    /// If the weights or the importance are not whole blocks, the weights are not whole rows, or `blocks` has the wrong
    /// length.
    pub fn quantize(self, weights: &[f32], importance: Option<&[f32]>, blocks: &mut [u8]) {
        let (len, bytes) = (self.block_len(), self.block_bytes());
        let columns = importance.map_or(len, <[f32]>::len).max(1);
        assert_len("importance", columns, &[columns / len, len]);
        assert_len("weights", weights.len(), &[weights.len() / columns, columns]);
        assert_len("blocks", blocks.len(), &[weights.len() / len, bytes]);
        match self.coding() {
            _ if weights.is_empty() => {}
            Some(coding) => {
                let importance = importance.map_or_else(|| vec![1.0; len], |own| relative(own, len));
                self.search(coding, weights, &importance, blocks);
            }
            None if self == Format::F16 => convert(weights, blocks, |weight| f16::from_f32(weight).to_le_bytes()),
            None if self == Format::BF16 => convert(weights, blocks, |weight| bf16::from_f32(weight).to_le_bytes()),
            None => convert(weights, blocks, f32::to_le_bytes),
        }
    }

    fn search(self, coding: Coding, weights: &[f32], importance: &[f32], blocks: &mut [u8]) {
        let (isa, len, bytes) = (Isa::current(), self.block_len(), self.block_bytes());
        let (at_once, spans) = (LANES * STEP / coding.groups / len, search::spans(coding));
        let per_task = items_per_task(weights.len() / len, VISITS * len).next_multiple_of(at_once);
        for_each_chunk(chunks(blocks, per_task * bytes), |task, part| {
            let mut groups = Groups::new(isa, coding);
            for (first, targets) in (task * per_task..).step_by(at_once).zip(part.chunks_mut(at_once * bytes)) {
                groups.fill(&weights[first * len..][..targets.len() / bytes * len], importance, first * len);
                let ideal = search::best_fit(&mut groups, &spans);
                let stored = stored::nearest(&mut groups, &ideal);
                for (index, target) in targets.chunks_mut(bytes).enumerate() {
                    stored.block(&groups, index).write(self, coding, target);
                }
            }
        });
    }
}

fn convert<const N: usize>(weights: &[f32], bytes: &mut [u8], stored: impl Fn(f32) -> [u8; N]) {
    bytes.as_chunks_mut().0.iter_mut().zip(weights).for_each(|(target, &weight)| *target = stored(weight));
}

/// Each importance as a share of the greatest in its block. Where all are zero, all count alike.
fn relative(importance: &[f32], block_len: usize) -> Vec<f32> {
    let mut shares = importance.to_vec();
    for block in shares.chunks_mut(block_len) {
        let most = block.iter().copied().fold(0.0, f32::max);
        block.iter_mut().for_each(|own| *own = if most > 0.0 { (*own / most).max(LEAST_IMPORTANCE) } else { 1.0 });
    }
    shares
}
