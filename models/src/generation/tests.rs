//! Searches over a table of logits. The comparisons with transformers are in `tests/parity`.

use super::best::best;
use super::*;
use crate::Config;
use crate::axes::{Batch, NextLogits, Rows, Vocab};
use dimwise::prelude::*;

/// A model whose logits depend on the last token alone. It notes how many rows it reads.
struct Table {
    logits: Vec<[f32; 4]>,
    rows: usize,
    read: Vec<usize>,
}

impl Decoding<Cpu> for Table {
    fn next_logits(&mut self, tokens: &Tokens) -> Result<NextLogits> {
        let (Batch(rows), Seq(length)) = tokens.dims();
        assert_eq!(rows, self.rows);
        self.read.push(rows);
        let ids = tokens.to_vec::<u32>()?;
        let logits = ids.chunks(length).flat_map(|row| self.logits[row[length - 1] as usize]);
        Float::from_vec(logits.collect(), (Batch(rows), Vocab(4)), &Cpu)
    }

    fn select_rows(&mut self, rows: &Rows) -> Result<()> {
        assert!(rows.to_vec::<u32>()?.iter().all(|&row| (row as usize) < self.rows));
        self.rows = rows.axis(Batch).0;
        Ok(())
    }
}

/// Each token is likeliest to be followed by the next, and 3 by 0.
fn counting() -> Vec<[f32; 4]> {
    vec![[0.0, 3.0, 2.0, 1.0], [1.0, 0.0, 3.0, 2.0], [2.0, 1.0, 0.0, 3.0], [3.0, 2.0, 1.0, 0.0]]
}

/// The new tokens after prompts of one token, and how many rows each step read.
fn run(settings: &Generation, logits: Vec<[f32; 4]>, prompts: &[i64]) -> Result<(Vec<Vec<u32>>, Vec<usize>)> {
    let mut table = Table { logits, rows: prompts.len(), read: Vec::new() };
    let prompts = Idx::from_vec(prompts.to_vec(), (Batch(prompts.len()), Seq(1)), &Cpu)?;
    let results = settings.search(&mut table, &prompts, None)?;
    Ok((results.into_iter().map(|result| result.tokens).collect(), table.read))
}

fn settings(json: &str) -> Result<Generation> {
    Generation::from_config(&Config::parse("generation_config.json", json)?)
}

