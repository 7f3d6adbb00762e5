//! The procedural macros of dimwise.
