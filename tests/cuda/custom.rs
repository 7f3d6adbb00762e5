//! Kernels that a user writes.

use crate::{compare::*, stand_in};
use dimwise::{
    DType, ErrorKind, Result,
    autograd::{CustomOp, gradcheck},
    cuda::{CudaKernel, CudaLaunch},
    no_grad,
    prelude::*,
};

const SOURCE: &str = r#"
#define EACH(i) for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < count; i += gridDim.x * blockDim.x)

extern "C" __global__ void add_scaled(const float* x, float factor, float* y, int count) {
    EACH(i) y[i] += factor * x[i];
}
extern "C" __global__ void gate(const double* x, const double* y, double* z, int count) {
    EACH(i) z[i] = sin(x[i]) * y[i];
}
extern "C" __global__ void gate_backward(const double* x, const double* y, const double* dz, double* dx, double* dy,
                                         int count) {
    EACH(i) {
        dx[i] = dz[i] * cos(x[i]) * y[i];
        dy[i] = dz[i] * sin(x[i]);
    }
}
extern "C" __global__ void __launch_bounds__(32) number(long long* places, unsigned char first, bool runs) {
    const int place = ((blockIdx.z * gridDim.y + blockIdx.y) * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
    if (runs) places[place] = first + place;
}
"#;

fn kernel(name: &str) -> CudaKernel {
    CudaKernel::new(&gpu(), SOURCE, name).unwrap()
}

fn small_grid(kernel: &CudaKernel) -> CudaLaunch<'_> {
    kernel.grid([2, 1, 1], [32, 1, 1])
}

/// `y += 2x`, for as many elements as both have.
fn add_twice(x: &DynTensor, y: &mut DynTensor) -> Result<()> {
    let (kernel, count) = (kernel("add_scaled"), x.numel().min(y.numel()) as i32);
    // SAFETY: the kernel touches `count` floats of each.
    unsafe { small_grid(&kernel).input(x, F32).value(2.0f32).output(y, F32).value(count).launch() }
}

fn on_gpu(values: &[f32]) -> DynTensor {
    DynTensor::from_slice(values, &[values.len()], &gpu()).unwrap()
}

#[track_caller]
fn assert_fails<T: std::fmt::Debug>(outcome: Result<T>, kind: ErrorKind, text: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == kind && error.to_string().contains(text), "{:?}: {error}", error.kind());
}

type Matrix = Tensor<Float, (Dyn, Dyn), Cuda>;

struct Gate;

impl CustomOp<(Matrix, Matrix)> for Gate {
    type Output = Matrix;
    const NAME: &str = "gate";

    fn forward(&self, (x, y): &(Matrix, Matrix)) -> Result<Matrix> {
        let (kernel, mut z) = (kernel("gate"), x.zeros_like());
        let launch = small_grid(&kernel).input(x, F64).input(y, F64).output(&mut z, F64).value(x.numel() as i32);
        // SAFETY: the test gives both inputs one shape, and the kernel stays within it.
        unsafe { launch.launch() }?;
        Ok(z)
    }

    fn backward(&self, (x, y): &(Matrix, Matrix), _: &Matrix, dz: &Matrix) -> Result<(Matrix, Matrix)> {
        let (kernel, mut dx) = (kernel("gate_backward"), x.zeros_like());
        let mut dy = dx.clone();
        let launch = small_grid(&kernel).input(x, F64).input(y, F64).input(dz, F64);
        // SAFETY: as above.
        unsafe { launch.output(&mut dx, F64).output(&mut dy, F64).value(x.numel() as i32).launch() }?;
        Ok((dx, dy))
    }
}

#[test]
fn a_custom_op_gives_a_kernel_its_gradient() -> Result<()> {
    let matrix = |seed| Float::from_dyn(sample(&[2, 3], DType::F64, seed).to(&gpu())?, (Dyn(2), Dyn(3)), &gpu());
    let (x, y): (Matrix, Matrix) = (matrix(1)?, matrix(5)?);
    assert_close!(Gate.apply((&x, &y))?, x.sin() * &y);
    gradcheck(|(x, y): &(Matrix, Matrix)| Gate.apply((x, y)), (&x, &y))
}

#[test]
fn views_arrive_in_row_major_order_and_no_alias_changes() -> Result<()> {
    let source = on_gpu(&[1.0, 2.0, 3.0, 4.0]);
    let (mut clone, mut view, mut repeated) = (source.clone(), source.flip(&[0])?, on_gpu(&[5.0]).expand(&[4])?);
    let waits = stand_in::is_present().then(stand_in::waits);
    add_twice(&source, &mut clone)?;
    add_twice(&source.reshape(&[2, 2])?.transpose(0, 1)?, &mut view)?;
    add_twice(&source.narrow(0, 1, 3)?, &mut repeated)?;
    assert_eq!(stand_in::is_present().then(stand_in::waits), waits);
    assert_eq!(clone.to_vec::<f32>()?, [3.0, 6.0, 9.0, 12.0]);
    assert_eq!(view.to_vec::<f32>()?, [6.0, 9.0, 6.0, 9.0]);
    assert_eq!(repeated.to_vec::<f32>()?, [9.0, 11.0, 13.0, 5.0]);
    assert_eq!(source.to_vec::<f32>()?, [1.0, 2.0, 3.0, 4.0]);
    assert_ne!(clone.id(), source.id());
    add_twice(&on_gpu(&[]), &mut on_gpu(&[]))
}

