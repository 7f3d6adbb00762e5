//! Rotary embedding in GGUF: a base, a linear or YaRN scale, and for `llama` a tensor that slows each pair.

use crate::Config;
use crate::axes::HeadDim;
use crate::gguf::{Draft, Gguf};
use crate::language::llama::family::Family::{self, *};
use crate::language::llama::rope::{LongRows, Rotary};
use crate::language::llama::rope_config::{MOST_POSITIONS, Origin, Yarn, length, plain, slowed};
use crate::language::{config::spelling, gguf::require, llama::LlamaConfig};
use dimwise::{Cpu, DType, Dim, DynTensor, Result};

const BASE: &str = "rope.freq_base";
const LOCAL_BASE: &str = "rope.freq_base_swa";
const GAIN: &str = "rope.scaling.attn_factor";
const TRAINED: &str = "rope.scaling.original_context_length";
const FACTORS: &str = "rope_freqs.weight";
const LONG_FACTORS: &str = "rope_factors_long.weight";
const SHORT_FACTORS: &str = "rope_factors_short.weight";

/// Stands for a pair that does not turn.
const LARGEST_FACTOR: f64 = 1e30;

/// The model's rope, and that of the layers with a window if they have their own.
pub(super) fn read(file: &Gguf, config: &Config, family: Family, head: HeadDim) -> Result<(Rotary, Option<Rotary>)> {
    let (theta, pairs) = (config.positive(BASE, 1e4)?, head.size() / 2);
    let positions = length(config, "context_length", config.required("context_length")?)?;
    let trained = if config.get(TRAINED, 0_usize)? == 0 { positions } else { config.required(TRAINED)? };
    let factor_key = spelling(config, "rope.scale_linear", "rope.scaling.factor");
    let factor = if config.get(factor_key, 0.0)? == 0.0 { 1.0 } else { config.positive(factor_key, None)? };
    let kind = config.get("rope.scaling.type", "linear".to_owned())?;
    let shared_gain = config.positive(GAIN, 1.0)?;

    let divided = |name: &str| divided(file, name, plain(theta, pairs));
    let mut rope = Rotary {
        frequencies: if file.weights.contains(FACTORS) { divided(FACTORS)? } else { plain(theta, pairs) },
        on_long_rows: LongRows::Unchanged,
        gain: shared_gain,
        longest_context: positions.min(MOST_POSITIONS),
        origin: Origin { theta, yarn: None },
    };
    let unread = if kind == "longrope" { &[FACTORS][..] } else { &[LONG_FACTORS, SHORT_FACTORS] };
    if let Some(name) = unread.iter().find(|name| file.weights.contains(name)) {
        return Err(config.fault("rope.scaling.type", format_args!("is {kind:?}, which has no use for {name}")));
    }
    match kind.as_str() {
        "none" => {}
        "linear" => rope.frequencies = slowed(&rope.frequencies, factor, |_| 1.0),
        "yarn" => {
            config.only("rope.scaling.yarn_ext_factor", 1)?;
            let yarn = Yarn {
                fast_turns: config.positive("rope.scaling.yarn_beta_fast", Yarn::FAST_TURNS)?,
                slow_turns: config.positive("rope.scaling.yarn_beta_slow", Yarn::SLOW_TURNS)?,
                truncates: config.get("rope.scaling.yarn_truncate", true)?,
                ..Yarn::usual(factor, trained)
            };
            rope.frequencies = yarn.applied(&rope.frequencies, theta);
            rope.gain *= config.positive("rope.scaling.yarn_attn_factor", yarn.gain(1.0))?;
            rope.longest_context = positions.max(yarn.reach()).min(MOST_POSITIONS);
            rope.origin.yarn = Some(yarn);
        }
        "longrope" => {
            let scaled = |name| divided(name).map(|frequencies| slowed(&frequencies, factor, |_| 1.0));
            rope.frequencies = scaled(SHORT_FACTORS)?;
            rope.on_long_rows = LongRows::Replaced { trained, frequencies: scaled(LONG_FACTORS)? };
        }
        other => return Err(config.fault("rope.scaling.type", format_args!("is {other:?}, which is not implemented"))),
    }

    if family == Gemma2 {
        config.only(LOCAL_BASE, theta)?;
    }
    let local_theta = config.positive(LOCAL_BASE, 1e4)?;
    let local = (family == Gemma3).then(|| Rotary {
        frequencies: plain(local_theta, pairs),
        on_long_rows: LongRows::Unchanged,
        gain: shared_gain,
        longest_context: rope.longest_context,
        origin: Origin { theta: local_theta, yarn: None },
    });
    for (key, rope) in [(BASE, Some(&rope)), (LOCAL_BASE, local.as_ref())] {
        if rope.is_some_and(|rope| !rope.is_finite()) {
            return Err(config.fault(key, "gives no finite angles with the other settings"));
        }
    }
    Ok((rope, local))
}

