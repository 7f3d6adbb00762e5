//! A ResNet of basic blocks, with the names that timm's checkpoints use.

use dimwise::{
    nn::{BatchNorm, Conv2d, Linear},
    prelude::*,
};
use std::collections::BTreeMap;

dims! { pub Batch, pub Rgb = 3, pub Height, pub Width, pub Class, Channel }

pub type Pictures<Dev> = Tensor<Float, (Batch, Rgb, Height, Width), Dev>;
type Features<Dev> = Tensor<Float, (Batch, Channel, Height, Width), Dev>;

/// Its kernel, stride and padding are given at run time.
type Conv<In, Dev> = Conv2d<In, Channel, Dev>;

const STEM: Channel = Channel(64);

#[derive(Module)]
pub struct ResNet<Dev: Device> {
    conv1: Conv<Rgb, Dev>,
    bn1: BatchNorm<Channel, Dev>,
    /// `layer1` to `layer4`. Each after the first halves the picture and doubles the channels.
    #[module(name = "")]
    stages: BTreeMap<String, Vec<Block<Dev>>>,
    fc: Linear<Channel, Class, Dev>,
}

impl<Dev: Device> ResNet<Dev> {
    /// A model with random weights, and `depths` blocks in its stages.
    pub fn new(depths: [usize; 4], classes: Class, rng: &mut Rng, device: &Dev) -> Self {
        let (mut stages, mut channels) = (BTreeMap::new(), STEM);
        for (number, depth) in (1..).zip(depths) {
            let mut blocks = Vec::new();
            for place in 0..depth {
                let stride = if number > 1 && place == 0 { 2 } else { 1 };
                let outputs = Channel(channels.size() * stride);
                blocks.push(Block::new(channels, outputs, stride, rng, device));
                channels = outputs;
            }
            stages.insert(format!("layer{number}"), blocks);
        }
        ResNet {
            conv1: conv(Rgb, STEM, 7, 2, rng, device),
            bn1: BatchNorm::new(STEM, device),
            stages,
            fc: Linear::new(channels, classes, rng, device),
        }
    }

    /// A score for each class.
    pub fn forward(&self, pictures: &Pictures<Dev>) -> Tensor<Float, (Batch, Class), Dev> {
        let x = self.bn1.forward(&self.conv1.forward(pictures)).relu();
        let x = x.max_pool2d(PoolOptions::new(3).stride(2).padding(1));
        let x = self.stages.values().flatten().fold(x, |x, block| block.forward(x));
        self.fc.forward(&x.mean((Height, Width)))
    }
}

#[derive(Module)]
struct Block<Dev: Device> {
    conv1: Conv<Channel, Dev>,
    bn1: BatchNorm<Channel, Dev>,
    conv2: Conv<Channel, Dev>,
    bn2: BatchNorm<Channel, Dev>,
    /// Gives the shortcut the shape of the block's output, where that changes.
    downsample: Option<(Conv<Channel, Dev>, BatchNorm<Channel, Dev>)>,
}

impl<Dev: Device> Block<Dev> {
    fn new(inputs: Channel, outputs: Channel, stride: usize, rng: &mut Rng, device: &Dev) -> Self {
        let norm = || BatchNorm::new(outputs, device);
        Block {
            conv1: conv(inputs, outputs, 3, stride, rng, device),
            bn1: norm(),
            conv2: conv(outputs, outputs, 3, 1, rng, device),
            bn2: norm(),
            downsample: (stride > 1).then(|| (conv(inputs, outputs, 1, stride, rng, device), norm())),
        }
    }

    fn forward(&self, x: Features<Dev>) -> Features<Dev> {
        let change = self.bn1.forward(&self.conv1.forward(&x)).relu();
        let change = self.bn2.forward(&self.conv2.forward(&change));
        let shortcut = match &self.downsample {
            Some((conv, norm)) => norm.forward(&conv.forward(&x)),
            None => x,
        };
        (change + shortcut).relu()
    }
}

/// It is padded so that only the stride shrinks the picture. A bias would be lost in the norm that follows.
fn conv<In: Dim, Dev: Device>(
    inputs: In,
    outputs: Channel,
    kernel: usize,
    stride: usize,
    rng: &mut Rng,
    device: &Dev,
) -> Conv<In, Dev> {
    Conv2d::new(inputs, outputs, kernel, ConvOptions::new().stride(stride).padding(kernel / 2), rng, device)
        .without_bias()
}
