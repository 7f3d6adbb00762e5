//! What runs, and what is allocated.

use super::uploaded;
use dimwise::{DType, Result, inspect::LazyStats, prelude::*};

/// Asserts that `build` gives the eager values, and says what evaluating it took.
#[track_caller]
fn cost_of(build: impl Fn(&AnyDevice) -> Result<DynTensor>) -> LazyStats {
    let device = Lazy::new(Cpu);
    let result = build(&device.to_any()).unwrap();
    assert_eq!(device.stats().kernels_run, 0);
    result.eval().unwrap();
    let stats = device.stats();
    assert_close!(result.to(&Cpu).unwrap(), build(&Cpu.to_any()).unwrap());
    stats
}

#[test]
fn a_chain_of_operators_is_one_kernel_with_one_buffer() {
    fn chain<Dev: Device>(device: &Dev) -> Tensor<Float, Rank1, Dev> {
        let [a, b, c] = [1, 2, 3].map(|seed| Float::randn((Dyn(5000),), &mut Rng::new(seed), device));
        eval!(a, b, c).unwrap();
        ((&a * &b + &c).relu() * &a - &b) * &c
    }
    let device = Lazy::new(Cpu);
    let result = chain(&device);
    let before = device.stats();
    assert_eq!(result.to_vec::<f32>().unwrap(), chain(&Cpu).to_vec::<f32>().unwrap());
    assert_eq!(device.stats().kernels_run - before.kernels_run, 1);
    // The result takes the place of an operand that nothing holds any more.
    assert_eq!(device.stats().buffers_allocated, before.buffers_allocated);

    let [a, b, c] = [1, 2, 3].map(|seed| uploaded(&[5000], seed, &device));
    let chain = || a.mul(&b)?.add(&c)?.relu()?.mul(&a)?.sub(&b)?.mul(&c);
    let before = device.stats();
    chain().unwrap().eval().unwrap();
    let after = device.stats();
    assert_eq!((after.kernels_run - before.kernels_run, after.buffers_allocated - before.buffers_allocated), (1, 1));
}

#[test]
fn chains_fuse_through_views_and_into_reductions() {
    let stats = cost_of(|device| {
        let shifted = uploaded(&[6, 8], 1, device).add(uploaded(&[8], 2, device))?.exp()?;
        shifted.t()?.flip(&[0])?.narrow(1, 1, 4)?.reshape(&[2, 4, 4])?.square()?.sum(&[-1])
    });
    assert_eq!((stats.kernels_run, stats.buffers_allocated), (1, 1));
}

#[test]
fn what_is_broadcast_is_computed_once() {
    let stats = cost_of(|device| uploaded(&[6, 8], 1, device).mul(uploaded(&[8], 2, device).exp()?));
    assert_eq!(stats.kernels_run, 2);
}

#[test]
fn a_held_intermediate_is_a_second_result_of_the_kernel() -> Result<()> {
    let device = Lazy::new(Cpu);
    let middle = uploaded(&[3, 4], 1, &device).exp()?;
    let last = middle.t()?.add(1.0)?;
    last.eval()?;
    assert_eq!(middle.to_vec::<f32>()?, uploaded(&[3, 4], 1, &Cpu).exp()?.to_vec::<f32>()?);
    assert_eq!(device.stats().kernels_run, 1);
    Ok(())
}

#[test]
fn fused_intermediates_are_rounded_and_wrapped() -> Result<()> {
    for dtype in [DType::F16, DType::BF16, DType::U8, DType::I32] {
        let chain = |device: &AnyDevice| {
            let x = DynTensor::arange(200, dtype, &Cpu)?.to(device)?;
            let large = if dtype == DType::I32 { 1 << 20 } else { 1 };
            x.mul(&x)?.mul(large)?.add(3)?.sub(&x)?.maximum(&x)
        };
        let device = Lazy::new(Cpu);
        let result = chain(&device.to_any())?;
        assert_eq!(result.to_bytes()?, chain(&Cpu.to_any())?.to_bytes()?, "{dtype}");
        assert_eq!(device.stats().kernels_run, 1);
    }
    Ok(())
}

