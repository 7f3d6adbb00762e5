//! The CUDA C++ sources of `dimwise`, as text for NVRTC. This crate is an internal part of it, with no stable API.
