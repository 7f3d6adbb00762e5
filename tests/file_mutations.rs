//! Damaged files never make a loader panic, hang or allocate what they claim.
//!
//! This is a binary of its own because it replaces the allocator, and one test because the count covers every thread.
//!
//! With `DIMWISE_FUZZ_SECONDS`, it tries new mutants of PyTorch's files and of GGUF for that long in all, in 1 GiB of
//! address space on Linux. `DIMWISE_FUZZ_FORMAT` picks `torch` or `gguf`, and `DIMWISE_FUZZ_SEED` gives the first seed.

#[path = "suite/io/fixtures.rs"]
mod fixtures;
#[path = "file_mutations/gguf.rs"]
mod gguf;
#[path = "suite/io/ggufs.rs"]
mod ggufs;
#[path = "suite/io/pickles.rs"]
mod pickles;

use dimwise::io::{Checkpoint, CheckpointWriter, Weights, load_npy};
use dimwise::{Result, nn::Linear, optim::AdamW, prelude::*};
use fixtures::{Outcome, npy, put, safetensors, zip};
use pickles::{Ops, call, dict, global, int, legacy, ops, tensor, text, tuple, zipped};
use rand_core::Rng as _;
use rawzip::CompressionMethod;
use stats_alloc::{INSTRUMENTED_SYSTEM, Region, StatsAlloc};
use std::time::{Duration, Instant};
use std::{alloc::System, env, fs, panic, path::Path};

#[global_allocator]
static ALLOCATOR: &StatsAlloc<System> = &INSTRUMENTED_SYSTEM;

const MUTANTS_PER_FILE: u64 = 2000;
/// No sample has more than a few kilobytes.
const MOST_BYTES_ALLOCATED: usize = 4 << 20;

/// What strides of 0 may make of a small storage, and the memory for each element that a read gives.
const MOST_REPEATED_ELEMENTS: usize = 1 << 20;
const MOST_BYTES_PER_ELEMENT: usize = 16;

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

/// A training checkpoint with every kind of value that is read.
fn state_dict() -> Ops {
    let rebuild = "torch._utils._rebuild_tensor_v2";
    let (remember, recall) = (vec![b"q\x01".to_vec()], vec![b"h\x01".to_vec()]);
    let matrix = tensor("Short", 0, &[3, 2], &[1, 3]);
    // The arguments of the call, less the mark before them and the tuple and the call after them.
    let arguments = matrix[2..matrix.len() - 2].to_vec();
    let layers = dict(&[
        ("weight", call("torch._utils._rebuild_parameter", &[matrix, ops(b"\x88"), dict(&[])])),
        ("bias", [tensor("Short", 4, &[2, 2], &[0, 1]), remember].concat()),
        ("empty", tensor("Short", 0, &[2, 0], &[1, 1])),
    ]);
    let (typed, negated) = ([arguments.clone(), global("torch.uint16")], [arguments, dict(&[("neg", ops(b"\x88"))])]);
    let with_attributes = [global(rebuild), global("torch.Tensor"), tuple(&negated), ops(b"}")];
    dict(&[
        ("model", [layers, dict(&[("version", int(1))]), ops(b"b")].concat()),
        ("list", [ops(b"]("), recall, int(-3), text("note"), ops(b"Ne")].concat()),
        ("typed", call("torch._utils._rebuild_tensor_v3", &typed)),
        ("negated", call("torch._tensor._rebuild_from_type_v2", &with_attributes)),
        ("size", call("torch.Size", &[tuple(&[int(2)])])),
        ("rate", vec![[&b"G"[..], &0.5_f64.to_be_bytes()].concat()]),
    ])
}

/// Changes whole instructions, mostly for others that fit their place, so that the claims get looked at.
fn mutate_pickle(pickle: &mut Ops, rng: &mut Rng) {
    const SIZES: [i128; 14] =
        [0, 1, 2, 3, 5, 6, -1, 1 << 10, 1 << 20, 1 << 31, 1 << 40, 1 << 62, 1 << 63, (1 << 64) - 1];
    const NAMES: &str =
        "BoolStorage ComplexFloatStorage DoubleStorage BFloat16Storage CharStorage uint64 float8_e5m2 Size";
    let mut below = |bound: usize| (rng.next_u64() % bound as u64) as usize;
    let mut position_of = |wanted: &dyn Fn(&[u8]) -> bool| {
        let positions: Vec<_> = (0..pickle.len()).filter(|&position| wanted(&pickle[position])).collect();
        positions.get(below(positions.len().max(1))).copied().unwrap_or(0)
    };
    let number = position_of(&|op| op.starts_with(&[0x8a]));
    let name = position_of(&|op| op.starts_with(b"ctorch\n"));
    let (start, other) = (below(pickle.len()), below(pickle.len()));
    let run = start..pickle.len().min(start + 1 + below(12));
    let (replaced, new) = match below(12) {
        0..=4 => (number..number + 1, int(SIZES[below(SIZES.len())])),
        5 | 6 => (name..name + 1, global(&format!("torch.{}", NAMES.split(' ').nth(below(8)).unwrap()))),
        7 => (run, ops(b"N")),
        8 => (other..other, vec![pickle[run].concat(); 1 << below(6)]),
        9 => (start..start + 1, vec![pickle[other].clone()]),
        10 => (start..start, vec![vec![b"qh"[below(2)], below(3) as u8]]),
        _ => (start..start, ops(&[b"()0]}1abestuQRN\x85\x86\x87\x93\x94"[below(20)]])),
    };
    pickle.splice(replaced, new);
}

