//! Reading values, and moving them between the host and the devices.

mod checks;
mod eval;
mod host;
#[cfg(feature = "cuda")]
mod kernel_operand;

pub(super) use host::tensor_list;