fn sampled(sampling: Sampling, results: usize) -> Generation {
    Generation {
        sampling: Some(sampling),
        num_return_sequences: results,
        ..settings(r#"{"max_new_tokens": 1}"#).unwrap()
    }
}

#[test]
fn a_row_leaves_the_batch_when_it_ends() {
    let (tokens, read) = run(&settings(r#"{"eos_token_id": 3}"#).unwrap(), counting(), &[2, 0, 1]).unwrap();
    assert_eq!((tokens, read), (vec![vec![3], vec![1, 2, 3], vec![2, 3]], vec![3, 2, 1]));
}

#[test]
fn greedy_search_bans_tokens_only_while_it_should() {
    let json = r#"{"suppress_tokens": [2, 9], "begin_suppress_tokens": [1], "eos_token_id": 0, "min_new_tokens": 3}"#;
    assert_eq!(run(&settings(json).unwrap(), counting(), &[0]).unwrap().0, [[3, 1, 3, 0]]);
}

#[test]
fn a_prompt_is_read_once_for_all_its_beams_or_samples() {
    for json in
        [r#"{"num_beams": 3, "max_length": 3}"#, r#"{"do_sample": true, "num_return_sequences": 3, "max_length": 3}"#]
    {
        assert_eq!(run(&settings(json).unwrap(), counting(), &[0, 1]).unwrap().1, [2, 6]);
    }
}

#[test]
fn a_rule_and_a_condition_of_ones_own_hold() {
    let prompts: Tokens = Idx::from_vec(vec![0], (Batch(1), Seq(1)), &Cpu).unwrap();
    let table = || Table { logits: counting(), rows: 1, read: Vec::new() };
    for num_beams in [1, 2] {
        let settings = Generation { num_beams, max_new_tokens: Some(3), ..Generation::default() };
        let only_the_length = |tokens: &[u32], scores: &mut [f32]| scores[tokens.len()] += 100.0;
        assert_eq!(settings.search_under(&mut table(), &prompts, None, only_the_length).unwrap()[0].tokens, [0, 1, 2]);
        let ended = &settings.search_until(&mut table(), &prompts, None, |_, tokens| Ok(tokens.len() == 2)).unwrap()[0];
        assert_eq!((ended.tokens.as_slice(), ended.finish), ([1, 2].as_slice(), Finish::Condition));
    }
}

#[test]
fn sampled_beams_differ_by_seed_and_keep_to_the_filters() {
    let beams = |seed| {
        let sampling = Sampling { temperature: 3.0, top_k: 3, seed: Some(seed), ..Sampling::default() };
        run(&Generation { num_beams: 4, max_new_tokens: Some(12), ..sampled(sampling, 4) }, counting(), &[0]).unwrap().0
    };
    assert_eq!(beams(1), beams(1));
    assert_ne!(beams(1), beams(2));
    // A token is least likely to be followed by itself.
    assert!(beams(1).iter().all(|tokens| tokens.len() == 12 && tokens.windows(2).all(|pair| pair[0] != pair[1])));
}

#[test]
fn the_limits_on_length_hold() {
    let length = |settings: Generation| run(&settings, counting(), &[0]).unwrap().0[0].len();
    assert_eq!(length(Generation::default()), 256);
    for num_beams in [1, 2] {
        let base = Generation { num_beams, max_length: Some(4), ..Generation::default() };
        assert_eq!(length(base.clone()), 3);
        assert_eq!(length(Generation { max_new_tokens: Some(0), ..base.clone() }), 0);
        assert_eq!(length(Generation { max_new_tokens: Some(usize::MAX), position_limit: Some(5), ..base }), 5);
    }
}

#[test]
fn the_seed_decides_a_sample() {
    let sample = |seed| run(&sampled(Sampling { seed, ..Sampling::default() }, 200), counting(), &[0]).unwrap().0;
    assert_eq!(sample(Some(1)), sample(Some(1)));
    assert_ne!(sample(Some(1)), sample(Some(2)));
    assert_ne!(sample(None), sample(None));
}

#[test]
fn draws_follow_the_filtered_probabilities() {
    let logits = vec![[0.1f32, 0.2, 0.3, 0.4].map(f32::ln)];
    let base = Sampling { seed: Some(0), ..Sampling::default() };
    let cases = [
        (base, [0.1, 0.2, 0.3, 0.4]),
        (Sampling { temperature: 0.5, ..base }, [1.0 / 30.0, 4.0 / 30.0, 0.3, 16.0 / 30.0]),
        (Sampling { temperature: 1e-300, ..base }, [0.0, 0.0, 0.0, 1.0]),
        (Sampling { top_k: 2, ..base }, [0.0, 0.0, 3.0 / 7.0, 4.0 / 7.0]),
        (Sampling { top_p: 0.75, ..base }, [0.0, 2.0 / 9.0, 3.0 / 9.0, 4.0 / 9.0]),
        (Sampling { top_p: 0.0, ..base }, [0.0, 0.0, 0.0, 1.0]),
        (Sampling { min_p: 0.6, ..base }, [0.0, 0.0, 3.0 / 7.0, 4.0 / 7.0]),
    ];
    for (sampling, expected) in cases {
        let (draws, _) = run(&sampled(sampling, 1000), logits.clone(), &[0; 4]).unwrap();
        for (token, expected) in (0..).zip::<[f64; 4]>(expected) {
            let share = draws.iter().filter(|draw| draw[0] == token).count() as f64 / 4000.0;
            let deviation = (expected * (1.0 - expected) / 4000.0).sqrt();
            assert!((share - expected).abs() <= 4.0 * deviation, "{sampling:?}: {token} has {share}");
        }
    }
}

#[test]
fn the_best_few_are_the_start_of_a_full_sort() {
    let scores = (Float::randn((Vocab(300),), &mut Rng::new(0), &Cpu) * 4.0).round().to_vec::<f32>().unwrap();
    let scores: Vec<f32> = scores.into_iter().map(|score| score + 20.0).collect();
    let mut sorted: Vec<u32> = (0..300).collect();
    sorted.sort_by(|&left, &right| scores[right as usize].total_cmp(&scores[left as usize]));
    for count in [1, 2, 7, 150, 300, usize::MAX] {
        let tokens: Vec<u32> = best(&scores, count).iter().map(|best| best.token).collect();
        assert_eq!(tokens, sorted[..count.min(300)]);
    }
}

#[test]
fn each_kind_of_search_reports_nan_and_dead_ends() {
    for kind in ["", r#""repetition_penalty": 2,"#, r#""do_sample": true,"#, r#""num_beams": 2,"#] {
        let refusal = |rest: &str, logits| {
            run(&settings(&format!("{{ {kind} {rest} }}")).unwrap(), logits, &[0]).unwrap_err().to_string()
        };
        for bad in [f32::NAN, f32::INFINITY] {
            assert!(refusal(r#""max_length": 2"#, vec![[0.0, bad, 0.0, 0.0]]).contains("NaN or infinite"), "{kind}");
        }
        assert!(refusal(r#""suppress_tokens": [0, 1, 2, 3]"#, counting()).contains("forbid every token"), "{kind}");
        assert!(refusal(r#""forced_bos_token_id": 4"#, counting()).contains("forced_bos_token_id is 4"), "{kind}");
    }
}

#[test]
fn prompts_that_cannot_be_continued_are_refused() {
    let prompts: Tokens = Idx::from_vec(vec![0, 1], (Batch(1), Seq(2)), &Cpu).unwrap();
    let refusal = |settings: Generation, hidden: [bool; 2]| {
        let padding = Hide(Bool::from_vec(hidden.to_vec(), prompts.dims(), &Cpu).unwrap());
        let mut table = Table { logits: counting(), rows: 1, read: Vec::new() };
        settings.search(&mut table, &prompts, Some(&padding)).unwrap_err().to_string()
    };
    let base = Generation::default;
    assert_eq!(refusal(base(), [false, true]), "prompt 0 must be padded on the left only");
    assert_eq!(refusal(base(), [true, true]), "prompt 0 has no tokens");
    assert!(refusal(Generation { max_length: Some(2), ..base() }, [false; 2]).contains("max_length is 2"));
    assert!(refusal(Generation { position_limit: Some(1), ..base() }, [false; 2]).contains("reads at most 1"));
    assert!(refusal(Generation { num_beams: 0, ..base() }, [false; 2]).starts_with("num_beams is 0"));
}

#[test]
fn a_setting_that_is_wrong_or_not_implemented_is_refused_by_name() {
    let cases = [
        r#""num_beams": 100000"#,
        r#""num_return_sequences": 2"#,
        r#""num_return_sequences": 3, "num_beams": 2"#,
        r#""temperature": -1, "do_sample": true"#,
        r#""top_p": 1.5, "do_sample": true"#,
        r#""top_k": -1"#,
        r#""repetition_penalty": 0"#,
        r#""early_stopping": "soon""#,
        r#""eos_token_id": "2""#,
        r#""bad_words_ids": [[]]"#,
        r#""stop_strings": """#,
        r#""typical_p": 0.5, "do_sample": true"#,
        r#""penalty_alpha": 0.6"#,
        r#""num_beam_groups": 2, "num_beams": 2"#,
        r#""sequence_bias": [[[1], 2.0]]"#,
        r#""guidance_scale": 2"#,
    ];
    for case in cases {
        let key = case.split('"').nth(1).unwrap();
        let message = settings(&format!("{{{case}}}")).unwrap_err().to_string();
        assert!(message.starts_with(&format!("generation_config.json: {key} ")), "{message}");
    }
}

#[test]
fn nulls_and_settings_that_change_no_token_are_passed_over() {
    let idle = r#"{"num_beams": null, "pad_token_id": -1, "use_cache": false, "typical_p": 0.5, "temperature": 0.7}"#;
    assert_eq!(settings(idle).unwrap(), Generation::default());
    assert_eq!(settings(r#"{"do_sample": true}"#).unwrap().sampling.unwrap().top_k, 50);
    assert_eq!(settings(r#"{"text_config": {"eos_token_id": [1, 2]}}"#).unwrap().eos_token_ids, [1, 2]);
}
