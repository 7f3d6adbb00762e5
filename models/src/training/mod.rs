//! What a training loop needs beside a model and an optimiser: batches, running metrics, a progress bar and a log.

mod loader;
mod metrics;
mod prefetch;
mod progress;
mod tensorboard;
mod texts;

pub use loader::{Bookmark, Loader};
pub use metrics::Metrics;
pub use progress::Progress;
pub use tensorboard::TensorBoard;
pub use texts::read_lines;
