//! Choosing the next token: a penalty for repeats, top-k and top-p sampling, and a step of beam search.

use dimwise::{Result, prelude::*};

dims! { Batch: Items, Seq: Positions, Vocab, Top, Beam: Items }

type Logits = Tensor<Float, (Batch, Vocab)>;
type Tokens = Tensor<Idx<Vocab>, (Batch, One)>;
type Scores = Tensor<Float, (Batch, Beam)>;
type Beams = Tensor<Idx<Vocab>, (Batch, Beam, Seq)>;

#[checked]
fn penalise(logits: &Logits, history: &Tensor<Idx<Vocab>, (Batch, Seq)>) -> Result<Logits> {
    let seen = logits.gather(Vocab, history)?;
    logits.scatter(Vocab, history, &seen.gt(0.0).if_else(&seen / 2.0, &seen * 2.0))
}

#[checked]
fn top_k(logits: &Logits, k: Top, temperature: &Tensor<Float, (Batch,)>, rng: &mut Rng) -> Result<Tokens> {
    let (best, tokens) = (logits / temperature.unsqueeze(Last)).topk(k, Vocab);
    let rank = best.softmax(Top).multinomial(One, Replacement::With, rng)?;
    tokens.gather(Top, &rank)
}

#[checked]
fn top_p(logits: &Logits, p: f64, rng: &mut Rng) -> Result<Tokens> {
    let (sorted, tokens) = logits.softmax(Vocab).topk(Top(logits.size(Vocab)), Vocab);
    let beyond = (sorted.cumsum(Top) - &sorted).gt(p);
    let kept = sorted.masked_fill(&beyond, 0.0);
    let drawn = (&kept / kept.sum_keep(Top)).multinomial(One, Replacement::With, rng)?;
    tokens.gather(Top, &drawn)
}

/// Extends the beams by a token, and keeps the best.
#[checked]
fn beam_step(beams: &Beams, scores: &Scores, logits: &Tensor<Float, (Batch, Beam, Vocab)>) -> Result<(Beams, Scores)> {
    let (_, width, vocab) = logits.dims();
    let totals = logits.log_softmax(Vocab) + scores.unsqueeze(Last);
    let (best, picks) = totals.flatten((Beam, Vocab)).topk(width, Last);
    let (parents, tokens) = picks.unravel((width, vocab));
    let survivors = beams.gather(Beam, &parents.unsqueeze(Last).expand_as(beams))?;
    Ok((cat((&survivors, &tokens.unsqueeze(Last)), Axis::<2>), best))
}

fn main() -> Result<()> {
    let rng = &mut Rng::new(0);
    let history = Idx::randint((Batch(8), Seq(8)), Vocab(8), rng, &Cpu);
    let logits = Float::randn((Batch(8), Seq(8), Vocab(8)), rng, &Cpu);
    let temperature = Float::linspace(0.2, 2.0, Batch(8), &Cpu);
    let logits = penalise(&logits.select(Seq, -1), &history)?;
    let (by_k, by_p) = (top_k(&logits, Top(4), &temperature, rng)?, top_p(&logits, 0.7, rng)?);
    println!("{:.4} {:?} {:?}", logits.sum_all().item::<f32>()?, by_k.to_vec::<i64>()?, by_p.to_vec::<i64>()?);

    let beams = Idx::randint((Batch(8), Beam(8), Seq(8)), Vocab(8), rng, &Cpu);
    let scores = -Float::rand((Batch(8), Beam(8)), rng, &Cpu);
    let logits = Float::randn((Batch(8), Beam(8), Vocab(8)), rng, &Cpu);
    let (beams, scores) = beam_step(&beams, &scores, &logits)?;
    println!("{:?} {:.4}", beams.slice(s![1, ..2]).to_vec::<i64>()?, scores.mean_all().item::<f32>()?);
    Ok(())
}
