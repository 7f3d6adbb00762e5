//! Devices, and the seam through which the core drives them. No device knows of another.

mod array;
mod choice;
mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod determinism;
mod device;
#[cfg(feature = "linalg")]
mod factor;
mod fast;
#[cfg(feature = "fft")]
mod fourier;
mod input;
mod kernel;
mod lazy;
mod meta;
mod outline;
mod seam;

pub(crate) use array::{Array, Buffer};
pub use cpu::{Cpu, CpuMemory};
pub(crate) use cpu::{bytes_for_weights, out_of_memory};
#[cfg(feature = "cuda")]
pub(crate) use cuda::KernelOperand;
#[cfg(feature = "cuda")]
pub use cuda::{Cuda, CudaKernel, CudaLaunch, CudaMemory, CudaTensor};
pub use determinism::{is_deterministic, set_deterministic};
pub use device::{AnyDevice, Device};
#[cfg(feature = "linalg")]
pub(crate) use factor::{Decomposition, Factorisation, Job};
use fast::FastBackward;
pub(crate) use fast::{ConvGeometry, FastForm, Packing, PoolGeometry, Rotation};
#[cfg(feature = "fft")]
pub(crate) use fourier::{Form, Transform};
use input::{Indexing, Matmul};
pub(crate) use input::{Input, Map, Random};
pub(crate) use kernel::{Code, Combine, Distribution, Kernel, Reduction, Scan};
pub use lazy::{Lazy, LazyStats, Listing};
pub use meta::Meta;
pub(crate) use outline::{InputOutline, Outline, Outlines};
pub(crate) use seam::Backend;
