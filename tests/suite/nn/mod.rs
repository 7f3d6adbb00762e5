//! The layers of `nn`, the initialisers, and batches.

mod batch_axes;
mod batches;
mod blocks;
mod cache_precision;
mod initial_values;
mod lora;
mod pytorch;
mod refusals;
mod slips;
mod state;

dimwise::dims! { Batch, Seq: Positions, Key: Twin<Seq>, Hidden, Head, KvHead, HeadDim, Channel }
