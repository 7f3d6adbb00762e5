//! Kernels that users write.

use super::{
    Cuda,
    runtime::{Grid, Kernel},
};
use crate::{
    backend::{AnyDevice, Array, Device},
    base::{DType, Element, Error, Result, ensure},
};
use smallvec::SmallVec;
use std::fmt;

/// What CUDA allows along x, y and z, on every GPU.
const MOST_BLOCKS: [usize; 3] = [i32::MAX as usize, 65_535, 65_535];
const MOST_THREADS: [usize; 3] = [1024, 1024, 64];

/// A kernel of your own, in CUDA C++, compiled for one device.
///
/// To give it a gradient, launch it in a [`CustomOp`](crate::autograd::CustomOp), as the
/// [guide to CUDA](crate::guide::cuda) shows.
///
/// ```
/// # use dimwise::{cuda::CudaKernel, prelude::*};
/// # let Ok(gpu) = Cuda::new(0) else { return Ok(()) };
/// let source = r#"extern "C" __global__ void scale(float* x, float factor) { x[threadIdx.x] *= factor; }"#;
/// let scale = CudaKernel::new(&gpu, source, "scale")?;
/// let mut x = tensor![1.0, 2.0, 3.0].to(&gpu);
/// // SAFETY: there is one thread for each element.
/// unsafe { scale.grid([1, 1, 1], [3, 1, 1]).output(&mut x, F32).value(10.0f32).launch() }?;
/// assert_eq!(x.to_vec::<f32>()?, [10.0, 20.0, 30.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone)]
pub struct CudaKernel {
    device: Cuda,
    kernel: &'static Kernel,
}

/// One launch of a [`CudaKernel`], whose arguments are given in the order of its parameters.
///
/// [`CudaKernel::grid`] starts it, and [`CudaLaunch::launch`] checks and queues it.
#[must_use = "nothing runs until `launch` is called"]
pub struct CudaLaunch<'a> {
    kernel: &'a CudaKernel,
    blocks: [usize; 3],
    threads: [usize; 3],
    shared_bytes: usize,
    arguments: Vec<Argument<'a>>,
}

/// What a [`CudaLaunch`] takes a pointer to: a [`Tensor`](crate::Tensor) or a [`DynTensor`](crate::DynTensor).
#[expect(private_bounds, reason = "the bound seals the trait, and hides its methods")]
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a tensor",
    note = "pass a number with `value`, and a `Param` as `&*param`"
)]
pub trait CudaTensor: KernelOperand {}

/// The part of a launch that belongs to the layers which know what a tensor is.
pub(crate) trait KernelOperand: 'static {
    /// Refuses a tensor that is elsewhere, has another precision, or would lose its gradient.
    fn check(&self, device: &AnyDevice, dtype: DType) -> Result<()>;

    /// The elements, contiguous. They may have faulted.
    fn readable(&self) -> Result<Array>;

    /// As [`KernelOperand::readable`], in memory that no other tensor sees.
    fn writable(&mut self) -> Result<Array>;

    /// Notes that the elements have changed, or that they are lost.
    fn written(&mut self, fault: Option<&Error>);
}

enum Argument<'a> {
    Input(&'a dyn KernelOperand, DType),
    Output(&'a mut (dyn KernelOperand + 'static), DType),
    Value(SmallVec<[u8; 8]>),
}

impl CudaKernel {
    /// Compiles `source`, and finds the kernel `name` in it, which must be `extern "C" __global__`.
    ///
    /// NVRTC compiles it as C++17, with no headers. Each distinct source is compiled once, is cached on disk, and stays
    /// loaded while the process lives.
    ///
    /// ```
    /// # use dimwise::{Cuda, cuda::CudaKernel};
    /// # let Ok(gpu) = Cuda::new(0) else { return Ok(()) };
    /// let error = CudaKernel::new(&gpu, r#"extern "C" __global__ void f() { typo(); }"#, "f").unwrap_err();
    /// assert!(error.to_string().contains("typo"));
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the source does not compile, with the compiler's log, or has no such kernel.
    pub fn new(device: &Cuda, source: &str, name: &str) -> Result<CudaKernel> {
        let kernel =
            device.stream.gpu.kernel_of_source(source, name).map_err(|error| error.in_op("CudaKernel::new"))?;
        Ok(CudaKernel { device: device.clone(), kernel })
    }

    /// Starts a launch with this many blocks, and threads in each, along x, y and z. With no blocks, nothing will run.
    pub fn grid(&self, blocks: [usize; 3], threads: [usize; 3]) -> CudaLaunch<'_> {
        CudaLaunch { kernel: self, blocks, threads, shared_bytes: 0, arguments: Vec::new() }
    }
}

impl<'a> CudaLaunch<'a> {
    /// A pointer to the elements of a tensor that the kernel only reads, in row-major order.
    ///
    /// `dtype` is what the kernel takes them to be. A tensor that is not contiguous is copied first.
    pub fn input(mut self, tensor: &'a impl CudaTensor, dtype: impl Into<DType>) -> Self {
        self.arguments.push(Argument::Input(tensor, dtype.into()));
        self
    }

    /// A pointer to the elements of a tensor that the kernel may read and write, in row-major order.
    ///
    /// `dtype` is what the kernel takes them to be. A tensor that is not contiguous, or shares its memory, gets a copy
    /// of its own first, so no other tensor changes.
    pub fn output(mut self, tensor: &'a mut impl CudaTensor, dtype: impl Into<DType>) -> Self {
        self.arguments.push(Argument::Output(tensor, dtype.into()));
        self
    }

    /// A number, of the parameter's own type: `f32` for `float`, `i32` for `int`, `i64` for `long long` and so on.
    pub fn value(mut self, value: impl Element) -> Self {
        self.arguments.push(Argument::Value(bytemuck::bytes_of(&value).into()));
        self
    }

