//! GGUF: what is read and written, and what is refused. `tests/python` holds its values against the `gguf` package.

use super::fixtures::{Outcome, put};
use super::ggufs::*;
use super::{SHARD_BYTES, assert_says, model_of, names_in, value_at};
use dimwise::io::gguf::{Array, Value};
use dimwise::io::{Weights, Writer};
use dimwise::{DType, prelude::*, quantized::DynQuantized};
use std::{fs, sync::Barrier, thread};
use tempfile::tempdir;

const F32_CODE: u32 = 0;
const Q8_0_CODE: u32 = 8;

fn file(keys: &[Fields], entries: &[Fields], data_len: usize) -> Vec<u8> {
    with_data(&header(keys, entries), &pattern(data_len))
}

#[track_caller]
fn assert_open_says(bytes: impl AsRef<[u8]>, cause: &str) {
    let folder = tempdir().unwrap();
    assert_says(Weights::open(put(&folder, "bad.file", bytes)), &["bad.file", cause]);
}

#[test]
fn a_file_opens_by_its_content_in_either_version() -> Outcome {
    let folder = tempdir()?;
    let tokens = array(STRING, 3, [string("é"), string(b"a\xff"), string("")].concat());
    let nested = array(ARRAY, 2, [array(UINT32, 1, word(7)), array(STRING, 0, vec![])].concat());
    let keys = [key("tokens", ARRAY, tokens), key("nested", ARRAY, nested), key("count", UINT8, vec![vec![9]])];
    let entries =
        [entry("small", &[3, 1], 24, 64), entry("blocks", &[32, 1], Q8_0_CODE, 0), entry("new", &[5], 99, 96)];
    // A scale of 0.5, and then the values.
    let data = [&[0, 0x38][..], &[0xfd; 32], &[0; 30], &[1, 2, 0xff], &[0; 30]].concat();
    for version in [2, 3] {
        let mut fields = header(&keys, &entries);
        fields[1][0] = version;
        let weights = Weights::open(put(&folder, "model.dat", with_data(&fields, &data)))?;
        assert!(weights.names().eq(["blocks", "new", "small"]));
        assert_eq!((weights.shape("blocks")?, weights.dtype("blocks")?), (&[1, 32][..], DType::F32));
        assert_eq!(weights.get_dyn("blocks")?.to_vec::<f32>()?, [-1.5; 32]);
        assert_eq!((weights.scheme("blocks"), weights.scheme("small")), (Some(Scheme::Q8_0), None));
        assert!(weights.is_quantized("blocks") && !weights.is_quantized("small"));
        assert_eq!(weights.get_dyn("small")?.to_vec::<i32>()?, [1, 2, -1]);
        assert_says(weights.get_quantized_dyn("small"), &["`small`", "it is i32, and not quantized"]);
        assert_says(weights.get_dyn("new"), &["model.dat", "`new`", "GGUF type 99"]);

        let array = |key| weights.gguf_metadata().unwrap().get(key).unwrap().as_array().unwrap();
        assert!(array("tokens").strings().unwrap().eq(["é", "a\u{fffd}", ""]));
        assert!(array("tokens").byte_strings().unwrap().eq(["é".as_bytes(), b"a\xff", b""]));
        assert!(array("nested").arrays().unwrap()[0].integers().unwrap().eq([7]));
        assert_eq!(Vec::from_iter(weights.metadata()), [(&"count".to_owned(), &"9".to_owned())]);
    }
    Ok(())
}

