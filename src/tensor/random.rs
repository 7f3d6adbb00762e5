//! Random tensors. Each takes one draw from the generator.

use super::{Idx, Tensor, bounds::IsFloat};
use crate::backend::Device;
use crate::base::FloatType::{self, F32};
use crate::base::{Bool, Float, Int, Kind, Result};
use crate::raw::{DynTensor, Replacement, Rng};
use crate::shape::{Axes, Dim, Dims, IntoDim, IntoDims, With};
use std::ops::Range;

impl Float {
    /// f32 values, uniform on `[0, 1)`.
    ///
    /// Converting them to half precision can round one up to 1; [`FloatType::rand`] cannot.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::rand((Dyn(100),), &mut Rng::new(0), &Cpu);
    /// assert!(x.to_vec::<f32>()?.iter().all(|x| (0.0..1.0).contains(x)));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn rand<D: Dims, Dev: Device>(dims: impl IntoDims<D>, rng: &mut Rng, device: &Dev) -> Tensor<Float, D, Dev> {
        F32.rand(dims, rng, device)
    }

    /// f32 values, normal with mean 0 and variance 1.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::randn((Dyn(10_000),), &mut Rng::new(0), &Cpu);
    /// assert!(((&x * &x).mean_all().item::<f32>()? - 1.0).abs() < 0.05);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn randn<D: Dims, Dev: Device>(dims: impl IntoDims<D>, rng: &mut Rng, device: &Dev) -> Tensor<Float, D, Dev> {
        F32.randn(dims, rng, device)
    }

    /// f32 values, uniform on `range`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::uniform((Dyn(100),), -3.0..-2.0, &mut Rng::new(0), &Cpu);
    /// assert!(x.to_vec::<f32>()?.iter().all(|x| (-3.0..-2.0).contains(x)));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the range is empty or not finite.
    #[track_caller]
    pub fn uniform<D: Dims, Dev: Device>(
        dims: impl IntoDims<D>,
        range: Range<f64>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        F32.uniform(dims, range, rng, device)
    }

    /// f32 values, normal with this mean and standard deviation.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::normal((Dyn(10_000),), 5.0, 0.1, &mut Rng::new(0), &Cpu);
    /// assert!((x.mean_all().item::<f32>()? - 5.0).abs() < 0.01);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `std` is negative or NaN.
    #[track_caller]
    pub fn normal<D: Dims, Dev: Device>(
        dims: impl IntoDims<D>,
        mean: f64,
        std: f64,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        F32.normal(dims, mean, std, rng, device)
    }
}

impl FloatType {
    /// [`Float::rand`] in this precision. No value rounds up to 1.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = BF16.rand((Dyn(1000),), &mut Rng::new(0), &Cpu);
    /// assert!(x.dtype() == BF16 && x.amax_all().item::<f32>()? < 1.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn rand<D: Dims, Dev: Device>(
        self,
        dims: impl IntoDims<D>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::rand(dims.sizes().as_ref(), self, rng, device), dims)
    }

    /// [`Float::randn`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x: f64 = F64.randn((), &mut Rng::new(0), &Cpu).item()?;
    /// assert_ne!(x, f64::from(x as f32));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn randn<D: Dims, Dev: Device>(
        self,
        dims: impl IntoDims<D>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::randn(dims.sizes().as_ref(), self, rng, device), dims)
    }

    /// [`Float::uniform`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let range = 1.0..1.0 + 1e-12;
    /// assert!(range.contains(&F64.uniform((), range.clone(), &mut Rng::new(0), &Cpu).item()?));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Float::uniform`].
    #[track_caller]
    pub fn uniform<D: Dims, Dev: Device>(
        self,
        dims: impl IntoDims<D>,
        range: Range<f64>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::uniform(dims.sizes().as_ref(), range, self, rng, device), dims)
    }

    /// [`Float::normal`] in this precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert!((F64.normal((), 0.1, 1e-13, &mut Rng::new(0), &Cpu).item::<f64>()? - 0.1).abs() < 1e-12);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// As for [`Float::normal`].
    #[track_caller]
    pub fn normal<D: Dims, Dev: Device>(
        self,
        dims: impl IntoDims<D>,
        mean: f64,
        std: f64,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Float, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::normal(dims.sizes().as_ref(), mean, std, self, rng, device), dims)
    }
}

