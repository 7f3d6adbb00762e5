//! Beam search. Scores are f32 and summed in transformers' order, so that near ties fall the same way.

use super::batch::Unread;
use super::best::{Scored, best};
use super::rules::dead_end;
use super::sampling::uniform;
use super::sequence::Sequence;
use super::{EarlyStopping, Ends, Finish, Generated, Generation, OwnRule};
use crate::Decoding;
use crate::axes::{Padding, Seq, Tokens, Vocab};
use crate::error::ensure;
use dimwise::{Device, Result, Rng};

struct Beam {
    sequence: Sequence,
    log_probability: f32,
}

/// The search for one prompt. It is over when no beam runs.
struct Group {
    /// The likeliest comes first.
    running: Vec<Beam>,
    /// The best comes first.
    finished: Vec<Generated>,
    rng: Rng,
}

/// A running beam's place, and a token after it with the log-probability of both.
type Candidate = (usize, Scored);

pub(super) fn search<Dev: Device>(
    settings: &Generation,
    decoding: &mut impl Decoding<Dev>,
    prompts: &Tokens<Dev>,
    padding: Option<&Padding<Seq, Dev>>,
    rule: OwnRule,
    ends: Ends,
) -> Result<Vec<Generated>> {
    let wanted = settings.num_return_sequences;
    let group = |(sequence, rng): (Sequence, Rng)| match sequence.room {
        0 => Group { running: Vec::new(), finished: vec![sequence.result(Finish::Length, Some(0.0)); wanted], rng },
        _ => Group { running: vec![Beam { sequence, log_probability: 0.0 }], finished: Vec::new(), rng },
    };
    let sequences = Sequence::of_prompts(settings, prompts, padding)?;
    let generators = settings.sampling.unwrap_or_default().generators();
    let mut groups: Vec<Group> = sequences.into_iter().zip(generators).map(group).collect();

    let mut unread = Unread::new(prompts);
    while groups.iter().any(|group| !group.running.is_empty()) {
        let scores = unread.logits(decoding)?.log_softmax(Vocab);
        let (Vocab(vocab), mut scores) = (scores.axis(Vocab), scores.to_vec::<f32>()?);
        let (mut first_row, mut next) = (0, Vec::new());
        for group in groups.iter_mut().filter(|group| !group.running.is_empty()) {
            let rows = group.running.len();
            let candidates = group.candidates(settings, scores[first_row * vocab..].chunks_mut(vocab), rule)?;
            let survivors = group.advance(settings, candidates, ends)?;
            next.extend(survivors.into_iter().map(|(beam, scored)| (first_row + beam, scored.token)));
            first_row += rows;
        }
        unread.follow(next.into_iter())?;
    }

    let mut results = Vec::new();
    for (prompt, group) in groups.into_iter().enumerate() {
        let found = group.finished.len();
        ensure!(found >= wanted, Value, "num_return_sequences is {wanted}, but prompt {prompt} allows only {found}");
        results.extend(group.finished.into_iter().take(wanted));
    }
    Ok(results)
}

impl Group {
    /// The best ways on, in order. There are enough to fill the beams even if every stop token follows each.
    fn candidates<'a>(
        &mut self,
        settings: &Generation,
        scores: impl Iterator<Item = &'a mut [f32]>,
        rule: OwnRule,
    ) -> Result<Vec<Candidate>> {
        let for_each_beam = settings.eos_token_ids.len().max(1) + 1;
        let count = for_each_beam * settings.num_beams;
        let mut candidates = Vec::new();
        for ((place, beam), scores) in self.running.iter().enumerate().zip(scores) {
            settings.apply_rules(&beam.sequence, scores, rule)?;
            let (tokens, temperature) = match settings.drawing() {
                None => (best(scores, count), 1.0),
                Some(sampling) => {
                    let kept = sampling.kept(scores, for_each_beam);
                    (kept.into_iter().map(|token| token.scored).collect(), sampling.temperature)
                }
            };
            for Scored { token, score } in tokens {
                let score = ((f64::from(score) / temperature) as f32 + beam.log_probability).max(f32::MIN);
                candidates.push((place, Scored { token, score }));
            }
        }
        if candidates.is_empty() && self.finished.is_empty() {
            return Err(dead_end(&self.running[0].sequence));
        }
        if settings.drawing().is_some() && candidates.len() > count {
            // The highest scores after Gumbel noise are a draw without replacement.
            let noisy = |(_, scored): &Candidate| scored.score - (-uniform(&mut self.rng).ln()).ln() as f32;
            let drawn = best(&candidates.iter().map(noisy).collect::<Vec<_>>(), count);
            candidates = drawn.iter().map(|place| candidates[place.token as usize]).collect();
        }
        candidates.sort_by(|(_, left), (_, right)| right.score.total_cmp(&left.score));
        candidates.truncate(count);
        Ok(candidates)
    }

    /// Takes the `candidates` as finished sequences or as the new beams, and gives those of the beams.
    fn advance(&mut self, settings: &Generation, candidates: Vec<Candidate>, ends: Ends) -> Result<Vec<Candidate>> {
        let (mut running, mut survivors) = (Vec::new(), Vec::new());
        for (rank, candidate @ (beam, Scored { token, score })) in candidates.into_iter().enumerate() {
            let mut sequence = self.running[beam].sequence.clone();
            match sequence.push(token, settings, ends)? {
                Some(finish) if rank < settings.num_beams => {
                    let score = penalised(score, sequence.new_tokens().len(), settings);
                    let place = self.finished.partition_point(|other| other.score >= Some(score));
                    self.finished.insert(place, sequence.result(finish, Some(score)));
                    self.finished.truncate(settings.num_beams);
                }
                Some(_) => {}
                None => {
                    running.push(Beam { sequence, log_probability: score });
                    survivors.push(candidate);
                    if running.len() == settings.num_beams {
                        break;
                    }
                }
            }
        }
        self.running = running;
        if !self.can_improve(settings) {
            self.running.clear();
            survivors.clear();
        }
        Ok(survivors)
    }

    fn can_improve(&self, settings: &Generation) -> bool {
        let (Some(leader), Some(worst)) = (self.running.first(), self.finished.get(settings.num_beams - 1)) else {
            return true;
        };
        let length = match settings.early_stopping {
            EarlyStopping::AtOnce => return false,
            EarlyStopping::Never if settings.length_penalty > 0.0 => leader.sequence.room,
            EarlyStopping::Never | EarlyStopping::Heuristic => leader.sequence.new_tokens().len(),
        };
        Some(penalised(leader.log_probability, length, settings)) > worst.score
    }
}

fn penalised(log_probability: f32, length: usize, settings: &Generation) -> f32 {
    log_probability / ((length as f64).powf(settings.length_penalty) as f32).clamp(f32::MIN_POSITIVE, f32::MAX)
}
