//! Models on the Hub.

use super::server::{Hub, ID, tag};
use super::{Outcome, assert_says, numbers, safetensors, torch_file};
use dimwise_models::Repository;
use std::{fs, thread, time::Duration};

const CONFIG: (&str, &[u8]) = ("config.json", b"{}");

fn publish(hub: &Hub, branch: &str, value: u8) -> String {
    hub.commit(branch, &[CONFIG, ("model.safetensors", &safetensors("w", value))])
}

#[test]
fn files_land_in_pythons_cache_and_are_fetched_once() -> Outcome {
    let hub = Hub::start()?;
    let commit = publish(&hub, "main", 1);
    let cached = hub.home.path().join("hub/models--owner--model");
    let path = Repository::open(ID)?.weights()?.path().to_owned();
    assert_eq!(path, cached.join("snapshots").join(&commit).join("model.safetensors"));
    assert_eq!(fs::read_to_string(cached.join("refs/main"))?, commit);

    hub.state().requests.clear();
    assert_eq!(numbers(&Repository::open(ID)?)?, [1]);
    assert_eq!(numbers(&Repository::open_at(ID, &commit)?)?, [1]);
    assert_eq!(hub.state().requests, ["HEAD /owner/model/resolve/main/config.json"]);
    Ok(())
}

#[test]
fn an_open_stays_at_its_commit_and_the_next_follows_the_branch() -> Outcome {
    let hub = Hub::start()?;
    let first = publish(&hub, "main", 1);
    let early = Repository::open(ID)?;
    publish(&hub, "main", 2);
    publish(&hub, "refs/pr/1", 3);
    assert_eq!((numbers(&early)?, numbers(&Repository::open(ID)?)?), (vec![1], vec![2]));
    assert_eq!(numbers(&Repository::open_at(ID, &first)?)?, [1]);
    assert_eq!(numbers(&Repository::open_at(ID, "refs/pr/1")?)?, [3]);
    assert_says(Repository::open_at(ID, "v9"), "no such model with a revision `v9`");
    assert_says(Repository::open_at(ID, "../main"), "is not a branch");
    Ok(())
}

#[test]
fn offline_mode_sends_nothing() -> Outcome {
    let hub = Hub::start()?;
    hub.commit("main", &[CONFIG, ("pytorch_model.bin", &torch_file("w", 1)), ("tokenizer.json", b"{}")]);
    numbers(&Repository::open(ID)?)?;
    publish(&hub, "main", 2);
    hub.state().requests.clear();
    hub.set("HF_HUB_OFFLINE", "true");
    let repository = Repository::open(ID)?;
    assert_eq!((numbers(&repository)?, repository.find("tokenizer.json")?), (vec![1], None));
    assert_says(repository.file("tokenizer.json"), "has no tokenizer.json in the cache, and HF_HUB_OFFLINE is set");
    assert_says(Repository::open("owner/other"), "HF_HUB_OFFLINE is set");
    assert!(hub.state().requests.is_empty());
    hub.set("HF_HUB_OFFLINE", "0");
    assert_eq!(numbers(&Repository::open(ID)?)?, [2]);
    Ok(())
}

#[test]
fn the_cache_serves_while_the_hub_is_down_and_nothing_is_taken_as_absent() -> Outcome {
    let hub = Hub::start()?;
    publish(&hub, "main", 1);
    numbers(&Repository::open(ID)?)?;
    hub.state().is_down = true;
    let repository = Repository::open(ID)?;
    assert_eq!(numbers(&repository)?, [1]);
    assert_says(repository.find("tokenizer.json"), "cannot download tokenizer.json of owner/model");
    Ok(())
}

#[test]
fn the_cache_remembers_what_a_commit_lacks() -> Outcome {
    let hub = Hub::start()?;
    hub.commit("main", &[("adapter_config.json", b"{}"), ("pytorch_model.bin", &torch_file("w", 1))]);
    numbers(&Repository::open(ID)?)?;
    hub.state().is_down = true;
    let repository = Repository::open(ID)?;
    hub.state().requests.clear();
    assert_eq!((numbers(&repository)?, hub.state().requests.len()), (vec![1], 0));
    Ok(())
}

