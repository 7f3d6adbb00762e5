//! Matrix products and factorisations.

#[cfg(feature = "linalg")]
mod decompose;
#[cfg(feature = "linalg")]
mod factor;
mod outer;
mod product;