#[test]
fn metadata_comes_back_in_its_types() -> Outcome {
    let folder = tempdir()?;
    let values: [Value; 12] = [
        u64::MAX.into(),
        (-3_i16).into(),
        0.1_f32.into(),
        0.1_f64.into(),
        true.into(),
        "ü\0".into(),
        Value::Bytes(vec![0xff]),
        vec![u64::MAX].into(),
        vec![-1_i8, 2].into(),
        vec![true, false].into(),
        Vec::<String>::new().into(),
        Array::from_strings([&b"\xe2"[..], b"a", b"\x80b\x80"]).into(),
    ];
    let keyed = || ('a'..).map(String::from).zip(&values);
    let writer = keyed().fold(Writer::new(), |writer, (key, value)| writer.gguf_metadata(key, value));
    writer.metadata("note", 3).save_gguf(folder.path().join("x.gguf"))?;
    let weights = Weights::open(&folder)?;
    let found = weights.gguf_metadata().unwrap();
    keyed().for_each(|(key, value)| assert_eq!(found.get(&key), Some(value)));
    assert_eq!((found.iter().len(), found.get("note")), (13, Some(&"3".into())));
    assert_eq!((values[0].as_u64(), values[0].as_i64(), values[2].as_u64()), (Some(u64::MAX), None, None));
    assert!(values[7].as_array().unwrap().integers().is_none());
    assert!(values[9].as_array().unwrap().bools().unwrap().eq([true, false]));
    Ok(())
}

#[test]
fn every_scheme_comes_back_at_any_alignment() -> Outcome {
    let folder = tempdir()?;
    let floats = Float::randn((Dyn(2), Dyn(3), Dyn(256)), &mut Rng::new(0), &Cpu).into_dyn();
    let all = Vec::from_iter(Scheme::GGUF.iter().map(|&scheme| DynQuantized::new(&floats, scheme).unwrap()));
    let writer = all.iter().fold(Writer::new(), |writer, it| writer.quantized(it.scheme().to_string(), it));
    for alignment in [1_u32, 32, 4096] {
        let (path, writer) = (folder.path().join("x"), writer.clone().gguf_metadata("general.alignment", alignment));
        writer.save_gguf(&path)?;
        assert_eq!(fs::metadata(&path)?.len() % u64::from(alignment), 0);
        for path in [path, writer.save_gguf_split(folder.path().join(alignment.to_string()), 4000)?.remove(1)] {
            let weights = Weights::open(path)?;
            for expected in &all {
                let (scheme, name) = (expected.scheme(), &expected.scheme().to_string());
                let found = weights.get_dyn(name)?;
                assert_eq!((found.shape(), found.to_vec::<f32>()?), (floats.shape(), expected.dequantize()?.to_vec()?));
                assert_eq!(weights.scheme(name), Some(scheme).filter(|scheme| !scheme.fits(1)));
            }
        }
    }
    Ok(())
}

#[test]
fn what_llama_cpp_would_not_read_is_not_written() -> Outcome {
    let folder = tempdir()?;
    let (path, one) = (put(&folder, "x.gguf", "old"), tensor![1.0]);
    let zeros =
        |shape: &[usize], dtype: DType| Writer::new().tensor("x", &DynTensor::zeros(shape, dtype, &Cpu).unwrap());
    let nested = put(&folder, "nested", file(&[key("k", ARRAY, array(ARRAY, 1, array(UINT8, 0, vec![])))], &[], 0));
    let nested = Weights::open(nested)?.gguf_metadata().unwrap().get("k").unwrap().clone();
    let cases = [
        (Writer::new().quantized("x", &DynQuantized::new(one.as_dyn(), Scheme::Q4)?), "which GGUF lacks"),
        (zeros(&[1], DType::U8), "GGUF has no u8"),
        (zeros(&[1; 5], DType::F32), "at most 4 axes"),
        (zeros(&[0], DType::F32), "is not empty"),
        (Writer::new().tensor("x".repeat(64), &one), "at most 63 bytes"),
        (Writer::new().tensor("x", &one).tensor("x", &one), "two tensors"),
        (Writer::new().gguf_metadata("", 1), "1 to 65535 bytes"),
        (Writer::new().gguf_metadata("k", nested), "array of arrays"),
        (Writer::new().gguf_metadata("k", 1).metadata("k", 1), "both as text and with a type"),
        (Writer::new().gguf_metadata("split.count", 2), "set by `save_gguf_split`"),
        (Writer::new().gguf_metadata("general.alignment", 24_u32), "not a power of two"),
        (Writer::new().metadata("general.alignment", 32), "not a u32"),
        (model_of(1).tensor("x", &one.to(&Meta)), "`x`"),
    ];
    for (writer, cause) in cases {
        assert_says(writer.save_gguf(&path), &["x.gguf", cause]);
        assert_says(writer.save_gguf_split(&path, SHARD_BYTES), &["x.gguf", cause]);
        assert!(names_in(folder.path()) == ["nested", "x.gguf"] && fs::read(&path)? == b"old", "{cause}");
    }
    assert_says(Writer::new().gguf_metadata("k", 1).save_safetensors(&path), &["only GGUF", "`k`"]);
    Ok(())
}

