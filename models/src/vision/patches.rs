//! From pictures to a transformer's tokens.

use super::{admitted, config::Tiling};
use crate::axes::{Colour, Encoded, Hidden, Pictures, Token};
use crate::encoder::{Named, widened};
use dimwise::nn::Conv2d;
use dimwise::{Result, prelude::*};

/// Cuts pictures into patches, and gives each a vector.
#[derive(Clone, Debug, Module)]
pub(crate) struct Patches<Dev: Device> {
    #[module(name = "")]
    pub projection: Named<Conv2d<Colour, Hidden, Dev>>,
    tiling: Tiling,
    stretching: Interpolation,
}

impl Patches<Meta> {
    pub fn new(name: &'static str, tiling: Tiling, hidden: Hidden, stretching: Interpolation, rng: &mut Rng) -> Self {
        let options = ConvOptions::new().stride(tiling.patch);
        let projection = Conv2d::new(tiling.colours, hidden, tiling.patch, options, rng, &Meta);
        Patches { projection: Named(name, projection), tiling, stretching }
    }
}

#[checked]
impl<Dev: Device> Patches<Dev> {
    /// The class token and then the patches, row by row. The positions are stretched to fit a picture of another size.
    pub fn tokens(
        &self,
        pictures: &Pictures<Dev>,
        class: &Tensor<Float, (Hidden,), Dev>,
        positions: &Tensor<Float, (Token, Hidden), Dev>,
    ) -> Result<Encoded<Dev>> {
        let patches = self.projection.forward(&admitted(pictures, &self.projection.1, self.tiling.patch)?);
        let ((batch, hidden, rows, columns), positions) = (patches.dims(), widened(positions));
        let grid =
            rearrange!("(r c) h -> h r c", positions.slice(s![1..]), r = self.tiling.grid.0, c = self.tiling.grid.1);
        let grid = rearrange!("h r c -> (r c) h", grid.interpolate((rows, columns), self.stretching));
        let patches = (rearrange!("b h r c -> b (r c) h", patches) + grid).with_axis(Axis::<1>, Token);
        Ok(cat((&(positions.slice(s![0]) + class).expand((batch, One, hidden)), &patches), Token))
    }
}
