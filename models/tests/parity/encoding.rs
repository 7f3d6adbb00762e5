//! What the tests of the encoders share.

use crate::support::assert_near;
use dimwise::{Result, io::Weights, prelude::*};
use dimwise_models::Prediction;
use serde_json::{Map, Value};
use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, fs};
use tempfile::TempDir;

const TOLERANCE: f64 = 2e-5;

/// A model's folder, with transformers' answers.
pub struct Case {
    pub folder: PathBuf,
    pub answers: Weights,
}

impl Case {
    pub fn open(folder: PathBuf) -> Case {
        Case { answers: Weights::open(folder.join("answers/tensors.safetensors")).unwrap(), folder }
    }

    /// Each case in `folder`, of which there are `count`.
    pub fn all(folder: PathBuf, count: usize) -> Vec<Case> {
        let cases = Vec::from_iter(fs::read_dir(&folder).unwrap().map(|entry| Case::open(entry.unwrap().path())));
        assert_eq!(cases.len(), count, "{}", folder.display());
        cases
    }

    #[track_caller]
    pub fn assert<D: Dims>(&self, name: &str, ours: &Tensor<Float, D>) {
        let what = format!("{name} of {}", self.folder.display());
        assert_near(&what, ours.as_dyn(), &self.answers.get_dyn(name).unwrap(), TOLERANCE);
    }

    /// The parameters that `logits` depend on have transformers' names and gradients.
    #[track_caller]
    pub fn assert_gradients<D: Dims>(&self, model: &dyn Module, logits: &Tensor<Float, D>) -> Result<()> {
        let (gradients, mut names) = (logits.square().sum_all().backward()?, BTreeSet::new());
        for (name, parameter) in model.parameters() {
            let Some(ours) = parameter.gradient_in(&gradients)? else { continue };
            let what = format!("the gradient of {name} in {}", self.folder.display());
            assert_near(&what, &ours, &self.answers.get_dyn(&format!("gradient.{name}"))?, 10.0 * TOLERANCE);
            names.insert(format!("gradient.{name}"));
        }
        let theirs = self.answers.names().filter(|name| name.starts_with("gradient."));
        assert_eq!(names, theirs.map(str::to_owned).collect());
        Ok(())
    }
}

pub fn json(path: PathBuf) -> Value {
    serde_json::from_slice(&fs::read(path).unwrap()).unwrap()
}

/// They have the labels and scores that a pipeline of transformers gave, in its order.
#[track_caller]
pub fn assert_ranked(ours: &[Prediction], theirs: &Value) {
    assert_eq!(ours.len(), theirs.as_array().unwrap().len());
    for (ours, theirs) in ours.iter().zip(theirs.as_array().unwrap()) {
        let gap = f64::from(ours.score) - theirs["score"].as_f64().unwrap();
        assert!(theirs["label"] == ours.label && gap.abs() < TOLERANCE, "{ours:?} is not {theirs}");
    }
}

/// A copy of `folder` whose JSON `file` has these changes.
pub fn edited(folder: &Path, file: &str, changes: &Value) -> TempDir {
    let copy = tempfile::tempdir().unwrap();
    copy_folder(folder, copy.path());
    let mut values: Map<_, _> = serde_json::from_value(json(folder.join(file))).unwrap();
    values.extend(changes.as_object().unwrap().clone());
    fs::write(copy.path().join(file), Value::Object(values).to_string()).unwrap();
    copy
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        let target = to.join(entry.file_name());
        if entry.path().is_dir() {
            copy_folder(&entry.path(), &target);
        } else {
            fs::copy(entry.path(), target).unwrap();
        }
    }
}

#[track_caller]
pub fn assert_fails<T>(outcome: Result<T>, cause: &str) {
    let Err(error) = outcome else { panic!("no error mentions {cause}") };
    assert!(error.to_string().contains(cause), "{cause} is not in: {error}");
}

/// Each of `changes`, made alone, is refused by its key.
#[track_caller]
pub fn assert_refused<T>(folder: &Path, file: &str, changes: Value, open: impl Fn(&Path) -> Result<T>) {
    for (key, value) in changes.as_object().unwrap() {
        assert_fails(open(edited(folder, file, &serde_json::json!({ key: value })).path()), key);
    }
}
