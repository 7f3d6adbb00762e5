//! The functions that a user hands to a load.

use super::Choice;
use std::{fmt, sync::Arc};

pub(super) struct Callback<F: ?Sized>(pub Arc<F>);

/// Who is told how far a load has come.
pub(super) type Progress = Callback<dyn Fn(u64, u64) + Send + Sync>;
/// For so many rows, the file's row that each of them is.
pub(super) type Order = Callback<dyn Fn(usize) -> Vec<usize> + Send + Sync>;
/// How the weight of this name and shape is to be quantized.
pub(super) type Chooser = Callback<dyn Fn(&str, &[usize]) -> Option<Choice> + Send + Sync>;

impl<F: ?Sized> Clone for Callback<F> {
    fn clone(&self) -> Self {
        Callback(self.0.clone())
    }
}

impl<F: ?Sized> fmt::Debug for Callback<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("..")
    }
}
