//! Each kind of bad file gets an error that names the file and the cause.

use super::assert_says;
use super::fixtures::{Outcome, npy, put, safetensors, zip};
use dimwise::io::{Weights, load_npy};
use rawzip::CompressionMethod;
use tempfile::tempdir;

#[track_caller]
fn assert_open_says(bytes: impl AsRef<[u8]>, cause: &str) {
    let folder = tempdir().unwrap();
    assert_says(Weights::open(put(&folder, "bad.file", bytes)), &["bad.file", cause]);
}

#[track_caller]
fn assert_npy_says(bytes: impl AsRef<[u8]>, cause: &str) {
    let folder = tempdir().unwrap();
    assert_says(load_npy(put(&folder, "bad.file", bytes)), &["bad.file", cause]);
}

/// Of an npz file whose `a` is [`small_npy`].
#[track_caller]
fn assert_only_b_says(bytes: Vec<u8>, cause: &str) {
    let folder = tempdir().unwrap();
    let weights = Weights::open(put(&folder, "x.npz", bytes)).unwrap();
    assert_eq!(weights.names().collect::<Vec<_>>(), ["a", "b"]);
    assert_says(weights.get_dyn("b"), &["x.npz", "`b`", cause]);
    assert_eq!(weights.get_dyn("a").unwrap().to_vec::<u8>().unwrap(), b"data");
}

fn small_npy() -> Vec<u8> {
    npy(1, "'|u1'", "False", "(4,)", b"data")
}