#[test]
fn only_what_is_asked_for_runs_and_only_once() -> Result<()> {
    let device = Lazy::new(Cpu);
    let x = uploaded(&[4, 4], 1, &device);
    drop(x.cumsum(0)?);
    let (first, again, unasked) = (x.matmul(&x)?, x.matmul(&x)?, x.cumsum(1)?);
    eval!(first, again)?;
    assert_eq!((device.stats().kernels_run, device.stats().calls_pending), (1, 1));
    device.synchronize()?;
    unasked.eval()?;
    assert_eq!((device.stats().kernels_run, device.stats().calls_pending), (2, 0));
    Ok(())
}

#[test]
fn a_write_to_one_of_two_merged_results_leaves_the_other() -> Result<()> {
    let device = Lazy::new(Cpu);
    let zeros = DynTensor::zeros(&[3], F32, &device)?;
    let (mut first, second) = (zeros.exp()?, zeros.exp()?);
    first.slice_assign(&s![0], 5.0)?;
    assert_eq!((first.to_vec::<f32>()?, second.to_vec::<f32>()?), (vec![5.0, 1.0, 1.0], vec![1.0; 3]));
    assert_eq!(device.stats().copies, 1);
    Ok(())
}

#[test]
fn appends_and_updates_copy_nothing() -> Result<()> {
    let device = Lazy::new(Cpu);
    let (mut cache, mut total) = (uploaded(&[16, 4], 1, &device), uploaded(&[4, 4], 2, &device));
    let row = uploaded(&[1, 4], 3, &device);
    cache.append_(&row, 0)?;
    cache.eval()?;
    let before = device.stats();
    for step in 0..10 {
        cache.append_(&row.mul(step)?, 0)?;
        total.addmm_(&cache.t()?, &cache, 1.0, 0.5)?;
        total.mul_(0.5)?;
        total.eval()?;
    }
    assert_eq!((device.stats().buffers_allocated, device.stats().copies), (before.buffers_allocated, 0));
    assert_close!(cache.narrow(0, 26, 1)?, row.mul(9)?);
    Ok(())
}

#[test]
fn fast_forms_wait_and_then_reach_their_kernels() {
    let image = |seed, device: &AnyDevice| uploaded(&[2, 2, 4, 4], seed, device);
    let forms: [fn(&DynTensor, &DynTensor) -> Result<DynTensor>; 4] = [
        |x, _| x.softmax(-1),
        |x, _| x.layer_norm(None, None, 1e-5),
        |x, other| x.scaled_dot_product_attention(other, other, AttentionOptions::new().causal()),
        |x, other| x.conv2d(other, None, ConvOptions::new()),
    ];
    // The gradient of a convolution needs nothing from its forward pass, which then does not run.
    for (form, kernels) in forms.into_iter().zip([2, 2, 2, 1]) {
        let stats = cost_of(|device| form(&image(1, device).requires_grad()?, &image(2, device)));
        assert_eq!((stats.kernels_run, stats.copies), (1, 0));
        let stats = cost_of(|device| {
            let x = image(1, device).requires_grad()?;
            let result = form(&x, &image(2, device))?;
            let gradients = result.backward_with(&uploaded(result.shape(), 3, device))?;
            Ok(gradients.get_dyn(&x).unwrap().clone())
        });
        assert_eq!((stats.kernels_run, stats.copies), (kernels, 0));
    }
}

#[test]
fn a_factorisation_runs_on_the_inner_device() -> Result<()> {
    let device = Lazy::new(Cpu);
    let (packed, _) = uploaded(&[3, 3], 1, &device).lu_factor()?;
    // The other two are the check for a singular matrix.
    assert_eq!(device.stats().kernels_run, 3);
    assert_close!(packed.to(&Cpu)?, uploaded(&[3, 3], 1, &Cpu).lu_factor()?.0);
    Ok(())
}

#[test]
fn the_graph_and_the_plan_can_be_seen() -> Result<()> {
    let device = Lazy::new(Cpu);
    let x = uploaded(&[2, 3], 1, &device);
    let _total = x.mul(2.0)?.exp()?.sum(&[1])?;
    let calls = "%1: f32[2, 3] = map{mul}(%0, 2.0)\n%2: f32[2, 3] = map{exp}(%1)\n%3: f32[2, 1] = sum(%2)\n";
    assert_eq!(device.pending().to_string(), calls);
    assert_eq!(device.plan().to_string(), "%3: f32[2, 1] = sum{mul exp}(%0, 2.0)\n");
    assert!(device.pending().to_graphviz().contains("call1 -> call2;"));
    assert!(device.plan().to_graphviz().contains("value0 -> call0;"));
    assert_eq!(device.stats().kernels_run, 0);
    Ok(())
}