#[test]
fn a_set_opens_from_any_part_or_its_folder_and_is_never_half_replaced() -> Outcome {
    let folder = tempdir()?;
    let (path, together) = (folder.path().join("m.gguf"), Barrier::new(2));
    let save = |value| model_of(value).gguf_metadata("value", value).save_gguf_split(&path, SHARD_BYTES);
    let rival = |value| (together.wait(), save(value)).1;
    let (first, second) = thread::scope(|scope| {
        let (first, second) = (scope.spawn(|| rival(1)), rival(2));
        (first.join().unwrap(), second)
    });
    let (value, parts, refused) = if let Ok(parts) = first { (1, parts, second) } else { (2, second?, first) };
    assert_says(refused, &["m-00001-of-00004.gguf is there already"]);
    assert_eq!(names_in(folder.path()), [1, 2, 3, 4].map(|part| format!("m-0000{part}-of-00004.gguf")));
    for path in parts.iter().map(|part| part.as_path()).chain([folder.path()]) {
        assert_eq!(value_at(path), value);
        assert!(Weights::open(path)?.gguf_metadata().unwrap().iter().eq([("value", &value.into())]));
    }
    model_of(3).save_gguf(&path)?;
    assert_says(Weights::open(&folder), &["several GGUF models: m-00001-of-00004.gguf, m.gguf"]);
    model_of(4).save_safetensors(folder.path().join("other.safetensors"))?;
    assert_eq!(value_at(&folder), 4);
    Ok(())
}

#[test]
fn parts_that_do_not_make_a_set_are_refused() -> Outcome {
    let folder = tempdir()?;
    let part = |keys: &[Fields], name| file(keys, &[entry(name, &[1], F32_CODE, 0)], 4);
    let first = put(&folder, "m-00001-of-00002.gguf", part(&split_keys(0, 2, 2), "a"));
    assert_says(Weights::open(&first), &["m-00002-of-00002.gguf is missing"]);
    let cases = [
        (part(&split_keys(0, 2, 2), "b"), "it should be part 2 of 2, with 2 tensors in all, but it is part 1 of 2"),
        (part(&split_keys(1, 2, 3), "b"), "with 3 tensors in all"),
        (part(&[], "b"), "it is a whole model"),
        (part(&split_keys(1, 2, 2), "a"), "`a` is in m-00002-of-00002.gguf, and in an earlier part too"),
        (file(&split_keys(1, 2, 2), &[], 0), "should have 2 tensors, but they have 1"),
        (b"version https://git-lfs.github.com/spec/v1\n".to_vec(), "git-lfs pointer"),
    ];
    for (second, cause) in cases {
        put(&folder, "m-00002-of-00002.gguf", second);
        assert_says(Weights::open(&first), &["m-00001-of-00002.gguf", cause]);
    }
    assert_open_says(part(&split_keys(1, 3, 2), "a"), "must end in `-00002-of-00003.gguf`");
    assert_open_says(part(&split_keys(2, 2, 2), "a"), "counts 2 parts from 0");
    assert_open_says(part(&split_keys(0, 2, 2)[1..], "a"), "must be a count");
    // Merging a set leaves its keys, with a count of 0.
    assert!(Weights::open(put(&folder, "merged", part(&split_keys(0, 0, 1), "a")))?.contains("a"));
    Ok(())
}

