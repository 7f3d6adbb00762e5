//! The rotary angles of one step, which all the layers of a model share.

use crate::{Axis, Cpu, Device, Dim, Dyn, Float, Tensor, options::Pairing, rope_tables, shape::IntoDim};

/// The rotary position embedding of a run of positions. Make it once a step, and lend it to each
/// [`Attention`](super::Attention).
///
/// ```
/// # use dimwise::{nn::Rope, prelude::*};
/// dims! { Seq }
/// let rope = Rope::new(Seq(3), 5, 8, 10_000.0, &Cpu).pairing(Pairing::Interleaved);
/// let heads = Float::ones((One, Dyn(2), Seq(3), Dyn(8)), &Cpu);
/// assert_close!(rope.forward(&heads), heads.rope(Seq, RopeOptions::new().offset(5).pairing(Pairing::Interleaved)));
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
#[doc(alias = "RotaryEmbedding")]
pub struct Rope<Seq: Dim, Dev: Device = Cpu> {
    /// A row for each position, and a column for each pair of features.
    pub cos: Tensor<Float, (Seq, Dyn), Dev>,
    /// The sines of the same angles.
    pub sin: Tensor<Float, (Seq, Dyn), Dev>,
    /// The position of the first row.
    pub offset: usize,
    /// Which features form a pair.
    pub pairing: Pairing,
}

impl<Seq: Dim, Dev: Device> Rope<Seq, Dev> {
    /// The angles of [`rope_tables`] for the positions from `offset` on, with [`Pairing::Halves`].
    ///
    /// It turns the first `features` of each head. With a [`KvCache`](super::KvCache), `offset` is the cache's length.
    ///
    /// # Panics
    /// If `features` is odd, or `theta` is not positive.
    #[track_caller]
    pub fn new(positions: impl IntoDim<Seq>, offset: usize, features: usize, theta: f64, device: &Dev) -> Self {
        let positions = positions.into_dim();
        assert!(features.is_multiple_of(2), "Rope: {features} features do not form pairs");
        let (cos, sin) = rope_tables((positions, Dyn(features / 2)), offset, theta, device);
        Rope { cos, sin, offset, pairing: Pairing::Halves }
    }

    /// As [`Rope::new`], for frequencies of your own: a row of `angles` for each position, and a column for each pair.
    ///
    /// ```
    /// # use dimwise::{nn::Rope, prelude::*};
    /// let rope = Rope::from_angles(&Float::full((One, Dyn(1)), std::f64::consts::PI, &Cpu), 0);
    /// let heads = Float::ones((One, One, One, Dyn(2)), &Cpu);
    /// assert_close!(rope.forward(&heads), -heads);
    /// ```
    pub fn from_angles(angles: &Tensor<Float, (Seq, Dyn), Dev>, offset: usize) -> Self {
        Rope { cos: angles.cos(), sin: angles.sin(), offset, pairing: Pairing::Halves }
    }

    /// The same angles with another pairing.
    pub fn pairing(self, pairing: Pairing) -> Self {
        Rope { pairing, ..self }
    }

    /// Turns each head's queries or keys. The shape stays.
    ///
    /// # Panics
    /// If `heads` has another number of positions, or too few features.
    #[track_caller]
    pub fn forward<Batch: Dim, Head: Dim, Feature: Dim>(
        &self,
        heads: &Tensor<Float, (Batch, Head, Seq, Feature), Dev>,
    ) -> Tensor<Float, (Batch, Head, Seq, Feature), Dev> {
        heads.rope_with(Axis::<2>, &self.cos, &self.sin, self.pairing)
    }
}
