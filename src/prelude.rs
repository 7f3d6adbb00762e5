//! What most programs need: `use dimwise::prelude::*;`.

#[cfg(feature = "cuda")]
#[doc(no_inline)]
pub use crate::Cuda;
#[doc(no_inline)]
pub use crate::{
    Across, AnyDevice, Axes, Axis, Bool, Const, Cpu, Device, Dim, Dims, Dyn, DynTensor, EndsWith2, EndsWith3, Float,
    FloatType::{BF16, F16, F32, F64},
    Idx, Int,
    IntType::{I32, I64, U8, U32},
    Kind, Last, Lazy, Meta, One, Plus, Positions, Prime, Prod, Quantized, Rank0, Rank1, Rank2, Rank3, Rank4, Rank5,
    Rank6, Rank7, Rank8, Resizable, Reversed, Rng, Tensor, With, With2,
};
#[doc(no_inline)]
pub use crate::{Bias, Hide, Keep};
#[doc(no_inline)]
pub use crate::{
    Complex,
    ComplexType::{C64, C128},
    num_complex::{Complex32, Complex64},
};
#[doc(no_inline)]
pub use crate::{Freq, HalfFreq};
#[doc(no_inline)]
pub use crate::{assert_close, checked, dims, einsum, eval, rearrange, reduce, repeat, s, tensor};
#[doc(no_inline)]
pub use crate::{cat, fused::fuse, loss::*, no_grad, rope_tables, scaled_dot_product_attention, stack};
#[doc(no_inline)]
pub use crate::{
    nn::{Module, ToDevice},
    optim::Optimizer,
    options::{AttentionOptions, ConvOptions, PoolOptions, RopeOptions},
    options::{BagMode, EmbeddingOptions, GridOptions},
    options::{Interpolation, Order, PadMode, Pairing, Replacement, ScatterReduce},
    options::{QuantileMethod, Tally, Ties},
    quantized::Scheme,
};
