//! Typed weights in a few bits.

use crate::backend::{Cpu, Device};
use crate::base::{Float, Int, Kind, Result};
use crate::raw::{DynQuantized, DynTensor, Scheme};
use crate::shape::{Dim, Dims, Dyn, EndsWith, Labels, Rank2, With, matching};
use crate::tensor::bounds::{IsFloat, PointsInto};
use crate::tensor::{Tensor, or_panic};
use std::{fmt, marker::PhantomData};

/// Weights of shape `D`, kept as a [`Scheme`] says. The [guide](crate::guide::quantization) has the details.
///
/// They never change and are never trained, and `clone` is cheap. Use them with [`Tensor::linear_quantized`] and
/// [`Tensor::embedding_quantized`], or let [`Module::quantize`](crate::nn::Module::quantize) convert a whole model.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Hidden, Vocab }
/// let weight = Float::randn((Vocab(100), Hidden(64)), &mut Rng::new(0), &Cpu);
/// let small = Quantized::new(&weight, Scheme::Q8)?;
/// assert_eq!((small.dims(), small.scheme(), small.device()), (weight.dims(), Scheme::Q8, Cpu));
/// assert_eq!(small.size_in_bytes(), 100 * (64 + 4));
/// assert!((small.dequantize() - weight).abs().amax_all().item::<f32>()? < 0.02);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone)]
#[doc(alias = "qint8", alias = "quint8", alias = "quint4x2")]
pub struct Quantized<D: Dims, Dev: Device = Cpu> {
    raw: DynQuantized,
    dims: D,
    marker: PhantomData<fn() -> Dev>,
}

impl<D: Dims, Dev: Device> Quantized<D, Dev> {
    /// Finds the values that stand for `weights`. A uniform scheme rounds each to the nearest, so that it moves by at most
    /// half its scale. For a type of GGUF, each block's scales are searched for, on the CPU.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let weight = Quantized::new(&tensor![-1.0, 0.4, 14.0], Scheme::Q4)?;
    /// assert_eq!(weight.dequantize().to_vec::<f32>()?, [-1.0, 0.0, 14.0]);
    /// let error = Quantized::new(&(tensor![1.0, 0.0] / 0.0), Scheme::Q4).unwrap_err();
    /// assert!(error.to_string().contains("inf at [0]"));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If `weights` is empty or has an element that is not finite in f32, or the block size is zero. For a type of GGUF,
    /// also if a row is not whole blocks, or a weight is beyond the range of f16, unless the type is `F32` or `BF16`.
    #[track_caller]
    #[doc(alias = "quantize", alias = "quantize_per_tensor", alias = "quantize_per_channel")]
    pub fn new(weights: &Tensor<Float, D, Dev>, scheme: Scheme) -> Result<Self> {
        Ok(Quantized { raw: DynQuantized::new(&weights.raw, scheme)?, dims: weights.dims, marker: PhantomData })
    }

    /// Gives types to `weights`, and moves them to `device`. In `dims`, a bare name takes the size that is there.
    ///
    /// ```
    /// # use dimwise::{prelude::*, quantized::DynQuantized};
    /// dims! { Hidden }
    /// let untyped = DynQuantized::new(tensor![1.0, 2.0].as_dyn(), Scheme::Q8)?;
    /// assert_eq!(Quantized::from_dyn(untyped, (Hidden,), &Cpu)?.dims(), (Hidden(2),));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the rank or a given size differs.
    #[track_caller]
    pub fn from_dyn(weights: DynQuantized, dims: impl Labels<Dims = D>, device: &Dev) -> Result<Self> {
        Ok(Quantized { dims: dims.fit_shape(weights.shape())?, raw: weights.to(device)?, marker: PhantomData })
    }

    /// The same weights, without their types.
    pub fn as_dyn(&self) -> &DynQuantized {
        &self.raw
    }

    /// The weights that the values stand for, in f32.
    #[track_caller]
    pub fn dequantize(&self) -> Tensor<Float, D, Dev> {
        Tensor::wrap(self.raw.dequantize(), self.dims)
    }

    /// The axes, with their sizes.
    pub fn dims(&self) -> D {
        self.dims
    }

    /// Where the weights are.
    pub fn device(&self) -> Dev {
        Dev::from_any(self.raw.device()).expect("weights are on the device that their type gives")
    }

    /// How the weights were quantized.
    pub fn scheme(&self) -> Scheme {
        self.raw.scheme()
    }

