//! Tensors whose kind, rank, axes and device are checked at compile time.
