//! Picking a device at run time.

use super::{AnyDevice, Cpu, Device, Lazy, Meta};
use crate::base::{Error, Result, error};
use std::str::FromStr;

impl AnyDevice {
    /// GPU 0 if the `cuda` feature is on and that GPU can be used, and otherwise the CPU.
    ///
    /// Nothing else falls back: a GPU that is asked for by name and is missing is an error.
    ///
    /// ```
    /// let device = dimwise::AnyDevice::best_available();
    /// assert!(["cuda:0", "cpu"].contains(&&*device.to_string()));
    /// ```
    pub fn best_available() -> AnyDevice {
        gpu(0).unwrap_or_else(|_| Cpu.to_any())
    }
}

/// Takes `cpu`, `meta`, `cuda`, `cuda:N` or `best`, any of those after `lazy-`, or `lazy` for `lazy-cpu`.
///
/// ```
/// use dimwise::{AnyDevice, Cpu, Device};
/// assert_eq!("cpu".parse::<AnyDevice>()?, Cpu.to_any());
/// assert!("tpu".parse::<AnyDevice>().is_err());
/// # Ok::<(), dimwise::Error>(())
/// ```
impl FromStr for AnyDevice {
    type Err = Error;

    fn from_str(name: &str) -> Result<AnyDevice> {
        let inner = if name == "lazy" { Some("cpu") } else { name.strip_prefix("lazy-") };
        let device = match inner.unwrap_or(name) {
            "cpu" => Cpu.to_any(),
            "meta" => Meta.to_any(),
            "best" => AnyDevice::best_available(),
            "cuda" => gpu(0)?,
            other => gpu(other.strip_prefix("cuda:").and_then(|ordinal| ordinal.parse().ok()).ok_or_else(|| {
                error!(Device, "`{name}` is not a device. Give cpu, lazy, cuda, cuda:N, lazy-cuda, meta or best.")
            })?)?,
        };
        Ok(if inner.is_some() { Lazy::new(device).to_any() } else { device })
    }
}

#[cfg(feature = "cuda")]
fn gpu(ordinal: usize) -> Result<AnyDevice> {
    Ok(super::Cuda::new(ordinal)?.to_any())
}

#[cfg(not(feature = "cuda"))]
fn gpu(ordinal: usize) -> Result<AnyDevice> {
    Err(error!(Device, "cuda:{ordinal} needs dimwise's `cuda` feature. Build with `--features cuda`."))
}
