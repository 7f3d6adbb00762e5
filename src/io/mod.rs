//! Files: safetensors, GGUF, NumPy's npy and npz, PyTorch's state dicts, and training checkpoints. The
//! [guide](crate::guide::files) has the details.
//!
//! | to | use |
//! |---|---|
//! | read named tensors, or fill a module with them | [`Weights`] |
//! | write named tensors or a module | [`Writer`] |
//! | read or write one array | [`load_npy`], [`save_npy`] |
//! | stop training and go on later | [`CheckpointWriter`], [`Checkpoint`] |
//!
//! Every save is atomic, and a bad file is an `Err` that names the file and the cause.

mod atomic;
mod checkpoint;
mod compare;
mod decode;
mod error;
mod file;
mod format;
mod frozen;
pub mod gguf;
mod json;
mod leftovers;
pub(crate) mod load;
mod memory;
mod npy;
mod npz;
mod outgoing;
mod quantized;
mod safetensors;
mod shards;
mod stored;
mod torch;
mod version;
mod weights;
mod writer;
mod zip;

pub use checkpoint::{Checkpoint, CheckpointWriter};
pub use load::LoadOptions;
pub use npy::{load_npy, save_npy};
pub use weights::Weights;
pub use writer::Writer;
