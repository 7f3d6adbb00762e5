//! A tagger: a convolution over the words, an LSTM each way, and scores for each tag and each pair of tags.

use dimwise::nn::{Conv1d, Embedding, Linear, Lstm, Param};
use dimwise::{Result, prelude::*};

dims! { Batch: Items, Seq: Positions, Word, Feature, Filter, Hidden, Tag, NextTag: Twin<Tag>, Intent }

type Ids<A> = Tensor<Idx<A>, (Batch, Seq)>;

#[derive(Module)]
struct Tagger {
    words: Embedding<Word, Feature>,
    window: Conv1d<Feature, Filter>,
    forwards: Lstm<Filter, Hidden>,
    backwards: Lstm<Filter, Hidden>,
    tags: Linear<Plus<Hidden, Hidden>, Tag>,
    transitions: Param<(Tag, NextTag)>,
    intent: Linear<Hidden, Intent>,
}

#[checked]
impl Tagger {
    fn new(rng: &mut Rng) -> Self {
        Tagger {
            words: Embedding::new(Word(4), Feature(4), rng, &Cpu),
            window: Conv1d::new(Feature(4), Filter(4), 3, ConvOptions::new().padding(1), rng, &Cpu),
            forwards: Lstm::new(Filter(4), Hidden(4), 1, rng, &Cpu),
            backwards: Lstm::new(Filter(4), Hidden(4), 1, rng, &Cpu),
            tags: Linear::new(Plus(Hidden(4), Hidden(4)), Tag(4), rng, &Cpu),
            transitions: Param::new(Float::randn((Tag(4), NextTag(4)), rng, &Cpu)),
            intent: Linear::new(Hidden(4), Intent(4), rng, &Cpu),
        }
    }

    /// The scores of each word's tags, and of each sentence's intents.
    fn forward(&self, words: &Ids<Word>) -> Result<(Tensor<Float, (Batch, Seq, Tag)>, Tensor<Float, (Batch, Intent)>)> {
        let x = self.words.forward(words)?.transpose(Seq, Feature);
        let x = self.window.forward(&x).relu().transpose(Filter, Seq);
        let (ahead, last) = self.forwards.forward(&x, None);
        let (behind, _) = self.backwards.forward(&x.reverse(Seq), None);
        let both = ahead.join(&behind.unreverse(Reversed(Seq)), Hidden);
        Ok((self.tags.forward(&both), self.intent.forward(&last.hidden.slice(s![-1]))))
    }

    /// The score that the transitions give to each sentence's tags.
    fn path_score(&self, tags: &Ids<Tag>) -> Result<Tensor<Float, (Batch,)>> {
        let (before, after) = (tags.slice(s![.., ..-1]), tags.slice(s![.., 1..]));
        Ok(self.transitions.index((&before, &after))?.sum(Seq))
    }
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let model = Tagger::new(rng);
    let words = Idx::randint((Batch(4), Seq(4)), Word(4), rng, &Cpu);
    let tags = Idx::randint((Batch(4), Seq(4)), Tag(4), rng, &Cpu);
    let intents = Idx::<Intent>::from_vec(vec![2, 0, 3, 1], (Batch(4),), &Cpu)?;
    let (tag_scores, intent_scores) = model.forward(&words)?;
    let tag_loss = cross_entropy(&tag_scores.flatten((Batch, Seq)), &tags.flatten((Batch, Seq)), Tag)?;
    let loss = tag_loss + cross_entropy(&intent_scores, &intents, Intent)?;
    let predicted = tag_scores.argmax(Tag);
    let accuracy = predicted.eq(&tags).to_float().mean_all();
    let margin = model.path_score(&tags)? - model.path_score(&predicted)?;
    println!("{:.4} {:.4} {:.4?}", loss.item::<f32>()?, accuracy.item::<f32>()?, margin.to_vec::<f32>()?);
    Ok(())
}
