//! GGUF files, against those that the `gguf` package writes from transformers' models.

use crate::gguf_cases::{assert_gives_transformers_logits, cases, samples};
use crate::support::assert_near;
use dimwise::{Cpu, Result, io::Weights};
use dimwise_models::{Pretrained, TextGenerator, Tokenizer};
use std::path::Path;

fn assert_matches(case: &Path, file: &Path) -> Result<()> {
    let tokenizer = Tokenizer::open(file)?;
    for (text, ids, decoded) in samples(case) {
        assert_eq!(tokenizer.encode(&text)?.ids, ids, "{text:?} in {}", case.display());
        assert_eq!(tokenizer.decode(&ids)?, decoded, "{}", case.display());
    }
    assert_gives_transformers_logits(case, file)
}

#[test]
fn the_packages_files_give_transformers_ids_and_logits() -> Result<()> {
    cases().iter().try_for_each(|case| assert_matches(case, &case.join("answers/model.gguf")))
}

#[test]
fn a_saved_file_has_all_that_the_packages_has_from_either_origin() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("ours.gguf");
    for case in cases() {
        let theirs = Weights::open(case.join("answers/model.gguf"))?;
        for origin in [&case, theirs.path()] {
            TextGenerator::open(origin, &Cpu)?.save_gguf(&path)?;
            assert_matches(&case, &path)?;
            let (ours, origin) = (Weights::open(&path)?, origin.display());
            assert_eq!(Vec::from_iter(ours.names()), Vec::from_iter(theirs.names()), "{origin}");
            for name in theirs.names() {
                assert_near(&format!("{name} of {origin}"), &ours.get_dyn(name)?, &theirs.get_dyn(name)?, 1e-6);
            }
            // Only the order of the scores counts, and the ids have shown that.
            for (key, value) in theirs.gguf_metadata().unwrap().iter().filter(|(key, _)| !key.ends_with(".scores")) {
                assert_eq!(ours.gguf_metadata().unwrap().get(key), Some(value), "{key} of {origin}");
            }
        }
    }
    Ok(())
}
