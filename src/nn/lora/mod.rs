//! Low-rank adapters, which a [`Linear`](super::Linear) carries beside its weight.

mod attach;

use super::{Dropout, Mode, Module, Param, mixing::require_mixable};
use crate::{Cpu, Device, Dyn, DynTensor, Error, ErrorKind, FloatType, Result};
pub(super) use attach::{LayerMut, add, add_to_targets, merge, remove};

/// The settings of a [`Lora`], with PEFT's defaults.
///
/// ```
/// # use dimwise::nn::LoraOptions;
/// let options = LoraOptions::new(16).alpha(32.0).dropout(0.05);
/// assert_eq!((options.scale(), options.rank_stabilized().scale()), (2.0, 8.0));
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
#[non_exhaustive]
#[doc(alias = "LoraConfig")]
pub struct LoraOptions {
    /// The number of features between the two matrices.
    pub rank: usize,
    /// The numerator of the [scale](LoraOptions::scale).
    pub alpha: f64,
    /// The chance that the adapter misses an input in training.
    pub dropout: f64,
    /// Whether the scale divides by the root of the rank.
    pub is_rank_stabilized: bool,
}

impl LoraOptions {
    /// This rank, an alpha of 8, and no dropout.
    pub fn new(rank: usize) -> LoraOptions {
        LoraOptions { rank, alpha: 8.0, dropout: 0.0, is_rank_stabilized: false }
    }

    /// Sets alpha.
    pub fn alpha(self, alpha: f64) -> LoraOptions {
        LoraOptions { alpha, ..self }
    }

    /// Drops the adapter's inputs with this probability in [`Mode::Train`]. The base sees them all.
    pub fn dropout(self, dropout: f64) -> LoraOptions {
        LoraOptions { dropout, ..self }
    }

    /// Scales by `alpha / √rank`, which suits high ranks.
    #[doc(alias = "use_rslora")]
    pub fn rank_stabilized(self) -> LoraOptions {
        LoraOptions { is_rank_stabilized: true, ..self }
    }

    /// What the update is multiplied by: `alpha / rank`, unless it is rank-stabilized.
    pub fn scale(&self) -> f64 {
        self.alpha / if self.is_rank_stabilized { (self.rank as f64).sqrt() } else { self.rank as f64 }
    }

    fn check(&self) -> Result<()> {
        let cause = match *self {
            LoraOptions { rank: 0, .. } => "the rank must be at least 1, but it is 0".to_owned(),
            LoraOptions { alpha, .. } if !alpha.is_finite() => format!("alpha must be finite, but it is {alpha}"),
            LoraOptions { dropout, .. } if !(0.0..=1.0).contains(&dropout) => {
                format!("the dropout must be from 0 to 1, but it is {dropout}")
            }
            _ => return Ok(()),
        };
        Err(Error::new(ErrorKind::Value, cause))
    }
}

/// The update `scale · b · a` to the weight of a [`Linear`](super::Linear). [`Module::add_lora`] makes it.
///
/// Its parameters have PEFT's names. Its axes are [`Dyn`], so that its code is compiled once for all layers.
///
/// ```
/// # use dimwise::{nn::{Linear, LoraOptions}, prelude::*};
/// let (rng, x) = (&mut Rng::new(0), Float::ones((Dyn(3),), &Cpu));
/// let mut layer = Linear::new(Dyn(3), Dyn(5), rng, &Cpu);
/// let base = layer.forward(&x);
/// layer.add_lora_with(&|_| Some(LoraOptions::new(2)), rng)?;
/// assert_eq!(layer.parameters()[2].0, "lora_A.weight");
///
/// let lora = layer.lora.as_mut().unwrap();
/// lora.a.set(Float::ones((Dyn(2), Dyn(3)), &Cpu));
/// lora.b.set(Float::ones((Dyn(5), Dyn(2)), &Cpu));
/// assert_eq!(lora.options().scale(), 4.0);
/// assert_close!(layer.forward(&x), base + 24.0);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Debug, Module)]
#[doc(alias = "adapter", alias = "peft")]
pub struct Lora<Dev: Device = Cpu> {
    /// `(rank, inputs)`. It starts as the weight of a [`Linear`](super::Linear) does.
    #[module(name = "lora_A.weight")]
    pub a: Param<(Dyn, Dyn), Dev>,
    /// `(outputs, rank)`. It starts as zeros, so that a new adapter changes no result.
    #[module(name = "lora_B.weight")]
    pub b: Param<(Dyn, Dyn), Dev>,
    #[module(name = "lora_dropout")]
    dropout: Option<Dropout>,
    alpha: f64,
    is_rank_stabilized: bool,
}

impl<Dev: Device> Lora<Dev> {
    /// Its settings.
    pub fn options(&self) -> LoraOptions {
        let dropout = self.dropout.as_ref().map_or(0.0, |dropout| dropout.probability);
        LoraOptions { rank: self.a.dims().0.0, alpha: self.alpha, dropout, is_rank_stabilized: self.is_rank_stabilized }
    }

    /// `base`, which the layer's own weight made of `x`, plus the update. It keeps its precision.
    #[track_caller]
    pub(super) fn added_to(&self, base: DynTensor, x: &DynTensor) -> Result<DynTensor> {
        require_mixable("Linear", ("the input", FloatType::try_from(x.dtype())?), ("its adapter", self.a.dtype()));
        let narrow = match &self.dropout {
            Some(Dropout { probability, rng, mode: Mode::Train }) => {
                rng.with(|rng| x.dropout(*probability, rng))?.linear(self.a.as_dyn(), None)?
            }
            _ => x.linear(self.a.as_dyn(), None)?,
        };
        let shape = Vec::from_iter(base.shape().iter().map(|&size| size as isize));
        // One product scales and adds too, and the gradient of `b` is one tall product.
        let mut sum = as_rows(base)?;
        sum.addmm_(&as_rows(narrow)?, &self.b.as_dyn().t()?, self.options().scale(), 1.0)?;
        sum.reshape(&shape)
    }

    /// `weight` plus the update, in at least f32.
    fn merged_with(&self, weight: &DynTensor) -> Result<DynTensor> {
        let mut sum = weight.detach().to_dtype(precision_beside(weight))?;
        sum.addmm_(&self.b.as_dyn().detach(), &self.a.as_dyn().detach(), self.options().scale(), 1.0)?;
        Ok(sum)
    }
}

/// Half precision would round most of an update away.
fn precision_beside(weight: &DynTensor) -> FloatType {
    if weight.dtype() == FloatType::F64 { FloatType::F64 } else { FloatType::F32 }
}

/// It takes `x`, so that the result alone holds the buffer and can be written in place.
#[track_caller]
fn as_rows(x: DynTensor) -> Result<DynTensor> {
    if x.rank() == 1 { x.unsqueeze(0) } else { x.flatten(0, -2) }
}
