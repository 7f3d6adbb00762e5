//! How the examples end.

use std::{error::Error, io, process::ExitCode};

/// Reports an error in one line. A reader that has gone away, as `head` does, is not an error.
pub fn code(result: Result<(), Box<dyn Error>>) -> ExitCode {
    let Err(error) = result else { return ExitCode::SUCCESS };
    if error.downcast_ref().map(io::Error::kind) == Some(io::ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    // Weights that do not fit a model give a line for each tensor, and the first tells the story.
    let message = error.to_string();
    let lines: Vec<_> = message.lines().map(str::trim).collect();
    match lines.as_slice() {
        [heading, first, rest @ ..] if !rest.is_empty() => {
            eprintln!("error: {heading} {first} (and {} more)", rest.len())
        }
        _ => eprintln!("error: {}", lines.join(" ")),
    }
    ExitCode::FAILURE
}
