//! Matrix products and factorisations.

mod product;
