//! Rotary position embedding, for rows that each count their own positions.

use crate::axes::{Batch, HeadDim, Seq};
use crate::language::step::Step;
use dimwise::{FloatType, Result, prelude::*};

dims! { Pair }

/// How a model turns the pairs of a head's features.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::language) struct Rotary {
    /// The radians that each pair turns from one position to the next.
    pub frequencies: Vec<f64>,
    pub on_long_rows: LongRows,
    /// What the turned features are multiplied by.
    pub gain: f64,
    pub longest_context: usize,
    pub origin: super::rope_config::Origin,
}

/// What becomes of the frequencies once a row is longer than those that the model was `trained` on.
#[derive(Clone, Debug, PartialEq)]
pub(in crate::language) enum LongRows {
    Unchanged,
    /// They fall as the row grows, the slowest pairs the most.
    Stretched {
        trained: usize,
        factor: f64,
    },
    Replaced {
        trained: usize,
        frequencies: Vec<f64>,
    },
}

/// The cosines and sines at each token of a step.
pub(super) struct Rotation<Dev: Device> {
    cos: Tensor<Float, (Prod<Batch, Seq>, Pair), Dev>,
    sin: Tensor<Float, (Prod<Batch, Seq>, Pair), Dev>,
}

impl Rotary {
    pub(super) fn at<Dev: Device>(&self, step: &Step<Dev>, precision: FloatType) -> Result<Rotation<Dev>> {
        let (frequencies, pairs) = (self.frequencies_for(step.longest_row), Pair(self.frequencies.len()));
        let frequencies = precision.from_vec(frequencies, (pairs,), &step.positions.device())?;
        let angles = einsum!("b s, p -> (b s) p", step.positions.to_float_in(precision), frequencies);
        Ok(Rotation { cos: angles.cos() * self.gain, sin: angles.sin() * self.gain })
    }

    fn frequencies_for(&self, length: usize) -> Vec<f64> {
        match &self.on_long_rows {
            LongRows::Replaced { trained, frequencies } if length > *trained => frequencies.clone(),
            &LongRows::Stretched { trained, factor } if length > trained => {
                let stretch = 1.0 + factor * (length - trained) as f64 / trained as f64;
                let last = (self.frequencies.len() - 1).max(1) as f64;
                self.frequencies.iter().zip(0..).map(|(own, pair)| own / stretch.powf(f64::from(pair) / last)).collect()
            }
            _ => self.frequencies.clone(),
        }
    }
}

#[checked]
impl<Dev: Device> Rotation<Dev> {
    pub fn turn<Heads: Dim>(
        &self,
        x: &Tensor<Float, (Batch, Seq, Heads, HeadDim), Dev>,
    ) -> Tensor<Float, (Batch, Heads, Seq, HeadDim), Dev> {
        let turned = x.flatten((Batch, Seq)).rope_with(Axis::<0>, &self.cos, &self.sin, Pairing::Halves);
        turned.unflatten(Axis::<0>).transpose(Axis::<1>, Axis::<2>)
    }
}
