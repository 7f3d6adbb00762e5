//! A small convolutional net. The compiler works out the size of each image along the way: 28, 14, 7 and 7.

use crate::data::{Class, Side};
use dimwise::{
    nn::{BatchNorm, Conv2d, Linear},
    prelude::*,
};

dims! { pub Batch: Items, Stroke = 16, Part = 32, Shape = 32 }

type Halving = ConvOptions<Const<2>, Const<1>>;
type Keeping = ConvOptions<Const<1>, Const<1>>;
type Features = Prod<Shape, Prod<Const<7>, Const<7>>>;

#[derive(Module)]
pub struct Net<Dev: Device> {
    strokes: Conv2d<One, Stroke, Dev, Const<4>, Halving>,
    strokes_norm: BatchNorm<Stroke, Dev>,
    parts: Conv2d<Stroke, Part, Dev, Const<3>, Halving>,
    parts_norm: BatchNorm<Part, Dev>,
    shapes: Conv2d<Part, Shape, Dev, Const<3>, Keeping>,
    shapes_norm: BatchNorm<Shape, Dev>,
    classes: Linear<Features, Class, Dev>,
}

#[checked]
impl<Dev: Device> Net<Dev> {
    pub fn new(rng: &mut Rng, device: &Dev) -> Self {
        let keeping = ConvOptions::new().padding(Const::<1>);
        let halving = keeping.stride(Const::<2>);
        Net {
            strokes: Conv2d::new_fixed(One, Stroke, Const, halving, rng, device).without_bias(),
            strokes_norm: BatchNorm::new(Stroke, device),
            parts: Conv2d::new_fixed(Stroke, Part, Const, halving, rng, device).without_bias(),
            parts_norm: BatchNorm::new(Part, device),
            shapes: Conv2d::new_fixed(Part, Shape, Const, keeping, rng, device).without_bias(),
            shapes_norm: BatchNorm::new(Shape, device),
            classes: Linear::new(Features::default(), Class, rng, device),
        }
    }

    /// A score for each class, from pixels between 0 and 255.
    pub fn forward(&self, images: &Tensor<Int, (Batch, Side, Side), Dev>) -> Tensor<Float, (Batch, Class), Dev> {
        let x = (images.to_float() / 255.0).unsqueeze(Axis::<1>);
        let x = self.strokes_norm.forward(&self.strokes.forward(&x)).relu();
        let x = self.parts_norm.forward(&self.parts.forward(&x)).relu();
        let x = self.shapes_norm.forward(&self.shapes.forward(&x)).relu();
        self.classes.forward(&rearrange!("b c h w -> b (c (h w))", x))
    }
}
