//! The loader and the metrics.

use dimwise::io::{Checkpoint, CheckpointWriter};
use dimwise::{Error, ErrorKind, Result, nn::Linear, optim::AdamW, prelude::*};
use dimwise_models::axes::Batch;
use dimwise_models::training::{Loader, Metrics, Progress, read_lines};
use std::sync::{Arc, mpsc};
use std::{fs, panic, time::Duration};

/// A batch's examples, and a number from its generator.
type Drawn = (Vec<u32>, [u64; 2]);

fn loader(seed: u64) -> Loader<Drawn> {
    let collate = |examples: &[&u32], rng: &mut Rng| Ok((examples.iter().map(|it| **it).collect(), rng.fork().state()));
    Loader::new(Vec::from_iter(0..10), Batch(4), collate).unwrap().shuffled(&mut Rng::new(seed)).epochs(3)
}

fn all(loader: &Loader<Drawn>) -> Vec<(u64, Drawn)> {
    loader.iter().map(|(step, batch)| (step, batch.unwrap())).collect()
}

#[test]
fn each_epoch_has_every_example_once_in_an_order_of_its_own() {
    let batches = all(&loader(0));
    assert_eq!(Vec::from_iter(batches.iter().map(|(step, _)| *step)), Vec::from_iter(0..9));
    let epochs =
        Vec::from_iter(batches.chunks(3).map(|epoch| Vec::from_iter(epoch.iter().flat_map(|it| it.1.0.clone()))));
    assert!(epochs[0] != epochs[1] && epochs[1] != epochs[2] && batches != all(&loader(1)));
    for mut epoch in epochs {
        epoch.sort();
        assert_eq!(epoch, Vec::from_iter(0..10));
    }
    assert_eq!(std::collections::BTreeSet::from_iter(batches.iter().map(|it| it.1.1)).len(), 9);
    assert_eq!(Vec::from_iter(all(&loader(0).drop_last()).iter().map(|it| it.1.0.len())), [4; 6]);
    assert!(all(&loader(0).epochs(0)).is_empty());
}

#[test]
fn the_batches_do_not_depend_on_the_threads() {
    for threads in [0, 2, 4, usize::MAX] {
        assert_eq!(all(&loader(0).threads(threads)), all(&loader(0)));
    }
}

#[test]
fn a_bookmark_in_a_checkpoint_resumes_at_any_step_with_its_own_seed() -> Result<()> {
    let (folder, whole) = (tempfile::tempdir().unwrap(), all(&loader(0)));
    let (model, path) = (Linear::new(Dyn(1), Dyn(1), &mut Rng::new(0), &Cpu), folder.path().join("run"));
    for step in 0..9 {
        CheckpointWriter::new(&model, &AdamW::new(0.1))?.value("loader", loader(0).bookmark_after(step)).save(&path)?;
        let mut resumed = loader(7).threads(3);
        resumed.resume(Checkpoint::open(&path)?.value("loader")?)?;
        assert_eq!((resumed.steps(), &all(&resumed)[..]), (step + 1..9, &whole[step as usize + 1..]));
    }
    let error = loader(0).drop_last().resume(loader(0).bookmark_after(0)).unwrap_err().to_string();
    assert!(error.ends_with("in batches of 4, but this loader has 10 examples, shuffled, in whole batches of 4"));
    Ok(())
}

#[test]
fn an_error_or_a_panic_comes_at_its_own_step() {
    let collate = |examples: &[&u32], _: &mut Rng| match *examples[0] {
        1 => Err(Error::new(ErrorKind::Value, "unreadable")),
        3 => panic!("broken"),
        example => Ok(example),
    };
    let mut batches = Loader::new(Vec::from_iter(0..9), Batch(1), collate).unwrap().threads(2).iter();
    let first = Vec::from_iter(batches.by_ref().take(3).map(|(_, batch)| batch.map_err(|error| error.to_string())));
    assert_eq!(first, [Ok(0), Err("unreadable".to_owned()), Ok(2)]);
    let payload = panic::catch_unwind(panic::AssertUnwindSafe(|| batches.next())).unwrap_err();
    assert!(payload.downcast_ref() == Some(&"broken") && batches.next().is_none());
}

#[test]
fn threads_work_a_little_ahead_and_end_with_the_iterator() {
    let (sender, made) = mpsc::channel();
    let (example, patience) = (Arc::new(()), Duration::from_secs(60));
    let collate = move |_: &[&Arc<()>], _: &mut Rng| sender.send(()).map_err(|_| unreachable!());
    let batches = Loader::new(vec![example.clone()], Batch(1), collate).unwrap().epochs(u64::MAX).threads(2).iter();
    (0..4).for_each(|_| made.recv_timeout(patience).unwrap());
    drop(batches);
    assert_eq!((made.try_iter().count(), Arc::strong_count(&example)), (0, 1));
}

#[test]
fn a_loader_needs_examples_and_a_size() {
    let refusal = |examples, size| Loader::new(vec![(); examples], Batch(size), |_, _| Ok(())).unwrap_err().to_string();
    assert!(refusal(0, 1).contains("no examples") && refusal(1, 0).contains("its size is 0"));
}

#[test]
fn means_are_weighted_and_may_cover_only_the_latest() -> Result<()> {
    let mut metrics = Metrics::new();
    metrics.add_mean("loss", 1.0, 3);
    metrics.add("lr", 1e-3);
    metrics.add_mean("loss", f64::NAN, 0);
    metrics.add("loss", 5.0);
    assert_eq!((metrics.to_string().as_str(), metrics.mean("other")), ("loss 2.0000, lr 1.00e-3", None));

    let mut progress = Progress::new(0..21);
    (0..21).try_for_each(|step| progress.update(step, &[("loss", if step == 0 { f64::NAN } else { step as f64 })]))?;
    assert_eq!(progress.metrics().mean("loss"), Some(10.5));
    Ok(())
}

#[test]
fn lines_are_the_same_however_the_file_was_saved() {
    let (folder, text) = (tempfile::tempdir().unwrap(), "\u{feff}café\r\n \r\n two\r\n");
    let (path, utf16) = (folder.path().join("texts"), text.encode_utf16().flat_map(u16::to_le_bytes).collect());
    for bytes in ["café\n two".into(), Vec::from(text), utf16] {
        fs::write(&path, bytes).unwrap();
        assert_eq!(read_lines(&path).unwrap(), ["café", " two"]);
    }
    fs::write(&path, b"caf\xe9").unwrap();
    assert!(read_lines(&path).unwrap_err().to_string().contains("it is not UTF-8"));
}
