//! Seeds, failures, caps and threads.

use super::uploaded;
use dimwise::{ErrorKind, Result, prelude::*};
use std::thread;

#[test]
fn a_seed_gives_the_eager_numbers_in_any_order_of_reading() -> Result<()> {
    let draws = |device: &AnyDevice| -> Result<_> {
        let mut rng = Rng::new(7);
        let normal = DynTensor::randn(&[50], F32, &mut rng, device)?;
        drop(DynTensor::rand(&[9], F32, &mut rng, device)?);
        let (dropped, order) = (normal.dropout(0.5, &mut rng)?, DynTensor::randperm(20, &mut rng, device)?);
        Ok([order.to_bytes()?, dropped.to_bytes()?, normal.to_bytes()?])
    };
    assert_eq!(draws(&Lazy::new(Cpu).to_any())?, draws(&Cpu.to_any())?);
    Ok(())
}

#[test]
fn a_bad_index_fails_every_read_that_depends_on_it_and_no_other() -> Result<()> {
    let device = Lazy::new(Cpu);
    let table = uploaded(&[3], 1, &device);
    let sound = table.exp()?;
    let spoilt = table.index_select(0, &DynTensor::from_slice(&[0_i64, 7, 1], &[3], &device)?)?.add(&sound)?;
    for error in [spoilt.eval().unwrap_err(), spoilt.to_bytes().unwrap_err(), spoilt.sum_all()?.eval().unwrap_err()] {
        assert_eq!(error.kind(), ErrorKind::Index);
        assert!(error.to_string().contains("gather failed when it ran: index 7 is out of range"), "{error}");
    }
    assert_close!(sound.log()?, table);
    Ok(())
}

#[test]
fn a_lack_of_memory_comes_from_the_read() -> Result<()> {
    let device = Lazy::new(Cpu);
    let vast = DynTensor::zeros(&[1 << 30, 1 << 30], F32, &device)?;
    assert_eq!(device.synchronize().unwrap_err().kind(), ErrorKind::Fault);
    assert_eq!(vast.eval().unwrap_err().kind(), ErrorKind::Fault);
    assert_eq!(DynTensor::ones(&[2], F32, &device)?.to_vec::<f32>()?, [1.0; 2]);
    Ok(())
}

#[test]
fn a_wrong_shape_or_stream_is_reported_at_once() {
    let device = Lazy::new(Cpu);
    let x = uploaded(&[3], 1, &device);
    assert_eq!(x.add(uploaded(&[4], 1, &device)).unwrap_err().kind(), ErrorKind::Shape);
    assert_eq!(x.add(uploaded(&[3], 1, &Lazy::new(Cpu))).unwrap_err().kind(), ErrorKind::Device);
}

#[test]
fn a_loop_that_never_reads_stays_bounded() -> Result<()> {
    let device = Lazy::new(Cpu);
    let mut count = DynTensor::zeros(&[2], I64, &device)?;
    for _ in 0..200_000 {
        count.add_(1)?;
        assert!(device.stats().calls_pending <= 8192);
    }
    assert_eq!(count.to_vec::<i64>()?, [200_000; 2]);
    let stats = device.stats();
    assert!(stats.plans_made <= 3 && stats.kernels_run < 10_000 && stats.buffers_allocated == 1, "{stats:?}");
    Ok(())
}

#[test]
fn the_cache_forgets_its_oldest_plans() -> Result<()> {
    let device = Lazy::new(Cpu);
    for len in (1..=300).chain([300, 1]) {
        DynTensor::ones(&[len], F32, &device)?.eval()?;
    }
    assert_eq!((device.stats().plans_made, device.stats().plans_reused), (301, 1));
    Ok(())
}

#[test]
fn threads_may_have_their_own_streams_or_share_one() {
    let count_to = |goal: i64, device: &Lazy<Cpu>| {
        let mut count = Int::zeros((Dyn(4),), device);
        for step in 1..=goal {
            count += 1;
            if step % 7 == 0 {
                assert_eq!(count.to_vec::<i64>().unwrap(), [step; 4]);
            }
        }
        assert_eq!(count.device(), *device);
    };
    let (own, shared) = (Lazy::new(Cpu), Lazy::new(Cpu));
    thread::scope(|scope| {
        for device in [&own, &shared, &shared] {
            scope.spawn(move || count_to(700, device));
        }
    });
    assert_eq!(own.stats().kernels_run, 100);
}

#[test]
fn it_wraps_any_device_and_eval_is_harmless_on_all() -> Result<()> {
    let nested = Lazy::new(Lazy::new(Cpu));
    let chances = uploaded(&[2, 3], 1, &nested).softmax(-1)?;
    let (shapes, eager) = (Float::ones((Dyn(3),), &Lazy::new(Meta)).exp(), uploaded(&[2, 3], 1, &Cpu).softmax(-1)?);
    eval!(chances, shapes, eager, Float::ones((Dyn(3),), &Meta))?;
    assert_eq!(nested.inner().stats().kernels_run, 1);
    assert_close!(chances.to(&Cpu)?, eager);
    Ok(())
}
