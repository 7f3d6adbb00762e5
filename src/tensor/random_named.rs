//! Random tensors from distributions whose parameters are numbers.

use super::Tensor;
use crate::backend::Device;
use crate::base::FloatType::{self, F32};
use crate::base::{Float, Int};
use crate::raw::{DynTensor, Rng};
use crate::shape::{Dims, IntoDims};

macro_rules! constructors {
    ($($(#[$doc:meta])* fn $name:ident($($number:ident),*), $positive:literal, $numbers:literal, $check:literal;)*) => {
        impl Float {$(
            $(#[$doc])*
            ///
            /// ```
            /// # use dimwise::prelude::*;
            #[doc = concat!("let x = Float::", stringify!($name), "((Dyn(10_000),), ", $numbers, ", &mut Rng::new(0), &Cpu);")]
            #[doc = $check]
            /// # Ok::<(), dimwise::Error>(())
            /// ```
            ///
            /// # Panics
            #[doc = concat!("If `", $positive, "` is not positive and finite.")]
            #[track_caller]
            pub fn $name<D: Dims, Dev: Device>(
                dims: impl IntoDims<D>,
                $($number: f64,)*
                rng: &mut Rng,
                device: &Dev,
            ) -> Tensor<Float, D, Dev> {
                F32.$name(dims, $($number,)* rng, device)
            }
        )*}

        impl FloatType {$(
            #[doc = concat!("[`Float::", stringify!($name), "`] in this precision.")]
            ///
            /// ```
            /// # use dimwise::prelude::*;
            #[doc = concat!("assert_eq!(F64.", stringify!($name), "((), ", $numbers, ", &mut Rng::new(0), &Cpu).dtype(), F64);")]
            /// ```
            ///
            /// # Panics
            #[doc = concat!("As for [`Float::", stringify!($name), "`].")]
            #[track_caller]
            pub fn $name<D: Dims, Dev: Device>(
                self,
                dims: impl IntoDims<D>,
                $($number: f64,)*
                rng: &mut Rng,
                device: &Dev,
            ) -> Tensor<Float, D, Dev> {
                let dims = dims.into_dims();
                Tensor::wrap(DynTensor::$name(dims.sizes().as_ref(), $($number,)* self, rng, device), dims)
            }
        )*}
    };
}

constructors! {
    /// f32 values from Cauchy's distribution. Half of them lie within `scale` of `median`.
    fn cauchy(median, scale), "scale", "3.0, 2.0",
    "assert!(((x - 3.0).abs().lt(2.0).to_float().mean_all().item::<f32>()? - 0.5).abs() < 0.02);";

    /// f32 values from the exponential distribution, whose mean is `1 / rate`.
    fn exponential(rate), "rate", "4.0",
    "assert!((x.mean_all().item::<f32>()? - 0.25).abs() < 0.01);";

    /// f32 values whose logarithms are normal, with this mean and standard deviation.
    fn log_normal(mean, std), "std", "1.0, 0.5",
    "assert!((x.log().mean_all().item::<f32>()? - 1.0).abs() < 0.02);";
}

impl Int {
    /// i64 counts of the trials up to and including a first success, when each succeeds with this probability.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let trials = Int::geometric((Dyn(10_000),), 0.25, &mut Rng::new(0), &Cpu);
    /// assert!((trials.to_float().mean_all().item::<f32>()? - 4.0).abs() < 0.15);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If `probability` is outside `(0, 1]`.
    #[track_caller]
    pub fn geometric<D: Dims, Dev: Device>(
        dims: impl IntoDims<D>,
        probability: f64,
        rng: &mut Rng,
        device: &Dev,
    ) -> Tensor<Int, D, Dev> {
        let dims = dims.into_dims();
        Tensor::wrap(DynTensor::geometric(dims.sizes().as_ref(), probability, rng, device), dims)
    }
}
