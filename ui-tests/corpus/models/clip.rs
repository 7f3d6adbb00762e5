//! CLIP: a vision transformer and a text tower, their contrastive loss, and retrieval.

use dimwise::nn::{Attention, Embedding, Linear, Param};
use dimwise::{Result, prelude::*};

dims! { Image: Items, Rgb = 3, Height: Space, Width: Space, Patch: Positions, Pixel, Vision }
dims! { Text: Items, Seq: Causal, Vocab, Hidden, Head: Items, HeadDim, Joint }

type Pictures = Tensor<Float, (Image, Rgb, Height, Width)>;

#[derive(Module)]
struct Clip {
    patches: Linear<Pixel, Vision>,
    class_token: Param<(Vision,)>,
    vision: Attention<Vision, Head, Head, HeadDim>,
    image_projection: Param<(Vision, Joint)>,
    words: Embedding<Vocab, Hidden>,
    language: Attention<Hidden, Head, Head, HeadDim>,
    text_projection: Param<(Hidden, Joint)>,
}

#[checked]
fn unit<D: Axes<Last = Joint>>(x: Tensor<Float, D>) -> Tensor<Float, D> {
    &x / x.square().sum_keep(Joint).sqrt()
}

#[checked]
impl Clip {
    fn new(rng: &mut Rng) -> Self {
        Clip {
            patches: Linear::new(Pixel(12), Vision(4), rng, &Cpu),
            class_token: Param::new(Float::randn((Vision(4),), rng, &Cpu)),
            vision: Attention::new(Vision(4), Head(4), Head(4), HeadDim(4), rng, &Cpu),
            image_projection: Param::new(Float::randn((Vision(4), Joint(4)), rng, &Cpu)),
            words: Embedding::new(Vocab(4), Hidden(4), rng, &Cpu),
            language: Attention::new(Hidden(4), Head(4), Head(4), HeadDim(4), rng, &Cpu),
            text_projection: Param::new(Float::randn((Hidden(4), Joint(4)), rng, &Cpu)),
        }
    }

    fn embed_images(&self, pictures: &Pictures) -> Result<Tensor<Float, (Image, Joint)>> {
        let patches = rearrange!("n c (h p) (w q) -> n (h w) (c p q)", pictures, p = Const::<2>, q = Const::<2>);
        let x = self.patches.forward(&patches.with_dims((Image, Patch, Pixel))?);
        let token = self.class_token.expand((x.axis(Image), One, Vision(4)));
        let x = token.join(&x, Axis::<1>);
        let x = self.vision.forward(&x, None, AttentionOptions::new()) + x;
        Ok(unit(x.unjoin(Axis::<1>).0.squeeze(One).matmul(&self.image_projection)))
    }

    /// A text ends at its highest id, and is represented by that position.
    fn embed_texts(&self, ids: &Tensor<Idx<Vocab>, (Text, Seq)>) -> Result<Tensor<Float, (Text, Joint)>> {
        let x = self.words.forward(ids)?;
        let x = self.language.forward(&x, None, AttentionOptions::new().causal()) + x;
        let (rows, ends) = (Idx::arange(ids.axis(Text), &Cpu), ids.argmax(Seq));
        Ok(unit(x.index((&rows, &ends))?.matmul(&self.text_projection)))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let model = Clip::new(rng);
    let pictures = Float::randn((Image(4), Rgb, Height(4), Width(4)), rng, &Cpu);
    let ids = Idx::from_vec(vec![1, 2, 3, 0, 2, 3, 0, 0, 1, 1, 2, 3, 2, 1, 3, 0], (Text(4), Seq(4)), &Cpu)?;
    let (images, texts) = (model.embed_images(&pictures)?, model.embed_texts(&ids)?);
    let logits = images.matmul(&texts.t()) / 0.07;
    let image_loss = cross_entropy(&logits, &Int::arange(Image(4), &Cpu).pointing_into(Text), Text)?;
    let text_loss = cross_entropy(&logits, &Int::arange(Text(4), &Cpu).pointing_into(Image), Image)?;
    let loss = (image_loss + text_loss) / 2.0;
    let best_captions = ids.index_select(Text, &logits.argmax(Text))?;
    println!("{:.4} {:?}", loss.item::<f32>()?, best_captions.to_vec::<i64>()?);
    Ok(())
}
