use crate::support::reference;
use dimwise::Result;
use dimwise_models::{Chat, ChatTemplate, Repository, Tokenizer};
use serde_json::Value;

#[test]
fn templates_write_what_apply_chat_template_does() -> Result<()> {
    let folder = reference("chat");
    let answers: Value = serde_json::from_slice(&std::fs::read(folder.join("answers.json")).unwrap()).unwrap();
    let mut messages = answers["messages"].as_array().unwrap().iter().map(|message| message.as_str().unwrap());
    let plain = messages.try_fold(Chat::new(), Chat::json_message)?;
    let mut full = plain.clone().tool(answers["tool"].as_str().unwrap())?;
    for (name, value) in answers["variables"].as_object().unwrap() {
        full = full.variable(name, value)?;
    }

    let mut differences = Vec::new();
    for (case, theirs) in answers["results"].as_array().unwrap().iter().enumerate() {
        let repository = Repository::open(folder.join(case.to_string()))?;
        let template = ChatTemplate::load(&repository, &Tokenizer::load(&repository)?)?.unwrap();
        for (key, ours) in [("transcript", template.transcript(&plain)), ("prompt", template.prompt(&full))] {
            if ours.as_deref().ok() != theirs[key].as_str() {
                differences.push(format!("the {key} of case {case} is\n{ours:?}, and not\n{}", theirs[key]));
            }
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
    Ok(())
}
