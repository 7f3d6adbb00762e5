//! Greedy search and sampling, where each result follows one path.

use super::batch::Unread;
use super::best::best;
use super::rules::{ban, dead_end, unsound_logits};
use super::sequence::Sequence;
use super::{Ends, Finish, Generated, Generation, OwnRule};
use crate::Decoding;
use crate::axes::{NextLogits, Padding, Seq, Tokens, Vocab};
use dimwise::{Result, prelude::*};

pub(crate) struct SingleSearch<Dev: Device> {
    settings: Generation,
    paths: Vec<Path>,
    unread: Unread<Dev>,
    last_ban: Option<Ban<Dev>>,
}

/// Tokens, and the bias that forbids them on the device.
struct Ban<Dev: Device> {
    tokens: Vec<u32>,
    bias: Tensor<Float, (Vocab,), Dev>,
}

struct Path {
    sequence: Sequence,
    /// Its row of the next logits. The results of one prompt share the first, so that it is read once.
    row: usize,
    rng: Rng,
    finish: Option<Finish>,
}

impl<Dev: Device> SingleSearch<Dev> {
    pub(crate) fn new(
        settings: &Generation,
        prompts: &Tokens<Dev>,
        padding: Option<&Padding<Seq, Dev>>,
    ) -> Result<Self> {
        let sequences = Sequence::of_prompts(settings, prompts, padding)?;
        let copies = sequences.into_iter().flat_map(|sequence| vec![sequence; settings.num_return_sequences]);
        let paths = copies.zip(settings.sampling.unwrap_or_default().generators()).map(|(sequence, rng)| Path {
            row: sequence.prompt,
            rng,
            finish: (sequence.room == 0).then_some(Finish::Length),
            sequence,
        });
        Ok(SingleSearch {
            settings: settings.clone(),
            paths: paths.collect(),
            unread: Unread::new(prompts),
            last_ban: None,
        })
    }

    /// Adds a token to each path that has not ended. It is false if there was none.
    pub(crate) fn step(&mut self, decoding: &mut impl Decoding<Dev>, rule: OwnRule, ends: Ends) -> Result<bool> {
        if self.running().next().is_none() {
            return Ok(false);
        }
        let logits = self.unread.logits(decoding)?;
        let tokens = match self.common_bans().filter(|_| rule.is_none()) {
            Some(banned) => self.likeliest_on_device(logits, banned)?,
            None => self.chosen_on_host(&logits, rule)?,
        };
        let mut next = Vec::new();
        for (path, token) in self.paths.iter_mut().filter(|path| path.finish.is_none()).zip(tokens) {
            path.finish = path.sequence.push(token, &self.settings, ends)?;
            if path.finish.is_none() {
                next.push((path.row, token));
                path.row = next.len() - 1;
            }
        }
        self.unread.follow(next.into_iter())?;
        Ok(true)
    }

    /// Each path's new tokens so far, and why it ended, if it has.
    pub(crate) fn progress(&self) -> impl Iterator<Item = (&[u32], Option<Finish>)> {
        self.paths.iter().map(|path| (path.sequence.new_tokens(), path.finish))
    }

    pub(super) fn results(&self) -> Vec<Generated> {
        let result = |(tokens, finish): (&[u32], Option<_>)| {
            Some(Generated { tokens: tokens.to_vec(), finish: finish?, score: None })
        };
        self.progress().filter_map(result).collect()
    }

    fn running(&self) -> impl Iterator<Item = &Sequence> {
        self.paths.iter().filter(|path| path.finish.is_none()).map(|path| &path.sequence)
    }

    /// The banned tokens, if each row takes the likeliest of the others. The rows are equally long, so they agree.
    fn common_bans(&self) -> Option<Vec<u32>> {
        let bans = self.running().map(|sequence| self.settings.plain_bans(sequence));
        bans.reduce(Option::and).flatten().filter(|_| self.settings.drawing().is_none())
    }

    /// Only the winners leave the device.
    fn likeliest_on_device(&mut self, mut logits: NextLogits<Dev>, banned: Vec<u32>) -> Result<Vec<u32>> {
        if !banned.is_empty() {
            let bias = match self.last_ban.take() {
                Some(last) if last.tokens == banned => last.bias,
                _ => {
                    let vocab = logits.axis(Vocab);
                    let mut bias = vec![0.0; vocab.0];
                    ban(&mut bias, banned.iter().copied());
                    Float::from_vec(bias, (vocab,), &logits.device())?
                }
            };
            logits += &bias;
            self.last_ban = Some(Ban { tokens: banned, bias });
        }
        let (scores, tokens) = logits.max(Vocab);
        match self.running().zip(scores.to_vec::<f32>()?).find(|(_, score)| !score.is_finite()) {
            Some((sequence, f32::NEG_INFINITY)) => Err(dead_end(sequence)),
            Some(_) => Err(unsound_logits()),
            None => tokens.to_vec(),
        }
    }

    fn chosen_on_host(&mut self, logits: &NextLogits<Dev>, rule: OwnRule) -> Result<Vec<u32>> {
        let (Vocab(vocab), logits) = (logits.axis(Vocab), logits.to_vec::<f32>()?);
        let mut scores = vec![0.0; vocab];
        let choose = |path: &mut Path| {
            scores.copy_from_slice(&logits[path.row * vocab..][..vocab]);
            self.settings.apply_rules(&path.sequence, &mut scores, rule)?;
            let token = match self.settings.drawing() {
                Some(sampling) => sampling.draw(&scores, &mut path.rng),
                None => best(&scores, 1).first().map(|best| best.token),
            };
            token.ok_or_else(|| dead_end(&path.sequence))
        };
        self.paths.iter_mut().filter(|path| path.finish.is_none()).map(choose).collect()
    }
}
