//! What most programs need: `use dimwise::prelude::*;`.

#[cfg(feature = "cuda")]
pub use crate::Cuda;
pub use crate::FloatType::*;
pub use crate::IntType::*;
pub use crate::Order;
pub use crate::assert_close;
pub use crate::{AnyDevice, Cpu, Device, Meta};
pub use crate::{AttentionOptions, ClassLossOptions, ConvOptions, PoolOptions, RopeOptions};
pub use crate::{Axes, Axis, Const, Dim, Dims, Dyn, Last, Lead, One, Prod, Resizable, With};
pub use crate::{Bool, Float, Int, Kind};
pub use crate::{DynTensor, Tensor, no_grad};
pub use crate::{Interpolation, LossReduction, Pairing, Unreduced};
pub use crate::{Lazy, eval};
pub use crate::{PadMode, ScatterReduce};
pub use crate::{Quantized, quantized::Scheme};
pub use crate::{Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6, Rank7, Rank8};
pub use crate::{Replacement, Rng};
pub use crate::{binary_cross_entropy_with_logits, binary_cross_entropy_with_logits_with, huber_loss, huber_loss_with};
pub use crate::{cat, stack};
pub use crate::{cross_entropy, cross_entropy_with, nll_loss, nll_loss_with};
pub use crate::{dims, s, tensor};
pub use crate::{einsum, rearrange, reduce, repeat};
pub use crate::{fused::fuse, nn::Module, nn::ToDevice, optim::Optimizer};
pub use crate::{l1_loss, l1_loss_with, mse_loss, mse_loss_with};
pub use crate::{rope_tables, scaled_dot_product_attention};
pub use crate::{soft_cross_entropy, soft_cross_entropy_with};
