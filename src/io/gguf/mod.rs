//! The typed metadata of GGUF files. [`Weights`](super::Weights) reads such files, and [`Writer`](super::Writer) writes
//! them.
//!
//! ```
//! # use dimwise::io::{Weights, Writer};
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("model.gguf");
//! let writer = Writer::new().gguf_metadata("llama.block_count", 30_u32);
//! writer.gguf_metadata("tokenizer.ggml.token_type", vec![3, 1]).save_gguf(&path)?;
//!
//! let weights = Weights::open(&path)?;
//! let metadata = weights.gguf_metadata().unwrap();
//! assert_eq!(metadata.get("llama.block_count").unwrap().as_u64(), Some(30));
//! let types = metadata.get("tokenizer.ggml.token_type").unwrap().as_array().unwrap();
//! assert!(types.integers().unwrap().eq([3, 1]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod array;
pub(super) mod blocks;
mod converted;
mod header;
mod lattices;
mod read;
pub(super) mod split;
mod types;
mod value;
pub(super) mod write;

pub use array::Array;
pub use value::{Metadata, Value};

pub(super) const MAGIC: &[u8] = b"GGUF";
const ALIGNMENT: &str = "general.alignment";
const USUAL_ALIGNMENT: usize = 32;

const MOST_HEADER_BYTES: usize = 100_000_000;
/// Of a file's keys, of its tensors, and of the arrays within its arrays.
const MOST_ENTRIES: usize = 1 << 16;
const MOST_NAME_BYTES: usize = u16::MAX as usize;
