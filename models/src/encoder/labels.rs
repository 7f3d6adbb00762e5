//! What a classifier's outputs mean.

use crate::axes::{Label, LabelScores};
use crate::error::ensure;
use crate::{Config, repository::read_text};
use dimwise::{Result, prelude::*};
use std::{collections::BTreeMap, path::Path};

/// The names of a classifier's outputs, and how its logits become scores.
#[derive(Clone, Debug, PartialEq)]
#[doc(alias = "id2label", alias = "problem_type")]
pub struct Labels {
    names: Vec<String>,
    scoring: Scoring,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Scoring {
    Softmax,
    Sigmoid,
    Plain,
}

/// A label, and how well it fits.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prediction {
    /// Its place among the labels.
    pub index: usize,
    /// Its name.
    pub label: String,
    /// Its chance, or for a regression its value.
    pub score: f32,
}

impl Labels {
    /// Labels of which exactly one holds. Their scores are a softmax.
    pub fn one_of(names: impl IntoIterator<Item: Into<String>>) -> Labels {
        Labels { names: names.into_iter().map(Into::into).collect(), scoring: Scoring::Softmax }
    }

    /// Labels of which any number hold. Each one's score is a sigmoid.
    pub fn any_of(names: impl IntoIterator<Item: Into<String>>) -> Labels {
        Labels { scoring: Scoring::Sigmoid, ..Labels::one_of(names) }
    }

    /// The outputs of a regression. Their scores are the logits.
    pub fn values(names: impl IntoIterator<Item: Into<String>>) -> Labels {
        Labels { scoring: Scoring::Plain, ..Labels::one_of(names) }
    }

    /// The names, in the order of the [`Label`] axis.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// Takes new names from a text file that has one on each line.
    ///
    /// # Errors
    /// If it cannot be read, or has another number of lines. The names then stay as they were.
    pub fn rename_from(&mut self, file: impl AsRef<Path>) -> Result<()> {
        let names: Vec<_> = read_text(file.as_ref())?.trim_end().lines().map(str::to_owned).collect();
        let (path, found, count) = (file.as_ref().display(), names.len(), self.names.len());
        ensure!(found == count, Value, "{path} has {found} lines, but the model has {count} classes");
        self.names = names;
        Ok(())
    }

    /// The scores that `logits` stand for.
    pub fn scores<Dev: Device>(&self, logits: &LabelScores<Dev>) -> LabelScores<Dev> {
        match self.scoring {
            Scoring::Softmax => logits.softmax(Label),
            Scoring::Sigmoid => logits.sigmoid(),
            Scoring::Plain => logits.clone(),
        }
    }

    /// Each label with its score, the best first.
    ///
    /// # Errors
    /// If there is not one score for each label, or they could not be computed.
    pub fn ranked<Dev: Device>(&self, scores: &Tensor<Float, (Label,), Dev>) -> Result<Vec<Prediction>> {
        let (found, count) = (scores.size(Label), self.names.len());
        ensure!(found == count, Shape, "there are {found} scores, but {count} labels");
        let scored = self.names.iter().zip(scores.to_dtype(F32).to_vec::<f32>()?).enumerate();
        let mut all =
            Vec::from_iter(scored.map(|(index, (name, score))| Prediction { index, label: name.clone(), score }));
        all.sort_by(|first, second| second.score.total_cmp(&first.score));
        Ok(all)
    }

    /// The axis of a head for these labels.
    pub(crate) fn axis(&self) -> Result<Label> {
        let (count, least) = (self.names.len(), if self.scoring == Scoring::Softmax { 2 } else { 1 });
        ensure!(count >= least, Value, "a head needs at least {least} of such labels, but there are {count}");
        Ok(Label(count))
    }

    /// Labels that are known only by their number.
    pub(crate) fn numbered(count: usize) -> Labels {
        Labels::classes((0..count).map(|number| format!("LABEL_{number}")).collect())
    }

    /// A softmax of one class would always be 1.
    pub(crate) fn classes(names: Vec<String>) -> Labels {
        if names.len() == 1 { Labels::any_of(names) } else { Labels::one_of(names) }
    }

    /// Those of transformers' `config.json`, scored as its pipelines do.
    pub(crate) fn read(config: &Config) -> Result<Labels> {
        let mut labels = match config.optional::<BTreeMap<usize, String>>("id2label")? {
            Some(names) if names.is_empty() || !names.keys().copied().eq(0..names.len()) => {
                return Err(config.fault("id2label", "must name each number from 0 up to its last"));
            }
            Some(names) => Labels::classes(names.into_values().collect()),
            None => Labels::numbered(config.size("num_labels", 2)?),
        };
        let count = labels.names.len();
        if config.size("num_labels", count)? != count {
            return Err(config.fault("num_labels", format_args!("is not the {count} that id2label has")));
        }
        labels.scoring = match config.optional::<String>("problem_type")?.as_deref() {
            None => labels.scoring,
            Some("single_label_classification") if count > 1 => Scoring::Softmax,
            Some("multi_label_classification") => Scoring::Sigmoid,
            Some("regression") => Scoring::Plain,
            Some(other) => {
                let problem = format_args!("is {other:?}, which is not implemented for {count} labels");
                return Err(config.fault("problem_type", problem));
            }
        };
        Ok(labels)
    }
}
