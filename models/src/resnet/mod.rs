//! ResNet, of basic or bottleneck blocks.

mod config;
pub(crate) mod timm;

pub(crate) use config::Settings;

use crate::axes::{Batch, Channel, Colour, Embeddings, Feature, Height, Pictures, Width};
use crate::vision::admitted;
use crate::{Adaptable, Pretrained, Repository, pretrained::filled};
use dimwise::nn::{Activation, BatchNorm, Conv2d};
use dimwise::{Result, prelude::*};

type Planes<In, Dev> = Tensor<Float, (Batch, In, Height, Width), Dev>;

/// A residual convolutional network without its classifier, from transformers' checkpoints or timm's.
#[derive(Clone, Debug, Module)]
#[doc(alias = "ResNetModel")]
pub struct ResNet<Dev: Device = Cpu> {
    #[module(name = "embedder.embedder")]
    stem: ConvNorm<Colour, Dev>,
    #[module(name = "encoder.stages")]
    stages: Vec<Stage<Dev>>,
    activation: Activation,
    width: Feature,
}

impl ResNet<Meta> {
    pub(crate) fn blank(settings: &Settings, rng: &mut Rng) -> Self {
        let (mut stages, mut inputs) = (Vec::new(), settings.stem);
        for (number, &(outputs, depth)) in settings.stages.iter().enumerate() {
            let stride = if number > 0 || settings.halves_in_first_stage { 2 } else { 1 };
            let mut layers = vec![Block::new(settings, inputs, outputs, stride, rng)];
            layers.extend((1..depth).map(|_| Block::new(settings, outputs, outputs, 1, rng)));
            stages.push(Stage { layers });
            inputs = outputs;
        }
        let stem = ConvNorm::new(settings.colours, settings.stem, 7, 2, rng);
        ResNet { stem, stages, activation: settings.activation, width: Feature(inputs.0) }
    }
}

#[checked]
impl<Dev: Device> ResNet<Dev> {
    /// The last stage's channels at each place.
    ///
    /// # Errors
    /// If the pictures are empty, or have another number of colours than the model reads.
    pub fn features(&self, pictures: &Pictures<Dev>) -> Result<Tensor<Float, (Batch, Channel, Height, Width), Dev>> {
        let pictures = admitted(pictures, &self.stem.convolution, (1, 1))?;
        let x = self.activation.forward(&self.stem.forward(&pictures));
        let x = x.max_pool2d(PoolOptions::new(3).stride(2).padding(1));
        Ok(self.stages.iter().flat_map(|stage| &stage.layers).fold(x, |x, block| block.forward(x, self.activation)))
    }

    /// The mean of [`ResNet::features`] over each picture.
    ///
    /// # Errors
    /// As for [`ResNet::features`].
    pub fn embed(&self, pictures: &Pictures<Dev>) -> Result<Embeddings<Dev>> {
        Ok(self.features(pictures)?.mean((Height, Width)).with_axis(Channel, Feature))
    }

    /// The size of an embedding.
    pub fn width(&self) -> Feature {
        self.width
    }
}

impl<Dev: Device> Pretrained<Dev> for ResNet<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let settings = Settings::read(&config, &weights)?;
        let options = settings.load_options().ignore_unexpected("classifier.*");
        filled(&ResNet::blank(&settings, &mut Rng::new(0)), &weights, options, repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for ResNet<Dev> {}

#[derive(Clone, Debug, Module)]
struct Stage<Dev: Device> {
    layers: Vec<Block<Dev>>,
}

#[derive(Clone, Debug, Module)]
struct Block<Dev: Device> {
    /// Gives the input the output's shape, where they differ.
    shortcut: Option<ConvNorm<Channel, Dev>>,
    layer: Vec<ConvNorm<Channel, Dev>>,
}

impl Block<Meta> {
    fn new(settings: &Settings, inputs: Channel, outputs: Channel, stride: usize, rng: &mut Rng) -> Self {
        let mut conv = |inputs, outputs, kernel, stride| ConvNorm::new(inputs, outputs, kernel, stride, rng);
        let layer = if settings.has_bottlenecks {
            let neck = Channel(outputs.0 / 4);
            let (early, late) = if settings.halves_in_bottleneck { (stride, 1) } else { (1, stride) };
            vec![conv(inputs, neck, 1, early), conv(neck, neck, 3, late), conv(neck, outputs, 1, 1)]
        } else {
            vec![conv(inputs, outputs, 3, stride), conv(outputs, outputs, 3, 1)]
        };
        Block { shortcut: (inputs != outputs || stride > 1).then(|| conv(inputs, outputs, 1, stride)), layer }
    }
}

#[checked]
impl<Dev: Device> Block<Dev> {
    fn forward(&self, x: Planes<Channel, Dev>, activation: Activation) -> Planes<Channel, Dev> {
        let first = self.layer[0].forward(&x);
        // The config's activation comes only after the sum.
        let change = self.layer[1..].iter().fold(first, |change, layer| layer.forward(&change.relu()));
        activation.forward(&(change + self.shortcut.as_ref().map_or_else(|| x.clone(), |layer| layer.forward(&x))))
    }
}

#[derive(Clone, Debug, Module)]
struct ConvNorm<In: Dim, Dev: Device> {
    convolution: Conv2d<In, Channel, Dev>,
    normalization: BatchNorm<Channel, Dev>,
}

impl<In: Dim> ConvNorm<In, Meta> {
    /// It is padded so that only the stride shrinks the picture.
    fn new(inputs: In, outputs: Channel, kernel: usize, stride: usize, rng: &mut Rng) -> Self {
        let options = ConvOptions::new().stride(stride).padding(kernel / 2);
        let convolution = Conv2d::new(inputs, outputs, kernel, options, rng, &Meta).without_bias();
        ConvNorm { convolution, normalization: BatchNorm::new(outputs, &Meta) }
    }
}

#[checked]
impl<In: Dim, Dev: Device> ConvNorm<In, Dev> {
    fn forward(&self, x: &Planes<In, Dev>) -> Planes<Channel, Dev> {
        self.normalization.forward(&self.convolution.forward(x))
    }
}
