//! The parser of einsum and einops patterns that dimwise uses at compile time and at run time.
