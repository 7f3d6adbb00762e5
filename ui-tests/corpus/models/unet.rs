//! A U-Net that labels each pixel, conditioned on a vector for each image, with cross-entropy and Dice losses.

use dimwise::nn::{Conv2d, ConvTranspose2d, GroupNorm, Linear};
use dimwise::{Result, prelude::*};

dims! { Batch: Items, Band, Height: Space, Width: Space, Fine = 4, Coarse = 8, Deep = 16, Condition, Class }

type Maps<C> = Tensor<Float, (Batch, C, Height, Width)>;

#[derive(Module)]
struct Stage<In: Dim, Out: Dim> {
    conv: Conv2d<In, Out>,
    norm: GroupNorm<Out>,
}

#[checked]
impl<In: Dim, Out: Dim> Stage<In, Out> {
    fn new(inputs: In, outputs: Out, rng: &mut Rng) -> Self {
        let conv = Conv2d::new(inputs, outputs, 3, ConvOptions::new().padding(1), rng, &Cpu);
        Stage { conv, norm: GroupNorm::new(2, outputs, &Cpu) }
    }

    fn forward(&self, x: &Maps<In>) -> Maps<Out> {
        self.norm.forward(&self.conv.forward(x)).silu()
    }
}

#[derive(Module)]
struct UNet {
    down1: Stage<Band, Fine>,
    down2: Stage<Fine, Coarse>,
    bottom: Stage<Coarse, Deep>,
    condition: Linear<Condition, Deep>,
    grow2: ConvTranspose2d<Deep, Coarse>,
    up2: Stage<Plus<Coarse, Coarse>, Coarse>,
    grow1: ConvTranspose2d<Coarse, Fine>,
    up1: Stage<Plus<Fine, Fine>, Fine>,
    head: Conv2d<Fine, Class>,
}

#[checked]
impl UNet {
    fn new(rng: &mut Rng) -> Self {
        UNet {
            down1: Stage::new(Band(8), Fine, rng),
            down2: Stage::new(Fine, Coarse, rng),
            bottom: Stage::new(Coarse, Deep, rng),
            condition: Linear::new(Condition(8), Deep, rng, &Cpu),
            grow2: ConvTranspose2d::new(Deep, Coarse, 2, ConvOptions::new().stride(2), rng, &Cpu),
            up2: Stage::new(Plus(Coarse, Coarse), Coarse, rng),
            grow1: ConvTranspose2d::new(Coarse, Fine, 2, ConvOptions::new().stride(2), rng, &Cpu),
            up1: Stage::new(Plus(Fine, Fine), Fine, rng),
            head: Conv2d::new(Fine, Class(8), 1, ConvOptions::new(), rng, &Cpu),
        }
    }

    fn forward(&self, images: &Maps<Band>, condition: &Tensor<Float, (Batch, Condition)>) -> Maps<Class> {
        let skip1 = self.down1.forward(images);
        let skip2 = self.down2.forward(&skip1.max_pool2d(2));
        let x = self.bottom.forward(&skip2.max_pool2d(2));
        let x = self.condition.forward(condition).align_to(x.dims()) + x;
        let x = self.up2.forward(&self.grow2.forward(&x).join(&skip2, Coarse));
        let x = self.up1.forward(&self.grow1.forward(&x).join(&skip1, Fine));
        self.head.forward(&x)
    }
}

#[checked]
fn dice_loss(logits: &Maps<Class>, labels: &Tensor<Idx<Class>, (Batch, Height, Width)>) -> Result<Tensor<Float, ()>> {
    let predicted = logits.softmax(Class);
    let truth = labels.one_hot(Class(8))?.to_float().permute((Batch, Class, Height, Width));
    let overlap = (&predicted * &truth).sum((Height, Width));
    let total = (predicted + truth).sum((Height, Width));
    Ok(1.0 - (2.0 * overlap / total).mean_all())
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let model = UNet::new(rng);
    let images = Float::randn((Batch(8), Band(8), Height(8), Width(8)), rng, &Cpu);
    let condition = Float::randn((Batch(8), Condition(8)), rng, &Cpu);
    let labels = Idx::randint((Batch(8), Height(8), Width(8)), Class(8), rng, &Cpu);
    let logits = model.forward(&images, &condition);
    let (entropy, dice) = (cross_entropy(&logits, &labels, Class)?, dice_loss(&logits, &labels)?);
    println!("{:.5} {:.5}", entropy.item::<f32>()?, dice.item::<f32>()?);
    Ok(())
}
