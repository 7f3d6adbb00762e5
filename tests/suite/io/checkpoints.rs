//! A resumed run equals an unbroken one.

use super::assert_says;
use super::fixtures::Outcome;
use dimwise::io::{Checkpoint, CheckpointWriter, Writer};
use dimwise::nn::{Buffer, Dropout, Linear};
use dimwise::optim::{Adam, AdamW, Group, RmsProp, Sgd};
use dimwise::{FloatType, Result, prelude::*};
use std::{fs, path::Path};
use tempfile::tempdir;

/// The checkpoints in `stored/` are of this model, trained by [`Run`], so neither may change.
#[derive(Module)]
pub struct Net {
    layer: Linear<Dyn, Dyn>,
    dropout: Option<Dropout>,
    pub calls: Buffer<Int, ()>,
}

pub struct Run {
    pub model: Net,
    optimizer: Box<dyn Optimizer>,
    rng: Rng,
}

impl Run {
    pub fn new(seed: u64, optimizer: Box<dyn Optimizer>) -> Run {
        let mut rng = Rng::new(seed);
        let layer = Linear::new(Dyn(2), Dyn(2), &mut rng, &Cpu);
        let model =
            Net { layer, dropout: Some(Dropout::new(0.25, &mut rng)), calls: Buffer::new(Int::zeros((), &Cpu)) };
        Run { model, optimizer, rng }
    }

    pub fn train(&mut self, steps: usize) -> Result<()> {
        for _ in 0..steps {
            let x = self.model.dropout.as_ref().unwrap().forward(&Float::randn((Dyn(8), Dyn(2)), &mut self.rng, &Cpu));
            let loss = self.model.layer.forward(&x).abs().mean_all();
            self.optimizer.step(&mut self.model, &loss.backward()?)?;
            self.optimizer.set_lr(self.optimizer.lr() * 0.9);
            self.model.calls.set(self.model.calls.get() + 1);
        }
        Ok(())
    }

    /// Gives the file's bytes too, which are the whole state of the run.
    pub fn save(&self, path: &Path) -> Result<Vec<u8>> {
        CheckpointWriter::new(&self.model, &*self.optimizer)?
            .rng("batches", &self.rng)
            .value("best", 0.1)
            .save(path)?;
        Ok(fs::read(path).unwrap())
    }

    pub fn resume(&mut self, path: &Path) -> Result<()> {
        let checkpoint = Checkpoint::open(path)?;
        checkpoint.restore(&mut self.model, &mut *self.optimizer)?;
        self.rng = checkpoint.rng("batches")?;
        Ok(())
    }
}

fn adam() -> Box<dyn Optimizer> {
    Box::new(AdamW::new(0.01))
}

fn sgd() -> Box<dyn Optimizer> {
    Box::new(Sgd::new(0.01).momentum(0.9))
}

#[test]
fn a_resumed_run_equals_an_unbroken_one_bit_for_bit() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("run.safetensors");
    let optimizers: [fn() -> Box<dyn Optimizer>; 3] = [adam, sgd, || Box::new(RmsProp::new(0.01))];
    for optimizer in optimizers {
        for (precision, stop) in [(FloatType::F32, 0), (FloatType::F32, 7), (FloatType::BF16, 7)] {
            let mut unbroken = Run::new(u64::MAX, optimizer());
            unbroken.model.set_dtype(precision);
            unbroken.train(stop)?;
            let at_stop = unbroken.save(&path)?;
            unbroken.train(20 - stop)?;

            let mut resumed = Run::new(1, optimizer());
            resumed.train(1)?;
            resumed.resume(&path)?;
            resumed.train(20 - stop)?;
            assert_eq!(resumed.save(&path)?, unbroken.save(&path)?);
            assert_ne!(resumed.save(&path)?, at_stop);
        }
    }
    Ok(())
}

#[test]
fn a_checkpoint_of_another_run_changes_nothing() -> Outcome {
    let folder = tempdir()?;
    let (path, scratch) = (folder.path().join("run.safetensors"), folder.path().join("scratch"));
    let mut saved = Run::new(0, adam());
    saved.train(2)?;
    saved.save(&path)?;

    let (mut no_dropout, mut no_bias) = (Run::new(1, adam()), Run::new(1, adam()));
    no_dropout.model.dropout = None;
    no_bias.model.layer.bias = None;
    let (with, biases) =
        (|optimizer: AdamW| Run::new(1, Box::new(optimizer)), Group::matching(|_, own| own.rank() < 2));
    let cases = [
        (no_dropout, "`model_rng.dropout.rng` is unexpected"),
        (no_bias, "`model.layer.bias` is unexpected"),
        (Run::new(1, sgd()), "`algorithm` was `AdamW`, and is now `Sgd`. If"),
        (Run::new(1, Box::new(Adam::new(0.01).weight_decay(0.01))), "`algorithm` was `AdamW`, and is now `Adam`"),
        (with(AdamW::new(0.01).betas(0.9, 0.95)), "`beta2` was `0.999`, and is now `0.95`"),
        (with(AdamW::new(0.01).group(biases.lr_scale(2.0))), "`layer.bias.lr_scale` was not set, and is now `2`"),
    ];
    for (mut run, cause) in cases {
        let before = run.save(&scratch)?;
        assert_says(run.resume(&path), &["run.safetensors", cause]);
        assert_eq!(run.save(&scratch)?, before);
    }
    Ok(())
}

#[test]
fn a_bare_parameter_adds_no_level_to_its_keys() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("run.safetensors");
    let run = || (dimwise::nn::Param::new(tensor![1.0, 2.0]), adam());
    let (mut saved, mut optimizer) = run();
    let gradients = saved.square().sum_all().backward()?;
    optimizer.step(&mut saved, &gradients)?;
    CheckpointWriter::new(&saved, &*optimizer)?.save(&path)?;

    let checkpoint = Checkpoint::open(&path)?;
    let keys = ["learning_rate", "model", "optimizer.exp_avg", "optimizer.exp_avg_sq", "optimizer.step"];
    assert_eq!(checkpoint.weights().names().collect::<Vec<_>>(), keys);
    let (mut restored, mut optimizer) = run();
    checkpoint.restore(&mut restored, &mut *optimizer)?;
    assert_close!(restored, saved);
    assert_eq!(optimizer.state(&restored)?["step"].item::<i64>()?, 1);
    Ok(())
}

#[test]
fn only_a_known_version_opens() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("run.safetensors");
    Writer::new().save_safetensors(&path)?;
    assert_says(Checkpoint::open(&path), &["run.safetensors", "not a training checkpoint"]);
    for (version, cause) in [("4", "format version 4"), ("one", "not a format version")] {
        Writer::new().metadata("dimwise.checkpoint.version", version).save_safetensors(&path)?;
        assert_says(Checkpoint::open(&path), &["run.safetensors", cause]);
    }
    let run = Run::new(0, adam());
    let forged = CheckpointWriter::new(&run.model, &*run.optimizer)?.value("dimwise.checkpoint.version", 2);
    assert_says(forged.save(&path), &["reserved"]);
    Ok(())
}
