//! Bars for long downloads and loads. They are drawn on stderr, and only if that is a terminal.

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use std::sync::OnceLock;

/// A bar that appears once it is known to have enough to do, and is cleared when it is dropped.
pub(crate) struct ByteBar {
    label: String,
    fewest_bytes: u64,
    bar: OnceLock<ProgressBar>,
}

impl ByteBar {
    pub fn new(label: String, fewest_bytes: u64) -> ByteBar {
        ByteBar { label, fewest_bytes, bar: OnceLock::new() }
    }

    pub fn show(&self, done: u64, total: u64) {
        if total < self.fewest_bytes {
            return;
        }
        let bar = self.bar.get_or_init(|| {
            let style = ProgressStyle::with_template("{msg} {wide_bar} {bytes} of {total_bytes}, {eta} left");
            let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::stderr());
            bar.with_style(style.expect("the template is sound")).with_message(self.label.clone())
        });
        bar.set_position(done);
    }
}
