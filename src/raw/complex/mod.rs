//! Complex tensors. Each is a pair of `Float` tensors, its planes, so devices, the tape and the transforms see only those.
//!
//! The gradient of a real loss by each plane then makes up PyTorch's gradient by the complex tensor.

mod ops;
mod planes;
mod products;
