//! Models in folders.

use super::{Outcome, assert_says, numbers, safetensors, torch_file};
use dimwise_models::Repository;
use std::fs;
use tempfile::tempdir;

#[test]
fn weights_are_chosen_as_transformers_chooses_them() -> Outcome {
    let folder = tempdir()?;
    let repository = Repository::open(&folder)?;
    assert_says(repository.weights(), "holds no safetensors file");
    let files = [
        ("other.safetensors", safetensors("w", 1), 1),
        ("pytorch_model.bin", torch_file("w", 2), 2),
        ("model.safetensors", safetensors("w", 3), 3),
        ("config.json", br#"{"transformers_weights": "other.safetensors"}"#.to_vec(), 1),
    ];
    for (name, bytes, chosen) in files {
        fs::write(folder.path().join(name), bytes)?;
        assert_eq!(numbers(&repository)?, [chosen]);
    }
    Ok(())
}

#[test]
fn a_subfolder_has_its_own_files_and_no_name_leads_out() -> Outcome {
    let folder = tempdir()?;
    fs::create_dir(folder.path().join("1_Pooling"))?;
    fs::write(folder.path().join("1_Pooling/config.json"), "\u{feff}{\r\n\"size\": 3}")?;
    let repository = Repository::open(&folder)?;
    let pooling = repository.subfolder("./1_Pooling/")?;
    assert_eq!(repository.subfolder("")?.config("1_Pooling/config.json")?.size("size", None)?, 3);
    assert_says(pooling.config("config.json")?.size("other", None), "1_Pooling/config.json: other is missing");
    assert_says(pooling.file("absent.json"), "/1_Pooling has no absent.json");
    for name in ["../config.json", "a/../../b", "/config.json", r"..\b", "C:b", "a\0"] {
        assert_says(pooling.find(name), "is not a plain path");
        assert_says(pooling.subfolder(name), "is not a plain path");
    }
    Ok(())
}

#[test]
fn what_is_not_a_folder_or_an_id_is_named() -> Outcome {
    let folder = tempdir()?;
    fs::write(folder.path().join("config.json"), "{}")?;
    assert_says(Repository::open(folder.path().join("config.json")), "is a file. Give the folder");
    assert_says(Repository::open(folder.path().join("typo")), "is neither a folder nor");
    for model in ["", "./typo", "../typo", "~/typo", "typo/", "a/b/c", "a b", "a--b/c", "a/b?c"] {
        assert_says(Repository::open(model), "is neither a folder nor");
    }
    Ok(())
}

#[test]
fn a_file_that_only_stands_for_another_is_not_taken_as_absent() -> Outcome {
    let folder = tempdir()?;
    let repository = Repository::open(&folder)?;
    for name in ["tokenizer.json", "model.safetensors"] {
        fs::write(folder.path().join(name), "version https://git-lfs.github.com/spec/v1\n")?;
    }
    assert_says(repository.optional_text("tokenizer.json"), "tokenizer.json: it is a git-lfs pointer");
    assert_says(repository.weights(), "model.safetensors: it is a git-lfs pointer");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("blobs/gone", folder.path().join("modules.json"))?;
        assert_says(repository.optional_text("modules.json"), "cannot read");
    }
    Ok(())
}

#[test]
fn a_probability_is_from_0_to_1_or_the_default() -> Outcome {
    let config = dimwise_models::Config::parse("config.json", r#"{"all": 1, "none": null, "more": 1.5}"#)?;
    assert_eq!([config.probability("all", 0.1)?, config.probability("none", 0.1)?], [1.0, 0.1]);
    assert_says(config.probability("more", 0.1), "config.json: more is 1.5, but it must be from 0 to 1");
    Ok(())
}
