//! Running means.

use std::{collections::VecDeque, fmt};

/// The running mean of each of several numbers, by name. It prints as `loss 0.2500, lr 1.00e-3`.
#[derive(Clone, Debug)]
pub struct Metrics {
    window: usize,
    /// Values with their weights, in the order in which the names first came.
    series: Vec<(String, VecDeque<(f64, f64)>)>,
}

impl Metrics {
    /// Means over all that is added, as for an evaluation.
    pub fn new() -> Metrics {
        Metrics::of_latest(usize::MAX)
    }

    /// Means over each name's latest `count` values, or over the last alone if that is 0.
    pub fn of_latest(count: usize) -> Metrics {
        Metrics { window: count.max(1), series: Vec::new() }
    }

    /// Adds a value.
    pub fn add(&mut self, name: &str, value: f64) {
        self.add_mean(name, value, 1);
    }

    /// Adds the mean of `count` examples or tokens, so that a small batch weighs less. A mean of none is passed over.
    pub fn add_mean(&mut self, name: &str, mean: f64, count: usize) {
        if count == 0 {
            return;
        }
        let position = self.series.iter().position(|(own, _)| own == name).unwrap_or_else(|| {
            self.series.push((name.to_owned(), VecDeque::new()));
            self.series.len() - 1
        });
        let values = &mut self.series[position].1;
        if values.len() == self.window {
            values.pop_front();
        }
        values.push_back((mean, count as f64));
    }

    /// The mean under `name`, if it has a value.
    pub fn mean(&self, name: &str) -> Option<f64> {
        self.means().find(|(own, _)| *own == name).map(|(_, mean)| mean)
    }

    /// Each name with its mean, in the order in which they first came.
    pub fn means(&self) -> impl Iterator<Item = (&str, f64)> {
        self.series.iter().map(|(name, values)| {
            let total: f64 = values.iter().map(|(value, weight)| value * weight).sum();
            (name.as_str(), total / values.iter().map(|(_, weight)| weight).sum::<f64>())
        })
    }
}

impl Default for Metrics {
    fn default() -> Metrics {
        Metrics::new()
    }
}

impl fmt::Display for Metrics {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |(name, mean): (&str, f64)| {
            let is_plain = mean == 0.0 || (0.01..1e6).contains(&mean.abs());
            if is_plain { format!("{name} {mean:.4}") } else { format!("{name} {mean:.2e}") }
        };
        f.write_str(&Vec::from_iter(self.means().map(shown)).join(", "))
    }
}
