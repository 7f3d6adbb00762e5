#[path = "../support/generation_answers.rs"]
mod answers;

use crate::support::reference;
use dimwise::{Cpu, Result};
use dimwise_models::{Chat, Finish, Generation, Pretrained, Sampling, TextGenerator};

fn open(model: &str) -> Result<TextGenerator> {
    TextGenerator::open(reference("generation").join(model), &Cpu)
}

#[test]
fn greedy_and_beam_search_give_the_tokens_of_transformers() -> Result<()> {
    for (model, use_cache) in [("llama", true), ("gpt2", true), ("gpt2", false)] {
        answers::assert_all_match(&mut open(model)?, &reference("generation").join(model), use_cache)?;
    }
    Ok(())
}

#[test]
fn sampling_filters_as_transformers_does() -> Result<()> {
    let file = answers::read_json(&reference("generation").join("sampling.json"));
    let finite: Vec<f32> = serde_json::from_value(file["logits"].clone()).unwrap();
    let logits = [vec![f32::NEG_INFINITY; 5], finite].concat();
    for case in file["cases"].as_array().unwrap() {
        let ours = answers::settings(case)?.sampling.unwrap().probabilities(&logits)?;
        for (token, (ours, theirs)) in ours.iter().zip(case["probabilities"].as_array().unwrap()).enumerate() {
            let theirs = theirs.as_f64().unwrap();
            assert!((ours - theirs).abs() <= 1e-4 * theirs, "{}: {token} has {ours}, not {theirs}", case["settings"]);
        }
    }
    Ok(())
}

#[test]
fn a_stream_gives_the_text_of_generate_and_stops_when_it_is_dropped() -> Result<()> {
    let mut generator = open("llama")?;
    let mut finishes = Vec::new();
    for seed in 0..20 {
        generator.settings.sampling = Some(Sampling { temperature: 3.0, seed: Some(seed), ..Sampling::default() });
        generator.settings.stop_strings = vec!["m".to_owned(), "ab".to_owned()];
        generator.settings.max_new_tokens = Some(8);
        let (whole, mut stream) = (generator.generate("abc")?, generator.stream("abc")?);
        assert_eq!(stream.by_ref().collect::<Result<String>>()?, whole.text);
        assert_eq!((stream.tokens(), stream.finish()), (whole.tokens.as_slice(), Some(whole.finish)));
        let decoded = generator.tokenizer.decode(&whole.tokens)?;
        assert_eq!(Some(whole.text.as_str()), decoded.split('m').next().and_then(|text| text.split("ab").next()));
        finishes.push(whole.finish);

        let mut stream = generator.stream("abc")?;
        stream.next().unwrap()?;
        assert_eq!(stream.tokens(), &whole.tokens[..1]);
    }
    assert!([Finish::Stop, Finish::Condition, Finish::Length].iter().all(|finish| finishes.contains(finish)));
    Ok(())
}

#[test]
fn each_row_runs_to_the_last_position_of_the_model() -> Result<()> {
    let mut generator = open("gpt2")?;
    generator.settings = Generation::default();
    let (full, too_long) = ("a".repeat(24), "a".repeat(25));
    let lengths: Vec<_> =
        generator.generate_batch([full.as_str(), "abc"])?.iter().map(|row| row.tokens.len()).collect();
    assert_eq!(lengths, [1, 22]);
    let refusal = generator.generate(&too_long).unwrap_err().to_string();
    assert_eq!(refusal, "the prompt has 25 tokens, but the model reads at most 24");
    Ok(())
}

#[test]
fn each_kind_of_prompt_is_read_or_refused() -> Result<()> {
    let mut generator = open("llama")?;
    generator.settings.max_new_tokens = Some(4);
    assert_eq!(generator.chat("ab")?, generator.generate("ab ")?);
    assert_eq!(generator.generate("")?, generator.generate(&vec![0])?);
    assert!(generator.generate_batch([""; 0])?.is_empty());
    assert!(generator.generate(&vec![99]).is_err());

    (generator.chat_template, generator.settings.bos_token_id) = (None, None);
    assert!(generator.generate(&Chat::new().user("a")).unwrap_err().to_string().contains("no chat template"));
    assert!(generator.generate("").unwrap_err().to_string().contains("no bos_token_id"));
    generator.settings.num_beams = 2;
    assert!(generator.stream("a").is_err_and(|error| error.to_string().starts_with("num_beams is 2")));
    generator.settings.num_return_sequences = 2;
    assert!(generator.generate("a").unwrap_err().to_string().contains("generate_batch"));
    Ok(())
}