    /// One u8 for each weight. [`DynQuantized::stored_values`] has them packed.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let weight = Quantized::new(&tensor![-2.0, 0.0, 28.0], Scheme::Q4)?;
    /// assert_eq!(weight.values().to_vec::<u8>()?, [0, 1, 15]);
    /// assert_eq!(weight.scales().to_vec::<f32>()?, [2.0]);
    /// assert_eq!(weight.zero_points().unwrap().to_vec::<u8>()?, [1]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the scheme is not uniform. So do [`Self::scales`] and [`Self::zero_points`].
    #[track_caller]
    #[doc(alias = "int_repr")]
    pub fn values(&self) -> Tensor<Int, D, Dev> {
        Tensor::wrap(self.raw.values(), self.dims)
    }

    /// The f32 scales: `(1, 1)`, `(rows, 1)` or `(rows, blocks)`, where the leading axes together make the rows.
    #[track_caller]
    pub fn scales(&self) -> Tensor<Float, Rank2, Dev> {
        matrix(self.raw.scales())
    }

    /// The u8 zero points of an affine scheme, one for each scale.
    #[track_caller]
    pub fn zero_points(&self) -> Option<Tensor<Int, Rank2, Dev>> {
        self.raw.zero_points().map(matrix)
    }

    /// The bytes that the weights take in memory.
    pub fn size_in_bytes(&self) -> usize {
        self.raw.size_in_bytes()
    }

    /// The same weights on `device`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(Quantized::new(&tensor![1.0, 2.0], Scheme::Q8)?.to(&Meta).device(), Meta);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the values cannot be read, as on `Meta`.
    #[track_caller]
    pub fn to<To: Device>(&self, device: &To) -> Quantized<D, To> {
        Quantized { raw: or_panic(self.raw.to(device)), dims: self.dims, marker: PhantomData }
    }
}

fn matrix<K: Kind, Dev: Device>(part: &DynTensor) -> Tensor<K, Rank2, Dev> {
    Tensor::typed(part.clone(), (Dyn(part.shape()[0]), Dyn(part.shape()[1])))
}

impl<D: Dims, Dev: Device> fmt::Debug for Quantized<D, Dev> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.raw.fmt(f)
    }
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// `self · weightᵀ + bias` for a quantized weight, which is never expanded as a whole.
    ///
    /// `(.., In)` with a weight of `(Out, In)` is `(.., Out)`. Sums are in f32, or in f64 for f64 activations, and the
    /// product has the activations' precision. They and the bias get gradients. With a quantized type of GGUF on the CPU,
    /// activations that need no derivative are [rounded to 8 bits](crate::guide::quantization#the-product).
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let weight = Quantized::new(&tensor![[15.0, 0.0], [1.0, 15.0]], Scheme::Q4)?;
    /// let x = tensor![2.0, 1.0].requires_grad();
    /// let y = x.linear_quantized(&weight, None);
    /// assert_eq!(y.to_vec::<f32>()?, [30.0, 17.0]);
    /// assert_eq!(y.sum_all().backward()?.get(&x).unwrap().to_vec::<f32>()?, [16.0, 15.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `In` or `Out` has two sizes.
    #[track_caller]
    pub fn linear_quantized<Out: Dim, In: Dim>(
        &self,
        weight: &Quantized<(Out, In), Dev>,
        bias: Option<&Tensor<K, (Out,), Dev>>,
    ) -> Tensor<K, With<D, Out>, Dev>
    where
        K: IsFloat,
        D: EndsWith<In>,
    {
        let (outputs, inputs) = weight.dims;
        matching::same_axis("linear_quantized", (self.dims.end(), inputs), (self.dims, weight.dims));
        let bias = self.vector_along("linear_quantized", bias, outputs, weight.dims);
        Tensor::wrap(self.raw.linear_quantized(weight.as_dyn(), bias), self.dims.lead().push(outputs))
    }

    /// The row of a quantized `table` for each of these ids, in f32. Only those rows are expanded.
    ///
    /// Ids of `(Batch, Seq)` and a table of `(Vocab, Hidden)` give `(Batch, Seq, Hidden)`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let table = Quantized::new(&tensor![[15.0, 0.0], [1.0, 15.0]], Scheme::Q4)?;
    /// assert_eq!(tensor![1].embedding_quantized(&table)?.to_vec::<f32>()?, [1.0, 15.0]);
    /// assert!(tensor![2].embedding_quantized(&table).is_err());
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If an id is negative or too large.
    #[track_caller]
    pub fn embedding_quantized<Row: Dim, Column: Dim>(
        &self,
        table: &Quantized<(Row, Column), Dev>,
    ) -> Result<Tensor<Float, D::Push<Column>, Dev>>
    where
        K: PointsInto<Row>,
    {
        Tensor::try_wrap(self.raw.embedding_quantized(&table.raw), self.dims.push(table.dims.1))
    }
}
