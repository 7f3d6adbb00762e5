//! Mutants of a GGUF file, which is whole or the first part of a set.

use super::fixtures::{Outcome, put};
use super::ggufs::*;
use super::{ALLOCATOR, MOST_BYTES_ALLOCATED, mutate};
use dimwise::io::{LoadOptions, Weights};
use dimwise::{nn::Linear, prelude::*};
use rand_core::Rng as _;
use stats_alloc::Region;
use std::{fs, hint::black_box, panic, path::Path};

const FIRST_PART: &str = "m-00001-of-00002.gguf";
/// The codes of the types of tensor, of some that are unknown, and of the types of value.
const CODES: u64 = 44;
const SIZES: [u64; 16] =
    [0, 1, 2, 3, 31, 32, 64, 256, 1024, 1 << 16, 1 << 26, 1 << 31, 1 << 32, 1 << 57, 1 << 63, u64::MAX];

/// It has every form of value, and room for any quantized type in `0.weight`.
fn sound(code: u32, is_part: bool) -> Fields {
    let mut keys = vec![
        key("general.alignment", UINT32, word(32)),
        key("name", STRING, string("a model")),
        key("tokens", ARRAY, array(STRING, 2, [string("the"), string(b"\xe2\x80")].concat())),
        key("nested", ARRAY, array(ARRAY, 2, [array(UINT32, 1, word(7)), array(UINT8, 0, vec![])].concat())),
    ];
    keys.extend(if is_part { split_keys(0, 2, 5) } else { Vec::new() });
    let entries = [
        entry("0.bias", &[2], 0, 0),
        entry("experts", &[32, 1, 2], 2, 32),
        entry("empty", &[0, 2], 1, 96),
        entry("0.weight", &[256, 2], code, 96),
    ];
    header(&keys, &entries)
}

/// Changes whole fields, mostly for others that fit their place, so that the claims get looked at.
fn mutate_header(fields: &mut Fields, rng: &mut Rng) {
    let mut below = |bound: usize| (rng.next_u64() % bound as u64) as usize;
    let (at, other) = (below(fields.len()), below(fields.len()));
    let run = at..fields.len().min(at + 1 + below(8));
    let (replaced, new) = match (below(10), fields[at].len()) {
        (0, _) => (other..other, vec![fields[run].concat(); 1 << below(5)]),
        (1, _) => (run, vec![Vec::new()]),
        (2, _) => (at..at + 1, vec![fields[other].clone()]),
        (3..=7, 4) => (at..at + 1, word(below(CODES as usize) as u32)),
        (_, len) => (at..at + 1, vec![SIZES[below(SIZES.len())].to_le_bytes()[..len.min(8)].to_vec()]),
    };
    fields.splice(replaced, new);
}

fn mutant(seed: u64) -> Vec<u8> {
    let mut rng = Rng::new(seed);
    let mut fields = sound((rng.next_u64() % CODES) as u32, seed.is_multiple_of(4));
    (0..rng.next_u64() % 4).for_each(|_| mutate_header(&mut fields, &mut rng));
    let is_noise = rng.next_u64().is_multiple_of(4);
    let data = Vec::from_iter(pattern(1120).into_iter().map(|byte| if is_noise { rng.next_u64() as u8 } else { byte }));
    let mut bytes = with_data(&fields, &data);
    if rng.next_u64().is_multiple_of(3) {
        mutate(&mut bytes, &mut rng);
    }
    bytes
}

/// Uses a file in every way, and tells whether all its tensors could be read.
fn is_read(path: &Path) -> bool {
    let Ok(weights) = Weights::open(path) else { return false };
    for array in weights.gguf_metadata().iter().flat_map(|it| it.iter()).filter_map(|(_, value)| value.as_array()) {
        let strings = array.strings().into_iter().flatten().zip(array.byte_strings().into_iter().flatten());
        strings.for_each(|(text, bytes)| assert_eq!(text, String::from_utf8_lossy(bytes)));
        black_box(array.floats().map(Iterator::sum::<f64>));
    }
    let shapes = [(256, 2), (32, 1), (32, 1)];
    let mut model =
        shapes.map(|(columns, rows)| Linear::new(Dyn(columns), Dyn(rows), &mut Rng::new(0), &Meta).to(&Cpu));
    let options = LoadOptions::new().reorder_rows("0.*", |rows| (0..rows).rev().collect());
    let options = options.unstack("experts", "e#").rename("e0", "1.weight").rename("e1", "2.weight");
    let options = options.quantize(|_, _| Some(Scheme::Q8_0.into())).allow_missing("*").ignore_unexpected("*");
    black_box(weights.load_into_with(&mut model, options).is_ok());
    weights.names().for_each(|name| drop(weights.get_quantized_dyn(name)));
    weights.names().filter(|name| weights.get_dyn(name).is_err()).count() == 0
}

pub fn try_mutants(folder: &Path, seeds: &mut dyn Iterator<Item = u64>) -> Outcome {
    let second = header(&split_keys(1, 2, 5), &[entry("last", &[1], 0, 0)]);
    put(folder, "m-00002-of-00002.gguf", with_data(&second, &[0; 4]));
    for is_part in [false, true] {
        assert!(is_read(&put(folder, FIRST_PART, with_data(&sound(12, is_part), &pattern(1120)))));
    }
    let (mut tried, mut accepted) = (0, 0);
    for seed in seeds {
        let (path, region) = (put(folder, FIRST_PART, mutant(seed)), Region::new(ALLOCATOR));
        let outcome = panic::catch_unwind(|| is_read(&path));
        let is_whole = outcome.unwrap_or_else(|_| panic!("the GGUF file with seed {seed} panicked"));
        fs::remove_file(path)?;
        let allocated = region.change().bytes_allocated;
        assert!(allocated < MOST_BYTES_ALLOCATED, "the GGUF file with seed {seed} took {allocated} bytes");
        (tried, accepted) = (tried + 1, accepted + u64::from(is_whole));
    }
    println!("{accepted} of {tried} mutants of a GGUF file loaded");
    assert!((tried / 20..tried).contains(&accepted));
    Ok(())
}
