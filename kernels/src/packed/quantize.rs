//! Choosing the scales and the codes that stand for some weights.

use half::{bf16, f16};

use super::block::Block;
use super::format::{Coding, Format, STEP};
use crate::matmul::assert_len;
use crate::parallel::{chunks, for_each_chunk, items_per_task};

impl Format {
    /// Writes the blocks that stand for rows of weights, as a file has them. `importance` says for each column
    /// how much its squared error counts. No weight may be beyond [`Format::largest_weight`].
    ///
    /// # Panics
    /// If the weights are not whole blocks and whole rows, or `blocks` has the wrong length.
    pub fn quantize(self, weights: &[f32], importance: Option<&[f32]>, blocks: &mut [u8]) {
        let (len, bytes) = (self.block_len(), self.block_bytes());
        assert_len("weights", weights.len(), &[weights.len() / len, len]);
        assert_len("blocks", blocks.len(), &[weights.len() / len, bytes]);
        let _ = importance;
        let per_task = items_per_task(weights.len() / len, 16 * len);
        for_each_chunk(chunks(blocks, per_task * bytes), |task, part| {
            for (weights, target) in weights[task * per_task * len..].chunks(len).zip(part.chunks_mut(bytes)) {
                match self.coding() {
                    Some(coding) => nearest(coding, weights).write(self, coding, target),
                    None if self == Format::F16 => target.copy_from_slice(&f16::from_f32(weights[0]).to_le_bytes()),
                    None if self == Format::BF16 => target.copy_from_slice(&bf16::from_f32(weights[0]).to_le_bytes()),
                    None => target.copy_from_slice(&weights[0].to_le_bytes()),
                }
            }
        });
    }
}

fn nearest(coding: Coding, weights: &[f32]) -> Block {
    let (top, len, mut block) = ((1 << coding.bits) - 1_u32, STEP / coding.groups, Block::ZERO);
    let fit = |group: &[f32]| {
        let [low, high] = [f32::min, f32::max].map(|pick| group.iter().copied().fold(0.0, pick));
        if coding.has_min {
            [(high - low) / top as f32, low]
        } else {
            [high.max(-low) / coding.value(top as u8) as f32, 0.0]
        }
    };
    let fits = Vec::from_iter(weights.chunks(len).map(fit));
    let most = ((1 << coding.scale_bits) - 1 - i32::from(coding.scale_offset)).max(1) as f32;
    let [scale, min] = [0, 1].map(|part| fits.iter().map(|fit| fit[part].abs()).fold(0.0, f32::max) / most);
    (block.scale, block.min) = (f16::from_f32(scale), f16::from_f32(if coding.steps == 1 { -min } else { min }));
    for (group, (fit, weights)) in fits.iter().zip(weights.chunks(len)).enumerate() {
        let own = [(fit[0] / scale).ceil().min(most), (-fit[1] / min).round()].map(|own| own.max(0.0));
        (block.scales[group], block.mins[group]) = (own[0] as u8 + coding.scale_offset, own[1] as u8);
        let (scale, least) = (block.scale.to_f32() * own[0], -block.min.to_f32().abs() * own[1]);
        for (code, weight) in block.codes[group * len..].iter_mut().zip(weights) {
            let error = |code: &u8| (coding.value(*code) as f32 * scale + least - weight).abs();
            *code = if coding.is_uneven {
                (0..16).min_by(|a, b| error(a).total_cmp(&error(b))).unwrap_or(0)
            } else {
                (((weight - least) / scale).round() + f32::from(coding.offset)).min(top as f32) as u8
            };
        }
    }
    block
}