impl Int {
    /// i64 values, uniform on `range`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let dice = Int::randint((Dyn(100),), 1..7, &mut Rng::new(0), &Cpu).to_vec::<i64>()?;
    /// assert_eq!((dice.iter().min(), dice.iter().max()), (Some(&1), Some(&6)));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the range is empty.
    #[track_caller]
    #[doc(alias = "randint_like")]
    pub fn randint<D: Dims, Dev: Device>(
        dims: impl IntoDims<D>,
        range: Range<i64>,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Int, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::randint(dims.sizes().as_ref(), range, rng, device), dims)
    }

    /// The positions along `axis` in a random order. Those of [`Idx::randperm`] know their axis.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let mut order = Int::randperm(Dyn(4), &mut Rng::new(0), &Cpu).to_vec::<i64>()?;
    /// order.sort();
    /// assert_eq!(order, [0, 1, 2, 3]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    #[doc(alias = "permutation")]
    pub fn randperm<A: Dim, Dev: Device>(axis: impl IntoDim<A>, rng: &mut Rng, device: &Dev) -> Tensor<Int, (A,), Dev> {
        let axis = axis.into_dim();
        Tensor::wrap(DynTensor::randperm(axis.size(), rng, device), (axis,))
    }
}

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// Uniform on `[0, 1)`, with this tensor's type, sizes and precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = BF16.zeros((Dyn(1000),), &Cpu).rand_like(&mut Rng::new(0));
    /// assert!(x.dtype() == BF16 && x.to_vec::<f32>()?.iter().all(|&x| x < 1.0));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[track_caller]
    pub fn rand_like(&self, rng: &mut Rng) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.rand_like(rng), self.dims)
    }

    /// Standard normal values, with this tensor's type, sizes and precision.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = tensor![1.0_f64, 2.0];
    /// assert_eq!(x.randn_like(&mut Rng::new(0)).dtype(), F64);
    /// ```
    #[track_caller]
    pub fn randn_like(&self, rng: &mut Rng) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.randn_like(rng), self.dims)
    }

    /// For each element, `true` with the probability that it gives.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!(tensor![0.0, 1.0].bernoulli(&mut Rng::new(0))?.to_vec::<bool>()?, [false, true]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a value is outside `[0, 1]`. On a GPU, that is found when the result is read.
    #[track_caller]
    pub fn bernoulli(&self, rng: &mut Rng) -> Result<Tensor<Bool, D, Dev>>
    where
        K: IsFloat,
    {
        Tensor::try_wrap(self.raw.bernoulli(rng), self.dims)
    }

    /// Draws positions along the last axis, each with a chance in proportion to its weight here.
    ///
    /// `draws` takes the place of the last axis: `(Batch, Vocab)` with `Dyn(5)` gives `(Batch, Dyn)`, of `Idx<Vocab>`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let weights = tensor![[0.0, 3.0, 0.0], [0.0, 0.0, 0.5]];
    /// let drawn = weights.multinomial(Const::<2>, Replacement::With, &mut Rng::new(0))?;
    /// assert_eq!(drawn.to_vec::<i64>()?, [1, 1, 2, 2]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a weight is negative or not finite, or a row has too few positive ones to draw from. On a GPU, that is
    /// found when the result is read.
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "the signature states the shape rule")]
    pub fn multinomial<A: Dim>(
        &self,
        draws: A,
        replacement: Replacement,
        rng: &mut Rng,
    ) -> Result<Tensor<Idx<D::Last>, With<D, A>, Dev>>
    where
        K: IsFloat,
        D: Axes,
    {
        Tensor::try_wrap(self.raw.multinomial(draws.size(), replacement, rng), self.dims.lead().push(draws))
    }

    /// Zeroes each element with the given probability, and scales up the others so that the mean stays.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::ones((Dyn(50),), &Cpu).dropout(0.5, &mut Rng::new(0)).to_vec::<f32>()?;
    /// assert!(x.contains(&0.0) && x.iter().all(|&x| x == 0.0 || x == 2.0));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the probability is outside `[0, 1]`.
    #[track_caller]
    pub fn dropout(&self, probability: f64, rng: &mut Rng) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.dropout(probability, rng), self.dims)
    }
}
