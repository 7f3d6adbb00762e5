//! Any encoder of pictures, chosen by its config.

mod classifier;
pub(crate) mod config;
mod patches;

pub use classifier::VisionClassifier;
pub(crate) use patches::Patches;

use crate::axes::{Colour, Embeddings, Feature, Height, Pictures, Width};
use crate::encoder::{config::model_type, working_precision};
use crate::error::ensure;
use crate::{Adaptable, ClipVision, Config, Dinov2, Pretrained, Repository, ResNet, Vit};
use crate::{clip, dinov2, pretrained::filled, resnet, vit};
use dimwise::io::{LoadOptions, Weights};
use dimwise::{Result, nn::Conv2d, prelude::*};

/// Whichever encoder of pictures a checkpoint holds.
#[derive(Clone, Debug, Module)]
#[non_exhaustive]
#[allow(clippy::large_enum_variant, reason = "a program has few models")]
pub enum VisionEncoder<Dev: Device = Cpu> {
    /// The `model_type` is `resnet`, or the checkpoint is timm's.
    ResNet(ResNet<Dev>),
    /// The `model_type` is `vit`.
    Vit(Vit<Dev>),
    /// The `model_type` is `dinov2` or `dinov2_with_registers`.
    Dinov2(Dinov2<Dev>),
    /// The `model_type` is `clip` or `clip_vision_model`.
    Clip(ClipVision<Dev>),
}

/// An encoder that is yet to be filled.
struct Blank {
    encoder: VisionEncoder<Meta>,
    /// The encoder's name within a classifier.
    prefix: &'static str,
    options: LoadOptions,
}

impl Blank {
    /// Under a classifier it has no pooler or projection, which that does not read.
    fn read(config: &Config, weights: &Weights, is_under_head: bool, rng: &mut Rng) -> Result<Blank> {
        let known = ["resnet", "vit", "dinov2", "dinov2_with_registers", "clip", "clip_vision_model"];
        let prefix = if resnet::timm::wrote(config) { "resnet" } else { model_type(config, &known)? };
        Ok(match prefix {
            "resnet" => {
                let settings = resnet::Settings::read(config, weights)?;
                let encoder = VisionEncoder::ResNet(ResNet::blank(&settings, rng));
                Blank { encoder, prefix, options: settings.load_options() }
            }
            "vit" => {
                let mut settings = vit::config::Settings::read(config, weights)?;
                settings.pooler.take_if(|_| is_under_head);
                let encoder = VisionEncoder::Vit(Vit::blank(&settings, rng));
                Blank { encoder, prefix, options: vit::config::load_options().ignore_unexpected("pooler.*") }
            }
            "dinov2" | "dinov2_with_registers" => {
                let settings = dinov2::Settings::read(config, weights)?;
                let encoder = VisionEncoder::Dinov2(Dinov2::blank(&settings, rng));
                Blank { encoder, prefix, options: settings.load_options() }
            }
            _ => {
                let mut settings = clip::config::VisionSettings::read(config, weights)?;
                settings.projected.take_if(|_| is_under_head);
                let options = clip::config::vision_load_options().ignore_unexpected("visual_projection.*");
                Blank { encoder: VisionEncoder::Clip(ClipVision::blank(&settings, rng)), prefix: "", options }
            }
        })
    }
}

#[checked]
impl<Dev: Device> VisionEncoder<Dev> {
    /// A vector for each picture, as the model's own `embed` gives it.
    ///
    /// # Errors
    /// If the pictures are too small, or have another number of colours than the model reads.
    pub fn embed(&self, pictures: &Pictures<Dev>) -> Result<Embeddings<Dev>> {
        match self {
            VisionEncoder::ResNet(model) => model.embed(pictures),
            VisionEncoder::Vit(model) => model.embed(pictures),
            VisionEncoder::Dinov2(model) => model.embed(pictures),
            VisionEncoder::Clip(model) => model.embed(pictures),
        }
    }

    /// The size of an embedding.
    pub fn width(&self) -> Feature {
        match self {
            VisionEncoder::ResNet(model) => model.width(),
            VisionEncoder::Vit(model) => model.width(),
            VisionEncoder::Dinov2(model) => model.width(),
            VisionEncoder::Clip(model) => model.width(),
        }
    }
}

impl<Dev: Device> Pretrained<Dev> for VisionEncoder<Dev> {
    fn load(repository: &Repository, device: &Dev) -> Result<Self> {
        let (config, weights) = (repository.config("config.json")?, repository.weights()?);
        let Blank { encoder, options, .. } = Blank::read(&config, &weights, false, &mut Rng::new(0))?;
        filled(&encoder, &weights, options.ignore_unexpected("classifier.*"), repository.mix(), device)
    }
}

impl<Dev: Device> Adaptable for VisionEncoder<Dev> {}

/// The pictures in the precision that a model works in, once they are seen to fit its `first` layer.
pub(crate) fn admitted<Out: Dim, Dev: Device>(
    pictures: &Pictures<Dev>,
    first: &Conv2d<Colour, Out, Dev>,
    (least_height, least_width): (usize, usize),
) -> Result<Pictures<Dev>> {
    let ((_, Colour(colours), Height(height), Width(width)), read) = (pictures.dims(), first.weight.shape()[1]);
    ensure!(colours == read, Shape, "the pictures have {colours} colours, but the model reads {read}");
    ensure!(
        height >= least_height && width >= least_width,
        Shape,
        "the pictures are {height} by {width}, but the model needs at least {least_height} by {least_width}"
    );
    Ok(pictures.to_dtype(working_precision(first.weight.dtype())))
}
