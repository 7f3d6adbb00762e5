//! Distributions over numbers.

use crate::backend::{Cpu, Device};
use crate::base::{Bool, Float, Int, Result};
use crate::raw::{Rng, Statistic, Univariate, laws};
use crate::shape::{Broadcast, Broadcasted, BroadcastsTo, Dims, IntoDims, matching};
use crate::tensor::bounds::TensorOrNumber;
use crate::tensor::mixing::require_mixable;
use crate::tensor::{Tensor, or_panic};
use std::marker::PhantomData;

/// Declares each distribution with the kind of its samples, and the methods that not all of them have.
macro_rules! distributions {
    ($($(#[$doc:meta])* $name:ident of $kind:ident $(with $($extra:ident),+)?, $($example:literal),+;)*) => {$(
        $(#[$doc])*
        ///
        /// ```
        /// # use dimwise::{distributions::*, prelude::*};
        $(#[doc = $example])+
        /// # Ok::<(), dimwise::Error>(())
        /// ```
        #[derive(Clone, Debug)]
        pub struct $name<D: Dims, Dev: Device = Cpu> {
            core: Univariate,
            dims: D,
            device: PhantomData<fn() -> Dev>,
        }

        impl<D: Dims, Dev: Device> $name<D, Dev> {
            /// The shape of a sample.
            pub fn dims(&self) -> D {
                self.dims
            }

            /// The same distribution over a wider shape, whose elements are drawn independently.
            ///
            /// # Panics
            /// If two matched axes differ in size.
            #[track_caller]
            pub fn expand<To: Dims>(&self, dims: impl IntoDims<To>) -> $name<To, Dev>
            where
                D: BroadcastsTo<To>,
            {
                let dims = dims.into_dims();
                matching::broadcast_to("expand", dims, self.dims);
                $name { core: or_panic(self.core.expand(dims.sizes().as_ref())), dims, device: PhantomData }
            }

            /// One draw for each element. It passes no gradient.
            #[track_caller]
            pub fn sample(&self, rng: &mut Rng) -> Tensor<$kind, D, Dev> {
                Tensor::wrap(self.core.sample(rng), self.dims)
            }

            /// The logarithm of the density or the probability of each value. The two shapes broadcast.
            ///
            /// # Panics
            /// If two matched axes differ in size.
            #[track_caller]
            pub fn log_prob<V: Dims>(&self, value: &Tensor<$kind, V, Dev>) -> Tensor<Float, Broadcasted<D, V>, Dev>
            where
                D: Broadcast<V>,
            {
                let dims = matching::broadcast("log_prob", self.dims, value.dims);
                or_panic(self.core.like_results().and_then(|like| require_mixable("log_prob", &like, value.as_dyn())));
                Tensor::wrap(self.core.log_prob(value.as_dyn()), dims)
            }

            /// The mean of each element.
            #[track_caller]
            pub fn mean(&self) -> Tensor<Float, D, Dev> {
                Tensor::wrap(self.core.statistic(Statistic::Mean), self.dims)
            }

            /// The variance of each element.
            #[track_caller]
            pub fn variance(&self) -> Tensor<Float, D, Dev> {
                Tensor::wrap(self.core.statistic(Statistic::Variance), self.dims)
            }

            $($(distributions!(@$extra);)+)?
        }
    )*};
    (@entropy) => {
        /// The entropy of each element, in nats.
        #[track_caller]
        pub fn entropy(&self) -> Tensor<Float, D, Dev> {
            Tensor::wrap(self.core.statistic(Statistic::Entropy), self.dims)
        }
    };
    (@rsample) => {
        /// As [`sample`](Self::sample), but gradients reach the parameters.
        #[track_caller]
        pub fn rsample(&self, rng: &mut Rng) -> Tensor<Float, D, Dev> {
            Tensor::wrap(self.core.rsample(rng), self.dims)
        }
    };
}

distributions! {
    /// The normal distribution.
    #[doc(alias = "Gaussian")]
    Normal of Float with rsample, entropy,
    "let normal = Normal::new(&tensor![0.0, 1.0], 2.0)?;",
    "assert_close!(normal.log_prob(&Float::full((), 1.0, &Cpu)), tensor![-1.737086, -1.612086]);";

    /// The distribution of `exp(x)`, where `x` is normal.
    LogNormal of Float with rsample, entropy,
    "assert_close!(LogNormal::new(&tensor![-2.0], 2.0)?.mean(), tensor![1.0]);";

    /// The uniform distribution on `low..high`.
    Uniform of Float with rsample, entropy,
    "let uniform = Uniform::new(&Float::full((), 1.0, &Cpu), 5.0)?;",
    "assert_close!(uniform.log_prob(&tensor![2.0, 5.0]).exp(), tensor![0.25, 0.0]);";

    /// The exponential distribution.
    Exponential of Float with rsample, entropy,
    "assert_close!(Exponential::new(&tensor![4.0])?.mean(), tensor![0.25]);";

    /// Laplace's distribution, which is exponential on both sides.
    Laplace of Float with rsample, entropy,
    "assert_close!(Laplace::new(&tensor![1.0], 0.5)?.log_prob(&tensor![4.0]), tensor![-6.0]);";

    /// Cauchy's distribution. Its mean is NaN, and its variance is infinite.
    Cauchy of Float with rsample, entropy,
    "assert_close!(Cauchy::new(&tensor![1.0], 1.0)?.log_prob(&tensor![1.0]).exp(), tensor![0.318310]);";

    /// The gamma distribution.
    Gamma of Float with rsample, entropy,
    "assert_close!(Gamma::new(&tensor![3.0], 2.0)?.variance(), tensor![0.75]);";

    /// The beta distribution. No sample rounds to 0 or to 1.
    Beta of Float with rsample, entropy,
    "assert_close!(Beta::new(&tensor![1.0], 3.0)?.mean(), tensor![0.25]);";

    /// Student's t distribution. Its mean needs over 1 degree of freedom, and a finite variance over 2.
    StudentT of Float with rsample, entropy,
    "assert_close!(StudentT::new(4.0, &tensor![0.0], 3.0)?.variance(), tensor![18.0]);";

    /// The distribution of one trial, which is `true` on a success.
    Bernoulli of Bool with entropy,
    "let coin = Bernoulli::new(&Float::full((), 0.25, &Cpu))?;",
    "assert_close!(coin.log_prob(&tensor![true, false]).exp(), tensor![0.25, 0.75]);";

    /// Poisson's distribution of counts.
    Poisson of Int,
    "assert_close!(Poisson::new(&tensor![2.0])?.log_prob(&tensor![0]), tensor![-2.0]);";

    /// The distribution of the count of successes in independent trials.
    Binomial of Int,
    "let heads = Binomial::new(2, &Float::full((), 0.5, &Cpu))?;",
    "assert_close!(heads.log_prob(&tensor![0, 1, 3]).exp(), tensor![0.25, 0.5, 0.0]);";
}

#[track_caller]
fn of_one<D: Dims, Dev: Device>(law: &'static laws::Law, only: &Tensor<Float, D, Dev>) -> Result<Univariate> {
    Univariate::new(law, only.as_dyn(), &[], only.dims.sizes().as_ref())
}

macro_rules! constructors {
    ($(#[$doc:meta])* $name:ident::$function:ident($only:ident) of $law:ident; $($rest:tt)*) => {
        impl<D: Dims, Dev: Device> $name<D, Dev> {
            $(#[$doc])*
            #[track_caller]
            pub fn $function($only: &Tensor<Float, D, Dev>) -> Result<Self> {
                Ok($name { core: of_one(&laws::$law, $only)?, dims: $only.dims, device: PhantomData })
            }
        }
        constructors!($($rest)*);
    };
    ($(#[$doc:meta])* $name:ident::new($first:ident, $second:ident) of $law:ident; $($rest:tt)*) => {
        impl<D: Dims, Dev: Device> $name<D, Dev> {
            $(#[$doc])*
            ///
            /// # Panics
            /// If two matched axes differ in size.
            #[track_caller]
            pub fn new<First: Dims + Broadcast<R::Dims, Out = D>, R: TensorOrNumber<Float, Dev>>(
                $first: &Tensor<Float, First, Dev>,
                $second: R,
            ) -> Result<Self> {
                let dims = matching::broadcast(stringify!($name), $first.dims, $second.operand_dims());
                let others = [$first.try_meet_value(stringify!($name), $second)?];
                let core = Univariate::new(&laws::$law, $first.as_dyn(), &others, dims.sizes().as_ref())?;
                Ok($name { core, dims, device: PhantomData })
            }
        }
        constructors!($($rest)*);
    };
    () => {};
}

constructors! {
    /// With this mean and standard deviation.
    ///
    /// # Errors
    /// If either is not finite, or `std` is not positive.
    Normal::new(mean, std) of NORMAL;

    /// With this mean and standard deviation of the logarithm.
    ///
    /// # Errors
    /// If either is not finite, or `std` is not positive.
    LogNormal::new(mean, std) of LOG_NORMAL;

    /// From `low`, up to but not including `high`.
    ///
    /// # Errors
    /// If the range is empty or not finite.
    Uniform::new(low, high) of UNIFORM;

    /// With a mean of `1 / rate`.
    ///
    /// # Errors
    /// If `rate` is not positive and finite.
    Exponential::new(rate) of EXPONENTIAL;

    /// With a mean distance of `scale` from `location`.
    ///
    /// # Errors
    /// If either is not finite, or `scale` is not positive.
    Laplace::new(location, scale) of LAPLACE;

    /// With half of its mass within `scale` of `median`.
    ///
    /// # Errors
    /// If either is not finite, or `scale` is not positive.
    Cauchy::new(median, scale) of CAUCHY;

    /// With a mean of `concentration / rate`.
    ///
    /// # Errors
    /// If either is not positive and finite.
    Gamma::new(concentration, rate) of GAMMA;

    /// With a mean of `alpha / (alpha + beta)`.
    ///
    /// # Errors
    /// If either is not positive and finite.
    Beta::new(alpha, beta) of BETA;

    /// With this probability of a success.
    ///
    /// # Errors
    /// If it is outside `[0, 1]`.
    Bernoulli::new(probability) of BERNOULLI;

    /// With the sigmoid of `logit` as the probability of a success. `log_prob` is then exact far into the tails.
    ///
    /// # Errors
    /// If it is NaN.
    Bernoulli::from_logits(logit) of BERNOULLI_OF_LOGITS;

    /// With this mean.
    ///
    /// # Errors
    /// If it is negative or not finite.
    Poisson::new(rate) of POISSON;
}

impl<D: Dims, Dev: Device> StudentT<D, Dev> {
    /// With `freedom` degrees of freedom, stretched by `scale` and moved to `location`.
    ///
    /// # Errors
    /// If one is not finite, or `freedom` or `scale` is not positive.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn new<F, L, S, Placed>(freedom: F, location: &Tensor<Float, L, Dev>, scale: S) -> Result<Self>
    where
        F: TensorOrNumber<Float, Dev>,
        S: TensorOrNumber<Float, Dev>,
        L: Dims + Broadcast<S::Dims, Out = Placed>,
        Placed: Dims + Broadcast<F::Dims, Out = D>,
    {
        let placed = matching::broadcast("StudentT", location.dims, scale.operand_dims());
        let dims = matching::broadcast("StudentT", placed, freedom.operand_dims());
        let others = [location.try_meet_value("StudentT", scale)?, location.try_meet_value("StudentT", freedom)?];
        let core = Univariate::new(&laws::STUDENT_T, location.as_dyn(), &others, dims.sizes().as_ref())?;
        Ok(StudentT { core, dims, device: PhantomData })
    }
}

impl<D: Dims, Dev: Device> Binomial<D, Dev> {
    /// Of this many trials, each with this probability of a success.
    ///
    /// # Errors
    /// If `trials` is negative, or `probability` is outside `[0, 1]`.
    ///
    /// # Panics
    /// If two matched axes differ in size.
    #[track_caller]
    pub fn new<N: TensorOrNumber<Int, Dev>, P: Dims + Broadcast<N::Dims, Out = D>>(
        trials: N,
        probability: &Tensor<Float, P, Dev>,
    ) -> Result<Self> {
        let dims = matching::broadcast("Binomial", probability.dims, trials.operand_dims());
        let others = [probability.try_meet_value("Binomial", trials)?];
        let core = Univariate::new(&laws::BINOMIAL, probability.as_dyn(), &others, dims.sizes().as_ref())?;
        Ok(Binomial { core, dims, device: PhantomData })
    }
}
