//! Models whose weights are PyTorch's own files, whole or in shards, with tied tensors under both their names.

use crate::encoding::{Case, assert_fails};
use crate::support::reference;
use dimwise::{Result, prelude::*};
use dimwise_models::{Bert, LanguageModel, Pretrained, axes::*};

#[test]
fn each_format_gives_the_same_model() -> Result<()> {
    let folder = reference("pickles");
    assert!(folder.join("llama/legacy_shards/pytorch_model.bin.index.json").exists());
    for case in Case::all(folder.join("llama"), 4) {
        let tokens: Tokens = case.answers.get("tokens", (Batch, Seq), &Cpu)?;
        case.assert("output", &LanguageModel::open(&case.folder, &Cpu)?.logits(&tokens, None)?);
    }
    for case in Case::all(folder.join("bert"), 4) {
        let tokens = case.answers.get::<Idx<Vocab>, _, _>("tokens", (Batch, Token), &Cpu)?;
        case.assert("output", &Bert::open(&case.folder, &Cpu)?.features(&tokens)?);
    }
    Ok(())
}

#[test]
fn a_run_with_other_objects_is_refused_with_the_way_out() {
    for (name, class) in [("settings", "holds `argparse.Namespace`"), ("scalar", "holds `numpy.")] {
        for part in [class, "`torch.load(path, weights_only=False)`"] {
            assert_fails(Bert::open(reference("pickles").join("runs").join(name), &Cpu), part);
        }
    }
}
