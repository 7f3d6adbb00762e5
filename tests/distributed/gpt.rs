//! The `gpt` example's own training loop.

use crate::{job::Job, text::Text, training::Training};
use dimwise::{Result, distributed::World, prelude::*};
use std::{env, num::NonZero, path::Path};

/// Goes on from `path` if that is there.
fn train(world: &World, path: &Path, batch: usize, steps: u64) -> Result<()> {
    let mut training = Training::new(0, &Cpu);
    training.batch = NonZero::new(batch).unwrap();
    if path.exists() {
        training.resume(path)?;
    }
    let lines = (0..500).map(|number| format!("{number} squared is {}.\n", number * number));
    let text = Text { training: lines.collect::<String>().into_bytes(), validation: vec![] };
    training.run_until(steps, &text, Some(path), world, &Cpu)
}

fn job() -> Job {
    Job::of(|world, folder| {
        let setting = |name| env::var(name).unwrap();
        train(
            world,
            &folder.join(setting("FILE")),
            setting("BATCH").parse().unwrap(),
            setting("STEPS").parse().unwrap(),
        )
    })
}

fn largest_difference(job: &Job, files: [&str; 2], steps: u64) -> Result<f32> {
    let [mut left, mut right] = [1, 2].map(|seed| Training::new(seed, &Cpu));
    left.resume(&job.file(files[0]))?;
    right.resume(&job.file(files[1]))?;
    assert_eq!([left.step, right.step], [steps; 2]);
    let pairs = left.model.parameters().into_iter().zip(right.model.parameters());
    let each = pairs.map(|((_, left), (_, right))| left.value().sub(right.value())?.abs()?.amax_all());
    let each = each.collect::<Result<Vec<_>>>()?;
    DynTensor::stack(&Vec::from_iter(&each), 0)?.amax_all()?.item()
}

#[test]
fn two_and_three_ranks_give_the_weights_of_one_process() -> Result<()> {
    let mut job = job();
    World::run(|world| train(world, &job.file("1"), 5, 20))?;
    for ranks in [2, 3] {
        job.with(&format!("-x FILE={ranks} -x BATCH=5 -x STEPS=20")).succeeds(ranks);
        let difference = largest_difference(&job, ["1", &ranks.to_string()], 20)?;
        println!("the weights of {ranks} ranks differ by {difference:e}");
        assert!(difference < 1e-4);
    }
    Ok(())
}

#[test]
fn a_job_with_more_ranks_than_windows_resumes_exactly() -> Result<()> {
    let mut job = job();
    for (file, steps) in [("whole", 4), ("resumed", 2), ("resumed", 4)] {
        job.with(&format!("-x FILE={file} -x BATCH=2 -x STEPS={steps}")).succeeds(3);
    }
    assert_eq!(largest_difference(&job, ["whole", "resumed"], 4)?, 0.0);
    Ok(())
}
