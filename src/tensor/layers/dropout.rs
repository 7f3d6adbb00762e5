//! Dropout of whole channels, and the kind that self-normalising networks need.

use crate::backend::Device;
use crate::base::Kind;
use crate::raw::Rng;
use crate::shape::{Dims, HasAxes, Selection};
use crate::tensor::{Tensor, bounds::IsFloat};

impl<K: Kind, D: Dims, Dev: Device> Tensor<K, D, Dev> {
    /// As [`Tensor::dropout`], with one draw for all the positions along the axes `shared`.
    ///
    /// The shape stays. Over `(Height, Width)`, it drops whole channels of images.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Channel, Time }
    /// let x = Float::ones((Channel(20), Time(3)), &Cpu).feature_dropout(Time, 0.5, &mut Rng::new(0));
    /// assert!(x.sum(Time).to_vec::<f32>()?.iter().all(|total| [0.0, 6.0].contains(total)));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the probability is outside `[0, 1]`.
    #[track_caller]
    #[doc(alias = "dropout1d", alias = "dropout2d", alias = "dropout3d")]
    pub fn feature_dropout<S: Selection, At>(&self, _shared: S, probability: f64, rng: &mut Rng) -> Self
    where
        K: IsFloat,
        D: HasAxes<S::Keys, At>,
    {
        Tensor::wrap(self.raw.feature_dropout(D::POSITIONS, probability, rng), self.dims)
    }

    /// Sets each element to SELU's lowest value with the given probability, then scales and shifts them all so that a
    /// mean of 0 and a variance of 1 stay. So does the shape.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let rng = &mut Rng::new(0);
    /// let x = Float::randn((Dyn(10_000),), rng, &Cpu).alpha_dropout(0.3, rng);
    /// assert!(x.mean_all().item::<f32>()?.abs() < 0.05 && (x.square().mean_all().item::<f32>()? - 1.0).abs() < 0.1);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If the probability is outside `[0, 1]`.
    #[track_caller]
    pub fn alpha_dropout(&self, probability: f64, rng: &mut Rng) -> Self
    where
        K: IsFloat,
    {
        Tensor::wrap(self.raw.alpha_dropout(probability, rng), self.dims)
    }

    /// As [`Tensor::alpha_dropout`], with one draw for all the positions along the axes `shared`.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let x = Float::ones((Dyn(20), Dyn(3)), &Cpu).feature_alpha_dropout(Last, 0.5, &mut Rng::new(0));
    /// assert_close!(x.amax(Last), x.amin(Last));
    /// ```
    ///
    /// # Panics
    /// If the probability is outside `[0, 1]`.
    #[track_caller]
    pub fn feature_alpha_dropout<S: Selection, At>(&self, _shared: S, probability: f64, rng: &mut Rng) -> Self
    where
        K: IsFloat,
        D: HasAxes<S::Keys, At>,
    {
        Tensor::wrap(self.raw.feature_alpha_dropout(D::POSITIONS, probability, rng), self.dims)
    }
}
