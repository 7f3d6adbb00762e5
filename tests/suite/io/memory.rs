//! How much memory loads and saves take, and that a lack of it is an error that changes nothing.
//!
//! Each test runs in a child process, since limits and counts cover every thread.

use super::child::{CHILD_FOLDER, assert_passes, child};
use super::fixtures::{Outcome, npy, put, safetensors, zip};
use super::{assert_says, names_in};
use dimwise::io::{LoadOptions, Weights, Writer, gguf::Array, load_npy, save_npy};
use dimwise::{ErrorKind, Result, nn::Linear, nn::Param, prelude::*};
use rawzip::CompressionMethod;
use std::{env, ffi::c_int, fs, path::Path};

const MIB: usize = 1 << 20;

fn in_a_child(test: &str, body: impl FnOnce(&Path) -> Outcome) -> Outcome {
    if let Some(folder) = env::var_os(CHILD_FOLDER) {
        Cpu::set_thread_count(1);
        return body(folder.as_ref());
    }
    // The allocator must not hold address space in reserve.
    let setup = "export MALLOC_ARENA_MAX=1 MALLOC_MMAP_THRESHOLD_=16384;";
    assert_passes(child(&format!("memory::{test}"), setup, tempfile::tempdir()?.path()));
    Ok(())
}

/// Runs `body` with only this many more bytes of address space.
fn with_room<T>(bytes: usize, body: impl FnOnce() -> T) -> T {
    const ADDRESS_SPACE: c_int = 9;
    unsafe extern "C" {
        safe fn getrlimit(resource: c_int, limits: &mut [usize; 2]) -> c_int;
        safe fn setrlimit(resource: c_int, limits: &[usize; 2]) -> c_int;
    }
    Cpu::empty_pool();
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let kib: usize = status.split_once("VmSize:").unwrap().1.split_whitespace().next().unwrap().parse().unwrap();
    let mut limits = [0; 2];
    assert_eq!(
        (getrlimit(ADDRESS_SPACE, &mut limits), setrlimit(ADDRESS_SPACE, &[kib * 1024 + bytes, limits[1]])),
        (0, 0)
    );
    let outcome = body();
    assert_eq!(setrlimit(ADDRESS_SPACE, &limits), 0);
    outcome
}

/// Gives `attempt` ever more room until it succeeds, which it must not at first. `after_failure` checks what is left.
#[track_caller]
fn with_growing_room<S>(state: &mut S, attempt: impl Fn(&mut S) -> Result<()>, after_failure: impl Fn(&S)) {
    for mib in (1..200).step_by(3) {
        match with_room(mib * MIB, || attempt(state)) {
            Ok(()) => return assert!(mib > 1, "it needs no memory, so nothing was tested"),
            Err(error) => assert_eq!(error.kind(), ErrorKind::Fault, "{error}"),
        }
        after_failure(state);
    }
    panic!("no room was enough");
}

fn layers(value: f64) -> Vec<Param<(Dyn,)>> {
    (0..16).map(|_| Param::new(Float::full((Dyn(MIB),), value, &Cpu))).collect()
}

fn all_are(layers: &[Param<(Dyn,)>], value: f32) -> bool {
    layers.iter().all(|layer| layer.slice(s![-1]).item::<f32>().unwrap() == value)
}

#[test]
fn reading_an_array_without_memory_is_an_error() -> Outcome {
    in_a_child("reading_an_array_without_memory_is_an_error", |folder| {
        let types = [("'|i1'", 1), ("'>i2'", 2), ("'<u2'", 2), ("'>u8'", 8), ("'>f4'", 4), ("'|b1'", 1)];
        for ((descr, size), order) in types.into_iter().zip(["False", "True"].into_iter().cycle()) {
            let rows = if descr == "'|b1'" { 2048 } else { 512 };
            let bytes = npy(1, descr, order, &format!("({rows}, 1024)"), &vec![0; rows * 1024 * size]);
            let path = put(folder, "x.npy", &bytes);
            with_growing_room(&mut (), |()| load_npy(&path).map(drop), |()| {});
        }
        let bytes = npy(1, "'|i1'", "True", "(512, 1024)", &vec![0; MIB / 2]);
        for method in [CompressionMethod::STORE, CompressionMethod::DEFLATE] {
            let path = put(folder, "x.npz", zip(&[("x.npy", &bytes)], method));
            with_growing_room(&mut (), |()| Weights::open(&path)?.get_dyn("x").map(drop), |()| {});
        }
        Ok(())
    })
}

#[test]
fn a_large_header_without_memory_is_an_error() -> Outcome {
    in_a_child("a_large_header_without_memory_is_an_error", |folder| {
        let writer = (0..100).fold(Writer::new(), |writer, name| writer.tensor(format!("{name:20000}"), &tensor![1]));
        let names: Vec<_> = (0..10_000).map(|name| name.to_string()).collect();
        let entries: Vec<_> = names.iter().map(|name| (name.as_str(), "U8", &[0][..], [0, 0])).collect();
        let crowded = put(folder, "crowded", safetensors(&entries, &[]));
        let (file, archive, shards) = (folder.join("file"), folder.join("archive"), folder.join("shards"));
        with_growing_room(&mut (), |()| writer.save_safetensors(&file), |()| {});
        with_growing_room(&mut (), |()| writer.save_npz(&archive), |()| {});
        with_growing_room(&mut (), |()| writer.save_sharded(&shards, MIB), |()| {});
        for path in [file, archive, shards, crowded] {
            with_growing_room(&mut (), |()| Weights::open(&path).map(drop), |()| {});
        }
        Ok(())
    })
}

