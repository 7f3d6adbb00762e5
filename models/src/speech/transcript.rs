//! What was said, and when.

use std::fmt;

/// What a recording says. It prints as its text.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Transcript {
    /// The whole text, with no space around it.
    pub text: String,
    /// The code of the language that was detected or chosen, such as `en`, if the model names one.
    pub language: Option<String>,
    /// The text in parts. If it was written without timestamps, there is one for the whole recording.
    pub segments: Vec<Segment>,
    /// Whether some speech may be missing, which only [`allow_gaps`](super::Transcriber::allow_gaps) permits.
    pub is_cut_short: bool,
}

/// A part of a [`Transcript`], such as a sentence.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Segment {
    /// Where it starts in the recording, in seconds.
    pub start: f64,
    /// Where it ends.
    pub end: f64,
    /// Its text, with no space around it.
    pub text: String,
    /// Its tokens, with any timestamps.
    pub tokens: Vec<u32>,
}

impl fmt::Display for Transcript {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.text.fmt(formatter)
    }
}
