//! The dropouts, each with a generator of its own.

use super::{Generator, Mode, Module, ToDevice};
use crate::options::{AttentionOptions, WithDropout};
use crate::{Axes, Device, Dims, Float, Rng, Tensor, shape::HasChannels};

/// `$apply` is the layer's op, on the `DynTensor` `$x`. `$Bound` is what it asks of the shape `D`.
macro_rules! dropouts {
    ($($(#[$doc:meta])* $Layer:ident<$Bound:path $(, $Other:ident)?> = |$x:ident, $p:ident, $rng:ident| $apply:expr;)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Module)]
        #[non_exhaustive]
        pub struct $Layer {
            /// The chance of being dropped.
            pub probability: f64,
            /// Where the choices come from.
            pub rng: Generator,
            /// Whether anything is dropped.
            pub mode: Mode,
        }

        impl $Layer {
            /// A layer whose generator is forked from `rng`.
            ///
            /// # Panics
            /// If `probability` is not between 0 and 1.
            #[track_caller]
            pub fn new(probability: f64, rng: &mut Rng) -> Self {
                assert!(
                    (0.0..=1.0).contains(&probability),
                    "{}: the probability must be from 0 to 1, but it is {probability}",
                    stringify!($Layer)
                );
                $Layer { probability, rng: Generator::new(rng.fork()), mode: Mode::Train }
            }

            /// Applies the layer.
            pub fn forward<$($Other,)? D: $Bound, Dev: Device>(&self, x: &Tensor<Float, D, Dev>) -> Tensor<Float, D, Dev> {
                let ($x, $p) = (x.as_dyn(), if self.mode == Mode::Train { self.probability } else { 0.0 });
                Tensor::wrap(self.rng.with(|$rng| $apply), x.dims())
            }
        }

        impl ToDevice for $Layer {
            type On<To: Device> = Self;

            fn to<To: Device>(&self, device: &To) -> Self {
                $Layer { rng: self.rng.to(device), ..*self }
            }
        }
    )*};
}

dropouts! {
    /// In [`Mode::Train`], zeroes elements at random and scales the others so that the mean stays. The shape stays.
    ///
    /// ```
    /// # use dimwise::{nn::Dropout, prelude::*};
    /// let mut dropout = Dropout::new(0.5, &mut Rng::new(0));
    /// let x = Float::ones((Dyn(100),), &Cpu);
    /// assert!(dropout.forward(&x).to_vec::<f32>()?.iter().all(|value| [0.0, 2.0].contains(value)));
    /// dropout.eval();
    /// assert_close!(dropout.forward(&x), x);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    Dropout<Dims> = |x, p, rng| x.dropout(p, rng);

    /// As [`Dropout`], for whole channels of `(.., Channel, Time)`.
    ///
    /// ```
    /// # use dimwise::{nn::Dropout1d, prelude::*};
    /// let y = Dropout1d::new(0.5, &mut Rng::new(0)).forward(&Float::ones((Dyn(8), Dyn(4)), &Cpu));
    /// assert!(y.to_vec::<f32>()?.chunks(4).all(|channel| channel == [0.0; 4] || channel == [2.0; 4]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    Dropout1d<Axes<Lead: Axes>> = |x, p, rng| x.feature_dropout(&[-1], p, rng);

    /// As [`Dropout`], for whole channels of `(.., Channel, Height, Width)`.
    ///
    /// ```
    /// # use dimwise::{nn::Dropout2d, prelude::*};
    /// let y = Dropout2d::new(0.5, &mut Rng::new(0)).forward(&Float::ones((Dyn(8), Dyn(2), Dyn(2)), &Cpu));
    /// assert!(y.to_vec::<f32>()?.chunks(4).all(|channel| channel == [0.0; 4] || channel == [2.0; 4]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    Dropout2d<Axes<Lead: Axes<Lead: Axes>>> = |x, p, rng| x.feature_dropout(&[-2, -1], p, rng);

    /// As [`Dropout`], for whole channels of `(.., Channel, Depth, Height, Width)`.
    ///
    /// ```
    /// # use dimwise::{nn::Dropout3d, prelude::*};
    /// let y = Dropout3d::new(0.5, &mut Rng::new(0)).forward(&Float::ones((Dyn(8), Dyn(2), One, Dyn(2)), &Cpu));
    /// assert!(y.to_vec::<f32>()?.chunks(4).all(|channel| channel == [0.0; 4] || channel == [2.0; 4]));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    Dropout3d<Axes<Lead: Axes<Lead: Axes<Lead: Axes>>>> = |x, p, rng| x.feature_dropout(&[-3, -2, -1], p, rng);

    /// In [`Mode::Train`], applies [`Tensor::alpha_dropout`], which keeps the activations of a SELU network normal.
    ///
    /// ```
    /// # use dimwise::{nn::AlphaDropout, prelude::*};
    /// let y = AlphaDropout::new(0.5, &mut Rng::new(0)).forward(&Float::ones((Dyn(100),), &Cpu));
    /// assert!(y.amin_all().item::<f32>()? < 0.0 && y.amax_all().item::<f32>()? > 1.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    AlphaDropout<Dims> = |x, p, rng| x.alpha_dropout(p, rng);

    /// As [`AlphaDropout`], for whole channels of `(Batch, Channel, ..)`.
    ///
    /// ```
    /// # use dimwise::{nn::FeatureAlphaDropout, prelude::*};
    /// let y = FeatureAlphaDropout::new(0.5, &mut Rng::new(0)).forward(&Float::ones((One, Dyn(8), Dyn(4)), &Cpu));
    /// assert_close!(y.amin(Last), y.amax(Last));
    /// ```
    FeatureAlphaDropout<HasChannels<Channel>, Channel> = |x, p, rng| {
        x.feature_alpha_dropout(&Vec::from_iter(2..x.rank() as isize), p, rng)
    };
}

impl Dropout {
    /// A layer, unless it would never drop anything. So a model without dropout has no generator to store.
    #[track_caller]
    pub(super) fn if_any(probability: f64, rng: &mut Rng) -> Option<Dropout> {
        (probability != 0.0).then(|| Dropout::new(probability, rng))
    }

    /// Lends `draw` the generator, and the probability in this mode.
    pub(super) fn with<T>(&self, draw: impl FnOnce(f64, &mut Rng) -> T) -> T {
        self.rng.with(|rng| draw(if self.mode == Mode::Train { self.probability } else { 0.0 }, rng))
    }
}

impl<Mask> AttentionOptions<Mask> {
    /// As [`dropout`](Self::dropout), with the probability, the generator and the mode of a model's `layer`.
    ///
    /// ```
    /// # use dimwise::{nn::Dropout, prelude::*};
    /// let (x, mut layer) = (Float::ones((One, One), &Cpu), Dropout::new(1.0, &mut Rng::new(0)));
    /// let attend = |layer: &Dropout| scaled_dot_product_attention(&x, &x, &x, AttentionOptions::new().dropout_from(layer));
    /// assert_close!(attend(&layer), x.zeros_like());
    /// layer.eval();
    /// assert_close!(attend(&layer), x);
    /// ```
    pub fn dropout_from(self, layer: &Dropout) -> AttentionOptions<WithDropout<Mask>> {
        layer.with(|probability, rng| self.dropout(probability, rng))
    }
}