#[test]
fn a_grid_has_three_axes_and_is_checked() -> Result<()> {
    let kernel = kernel("number");
    let run = |blocks, threads, shared_bytes| {
        let mut places = Int::zeros((Dyn(64),), &gpu());
        let launch = kernel.grid(blocks, threads).shared_bytes(shared_bytes).output(&mut places, I64);
        // SAFETY: no grid below that CUDA accepts has more than 64 threads.
        unsafe { launch.value(7u8).value(true).launch() }.map(|()| places.to_vec::<i64>())
    };
    assert_eq!(run([1, 2, 4], [4, 2, 1], 60 << 10)??, (7..71).collect::<Vec<_>>());
    assert_eq!(run([0, 1, 1], [4, 2, 1], 0)??, [0; 64]);
    assert_fails(run([1, 65_536, 1], [1, 1, 1], 0), ErrorKind::Value, "blocks, not [1, 65536, 1]");
    for threads in [[0, 1, 1], [64, 32, 1], [1, 1, 65], [usize::MAX, 2, 1]] {
        assert_fails(run([1, 1, 1], threads, 0), ErrorKind::Value, "a block has 1 to 1024 threads");
    }
    assert_fails(run([1, 1, 1], [1, 1, 1], 1 << 32), ErrorKind::Value, "bytes of shared memory");
    // Only the driver knows of the kernel's own bound.
    assert_fails(run([1, 1, 1], [64, 1, 1], 0)?, ErrorKind::Fault, "the kernel `number`");
    Ok(())
}

#[test]
fn a_bad_source_is_explained() {
    let broken = "extern \"C\" __global__ void f(float* x) { x[0] = missing_name; }";
    assert_fails(CudaKernel::new(&gpu(), broken, "f"), ErrorKind::Value, "missing_name");
    assert_fails(CudaKernel::new(&gpu(), SOURCE, "absent"), ErrorKind::Value, "no kernel `absent`");
}

#[test]
fn wrong_arguments_are_refused() -> Result<()> {
    let (kernel, x, mut y) = (kernel("add_scaled"), on_gpu(&[1.0]), on_gpu(&[5.0]));
    let start = || small_grid(&kernel).input(&x, F32);
    // SAFETY: each of these is refused, and the kernel touches nothing with a count of zero.
    let refuses = |launch: CudaLaunch, text| assert_fails(unsafe { launch.launch() }, ErrorKind::Value, text);
    refuses(start().value(2f32).output(&mut y, F32), "`add_scaled` takes 4 arguments, but was given 3");
    refuses(start().value(2f64).output(&mut y, F32).value(0), "argument 2 of the kernel `add_scaled` takes 4 bytes");
    refuses(start().output(&mut y, F32).value(2f32).value(0), "so it is not a pointer");
    refuses(start().value(2f32).input(&y, F32).value(0), "was given no output");

    assert_fails(add_twice(&x.to_dtype(BF16)?, &mut y), ErrorKind::Kind, "is bf16, but the kernel takes f32");
    for elsewhere in [Cpu.to_any(), gpu().new_stream()?.to_any(), Lazy::new(gpu()).to_any()] {
        assert_fails(add_twice(&x, &mut y.to(&elsewhere)?), ErrorKind::Device, "but the kernel is on cuda:0");
    }
    assert_eq!(y.to_vec::<f32>()?, [5.0]);
    Ok(())
}

#[test]
fn no_gradient_is_cut_silently() -> Result<()> {
    let (mut plain, mut weight) = (on_gpu(&[1.0]), on_gpu(&[5.0]).requires_grad()?);
    assert_fails(add_twice(&weight, &mut plain), ErrorKind::Autograd, "argument 1");
    assert_fails(add_twice(&plain, &mut weight), ErrorKind::Autograd, "argument 3");

    // The value that the tape saved is an alias like any other.
    let (before, loss) = (weight.clone(), weight.mul(&weight)?.sum_all()?);
    no_grad(|| add_twice(&plain, &mut weight))?;
    assert!(weight.is_tracked() && weight.is_leaf() && weight.to_vec::<f32>()? == [7.0]);
    assert_eq!(loss.backward()?.get_dyn(&before).unwrap().to_vec::<f32>()?, [10.0]);
    Ok(())
}

#[test]
fn faults_and_bad_indices_reach_the_outputs() -> Result<()> {
    let x = on_gpu(&[1.0, 2.0]);
    let doubtful = x.index_select(0, &DynTensor::from_slice(&[0i64, 2], &[2], &gpu())?)?;
    let faulted = x.narrow(0, 0, 1)?.expand(&[1 << 45])?.exp()?.narrow(0, 0, 2)?;
    for (input, kind, text) in [(doubtful, ErrorKind::Index, "index 2"), (faulted, ErrorKind::Fault, "out of memory")] {
        let mut y = x.clone();
        add_twice(&input, &mut y)?;
        assert_fails(y.to_vec::<f32>(), kind, text);
    }
    assert_eq!(x.to_vec::<f32>()?, [1.0, 2.0]);
    Ok(())
}