#[test]
fn what_stands_in_for_weights_is_named() -> Outcome {
    let cases: [(&[u8], _); 7] = [
        (b"", "it is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 5\n", "git-lfs pointer"),
        (b"<!DOCTYPE html><html></html>", "HTML"),
        (b"\xef\xbb\xbf\r\n <html></html>", "HTML"),
        (b"\x80\x02}q\x00X\x01\x00\x00\x00aq\x01K\x01s.", "pickle"),
        (b"GGUF\x03\0\0\0", "GGUF"),
        (b"Entry not found", "it starts with \"Entry"),
    ];
    for (bytes, cause) in cases {
        assert_open_says(bytes, cause);
        assert_npy_says(bytes, cause);
    }
    assert_open_says(zip(&[("archive/data.pkl", b"\x80\x02.")], CompressionMethod::STORE), "pickle");
    assert_open_says(zip(&[("notes.txt", b"text")], CompressionMethod::STORE), "no npy file");
    assert_open_says(r#"{"hidden_size": 8}"#, "weight_map");
    assert_open_says(small_npy(), "load_npy");
    assert_npy_says(safetensors(&[], &[]), "it is a safetensors file");
    let folder = tempdir()?;
    assert_says(load_npy(&folder), &["it is a folder"]);
    assert_says(Weights::open(folder.path().join("absent")), &["cannot read", "absent"]);
    Ok(())
}

#[test]
fn a_file_cut_anywhere_is_truncated() {
    let weights = safetensors(&[("x", "U8", &[4], [0, 4])], b"data");
    let archive = zip(&[("x.npy", &small_npy())], CompressionMethod::DEFLATE);
    for whole in [weights, archive] {
        (1..whole.len()).for_each(|len| assert_open_says(&whole[..len], "truncated"));
    }
    (1..small_npy().len()).for_each(|len| assert_npy_says(&small_npy()[..len], "truncated"));
}

#[test]
fn a_safetensors_header_must_agree_with_its_file() {
    let with = |name, dtype, shape: &[u64], offsets| {
        safetensors(&[("a", "U8", &[4], [0, 4]), (name, dtype, shape, offsets)], &[0; 8])
    };
    assert_open_says(with("b", "U8", &[6], [2, 8]), "`b`, at offsets 2..8, overlaps `a`");
    assert_open_says(with("b", "U8", &[1 << 40], [4, 4 + (1 << 40)]), "out of range");
    assert_open_says(with("b", "U8", &[4], [8, 4]), "run backwards");
    assert_open_says(with("b", "U8", &[2], [6, 8]), "no tensor has the offsets 4..6");
    assert_open_says(with("b", "U8", &[2], [4, 6]), "2 bytes follow the last tensor");
    assert_open_says(with("b", "F32", &[1 << 40], [4, 8]), "`b` claims 4398046511104 bytes");
    assert_open_says(with("b", "F32", &[0, 1 << 40, 1 << 40], [4, 4]), "more elements than can be addressed");
    assert_open_says(with("b", "F32", &[1; 65], [4, 8]), "65 axes, and the limit is 64");
    assert_open_says(with("a", "U8", &[4], [4, 8]), "`a` appears twice");
    assert_open_says(with("b", "F33", &[1], [4, 8]), "F33");
    assert_open_says([&u64::MAX.to_le_bytes()[..], b"{}"].concat(), "header claims 18446744073709551615 bytes");
    assert_open_says([&99_000_000_u64.to_le_bytes()[..], b"{}"].concat(), "header claims 99000000 bytes");
}

#[test]
fn an_npy_header_must_agree_with_its_file() {
    assert_npy_says(npy(1, "'|O'", "False", "(1,)", b"\x80\x04."), "object array");
    assert_npy_says(npy(1, "'<c32'", "False", "()", &[0; 32]), "<c32");
    assert_npy_says(npy(1, "[('a]', '<f4', (2,)), ('b', [('c', '|u1')])]", "False", "()", &[0; 9]), "record");
    assert_npy_says(npy(1, "'<f4'", "False", "(1000000000000,)", &[0; 4]), "claims 4000000000000 bytes");
    assert_npy_says(npy(1, "'<f4'", "False", "(-1,)", &[0; 4]), "malformed");
    assert_npy_says(npy(1, "'<f4'", "False", "()", &[0; 6]), "2 bytes follow");
    assert_npy_says(npy(4, "'<f4'", "False", "()", &[0; 4]), "version 4.0");
    assert_npy_says(npy(2, &"[".repeat(70_000), "False", "()", &[]), "the limit is 65535");
    assert_npy_says(npy(2, &"[".repeat(60_000), "False", "()", &[]), "malformed");
    assert_npy_says(b"\x93NUMPY\x02\0\xf0\xff\xff\x7f{", "header claims");
}

#[test]
fn a_bad_npz_member_is_named_and_leaves_the_others_readable() {
    // Where a record of the central directory keeps these.
    const FLAGS_AND_METHOD: usize = 8;
    const CHECKSUM: usize = 16;
    const PACKED_LEN: usize = 20;
    const LEN: usize = 24;
    const START: usize = 42;
    for method in [CompressionMethod::STORE, CompressionMethod::DEFLATE] {
        let with_last = |field: usize, value: u32| {
            let mut bytes = zip(&[("a.npy", &small_npy()), ("b.npy", &small_npy())], method);
            let record = bytes.windows(4).rposition(|window| window == b"PK\x01\x02").unwrap();
            bytes[record + field..][..4].copy_from_slice(&value.to_le_bytes());
            bytes
        };
        let with_member =
            |member: &[u8]| zip(&[("a.npy", &small_npy()), ("b.npy", member), ("metadata.pkl", b".")], method);
        assert_only_b_says(with_last(LEN, 4_000_000_000), "it claims 4000000000 bytes");
        assert_only_b_says(with_last(PACKED_LEN, 4_000_000_000), "it claims 4000000000 bytes");
        assert_only_b_says(with_last(CHECKSUM, 0), "checksum");
        assert_only_b_says(with_last(FLAGS_AND_METHOD, 1), "encrypted");
        assert_only_b_says(with_last(FLAGS_AND_METHOD, 12 << 16), "reads only deflate");
        assert_only_b_says(with_member(&npy(1, "'|O'", "False", "()", b".")), "object array");
        assert_only_b_says(with_member(&npy(1, "'|u1'", "False", "(9999999999,)", b".")), "9999999999");
        assert_only_b_says(with_member(b"not an array"), "it is not an npy file");
        assert_open_says(with_last(START, 0), "overlaps");
        assert_open_says(zip(&[("a.npy", &small_npy()), ("a.npy", &small_npy())], method), "`a` appears twice");
    }
}
