//! The log, as TensorBoard's own reader sees it.

use crate::support::python;
use dimwise::Result;
use dimwise_models::training::Progress;
use serde_json::{Value, json};

#[test]
fn tensorboard_reads_a_log_that_was_resumed() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    for (steps, offset) in [(0..4, 0.0), (2..3, 10.5)] {
        let mut progress = Progress::new(steps.clone()).logged_in(folder.path().join("run"))?;
        for step in steps {
            progress.update(step, &[("loss/train", step as f64 + offset), ("größe", -1.0)])?;
        }
    }
    let found: Value = serde_json::from_str(&python("tensorboard_reads", &folder.path().join("run"))).unwrap();
    let expected = json!({"loss/train": [[0, 0.0], [1, 1.0], [2, 12.5]], "größe": [[0, -1.0], [1, -1.0], [2, -1.0]]});
    assert_eq!(found, expected);
    Ok(())
}