#[test]
fn an_error_page_is_not_taken_for_the_file() -> Outcome {
    let hub = Hub::start()?;
    hub.commit("main", &[CONFIG, ("tokenizer_config.json", br#"{"do_lower_case": true}"#)]);
    let blobs = hub.home.path().join("hub/models--owner--model/blobs");
    hub.state().failure = Some((403, r#"{"error": "expired"}"#));
    assert_says(Repository::open(ID), "cannot download config.json of owner/model");
    assert_eq!(fs::read_dir(&blobs)?.count(), 0);

    hub.state().failure = None;
    let repository = Repository::open(ID)?;
    for failure in [(403, r#"{"error": "expired"}"#), (404, "")] {
        hub.state().failure = Some(failure);
        assert_says(repository.optional_config("tokenizer_config.json"), "in place of its 23");
        let snapshot = repository.file("config.json")?.with_file_name("");
        assert_eq!([fs::read_dir(&blobs)?.count(), fs::read_dir(snapshot)?.count()], [1, 1]);
    }
    hub.state().failure = None;
    assert!(repository.config("tokenizer_config.json")?.required::<bool>("do_lower_case")?);
    Ok(())
}

#[test]
fn a_new_commit_that_cannot_be_fetched_leaves_the_old_one_whole() -> Outcome {
    let hub = Hub::start()?;
    let first = publish(&hub, "main", 1);
    numbers(&Repository::open(ID)?)?;
    let second = publish(&hub, "main", 2);
    hub.state().failure = Some((403, "expired"));
    assert_says(Repository::open(ID)?.weights(), "cannot download model.safetensors");
    hub.commit("main", &[("config.json", b"{ }")]);
    assert_says(Repository::open(ID), "cannot download config.json");
    assert_eq!(fs::read_to_string(hub.home.path().join("hub/models--owner--model/refs/main"))?, second);
    hub.set("HF_HUB_OFFLINE", "1");
    assert_eq!(numbers(&Repository::open_at(ID, &first)?)?, [1]);
    Ok(())
}

#[test]
fn a_long_download_by_another_process_is_waited_for() -> Outcome {
    let hub = Hub::start()?;
    publish(&hub, "main", 1);
    let (repository, cache, file) = (Repository::open(ID)?, hub.home.path().join("hub"), safetensors("w", 1));
    let lock = fs::File::create(cache.join(format!(".locks/models--owner--model/{}.lock", tag(&file))))?;
    lock.lock()?;
    let reader = thread::spawn(move || numbers(&repository));
    // hf-hub gives up after 10 seconds.
    thread::sleep(Duration::from_secs(12));
    fs::write(cache.join("models--owner--model/blobs").join(tag(&file)), file)?;
    drop(lock);
    assert_eq!(reader.join().unwrap()?, [1]);
    Ok(())
}

#[test]
fn shards_of_either_format_come_from_a_subfolder() -> Outcome {
    let hub = Hub::start()?;
    let index = br#"{"weight_map": {"a": "one", "b": "./two"}}"#;
    let files: [(_, &[u8]); 8] = [
        (".gitattributes", b"*.bin filter=lfs"),
        ("new/model.safetensors.index.json", index),
        ("new/one", &safetensors("a", 1)),
        ("new/two", &safetensors("b", 2)),
        ("new/pytorch_model.bin", b"unused"),
        ("old/pytorch_model.bin.index.json", index),
        ("old/one", &torch_file("a", 3)),
        ("old/two", &torch_file("b", 4)),
    ];
    hub.commit("main", &files);
    let repository = Repository::open(ID)?;
    assert_eq!([numbers(&repository.subfolder("new")?)?, numbers(&repository.subfolder("old")?)?], [[1, 2], [3, 4]]);
    assert_says(repository.weights(), "owner/model has no model.safetensors or pytorch_model.bin");
    assert!(!hub.state().requests.iter().any(|request| request.ends_with("new/pytorch_model.bin")));
    Ok(())
}

#[test]
fn a_shard_that_is_absent_or_elsewhere_is_named() -> Outcome {
    let hub = Hub::start()?;
    for (shard, cause) in [("../shard", "`../shard` is not a plain path"), ("absent", "owner/model has no absent")] {
        let index = format!(r#"{{"weight_map": {{"a": "{shard}"}}}}"#);
        hub.commit("main", &[CONFIG, ("model.safetensors.index.json", index.as_bytes())]);
        assert_says(Repository::open(ID)?.weights(), cause);
    }
    assert!(!hub.state().requests.iter().any(|request| request.ends_with("shard")));
    Ok(())
}

#[test]
fn a_gated_model_needs_the_login_token_and_a_mistyped_one_is_named() -> Outcome {
    let hub = Hub::start()?;
    publish(&hub, "main", 1);
    hub.state().token = Some("made-up");
    assert_says(Repository::open(ID), "owner/model is gated");
    fs::write(hub.home.path().join("token"), "made-up\n")?;
    let repository = Repository::open(ID)?;
    assert_eq!(numbers(&repository)?, [1]);
    assert!(!format!("{repository:?}").contains("made-up"));
    assert_says(Repository::open("owner/modle"), "owner/modle is not a folder, and the Hugging Face Hub refuses");
    Ok(())
}
