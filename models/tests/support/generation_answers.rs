//! Holds a generator against what `tests/reference/generation_answers.py` wrote.

use dimwise::Result;
use dimwise_models::{Chat, Config, Finish, Generation, Prompt, TextGenerator};
use serde_json::Value;
use std::{fs, path::Path};

pub fn read_json(path: &Path) -> Value {
    serde_json::from_str(&fs::read_to_string(path).unwrap()).unwrap()
}

pub fn settings(case: &Value) -> Result<Generation> {
    Generation::from_config(&Config::parse("settings", &case["settings"].to_string())?)
}

pub fn assert_all_match(generator: &mut TextGenerator, folder: &Path, use_cache: bool) -> Result<()> {
    for case in read_json(&folder.join("answers.json")).as_array().unwrap() {
        generator.settings = Generation { use_cache, ..settings(case)? };
        let prompts = case["prompts"].as_array().unwrap();
        let chat = |prompt: &Value| prompt.as_array().into_iter().flatten().try_fold(Chat::new(), Chat::json_message);
        let chats: Vec<Chat> = prompts.iter().map(chat).collect::<Result<_>>()?;
        let prompts = prompts.iter().zip(&chats).map(|(text, chat)| text.as_str().map_or(chat.into(), Prompt::Text));
        let completions = generator.generate_batch(prompts)?;

        let rows: Vec<Vec<i64>> = serde_json::from_value(case["rows"].clone()).unwrap();
        assert_eq!(completions.len(), rows.len());
        for (place, (ours, theirs)) in completions.iter().zip(rows).enumerate() {
            let what = format!("result {place} of {} with {}", folder.display(), case["settings"]);
            // transformers fills up each row that ends early.
            let mut tokens: Vec<i64> = ours.tokens.iter().map(|&token| token.into()).collect();
            if ours.finish != Finish::Length {
                tokens.resize(theirs.len(), generator.settings.eos_token_ids[0].into());
            }
            assert_eq!(tokens, theirs, "{what}");
            let scores = (ours.score.map_or(0.0, f64::from), case["scores"][place].as_f64().unwrap_or(0.0));
            assert!((scores.0 - scores.1).abs() <= 1e-4 * scores.1.abs().max(1.0), "{what} scores {scores:?}");
        }
    }
    Ok(())
}
