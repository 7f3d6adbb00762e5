//! Damaged files never make a loader panic, hang or allocate what they claim.
//!
//! This is a binary of its own because it replaces the allocator, and one test because the count covers every thread.

#[path = "suite/io/fixtures.rs"]
mod fixtures;

use dimwise::io::{Checkpoint, CheckpointWriter, Weights, load_npy};
use dimwise::{Result, nn::Linear, optim::AdamW, prelude::*};
use fixtures::{Outcome, npy, put, safetensors, zip};
use rand_core::Rng as _;
use rawzip::CompressionMethod;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use std::{alloc::System, fs, panic, path::Path};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const MUTANTS_PER_FILE: u64 = 2000;
/// No sample has more than a few kilobytes.
const MOST_BYTES_ALLOCATED: usize = 4 << 20;

const NUMBERS: [&str; 7] = ["0", "1", "-1", "99999999", "4294967296", "9223372036854775807", "18446744073709551615"];

fn mutate(bytes: &mut Vec<u8>, rng: &mut Rng) {
    let mut below = |bound: usize| (rng.next_u64() % bound as u64) as usize;
    if bytes.is_empty() {
        return;
    }
    let start = below(bytes.len());
    let end = bytes.len().min(start + 1 + below(8));
    match below(8) {
        0 => bytes.truncate(start),
        1 => drop(bytes.drain(start..end)),
        2 => bytes[start..end].fill([0, 0x7f, 0xff][below(3)]),
        3 => bytes[start] = below(256) as u8,
        4 => bytes[start] = b"0123456789,:[]{}()'\"<>"[below(22)],
        5 => bytes[start] ^= 1 << below(8),
        _ => claim(bytes, start, NUMBERS[below(NUMBERS.len())]),
    }
}

/// Puts `number` in place of the next digit, and keeps a header's length true, so that the claim gets looked at.
fn claim(bytes: &mut Vec<u8>, from: usize, number: &str) {
    let Some(digit) = bytes[from..].iter().position(u8::is_ascii_digit).map(|offset| from + offset) else { return };
    bytes.splice(digit..=digit, number.bytes());
    if let [0x93, _, _, _, _, _, _, _, low, high, ..] | [low, high, 0, 0, ..] = &mut bytes[..] {
        [*low, *high] = u16::from_le_bytes([*low, *high]).wrapping_add(number.len() as u16 - 1).to_le_bytes();
    }
}

fn trained() -> Result<(Linear<Dyn, Dyn>, AdamW)> {
    let (mut model, mut optimizer) = (Linear::new(Dyn(2), Dyn(2), &mut Rng::new(0), &Cpu), AdamW::new(0.1));
    let gradients = model.weight.sum_all().backward()?;
    optimizer.step(&mut model, &gradients)?;
    Ok((model, optimizer))
}

/// Runs every loader, and tells whether one took the file whole.
fn loads(path: &Path) -> bool {
    let resumed = Checkpoint::open(path).and_then(|checkpoint| {
        let (mut model, mut optimizer) = trained()?;
        checkpoint.restore(&mut model, &mut optimizer)?;
        checkpoint.rng("batches")
    });
    let unreadable = Weights::open(path).map(|file| file.names().filter(|name| file.get_dyn(name).is_err()).count());
    load_npy(path).is_ok() || resumed.is_ok() || unreadable.is_ok_and(|count| count == 0)
}

#[test]
fn no_damaged_file_makes_a_loader_panic_or_allocate_much() -> Outcome {
    let folder = tempfile::tempdir()?;
    let entries: [(_, _, &[u64], _); 3] =
        [("a", "I16", &[2, 2], [0, 8]), ("b", "BOOL", &[2], [8, 10]), ("c", "F32", &[0, 3, 2], [10, 10])];
    let shard = safetensors(&entries, &[1; 10]);
    put(&folder, "shard1", &shard);
    let (model, optimizer) = trained()?;
    let checkpoint = folder.path().join("checkpoint");
    CheckpointWriter::new(&model, &optimizer)?.rng("batches", &Rng::new(0)).save(&checkpoint)?;
    let (full, empty) = (npy(1, "'>u2'", "True", "(2, 3)", &[1; 12]), npy(2, "'<f4'", "True", "(2, 0, 3)", &[]));
    let members = [("a.npy", &full[..]), ("b.npy", &empty)];
    let samples = [
        zip(&members, CompressionMethod::STORE),
        zip(&members, CompressionMethod::DEFLATE),
        br#"{"metadata": {"total_size": 10}, "weight_map": {"a": "shard1", "b": "./shard1"}}"#.to_vec(),
        fs::read(checkpoint)?,
        shard,
        full,
        empty,
    ];

    for (kind, sample) in samples.iter().enumerate() {
        assert!(loads(&put(&folder, "mutant", sample)), "sample {kind} is not sound");
        let mut accepted = 0;
        for seed in 0..MUTANTS_PER_FILE {
            let (mut bytes, mut rng) = (sample.clone(), Rng::new(seed));
            (0..=seed % 3).for_each(|_| mutate(&mut bytes, &mut rng));
            let (path, region) = (put(&folder, "mutant", bytes), Region::new(ALLOCATOR));
            let outcome = panic::catch_unwind(|| loads(&path));
            accepted += u64::from(outcome.unwrap_or_else(|_| panic!("sample {kind} with seed {seed} panicked")));
            // Some file systems wait for the disk when a file is overwritten, but not when it is made anew.
            fs::remove_file(path)?;
            let allocated = region.change().bytes_allocated;
            assert!(allocated < MOST_BYTES_ALLOCATED, "sample {kind} with seed {seed} took {allocated} bytes");
        }
        assert!((1..MUTANTS_PER_FILE).contains(&accepted), "{accepted} mutants of sample {kind} loaded");
    }
    Ok(())
}
