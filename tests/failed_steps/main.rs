//! A failure never spreads into a model, on `Cpu` and `Lazy`. `tests/cuda` runs the same sweep on a GPU.
//!
//! This is a binary of its own because it replaces the allocator.

mod sweep;

use dimwise::nn::{AnyParam, Buffer, Linear, Param};
use dimwise::{Result, autograd::Gradients, prelude::*};
use std::alloc::{GlobalAlloc, Layout, System};
use std::{cell::Cell, ops::Range};
use sweep::{Setting, Shortage};

thread_local! {
    /// How many tensors have asked for memory, and which of them get none.
    static PLAN: Cell<(u64, u64, u64)> = const { Cell::new((0, 0, 0)) };
}

struct Refusing;

// SAFETY: it is the system's allocator, except that it sometimes gives null.
unsafe impl GlobalAlloc for Refusing {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promises are passed on.
        unsafe { System.alloc(layout) }
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // Tensors start on a cache line.
        if layout.align() == 64 {
            let (asked, first, end) = PLAN.get();
            PLAN.set((asked + 1, first, end));
            if (first..end).contains(&asked) {
                return std::ptr::null_mut();
            }
        }
        // SAFETY: as above.
        unsafe { System.alloc_zeroed(layout) }
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(start, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Refusing = Refusing;

fn refuse(allocations: Range<u64>) {
    Cpu::set_pool_cap(0);
    PLAN.set((0, allocations.start, allocations.end));
}

/// The pool asks twice for each block.
const SHORTAGE: Shortage = Shortage {
    begin: |granted, is_lasting| refuse(granted..if is_lasting { u64::MAX } else { granted + 2 }),
    end: || {
        let (asked, first, _) = PLAN.take();
        asked > first
    },
};

fn with_no_memory<T>(body: impl FnOnce() -> T) -> T {
    refuse(0..u64::MAX);
    let result = body();
    assert!((SHORTAGE.end)(), "nothing asked for memory");
    result
}

fn sweep_all(device: &impl Device) -> Result<()> {
    for (precision, earlier_steps, is_saving) in [(F32, 0, false), (F32, 2, false), (F32, 1, true), (BF16, 1, true)] {
        let setting = Setting { precision, earlier_steps, is_saving };
        sweep::with_bad_indices(setting, device)?;
        for is_lasting in [false, true] {
            sweep::without_memory(setting, is_lasting, &SHORTAGE, device)?;
        }
    }
    Ok(())
}

#[test]
fn a_step_on_the_cpu_is_whole_or_not_at_all() -> Result<()> {
    sweep_all(&Cpu)
}

#[test]
fn a_lazy_step_is_whole_or_not_at_all() -> Result<()> {
    sweep_all(&Lazy::new(Cpu))
}

fn ones<Dev: Device>(device: &Dev) -> Tensor<Float, (Dyn,), Dev> {
    Float::ones((Dyn(100),), device)
}

#[test]
fn an_update_of_ones_own_keeps_the_weight() -> Result<()> {
    for device in [Cpu.to_any(), Lazy::new(Cpu).to_any()] {
        let (mut param, mut leaf) = (Param::new(ones(&device)), Param::new(ones(&device)).to_tensor());
        let buffer = Buffer::new(ones(&device));
        with_no_memory(|| {
            assert!(param.update(&mut |weight| weight.sub_(weight.sign()?)).is_err());
            assert!(param.load((&param * 2.0).into_dyn()).is_err());
            assert!(leaf.update_leaf(|values| values * 2.0).is_err());
            buffer.set(buffer.get() * 2.0);
        });
        for kept in [param.to_tensor(), leaf, buffer.get()] {
            assert_close!(kept, ones(&device));
        }
    }
    Ok(())
}

#[test]
fn a_move_or_a_conversion_can_be_tried_again() -> Result<()> {
    let mut layer = Linear::new(Dyn(100), Dyn(100), &mut Rng::new(0), &Cpu);
    let expected = layer.weight.to_vec::<f32>()?;
    with_no_memory(|| layer.set_dtype(F64));
    assert!(layer.weight.eval().is_err());
    layer.set_dtype(F32);
    assert_eq!(layer.weight.to_vec::<f32>()?, expected);

    let moved = with_no_memory(move || layer.to(&Lazy::new(Cpu)));
    assert!(moved.weight.eval().is_err());
    assert_eq!(moved.to(&Cpu).weight.to_vec::<f32>()?, expected);
    Ok(())
}

#[test]
fn a_micro_batch_that_fails_leaves_the_sums() -> Result<()> {
    let device = Lazy::new(Cpu);
    let (weight, mut total) = (Param::new(ones(&device)), Gradients::new());
    for index in [3, 100, 3] {
        let picked = weight.index_select(Last, &Int::full((Dyn(1),), index, &device))?;
        assert_eq!(total.accumulate(picked.sum_all().backward()?).is_ok(), index == 3);
    }
    assert_eq!(total.get(&weight).unwrap().sum_all().item::<f32>()?, 2.0);
    Ok(())
}

#[test]
fn values_from_before_a_failure_do_not_undo_a_later_write() -> Result<()> {
    let mut weight = Param::new(ones(&Cpu));
    with_no_memory(|| weight.set_dtype(F64));
    weight.update(&mut |values| {
        *values = DynTensor::zeros(&[100], F64, &Cpu)?;
        Ok(())
    })?;
    weight.set_dtype(F32);
    assert_eq!(weight.sum_all().item::<f32>()?, 0.0);
    Ok(())
}

#[test]
fn quantized_weights_outlast_a_batch_that_fails() -> Result<()> {
    let device = Lazy::new(Cpu);
    let mut layer = Linear::new(Dyn(256), Dyn(64), &mut Rng::new(0), &device);
    layer.quantize(Scheme::Q4)?;
    let x = Float::ones((Dyn(256),), &device);
    x.eval()?;
    assert!(with_no_memory(|| layer.forward(&x).eval()).is_err());
    layer.forward(&x).eval()
}

#[test]
fn a_move_of_quantized_weights_can_be_tried_again() -> Result<()> {
    let mut layer = Linear::new(Dyn(256), Dyn(64), &mut Rng::new(0), &Cpu);
    layer.quantize(Scheme::Q4)?;
    let expected = layer.weight.to_vec::<f32>()?;
    let moved = with_no_memory(move || layer.to(&Lazy::new(Cpu)));
    assert!(moved.weight.eval().is_err());
    let moved_again = with_no_memory(move || moved.clone().to(&Lazy::new(Cpu)));
    assert!(moved_again.weight.eval().is_err());
    let back = moved_again.to(&Cpu);
    assert!(back.weight.quantized().is_some());
    assert_eq!(back.weight.to_vec::<f32>()?, expected);
    Ok(())
}
