//! A program that no launcher started.

use crate::assert_refused;
use dimwise::distributed::{Max, Sum, World};
use dimwise::optim::{Batches, Shard};
use dimwise::{Result, nn::Param, prelude::*};

#[test]
fn it_is_a_world_of_one_as_often_as_it_likes() -> Result<()> {
    let threads = Cpu::thread_count();
    for _ in 0..2 {
        World::run(|world| -> Result<()> {
            assert_eq!((world.rank(), world.size(), Cpu::thread_count()), (0, 1, threads));
            let x = tensor![[1.0, 2.0, 3.0], [4.0, 5.0, 6.0]];
            assert_close!(world.all_reduce(&x, Max)?, x);
            assert_close!(world.broadcast(&x, 0)?, x);
            assert_close!(world.all_gather(&x, Last)?, x);
            assert_close!(world.reduce_scatter(&x, Last, Sum)?, x);
            assert_eq!(world.all_gather(&x.to(&Meta), Last)?.shape(), [2, 3]);
            Ok(())
        })?;
    }
    Ok(())
}

#[test]
fn it_refuses_what_a_larger_world_would() -> Result<()> {
    World::run(|world| {
        let (w, outsider) = (Param::new(tensor![2.0]), tensor![3.0].requires_grad());
        assert_refused(world.all_reduce(&w, Sum), "all_reduce: the tensor is tracked");
        assert_close!(no_grad(|| world.all_reduce(&w, Sum))?, tensor![2.0]);
        assert_refused(world.broadcast(&tensor![1], 1), "broadcast: there is no rank 1 in a world of 1");
        assert_refused(world.average(1.0, 0), "average: no rank has any examples");

        let gradients = (&w * &outsider).sum_all().backward()?;
        assert_refused(world.average_gradients(&w, gradients.clone(), 0), "no rank has any examples");
        let averaged = world.average_gradients(&w, gradients, 7)?;
        assert_eq!((averaged.len(), averaged.get(&w).unwrap().item::<f32>()?), (1, 3.0));
        Ok(())
    })
}

#[test]
fn the_shards_of_a_batch_make_it_up_in_order() {
    let epoch = |batches: Batches<Dyn>| Vec::from_iter(batches.indices(3, &Cpu).map(|at| at.to_vec::<i64>().unwrap()));
    for (examples, size, count) in [(20, 8, 3), (9, 4, 2), (3, 2, 5), (6, 6, 1)] {
        let whole = Batches::new(examples, Dyn(size)).shuffled(&mut Rng::new(0));
        let shards = Vec::from_iter((0..count).map(|index| epoch(whole.sharded(Shard::new(index, count)))));
        for (number, batch) in epoch(whole).into_iter().enumerate() {
            let parts = Vec::from_iter(shards.iter().map(|shard| &shard[number][..]));
            assert_eq!(parts.concat(), batch);
            assert!(parts.iter().all(|part| part.len().abs_diff(parts[0].len()) <= 1));
        }
    }
}

/// Each would otherwise train alone, and all would write the same checkpoint.
#[cfg(not(feature = "mpi"))]
#[test]
fn a_rank_of_a_job_is_refused_without_the_feature() {
    use std::{env, process::Command, thread};
    if env::var_os("OMPI_COMM_WORLD_SIZE").is_some() {
        return assert_refused(World::run(|world| world.barrier()), "built without dimwise's `mpi` feature");
    }
    let mut rank = Command::new(env::current_exe().unwrap());
    let ended = rank.args(["--exact", thread::current().name().unwrap()]).env("OMPI_COMM_WORLD_SIZE", "2").output();
    let output = String::from_utf8(ended.unwrap().stdout).unwrap();
    assert!(output.contains("1 passed"), "{output}");
}