    /// Gives each block this much dynamic shared memory. It may be more than 48 KiB, up to what the GPU has.
    pub fn shared_bytes(mut self, bytes: usize) -> Self {
        self.shared_bytes = bytes;
        self
    }

    /// Queues the kernel, and does not wait for it.
    ///
    /// If a tensor depends on a fault or a bad index, or the driver refuses the launch, each read of an output fails.
    ///
    /// # Errors
    /// If the arguments differ from the parameters in number or size, there is no output, or the grid is beyond CUDA's
    /// limits. If a tensor is on another device or has another precision. If a tensor is tracked while gradients are
    /// recorded, since it would get none. The outputs then keep their values.
    ///
    /// # Safety
    /// With this grid and these arguments, the kernel must
    /// - take a pointer for each tensor and a number for each value, since only their sizes can be checked;
    /// - touch no global memory but its own variables and the tensors' elements, which are aligned only as one is;
    /// - write to no input, and leave only 0 or 1 in a `Bool` output.
    ///
    /// After an illegal access, CUDA fails every call until the process ends.
    pub unsafe fn launch(mut self) -> Result<()> {
        let grid = self.checked_grid().map_err(|error| error.in_op("CudaLaunch::launch"))?;
        if self.blocks.contains(&0) {
            return Ok(());
        }
        // SAFETY: the caller vouches for the kernel.
        let fault = unsafe { self.queue(grid) }.err();
        for argument in &mut self.arguments {
            if let Argument::Output(tensor, _) = argument {
                tensor.written(fault.as_ref());
            }
        }
        Ok(())
    }

    /// Checks all that can be known before anything changes.
    fn checked_grid(&self) -> Result<Grid> {
        let CudaLaunch { kernel: CudaKernel { device, kernel }, blocks, threads, shared_bytes, .. } = *self;
        let (name, taken, given) = (&kernel.name, kernel.parameters.len(), self.arguments.len());
        ensure!(given == taken, Value, "the kernel `{name}` takes {taken} arguments, but was given {given}");
        for (number, (argument, &taken)) in (1..).zip(self.arguments.iter().zip(&kernel.parameters)) {
            argument.check(&device.to_any(), taken).map_err(|cause| {
                Error::new(cause.kind(), format!("argument {number} of the kernel `{name}` {cause}"))
            })?;
        }
        let has_output = self.arguments.iter().any(|argument| matches!(argument, Argument::Output(..)));
        ensure!(has_output, Value, "the kernel `{name}` was given no output. Pass what it writes with `output`.");

        let is_within = |sizes: [usize; 3], most: [usize; 3]| sizes.iter().zip(most).all(|(&size, most)| size <= most);
        ensure!(is_within(blocks, MOST_BLOCKS), Value, "a grid has at most {MOST_BLOCKS:?} blocks, not {blocks:?}");
        ensure!(
            is_within(threads, MOST_THREADS) && (1..=MOST_THREADS[0]).contains(&threads.iter().product()),
            Value,
            "a block has 1 to 1024 threads in all, and at most 64 along z, not {threads:?}"
        );
        let most = device.stream.gpu.shared_bytes;
        ensure!(shared_bytes <= most, Value, "a block has at most {most} bytes of shared memory, not {shared_bytes}");
        let [blocks, threads] = [blocks, threads].map(|sizes| sizes.map(|size| size as u32));
        Ok(Grid { blocks, threads, shared_bytes })
    }

    /// # Safety
    /// As for [`CudaLaunch::launch`].
    unsafe fn queue(&mut self, grid: Grid) -> Result<()> {
        let mut arrays = Vec::new();
        for argument in &mut self.arguments {
            match argument {
                Argument::Input(tensor, _) => arrays.push(tensor.readable()?),
                Argument::Output(tensor, _) => arrays.push(tensor.writable()?),
                Argument::Value(_) => {}
            }
        }
        if let Some(fault) = arrays.iter().find_map(|array| array.buffer.fault()) {
            return Err(fault.clone());
        }
        let (mut launch, mut arrays) = (self.kernel.device.stream.launch(self.kernel.kernel), arrays.iter());
        for argument in &self.arguments {
            match argument {
                Argument::Input(..) => launch.reads(arrays.next()),
                Argument::Output(..) => launch.writes(arrays.next()),
                Argument::Value(bytes) => launch.bytes(bytes, bytes.len()),
            };
        }
        // SAFETY: the caller vouches for the kernel, and nothing else can see an output's memory.
        unsafe { launch.run(grid) }
    }
}

impl Argument<'_> {
    /// A message goes on from the argument's number. `taken` is the size of the parameter.
    fn check(&self, device: &AnyDevice, taken: usize) -> Result<()> {
        let (tensor, dtype): (&dyn KernelOperand, _) = match self {
            Argument::Input(tensor, dtype) => (*tensor, *dtype),
            Argument::Output(tensor, dtype) => (&**tensor, *dtype),
            Argument::Value(bytes) => {
                let given = bytes.len();
                ensure!(given == taken, Value, "takes {taken} bytes, but was given a number of {given}");
                return Ok(());
            }
        };
        ensure!(taken == size_of::<u64>(), Value, "takes {taken} bytes, so it is not a pointer to a tensor");
        tensor.check(device, dtype)
    }
}

impl fmt::Debug for CudaKernel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "CudaKernel({} on {:?})", self.kernel.name, self.device)
    }
}

impl fmt::Debug for CudaLaunch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let CudaLaunch { kernel, blocks, threads, .. } = self;
        write!(f, "CudaLaunch({kernel:?}, {blocks:?} blocks of {threads:?} threads)")
    }
}
