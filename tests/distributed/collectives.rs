//! Each collective, against what one process computes from all the ranks' operands.

use crate::job::Job;
use dimwise::distributed::{All, Any, Max, Mean, Min, Sum, World};
use dimwise::{Result, prelude::*};
use std::{env, num::NonZero, thread};

dims! { Rank, Row, Column }

/// Every rank's operand, as whole numbers that any precision holds. A rank's own is a strided view.
fn operands<Dev: Device>(
    world: &World,
    rows: usize,
    columns: usize,
    device: &Dev,
) -> Tensor<Int, (Rank, Row, Column), Dev> {
    let all = Int::randint((Column(columns), Row(rows), Rank(world.size())), 0..50, &mut Rng::new(0), device);
    rearrange!("c r n -> n r c", all)
}

macro_rules! assert_same {
    ($found:expr, $expected:expr) => {{
        let (found, expected) = ($found.into_dyn(), $expected.into_dyn());
        assert_eq!((found.dtype(), found.shape()), (expected.dtype(), expected.shape()));
        assert!(
            found.device() == expected.device() && found.to_bytes()? == expected.to_bytes()?,
            "{found}\n{expected}"
        );
    }};
}

fn check_moves<K: Kind, Dev: Device>(world: &World, all: &Tensor<K, (Rank, Row, Column), Dev>) -> Result<()> {
    let (own, last) = (all.slice(s![world.rank()]), world.size() - 1);
    assert_same!(world.broadcast(&own, last)?, all.slice(s![last]));

    let whole = all.slice(s![0]);
    let (rows, columns) = (world.share_of(whole.size(Row)), world.share_of(whole.size(Column)));
    assert_same!(world.all_gather(&whole.narrow(Row, rows.start, rows.len()), Row)?, whole.clone());
    assert_same!(world.all_gather(&whole.narrow(Column, columns.start, columns.len()), Column)?, whole);
    Ok(())
}

fn check_every_precision<Dev: Device>(world: &World, rows: usize, columns: usize, device: &Dev) -> Result<()> {
    let (numbers, rank, share) = (operands(world, rows, columns, device), world.rank(), world.share_of(columns));
    macro_rules! check_reductions {
        ($all:ident: $($reduction:ident $method:ident),*) => {$(
            let (own, expected) = ($all.slice(s![rank]), $all.$method(Rank));
            assert_same!(world.all_reduce(&own, $reduction)?, expected.clone());
            assert_same!(world.reduce_scatter(&own, Column, $reduction)?, expected.narrow(Column, share.start, share.len()));
        )*};
    }
    for precision in [F64, F32, F16, BF16] {
        let all = (numbers.to_float() - 25.0).to_dtype(precision);
        check_moves(world, &all)?;
        check_reductions!(all: Sum sum, Max amax, Min amin);
        assert_close!(world.all_reduce(&all.slice(s![rank]), Mean)?, all.mean(Rank));
    }
    for precision in [C128, C64] {
        let all = Complex::new(&numbers.to_float(), &(7.0 - numbers.to_float())).to_dtype(precision);
        check_moves(world, &all)?;
        check_reductions!(all: Sum sum);
        assert_close!(world.all_reduce(&all.slice(s![rank]), Mean)?, all.mean(Rank));
    }
    for precision in [I64, I32, U32, U8] {
        // Negative values wrap to large ones where there is no sign.
        let all = (&numbers - 25).to_dtype(precision);
        check_moves(world, &all)?;
        check_reductions!(all: Sum sum, Max amax, Min amin);
    }
    let all = numbers.gt(25);
    check_moves(world, &all)?;
    check_reductions!(all: Any any, All all);
    Ok(())
}

#[test]
fn every_precision_works_in_even_uneven_and_empty_shares() {
    let job = Job::of(|world, _| {
        for (rows, columns) in [(6, 12), (2, 7), (3, 1), (0, 4), (4, 0)] {
            check_every_precision(world, rows, columns, &Cpu)?;
        }
        check_every_precision(world, 2, 7, &Lazy::new(Cpu))?;
        assert_eq!(world.all_reduce(&Float::ones((), &Cpu), Sum)?.item::<f64>()?, world.size() as f64);
        let stacked: Tensor<Int, (Dyn, Const<2>)> = world.all_gather(&tensor![[1, 2]], Axis::<0>)?;
        assert_eq!(stacked.to_vec::<i64>()?, [1, 2].repeat(world.size()));
        world.barrier()
    });
    job.succeeds(2);
    job.succeeds(3);
}

#[test]
fn tensors_larger_than_one_message_arrive_whole() {
    Job::of(|world, _| {
        let all = operands(world, 1, 4_500_001, &Cpu).to_float();
        let (own, sum, share) = (all.slice(s![world.rank()]), all.sum(Rank), world.share_of(all.size(Column)));
        assert_same!(world.all_reduce(&own, Sum)?, sum.clone());
        assert_same!(world.reduce_scatter(&own, Column, Sum)?, sum.narrow(Column, share.start, share.len()));
        check_moves(world, &all)
    })
    .succeeds(2);
}

#[test]
fn nan_survives_and_half_precision_is_added_in_f32() {
    Job::of(|world, _| {
        let own = |values: [f32; 3]| Float::full((One,), values[world.rank()], &Cpu);
        for position in 0..3 {
            let mut values = [1.0, f32::INFINITY, f32::NEG_INFINITY];
            values[position] = f32::NAN;
            assert!(world.all_reduce(&own(values), Max)?.item::<f32>()?.is_nan());
            assert!(world.all_reduce(&own(values), Min)?.item::<f32>()?.is_nan());
        }
        assert_eq!(world.all_reduce(&own([60000.0; 3]).to_dtype(F16), Mean)?.item::<f32>()?, 60000.0);
        // In bf16, 256 + 1 is 256.
        for values in [[256.0, 1.0, 1.0], [1.0, 256.0, 1.0], [1.0, 1.0, 256.0]] {
            assert_eq!(world.all_reduce(&own(values).to_dtype(BF16), Sum)?.item::<f32>()?, 258.0);
        }
        Ok(())
    })
    .succeeds(3);
}

#[test]
fn ranks_of_one_host_share_its_cores_unless_told_otherwise() {
    let mut job = Job::of(|world, _| {
        assert_eq!(world.local_rank(), world.rank());
        assert_eq!(Cpu::thread_count().to_string(), env::var("EXPECTED").unwrap());
        Ok(())
    });
    let cores = thread::available_parallelism().map_or(1, NonZero::get);
    for ranks in [2, 3] {
        job.with(&format!("--bind-to none -x EXPECTED={}", (cores / ranks).max(1))).succeeds(ranks);
    }
    job.with(&format!("--bind-to none -x EXPECTED={cores}")).succeeds(1);
    job.with("--bind-to hwthread:overload-allowed -x EXPECTED=1").succeeds(2);
    job.with(&format!("--bind-to none -x RAYON_NUM_THREADS={cores} -x EXPECTED={cores}")).succeeds(2);
}
