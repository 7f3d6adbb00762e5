//! Saving and checkpointing the trainable parameters alone.

use super::assert_says;
use super::fixtures::Outcome;
use super::modules::saved;
use dimwise::io::{Checkpoint, CheckpointWriter, LoadOptions, Writer};
use dimwise::nn::{BatchNorm, Linear, LoraOptions};
use dimwise::{Result, optim::AdamW, prelude::*};
use std::{fs, path::Path};
use tempfile::tempdir;

/// `stored/v3_trainable.safetensors` is of this model, so it may not change.
#[derive(Module)]
struct Tuned {
    base: Linear<Dyn, Dyn>,
    packed: Linear<Dyn, Dyn>,
    norm: BatchNorm<Dyn>,
    head: Linear<Dyn, Dyn>,
}

struct Run {
    model: Tuned,
    optimizer: AdamW,
}

impl Run {
    /// The frozen weights are exact on every machine, and `seed` decides the rest.
    fn new(seed: u64) -> Result<Run> {
        let layer = || Linear::new(Dyn(2), Dyn(2), &mut Rng::new(seed), &Cpu).without_bias();
        let mut model = Tuned { base: layer(), packed: layer(), norm: BatchNorm::new(Dyn(2), &Cpu), head: layer() };
        let weights = tensor![[127.0, -2.0], [3.0, 127.0]].into_dyn();
        for layer in [&mut model.base, &mut model.packed] {
            layer.parameters_mut()[0].1.load(weights.div(128.0)?)?;
        }
        model.packed.quantize(Scheme::Q8)?;
        model.freeze();
        model.head.unfreeze();
        Ok(Run { model, optimizer: AdamW::new(0.01) })
    }

    fn train(&mut self, steps: std::ops::Range<u64>) -> Result<()> {
        for step in steps {
            let Tuned { base, packed, norm, head } = &self.model;
            let x = Float::randn((Dyn(8), Dyn(2)), &mut Rng::new(step), &Cpu);
            let loss = head.forward(&norm.forward(&packed.forward(&base.forward(&x)))).abs().mean_all();
            self.optimizer.step(&mut self.model, &loss.backward()?)?;
        }
        Ok(())
    }

    fn save(&self, path: &Path) -> Result<()> {
        CheckpointWriter::trainable(&self.model, &self.optimizer)?.save(path)
    }

    fn resume(&mut self, path: &Path) -> Result<()> {
        Checkpoint::open(path)?.restore(&mut self.model, &mut self.optimizer)
    }

    /// The bytes of a whole checkpoint.
    fn state(&self) -> Result<Vec<u8>> {
        let folder = tempdir().unwrap();
        CheckpointWriter::new(&self.model, &self.optimizer)?.save(folder.path().join("all"))?;
        Ok(fs::read(folder.path().join("all")).unwrap())
    }
}

const TRAINED: [&str; 4] = ["head.weight", "norm.num_batches_tracked", "norm.running_mean", "norm.running_var"];

#[test]
fn a_file_of_trainable_parameters_has_the_buffers_and_nothing_frozen() -> Outcome {
    let (mut trained, mut fresh) = (Run::new(0)?, Run::new(1)?);
    trained.train(0..2)?;
    let (_folder, weights) = saved(Writer::new().trainable(&trained.model))?;
    assert_eq!((weights.names().collect::<Vec<_>>(), weights.metadata().len()), (TRAINED.to_vec(), 0));

    assert_says(weights.load_into(&mut fresh.model), &["`base.weight` is missing", "`packed.weight` is missing"]);
    weights.load_into_with(&mut fresh.model, LoadOptions::new().trainable_only())?;
    assert_close!(fresh.model.head.weight, trained.model.head.weight);
    fresh.model.base.unfreeze();
    let outcome = weights.load_into_with(&mut fresh.model, LoadOptions::new().trainable_only());
    assert_says(outcome, &["`base.weight` is missing"]);
    Ok(())
}

#[test]
fn a_run_resumes_on_its_base_bit_for_bit() -> Outcome {
    let folder = tempdir()?;
    let (path, mut unbroken, mut resumed) = (folder.path().join("run"), Run::new(0)?, Run::new(1)?);
    unbroken.train(0..3)?;
    unbroken.save(&path)?;
    let checkpoint = Checkpoint::open(&path)?;
    assert!(checkpoint.weights().names().filter_map(|key| key.strip_prefix("model.")).eq(TRAINED));
    resumed.resume(&path)?;
    unbroken.train(3..6)?;
    resumed.train(3..6)?;
    assert_eq!(resumed.state()?, unbroken.state()?);
    Ok(())
}

#[test]
fn a_parameter_that_was_trained_and_then_frozen_is_kept() -> Outcome {
    let folder = tempdir()?;
    let (path, mut staged, mut resumed) = (folder.path().join("run"), Run::new(0)?, Run::new(1)?);
    staged.model.base.unfreeze();
    staged.train(0..2)?;
    staged.model.base.freeze();
    staged.save(&path)?;
    resumed.resume(&path)?;
    assert_eq!(resumed.state()?, staged.state()?);
    Ok(())
}

#[test]
fn a_merged_model_does_not_replace_its_adapters_with_nothing() -> Outcome {
    let folder = tempdir()?;
    let (path, mut run) = (folder.path().join("adapters"), Run::new(0)?);
    run.model.add_lora(&["base"], LoraOptions::new(1), &mut Rng::new(0))?;
    run.train(0..2)?;
    Writer::new().trainable(&run.model).trainable_under("teacher", &run.model.head).save_safetensors(&path)?;
    let adapters = fs::read(&path)?;
    run.model.merge_lora()?;
    assert_says(Writer::new().trainable(&run.model).save_safetensors(&path), &["no parameter is trainable"]);
    assert_says(run.save(&path), &["no parameter is trainable"]);
    assert_eq!(fs::read(&path)?, adapters);
    Ok(())
}

#[test]
fn another_base_is_refused_and_nothing_changes() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("run");
    Run::new(0)?.save(&path)?;
    let [mut nudged, mut halved, mut quantized, mut empty] = [1, 2, 3, 4].map(|seed| Run::new(seed).unwrap());
    nudged.model.base.parameters_mut()[0].1.update(&mut |values| values.mul_(1.0 + 1e-6))?;
    halved.model.base.set_dtype(BF16);
    quantized.model.base.quantize(Scheme::Q8)?;
    for (mut run, now) in [(nudged, "is now `f32 (2, 2), CRC"), (halved, "is now `bf16"), (quantized, "is now `8-bit")]
    {
        let before = run.state()?;
        assert_says(run.resume(&path), &["other frozen weights: `base.weight` was `f32 (2, 2), CRC-32 ", now]);
        assert_eq!(run.state()?, before);
    }
    empty.model.base = empty.model.base.to(&Meta).to(&Cpu);
    assert_says(empty.resume(&path), &["the frozen weight `base.weight`", "nothing was loaded"]);
    Ok(())
}

#[test]
fn the_stored_checkpoint_resumes_and_has_the_layout_of_a_new_one() -> Outcome {
    let folder = tempdir()?;
    let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/io/stored/v3_trainable.safetensors");
    let (path, mut unbroken, mut resumed) = (folder.path().join("run"), Run::new(0)?, Run::new(1)?);
    unbroken.train(0..3)?;
    unbroken.save(&path)?;
    super::stored::assert_alike(Checkpoint::open(&path)?.weights(), Checkpoint::open(&stored)?.weights())?;
    resumed.resume(&stored)?;
    assert_close!(resumed.model.head.weight, unbroken.model.head.weight);
    Ok(())
}