#[test]
fn a_save_without_memory_is_an_error_that_keeps_the_old_files() -> Outcome {
    in_a_child("a_save_without_memory_is_an_error_that_keeps_the_old_files", |folder| {
        let x = Float::ones((Dyn(1024), Dyn(1024)), &Cpu).t();
        let (path, writer) = (put(folder, "old", "old"), Writer::new().tensor("x", &x));
        let saves: [&dyn Fn() -> Result<()>; 4] =
            [&|| save_npy(&path, &x), &|| writer.save_npz(&path), &|| writer.save_safetensors(&path), &|| {
                writer.save_sharded(folder, 1)
            }];
        for save in saves {
            put(folder, "old", "old");
            let is_as_before = |(): &()| assert!(names_in(folder) == ["old"] && fs::read(&path).unwrap() == b"old");
            with_growing_room(&mut (), |()| save(), is_as_before);
        }
        Ok(())
    })
}

#[test]
fn a_load_without_memory_leaves_the_module_unchanged() -> Outcome {
    in_a_child("a_load_without_memory_leaves_the_module_unchanged", |folder| {
        Writer::new().module(&layers(2.0).with_dtype(BF16)).save_safetensors(folder.join("model.safetensors"))?;
        let weights = Weights::open(folder)?;
        let mut model = layers(1.0);
        assert_says(with_room(32 * MIB, || weights.load_into(&mut model)), &["out of memory", "free_first"]);
        with_growing_room(&mut model, |model| weights.load_into(model), |model| assert!(all_are(model, 1.0)));
        assert!(all_are(&model, 2.0) && Cpu::memory().bytes_cached == 0);
        Ok(())
    })
}

#[test]
fn a_large_model_need_not_be_in_memory_twice() -> Outcome {
    in_a_child("a_large_model_need_not_be_in_memory_twice", |folder| {
        let path = folder.join("model");
        for save in [Writer::save_safetensors, Writer::save_npz] {
            save(&Writer::new().module(&layers(2.0)), &path)?;
            for is_empty in [false, true] {
                let mut model = if is_empty { layers(1.0).to(&Meta).to(&Cpu) } else { layers(1.0) };
                let options = if is_empty { LoadOptions::new() } else { LoadOptions::new().free_first() };
                Cpu::reset_peak();
                Weights::open(&path)?.load_into_with(&mut model, options)?;
                assert!(all_are(&model, 2.0) && Cpu::memory().peak_bytes_in_use <= (64 + 4) * MIB);
            }
        }
        let mut shorter = layers(1.0).split_off(1);
        let refused = Weights::open(&path)?.load_into_with(&mut shorter, LoadOptions::new().free_first());
        assert_says(refused, &["`15` is unexpected"]);
        assert!(all_are(&shorter, 1.0));

        let (mut published, mut model) = (layers(2.0), layers(1.0).with_dtype(F16));
        published[12].set(Float::full((Dyn(MIB),), 1e5, &Cpu));
        Writer::new().module(&published).save_safetensors(&path)?;
        assert_says(Weights::open(&path)?.load_into(&mut model), &["`12` does not fit", "too large for f16"]);
        assert!(all_are(&model, 1.0));
        Ok(())
    })
}

#[test]
fn quantized_weights_come_and_go_a_part_at_a_time() -> Outcome {
    in_a_child("quantized_weights_come_and_go_a_part_at_a_time", |folder| {
        let empty =
            || [0; 4].map(|_| Linear::new(Dyn(1024), Dyn(4096), &mut Rng::new(0), &Meta).without_bias().to(&Cpu));
        let floats = Float::ones((Dyn(4096), Dyn(1024)), &Cpu).to_dtype(BF16);
        let writer = (0..4).fold(Writer::new(), |writer, layer| writer.tensor(format!("{layer}.weight"), &floats));
        writer.save_safetensors(folder.join("floats"))?;
        drop((writer, floats));
        // One weight has 16 MiB in f32. In blocks the four have 17 MiB together.
        for file in ["floats", "blocks"] {
            let (mut model, weights) = (empty(), Weights::open(folder.join(file))?);
            let options = LoadOptions::new().reorder_rows("0.*", |rows| (0..rows).rev().collect());
            Cpu::reset_peak();
            weights.load_into_with(&mut model, options.quantize(|_, _| Some(Scheme::Q8_0.into())))?;
            assert!((17 * MIB..(17 + 3) * MIB).contains(&Cpu::memory().peak_bytes_in_use), "{file}");
            Writer::new().module(&model).save_gguf(folder.join("blocks"))?;
            assert!(Cpu::memory().peak_bytes_in_use < (17 + 5 + 1) * MIB, "{file}");
        }
        Ok(())
    })
}

#[test]
fn a_vocabulary_takes_about_its_size_or_is_an_error() -> Outcome {
    in_a_child("a_vocabulary_takes_about_its_size_or_is_an_error", |folder| {
        let (path, tokens) = (folder.join("x"), Array::from_strings((0..250_000).map(|token| format!("{token:7}"))));
        Writer::new().gguf_metadata("tokens", tokens).save_gguf(&path)?;
        with_growing_room(&mut (), |()| Weights::open(&path).map(drop), |()| {});
        with_room(8 * MIB, || Weights::open(&path))?;
        Ok(())
    })
}