fn divided(file: &Gguf, name: &str, plain: Vec<f64>) -> Result<Vec<f64>> {
    let fault = || file.fault(name, format_args!("must hold {} numbers above 0, one for each pair", plain.len()));
    if file.weights.shape(name)? != [plain.len()] {
        return Err(fault());
    }
    let factors = file.weights.get_dyn(name)?.to_dtype(DType::F64)?.to_vec::<f64>()?;
    let divide = |(frequency, factor): (&f64, f64)| if factor > 0.0 { Ok(frequency / factor) } else { Err(fault()) };
    plain.iter().zip(factors).map(divide).collect()
}

/// Finds the form that gives the model's frequencies, whatever its config called them.
pub(super) fn write(model: &LlamaConfig, is_cut_short: bool, draft: &mut Draft) -> Result<()> {
    let (rope, pairs) = (&model.rope, model.head_dim.size() / 2);
    let (Origin { theta, yarn }, takes_factors) = (rope.origin, model.family.gguf_architecture() == "llama");
    let base = &plain(theta, pairs);
    draft.number(BASE, theta).size("rope.dimension_count", 2 * pairs);

    let linear = rope.frequencies[0].recip();
    let yarn = yarn.map(|own| Yarn::usual(own.factor, own.trained));
    // A reader takes YaRN to reach past the context that the file states.
    let yarn = yarn.filter(|yarn| are_close(&yarn.applied(base, theta), &rope.frequencies) && !is_cut_short);
    let mut gain = rope.gain;
    match (&rope.on_long_rows, yarn) {
        (LongRows::Stretched { .. }, _) => require(false, "the rope_type \"dynamic\"")?,
        (LongRows::Replaced { trained, frequencies }, _) => {
            require(takes_factors, "the rope_type \"longrope\"")?;
            draft.set("rope.scaling.type", "longrope").size(TRAINED, *trained);
            write_factors(SHORT_FACTORS, base, &rope.frequencies, draft)?;
            write_factors(LONG_FACTORS, base, frequencies, draft)?;
        }
        (LongRows::Unchanged, Some(yarn)) => {
            draft
                .set("rope.scaling.type", "yarn")
                .number("rope.scaling.factor", yarn.factor)
                .size(TRAINED, yarn.trained);
            gain /= yarn.gain(1.0);
        }
        _ if are_close(base, &rope.frequencies) => {}
        _ if are_close(&slowed(base, linear, |_| 1.0), &rope.frequencies) => {
            draft.set("rope.scaling.type", "linear").number("rope.scaling.factor", linear);
        }
        _ => {
            require(takes_factors, "a rope_scaling other than linear, or yarn with its usual settings and no window,")?;
            write_factors(FACTORS, base, &rope.frequencies, draft)?;
        }
    }
    if !are_close(&[gain], &[1.0]) {
        draft.number(GAIN, gain);
    }

    let is_windowed = model.layers.iter().any(|layer| layer.window.is_some());
    let Some(local) = model.local_rope.as_ref().filter(|_| is_windowed) else { return Ok(()) };
    let is_plain =
        local.on_long_rows == LongRows::Unchanged && are_close(&plain(local.origin.theta, pairs), &local.frequencies);
    require(is_plain, "a scaled rope for sliding_attention")?;
    require(are_close(&[gain], &[local.gain]), "an attention_factor of its own")?;
    draft.number(LOCAL_BASE, local.origin.theta);
    Ok(())
}

fn write_factors(name: &str, plain: &[f64], frequencies: &[f64], draft: &mut Draft) -> Result<()> {
    let factors = plain.iter().zip(frequencies).map(|(plain, own)| (plain / own).min(LARGEST_FACTOR) as f32);
    let factors = DynTensor::from_slice(&Vec::from_iter(factors), &[plain.len()], &Cpu)?;
    draft.add(|writer| writer.tensor(name, &factors));
    Ok(())
}

/// Whether they are the same, as far as a file's f32 can tell.
fn are_close(some: &[f64], others: &[f64]) -> bool {
    some.iter().zip(others).all(|(one, other)| (one - other).abs() <= one.abs() * f64::from(f32::EPSILON))
}
