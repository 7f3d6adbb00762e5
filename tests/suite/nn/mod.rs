//! The layers of `nn`, the initialisers, and batches.

mod batches;
mod initial_values;
mod pytorch;
mod refusals;
mod state;

dimwise::dims! { Batch, Seq, Key, Hidden, Head, KvHead, HeadDim, Channel }
