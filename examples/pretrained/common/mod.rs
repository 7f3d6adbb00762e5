//! What the `llama`, `embed` and `resnet` examples share.

mod download;
mod repository;

pub use repository::Repository;

use anyhow::{Context, Result};
use std::{fs, io, path::Path, process::ExitCode};

/// A text file's contents, less the byte order mark that some editors add.
pub fn read_text(path: &Path) -> Result<String> {
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {}", path.display()))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

/// Reports an error in one line. A reader that has gone away, as `head` does, is not an error.
pub fn exit_code(result: Result<()>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.chain().count() == 1 && error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    // Weights that do not fit a model give a line for each tensor, and the first tells the story.
    let message = format!("{error:#}");
    let lines: Vec<_> = message.lines().map(str::trim).collect();
    match lines.as_slice() {
        [heading, first, rest @ ..] if !rest.is_empty() => {
            eprintln!("error: {heading} {first} (and {} more)", rest.len())
        }
        _ => eprintln!("error: {}", lines.join(" ")),
    }
    ExitCode::FAILURE
}
