//! Elementwise computation: a table of scalar primitives, straight-line programs over them, and their derivatives.
//!
//! An elementwise op is a Rust function over [`Sym`]s. It is traced once into a [`Program`], which every device can
//! run and whose derivative is another program.

mod builder;
mod complex;
mod composite;
mod derivative;
mod graph;
mod interned;
mod primitive;
mod program;
mod slopes;
mod sym;

pub(crate) use builder::ProgramBuilder;
pub(crate) use composite::{Composite, composite};
pub(crate) use derivative::{Derivative, Mask, Source};
pub(crate) use primitive::{CpuRoutine, Primitive};
pub(crate) use program::{Program, Step};
pub(crate) use slopes::winnings;
pub(crate) use sym::{Sym, Term};