/// A PyTorch file whose pickle is damaged and whose checksums are right, or now and then the other way round.
fn torch_mutant(sound: &Ops, seed: u64) -> Vec<u8> {
    let (mut pickle, mut rng) = (sound.clone(), Rng::new(seed));
    (0..rng.next_u64() % 4).for_each(|_| mutate_pickle(&mut pickle, &mut rng));
    if rng.next_u64().is_multiple_of(8) {
        pickle = vec![pickle.concat()];
        mutate(&mut pickle[0], &mut rng);
    }
    let mut bytes = match rng.next_u64() % 8 {
        0 => zipped(&pickle, "little", CompressionMethod::DEFLATE),
        1..=3 => zipped(&pickle, ["little", "big"][seed as usize % 2], CompressionMethod::STORE),
        _ => legacy(&pickle),
    };
    if pickle == *sound {
        mutate(&mut bytes, &mut rng);
    }
    bytes
}

/// Whether the whole file can be read, and the elements that it gave.
fn reads_torch_file(path: &Path) -> (bool, usize) {
    let Ok(weights) = Weights::open(path) else { return (false, 0) };
    let counts: Vec<_> = weights.names().filter_map(|name| Some(weights.get_dyn(name).ok()?.numel())).collect();
    assert!(counts.iter().all(|&count| count <= MOST_REPEATED_ELEMENTS), "{counts:?}");
    (counts.len() == weights.names().len(), counts.iter().sum())
}

fn try_torch_mutants(folder: &Path, seeds: &mut dyn Iterator<Item = u64>) -> Outcome {
    let (sound, mut tried, mut accepted) = (state_dict(), 0, 0);
    assert_eq!(reads_torch_file(&put(folder, "sound", legacy(&sound))), (true, 26));
    for seed in seeds {
        let (path, region) = (put(folder, "torch", torch_mutant(&sound, seed)), Region::new(ALLOCATOR));
        let outcome = panic::catch_unwind(|| reads_torch_file(&path));
        let (is_whole, elements) = outcome.unwrap_or_else(|_| panic!("the PyTorch file with seed {seed} panicked"));
        fs::remove_file(path)?;
        let (allocated, earned) = (region.change().bytes_allocated, MOST_BYTES_PER_ELEMENT * elements);
        assert!(allocated < MOST_BYTES_ALLOCATED + earned, "the PyTorch file with seed {seed} took {allocated} bytes");
        (tried, accepted) = (tried + 1, accepted + u64::from(is_whole));
    }
    println!("{accepted} of {tried} mutants of a PyTorch file loaded");
    assert!((tried / 20..tried).contains(&accepted));
    Ok(())
}

type TryMutants = fn(&Path, &mut dyn Iterator<Item = u64>) -> Outcome;
const FUZZED: [(&str, TryMutants); 2] = [("torch", try_torch_mutants), ("gguf", gguf::try_mutants)];

fn fuzz(folder: &Path, time: Duration) -> Outcome {
    #[cfg(target_os = "linux")]
    {
        let limit = libc::rlimit { rlim_cur: 1 << 30, rlim_max: 1 << 30 };
        // SAFETY: the pointer is to a whole `rlimit`, which is only read.
        assert_eq!(unsafe { libc::setrlimit(libc::RLIMIT_AS, &limit) }, 0);
    }
    let first = env::var("DIMWISE_FUZZ_SEED").map_or(Ok(MUTANTS_PER_FILE), |it| it.parse())?;
    let only = env::var("DIMWISE_FUZZ_FORMAT").ok();
    let chosen = Vec::from_iter(FUZZED.iter().filter(|(name, _)| only.as_ref().is_none_or(|only| only == name)));
    assert!(!chosen.is_empty(), "DIMWISE_FUZZ_FORMAT must be torch or gguf");
    chosen.iter().try_for_each(|(_, try_mutants)| {
        let (start, share) = (Instant::now(), time / chosen.len() as u32);
        try_mutants(folder, &mut (first..).take_while(|_| start.elapsed() < share))
    })
}

#[test]
fn no_damaged_file_makes_a_loader_panic_or_allocate_much() -> Outcome {
    let folder = tempfile::tempdir()?;
    if let Ok(seconds) = env::var("DIMWISE_FUZZ_SECONDS") {
        return fuzz(folder.path(), Duration::from_secs(seconds.parse()?));
    }
    FUZZED.iter().try_for_each(|(_, try_mutants)| try_mutants(folder.path(), &mut (0..MUTANTS_PER_FILE)))?;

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