#[test]
fn a_header_that_lies_is_refused() {
    let with_field = |position: usize, field: Fields| {
        let mut fields = header(&[], &[]);
        fields.splice(position..=position, field);
        with_data(&fields, &vec![0; 2 << 20])
    };
    let with_value = |kind, value| file(&[key("k", kind, value)], &[], 2 << 20);
    let with_entries = |entries: &[Fields]| file(&[], entries, 64);
    let deep = (0..8).fold(array(UINT8, 0, vec![]), |inner, _| array(ARRAY, 1, inner));
    let cases = [
        (with_field(0, vec![b"tjgg".to_vec()]), "from before GGUF"),
        (with_field(1, word(1)), "version 1"),
        (with_field(1, word(4)), "version 4"),
        (with_field(1, word(3 << 24)), "big-endian"),
        (with_field(2, long(u64::MAX)), "claims 18446744073709551615 tensors"),
        (with_field(2, long(70_000)), "70000 tensors, and the limit is 65536"),
        (with_field(3, long(1 << 40)), "claims 1099511627776 keys"),
        (with_value(STRING, long(1 << 62)), "in `k`: it is truncated or damaged"),
        (with_value(ARRAY, array(UINT32, 1 << 62, vec![])), "claims 4611686018427387904 items"),
        (with_value(ARRAY, array(STRING, 1 << 20, vec![])), "claims 1048576 items"),
        (with_value(ARRAY, array(ARRAY, 70_000, vec![])), "limit of 65536 arrays"),
        (with_value(ARRAY, deep), "limit of 8 levels"),
        (with_value(13, vec![]), "13 is not a type of value"),
        (file(&[long(70_000)], &[], 1 << 17), "70000 bytes for a key, and the limit is 65535"),
        (file(&[string(b"\xff")], &[], 64), "not UTF-8"),
        (file(&[key("k", UINT32, word(1)), key("k", UINT32, word(1))], &[], 0), "the key `k` twice"),
        (file(&[key("general.alignment", UINT32, word(0))], &[], 0), "not a power of two"),
        (file(&[key("general.alignment", STRING, string("32"))], &[], 0), "not a u32"),
        (with_entries(&[[string("a"), word(u32::MAX)].concat()]), "axes, and the limit is 64"),
        (with_entries(&[entry("a", &[1 << 40, 1 << 40, 0], F32_CODE, 0)]), "more elements than can be addressed"),
        (with_entries(&[entry("a", &[16, 2], Q8_0_CODE, 0)]), "Q8_0 takes rows of whole blocks of 32"),
        (with_entries(&[entry("a", &[1], F32_CODE, 4)]), "not a multiple of the alignment, 32"),
        (with_entries(&[entry("a", &[17], F32_CODE, 0)]), "`a` claims bytes 0..68 of 64"),
        (with_entries(&[entry("a", &[8], F32_CODE, u64::MAX - 31)]), "out of range"),
        (with_entries(&[entry("a", &[9], F32_CODE, 0), entry("b", &[1], F32_CODE, 32)]), "overlaps `a`"),
        (with_entries(&[entry("a", &[1], F32_CODE, 0), entry("a", &[1], F32_CODE, 32)]), "two tensors called `a`"),
    ];
    cases.into_iter().for_each(|(bytes, cause)| assert_open_says(bytes, cause));

    let whole = file(&[key("k", ARRAY, array(STRING, 1, string("text")))], &[entry("a", &[32], Q8_0_CODE, 0)], 34);
    (1..whole.len()).for_each(|len| assert_open_says(&whole[..len], "truncated"));
}

#[test]
fn a_header_over_the_limit_is_refused_unread() -> Outcome {
    let folder = tempdir()?;
    let path = put(&folder, "x", file(&[key("k", STRING, long(100_000_000))], &[], 0));
    fs::File::options().write(true).open(&path)?.set_len(200_000_000)?;
    assert_says(Weights::open(path), &["over the limit of 100000000 bytes"]);
    Ok(())
}

#[test]
fn a_scale_that_is_not_finite_is_named() -> Outcome {
    let folder = tempdir()?;
    let data = [&[0; 34][..], &[0xff; 34]].concat();
    let weights =
        Weights::open(put(&folder, "x", with_data(&header(&[], &[entry("a", &[32, 2], Q8_0_CODE, 0)]), &data)))?;
    assert_says(weights.get_dyn("a"), &["`a`", "finite", "[1, 0]"]);
    Ok(())
}
