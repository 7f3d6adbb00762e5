//! The settings of rotary embedding, under `rope_parameters` or the older `rope_scaling` and `rope_theta`.

use super::rope::{LongRows, Rotary};
use crate::Config;
use crate::axes::HeadDim;
use crate::language::config::says_something;
use dimwise::{Dim, Result};
use std::{f64::consts::TAU, num::NonZeroUsize};

/// Past this, f32 cannot tell a position from the next.
pub(super) const MOST_POSITIONS: usize = 1 << 24;
const TRAINED: &str = "original_max_position_embeddings";
const TURNED_SHARE: &str = "partial_rotary_factor";
const LAYER_TYPES: [&str; 2] = ["full_attention", "sliding_attention"];

/// The settings that a rope's frequencies came from, as far as a GGUF file needs them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::language) struct Origin {
    pub theta: f64,
    pub yarn: Option<Yarn>,
}

/// The pairs are slowed more and more, from the one that makes `fast_turns` in the trained length to the one that makes
/// `slow_turns`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::language) struct Yarn {
    pub factor: f64,
    pub trained: usize,
    pub fast_turns: f64,
    pub slow_turns: f64,
    pub truncates: bool,
}

/// Reads a config's ropes.
pub(super) struct RopeReader<'a> {
    pub config: &'a Config,
    pub head_dim: HeadDim,
    /// `max_position_embeddings`.
    pub positions: usize,
}

impl RopeReader<'_> {
    /// The rope of a model that has only one.
    pub fn shared(&self, default_theta: f64) -> Result<Rotary> {
        let config = self.config;
        config.only("rope_interleaved", false)?;
        let rope = config.section(if self.has("rope_scaling") { "rope_scaling" } else { "rope_parameters" })?;
        if let Some(key) = LAYER_TYPES.into_iter().find(|key| rope.raw(key).is_some()) {
            return Err(rope.fault(key, "is set, but all the layers of this model_type share one rope"));
        }
        let trained_in = if self.has(TRAINED) { config } else { &rope };
        self.read(&rope, config.positive("rope_theta", default_theta)?, trained_in)
    }

    /// Gemma 3's two ropes: that of the layers which see everything, and that of those with a window.
    pub fn global_and_local(&self) -> Result<(Rotary, Rotary)> {
        let (config, by_layer) = (self.config, self.config.section("rope_parameters")?);
        if let Some(key) = by_layer.keys().find(|key| !LAYER_TYPES.contains(key)) {
            return Err(by_layer.fault(key, "is set, but here it belongs under full_attention or sliding_attention"));
        }
        let [mut global, local] = [by_layer.section(LAYER_TYPES[0])?, by_layer.section(LAYER_TYPES[1])?];
        if self.has("rope_scaling") {
            if self.has("rope_parameters") {
                return Err(config.fault("rope_scaling", "is set beside rope_parameters. Keep one of them"));
            }
            global = config.section("rope_scaling")?;
            // Here transformers passes over the older `type`.
            global.required::<String>("rope_type")?;
        }
        let read = |rope: &Config, theta| rope.only("truncate", true).and_then(|()| self.read(rope, theta, rope));
        Ok((
            read(&global, config.positive("rope_theta", 1e6)?)?,
            read(&local, config.positive("rope_local_base_freq", 1e4)?)?,
        ))
    }

    fn has(&self, key: &str) -> bool {
        self.config.raw(key).is_some_and(says_something)
    }

    fn read(&self, rope: &Config, outer_theta: f64, trained_in: &Config) -> Result<Rotary> {
        let type_key = if rope.raw("rope_type").is_some() { "rope_type" } else { "type" };
        let (kind, theta) = (rope.get(type_key, "default".to_owned())?, rope.positive("rope_theta", outer_theta)?);
        if rope.raw(type_key).is_none() && rope.positive("factor", 1.0)? != 1.0 {
            return Err(rope.fault("rope_type", "is missing, so nothing says what the factor scales"));
        }
        let share_in = if rope.raw(TURNED_SHARE).is_some() { rope } else { self.config };
        let share = share_in.probability(TURNED_SHARE, 1.0)?;
        // With any other type, these families ignore a share or fail on it in transformers.
        if share < 1.0 && kind != "proportional" {
            return Err(
                share_in.fault(TURNED_SHARE, format_args!("is {share}, which needs the rope_type \"proportional\""))
            );
        }

        let pairs = self.head_dim.size() / 2;
        let (plain, mut origin) = (plain(theta, pairs), Origin { theta, yarn: None });
        let trained = || length(trained_in, TRAINED, self.positions);
        let (mut gain, mut on_long_rows, mut reach) = (1.0, LongRows::Unchanged, 0.0);
        let frequencies = match kind.as_str() {
            "default" => plain,
            "linear" => {
                let factor = rope.positive("factor", None)?;
                reach = factor * self.positions as f64;
                slowed(&plain, factor, |_| 1.0)
            }
            "proportional" => {
                let mut frequencies = slowed(&plain, rope.positive("factor", 1.0)?, |_| 1.0);
                frequencies[(share * pairs as f64) as usize..].fill(0.0);
                frequencies
            }
            "dynamic" => {
                on_long_rows = LongRows::Stretched { trained: self.positions, factor: rope.positive("factor", None)? };
                reach = f64::INFINITY;
                plain
            }
            "llama3" => llama3(rope, &plain, trained()?)?,
            "yarn" => {
                let trained = trained()?;
                let yarn = Yarn {
                    fast_turns: rope.positive("beta_fast", Yarn::FAST_TURNS)?,
                    slow_turns: rope.positive("beta_slow", Yarn::SLOW_TURNS)?,
                    truncates: rope.get("truncate", true)?,
                    ..Yarn::usual(rope.positive("factor", self.positions as f64 / trained as f64)?, trained)
                };
                (gain, reach, origin.yarn) = (yarn_gain(rope, yarn)?, yarn.reach() as f64, Some(yarn));
                yarn.applied(&plain, theta)
            }
            "longrope" => {
                let trained = trained()?;
                let factor = rope.positive("factor", self.positions as f64 / trained as f64)?;
                gain =
                    rope.positive("attention_factor", (1.0 + factor.max(1.0).ln() / (trained as f64).ln()).sqrt())?;
                on_long_rows = LongRows::Replaced { trained, frequencies: divided(rope, "long_factor", &plain)? };
                divided(rope, "short_factor", &plain)?
            }
            other => return Err(rope.fault(type_key, format_args!("is {other:?}, which is not implemented"))),
        };
        let longest_context = self.positions.max(reach as usize).min(MOST_POSITIONS);
        let rotary = Rotary { frequencies, on_long_rows, gain, longest_context, origin };
        if !rotary.is_finite() {
            return Err(rope
                .fault("rope_theta", format_args!("is {theta}, and with the other settings gives no finite angles")));
        }
        Ok(rotary)
    }
}

