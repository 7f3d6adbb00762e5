//! Learning rates that change over a run.

use std::f64::consts::PI;

/// A learning rate as a function of the step's number, counted from 0. It has no state to save.
///
/// Before each step, call `optimizer.set_lr(schedule.lr(step))`.
///
/// ```
/// use dimwise::optim::Schedule;
/// let schedule = Schedule::cosine(1.0, 0.0, 104).warm_up(4);
/// assert_eq!([0, 1, 3, 4, 54, 104, 999].map(|step| schedule.lr(step) as f32), [0.25, 0.5, 1.0, 1.0, 0.5, 0.0, 0.0]);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(alias = "lr_scheduler")]
#[must_use]
pub struct Schedule {
    peak: f64,
    warm_up: u64,
    decay: Decay,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Decay {
    None,
    Cosine { floor: f64, end: u64 },
    Step { every: u64, factor: f64 },
}

impl Schedule {
    /// Always `lr`.
    pub fn constant(lr: f64) -> Schedule {
        Schedule { peak: lr, warm_up: 0, decay: Decay::None }
    }

    /// Falls from `peak` along half a cosine, reaches `floor` at step `end`, and stays there.
    #[doc(alias = "CosineAnnealingLR")]
    pub fn cosine(peak: f64, floor: f64, end: u64) -> Schedule {
        Schedule { peak, warm_up: 0, decay: Decay::Cosine { floor, end } }
    }

    /// Starts at `lr`, and is multiplied by `factor` after each `every` steps.
    ///
    /// ```
    /// let schedule = dimwise::optim::Schedule::step(8.0, 10, 0.5);
    /// assert_eq!([9, 10, 25].map(|step| schedule.lr(step)), [8.0, 4.0, 2.0]);
    /// ```
    ///
    /// # Panics
    /// If `every` is 0.
    #[track_caller]
    #[doc(alias = "StepLR")]
    pub fn step(lr: f64, every: u64, factor: f64) -> Schedule {
        assert!(every > 0, "Schedule::step: the rate cannot change every 0 steps");
        Schedule { peak: lr, warm_up: 0, decay: Decay::Step { every, factor } }
    }

    /// Rises evenly over the first `steps` steps, and decays only after them.
    pub fn warm_up(self, steps: u64) -> Schedule {
        Schedule { warm_up: steps, ..self }
    }

    /// The rate for step number `step`.
    pub fn lr(&self, step: u64) -> f64 {
        let Some(decayed) = step.checked_sub(self.warm_up) else {
            return self.peak * (step + 1) as f64 / self.warm_up as f64;
        };
        match self.decay {
            Decay::None => self.peak,
            Decay::Cosine { floor, end } if step >= end => floor,
            Decay::Cosine { floor, end } => {
                floor + (self.peak - floor) * (1.0 + (PI * decayed as f64 / (end - self.warm_up) as f64).cos()) / 2.0
            }
            Decay::Step { every, factor } => self.peak * factor.powf((decayed / every) as f64),
        }
    }
}
