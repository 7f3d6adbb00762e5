//! einsum, the einops family and `dot_general`.

mod expansions;
mod typed;
mod untyped;