impl Rotary {
    pub(super) fn is_finite(&self) -> bool {
        self.frequencies.iter().chain([&self.gain]).all(|&number| (number as f32).is_finite())
    }
}

impl Yarn {
    pub const FAST_TURNS: f64 = 32.0;
    pub const SLOW_TURNS: f64 = 1.0;

    pub fn usual(factor: f64, trained: usize) -> Yarn {
        Yarn { factor, trained, fast_turns: Yarn::FAST_TURNS, slow_turns: Yarn::SLOW_TURNS, truncates: true }
    }

    pub fn applied(self, plain: &[f64], theta: f64) -> Vec<f64> {
        let pair_making = |turns: f64| plain.len() as f64 * (self.trained as f64 / (turns * TAU)).ln() / theta.ln();
        let (fast, slow) = (pair_making(self.fast_turns), pair_making(self.slow_turns));
        let (first, last) = if self.truncates { (fast.floor(), slow.ceil()) } else { (fast, slow) };
        let (first, last) = (first.max(0.0), last.min((2 * plain.len() - 1) as f64));
        let width = if first == last { 0.001 } else { last - first };
        slowed(plain, self.factor, |pair| (pair as f64 - first) / width)
    }

    pub fn gain(self, weight: f64) -> f64 {
        1.0 + 0.1 * weight * self.factor.max(1.0).ln()
    }

    /// The positions that it stretches the model to.
    pub fn reach(self) -> usize {
        (self.factor * self.trained as f64) as usize
    }
}

/// The radians that each pair turns from one position to the next, before any scaling.
pub(super) fn plain(theta: f64, pairs: usize) -> Vec<f64> {
    (0..pairs).map(|pair| theta.powf(-(pair as f64) / pairs as f64)).collect()
}

/// A number of positions, which may be larger than any axis of the weights.
pub(super) fn length(config: &Config, key: &str, default: usize) -> Result<usize> {
    Ok(config.optional::<NonZeroUsize>(key)?.map_or(default, Into::into))
}

/// Blends each frequency with one that is `factor` times slower. `share` gives each pair's part of the slower one.
pub(super) fn slowed(plain: &[f64], factor: f64, share: impl Fn(usize) -> f64) -> Vec<f64> {
    let blend = |(pair, frequency)| {
        let share = share(pair).clamp(0.0, 1.0);
        frequency * (1.0 - share + share / factor)
    };
    plain.iter().enumerate().map(blend).collect()
}

/// Pairs that make under `low` turns in the trained length are slowed in full, and those over `high` not at all.
fn llama3(rope: &Config, plain: &[f64], trained: usize) -> Result<Vec<f64>> {
    let (low, high) = (rope.positive("low_freq_factor", None)?, rope.positive("high_freq_factor", None)?);
    if low >= high {
        return Err(
            rope.fault("low_freq_factor", format_args!("is {low}, but it must be below high_freq_factor, {high}"))
        );
    }
    Ok(slowed(plain, rope.positive("factor", None)?, |pair| (high - plain[pair] * trained as f64 / TAU) / (high - low)))
}

fn yarn_gain(rope: &Config, yarn: Yarn) -> Result<f64> {
    let implied = match (rope.optional::<f64>("mscale")?, rope.optional::<f64>("mscale_all_dim")?) {
        (Some(own), Some(all)) if own != 0.0 && all != 0.0 => yarn.gain(own) / yarn.gain(all),
        _ => yarn.gain(1.0),
    };
    rope.positive("attention_factor", implied)
}

fn divided(rope: &Config, key: &str, plain: &[f64]) -> Result<Vec<f64>> {
    let factors: Vec<f64> = rope.required(key)?;
    if factors.len() != plain.len() || factors.iter().any(|&factor| factor <= 0.0) {
        return Err(rope.fault(key, format_args!("must hold {} numbers above 0, one for each pair", plain.len())));
    }
    Ok(plain.iter().zip(factors).map(|(frequency, factor)| frequency / factor).collect())
}
