//! TensorBoard's event files: `Event` messages of Protocol Buffers, each in a checksummed record.

use crate::error::{Context, error};
use dimwise::Result;
use prost::Message;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, UNIX_EPOCH};

/// A log that `tensorboard --logdir FOLDER` opens. Each call is written through, so a run can be watched as it goes.
#[derive(Debug)]
#[doc(alias = "SummaryWriter")]
pub struct TensorBoard {
    file: File,
    path: PathBuf,
}

impl TensorBoard {
    /// Starts a new file in `folder`, which is made if need be.
    ///
    /// TensorBoard shows each folder as one run, so the files of an earlier run there stay, but are hidden.
    ///
    /// # Errors
    /// If the folder or the file cannot be made.
    pub fn create(folder: impl AsRef<Path>) -> Result<TensorBoard> {
        TensorBoard::resume(folder, 0)
    }

    /// As [`TensorBoard::create`], for a run that goes on from a checkpoint. What it logged from `step` on is hidden.
    ///
    /// # Errors
    /// As for [`TensorBoard::create`].
    #[doc(alias = "purge_step")]
    pub fn resume(folder: impl AsRef<Path>, step: u64) -> Result<TensorBoard> {
        static OPENED: AtomicU64 = AtomicU64::new(0);
        let (folder, number, now) = (folder.as_ref(), OPENED.fetch_add(1, Ordering::Relaxed), now());
        // TensorBoard reads a folder's files in the order of their names.
        let name =
            format!("events.out.tfevents.{:010}.{:09}.{}.{number}", now.as_secs(), now.subsec_nanos(), process::id());
        let path = folder.join(name);
        let file = fs::create_dir_all(folder).and_then(|()| File::create_new(&path));
        let mut log =
            TensorBoard { file: file.context(format_args!("cannot start a log in {}", folder.display()))?, path };
        log.write(0, Event { file_version: Some("brain.Event:2".to_owned()), ..Event::default() })?;
        log.write(step, Event { session_log: Some(SessionLog { status: SessionLog::START }), ..Event::default() })?;
        Ok(log)
    }

    /// Logs numbers by name, as f32. Names such as `loss/train` and `loss/test` are shown together.
    ///
    /// # Errors
    /// If the file cannot be written, or `step` does not fit in an i64.
    #[doc(alias = "add_scalar")]
    pub fn scalars(&mut self, step: u64, values: &[(&str, f64)]) -> Result<()> {
        let scalar = |&(name, value): &(&str, f64)| Scalar { tag: name.to_owned(), simple_value: Some(value as f32) };
        let summary = Summary { values: values.iter().map(scalar).collect() };
        self.write(step, Event { summary: Some(summary), ..Event::default() })
    }

    fn write(&mut self, step: u64, event: Event) -> Result<()> {
        let step = i64::try_from(step).map_err(|_| error!(Value, "TensorBoard: the step {step} is too large"))?;
        let message = Event { wall_time: now().as_secs_f64(), step, ..event }.encode_to_vec();
        let length = (message.len() as u64).to_le_bytes();
        let record = [&length[..], &checksum(&length), &message, &checksum(&message)].concat();
        self.file.write_all(&record).context(format_args!("cannot write {}", self.path.display()))
    }
}

fn now() -> Duration {
    UNIX_EPOCH.elapsed().unwrap_or_default()
}

/// The format's masked CRC-32C.
fn checksum(bytes: &[u8]) -> [u8; 4] {
    crc32c::crc32c(bytes).rotate_right(15).wrapping_add(0xa282_ead8).to_le_bytes()
}

#[derive(Message)]
struct Event {
    #[prost(double, tag = "1")]
    wall_time: f64,
    #[prost(int64, tag = "2")]
    step: i64,
    #[prost(string, optional, tag = "3")]
    file_version: Option<String>,
    #[prost(message, optional, tag = "5")]
    summary: Option<Summary>,
    #[prost(message, optional, tag = "7")]
    session_log: Option<SessionLog>,
}

#[derive(Message)]
struct Summary {
    #[prost(message, repeated, tag = "1")]
    values: Vec<Scalar>,
}

#[derive(Message)]
struct Scalar {
    #[prost(string, tag = "1")]
    tag: String,
    /// Optional, or a zero would be left out.
    #[prost(float, optional, tag = "2")]
    simple_value: Option<f32>,
}

#[derive(Message)]
struct SessionLog {
    #[prost(int32, tag = "1")]
    status: i32,
}

impl SessionLog {
    const START: i32 = 1;
}
