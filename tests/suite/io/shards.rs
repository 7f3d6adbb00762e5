//! Indexes, shards and folders.

use super::fixtures::{Outcome, put, safetensors};
use super::{INDEX, SHARD_BYTES, assert_says, model_of, names_in, value_at};
use dimwise::io::{Weights, Writer};
use dimwise::prelude::*;
use std::{fs, time::SystemTime};
use tempfile::{TempDir, tempdir};

const SOUND: &str = "{\n \"metadata\": {\"total_size\": 2},\n \"weight_map\": {\"w\": \"a\", \"v\": \"./b\"}\n}\n";

/// Shard `a` has `w` = 1. Shard `b` has `v` = 2, a stale `w` = 3, and an `extra` that no index names.
fn two_shards() -> TempDir {
    let folder = tempdir().unwrap();
    put(&folder, "a", safetensors(&[("w", "U8", &[], [0, 1])], &[1]));
    let entries: [(_, _, &[u64], _); 3] =
        [("v", "U8", &[], [0, 1]), ("w", "U8", &[], [1, 2]), ("extra", "U8", &[], [2, 3])];
    put(&folder, "b", safetensors(&entries, &[2, 3, 4]));
    folder
}

#[test]
fn the_index_decides_where_a_tensor_is_however_it_was_saved() -> Outcome {
    let folder = two_shards();
    let windows = format!("\u{feff}{}", SOUND.replace('\n', "\r\n"));
    let utf16: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for text in [SOUND.as_bytes(), windows.as_bytes(), &utf16] {
        let index = put(&folder, INDEX, text);
        for weights in [Weights::open(index)?, Weights::open(&folder)?] {
            assert_eq!(weights.names().collect::<Vec<_>>(), ["v", "w"]);
            assert_eq!((weights.get_dyn("w")?.item::<u8>()?, weights.get_dyn("v")?.item::<u8>()?), (1, 2));
            assert_eq!([&weights.metadata()["total_size"], &weights.metadata()["format"]], ["2", "pt"]);
        }
    }
    Ok(())
}

#[test]
fn a_bad_index_or_shard_is_named() {
    let folder = two_shards();
    put(&folder, "pointer", "version https://git-lfs.github.com/spec/v1\n");
    let open = |map: &str| Weights::open(put(&folder, INDEX, format!(r#"{{"weight_map": {{{map}}}}}"#)));
    assert_says(open(r#""w": "absent.safetensors""#), &[INDEX, "absent.safetensors"]);
    assert_says(open(r#""w": "pointer""#), &["pointer: it is a git-lfs pointer"]);
    assert_says(open(r#""v": "a""#), &[INDEX, "`v`", "no such tensor"]);
    assert_says(open(r#""w": "a", "w": "b""#), &[INDEX, "`w` appears twice"]);
    assert_says(open(&format!(r#""w": "{INDEX}""#)), &["it is a JSON file, not a safetensors file"]);
    let absolute = folder.path().join("a");
    for path in ["../a", "sub/../../a", r"..\a", absolute.to_str().unwrap()] {
        assert_says(open(&format!(r#""w": {path:?}"#)), &[INDEX, "leaves the index's folder"]);
    }
}

#[test]
fn a_folder_must_make_clear_what_to_open() -> Outcome {
    let folder = tempdir()?;
    assert_says(Weights::open(&folder), &["holds no safetensors file"]);
    put(&folder, "pytorch_model.bin", "");
    assert_says(Weights::open(&folder), &["pytorch_model.bin: it is empty"]);
    let only = put(&folder, "a.safetensors", safetensors(&[], &[]));
    assert_eq!(Weights::open(&folder)?.path(), only);
    put(&folder, "b.safetensors", safetensors(&[], &[]));
    assert_says(Weights::open(&folder), &["a.safetensors, b.safetensors"]);
    let usual = put(&folder, "model.safetensors", safetensors(&[], &[]));
    assert_eq!(Weights::open(&folder)?.path(), usual);
    assert_says(Writer::new().save_sharded(&folder, 1), &["it holds model.safetensors"]);
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_folder_of_links_opens() -> Outcome {
    let (blobs, snapshot) = (two_shards(), tempdir()?);
    fs::rename(blobs.path().join("a"), blobs.path().join("blob"))?;
    put(&blobs, "index", SOUND);
    for (blob, name) in [("blob", "a"), ("b", "b"), ("index", INDEX)] {
        std::os::unix::fs::symlink(blobs.path().join(blob), snapshot.path().join(name))?;
    }
    assert_eq!(Weights::open(&snapshot)?.get_dyn("w")?.item::<u8>()?, 1);
    Ok(())
}

#[test]
fn shards_are_replaced_all_at_once_or_not_at_all() -> Outcome {
    let folder = tempdir()?;
    let writer = |value: i64| {
        let sized = [("a", 1), ("b", 1), ("c", 5), ("d", 1)].into_iter();
        sized.fold(Writer::new(), |writer, (name, len)| writer.tensor(name, &Int::full((Dyn(len),), value, &Cpu)))
    };
    writer(1).save_sharded(&folder, 16)?;
    let before = names_in(folder.path());
    assert_eq!((before.len(), before[0].as_str()), (4, "model-00001-of-00003.safetensors"));

    let unreadable = Int::ones((), &Meta);
    assert_says(writer(2).tensor("e", &unreadable).save_sharded(&folder, 16), &["`e`"]);
    assert_eq!(names_in(folder.path()), before);
    assert_eq!(Weights::open(&folder)?.get_dyn("a")?.item::<i64>()?, 1);

    writer(3).save_sharded(&folder, 16)?;
    assert_eq!(names_in(folder.path()).len(), 4);
    assert_eq!(Weights::open(&folder)?.get_dyn("c")?.to_vec::<i64>()?, [3; 5]);
    Ok(())
}

#[test]
fn a_model_saved_in_both_ways_never_opens_as_the_stale_one() -> Outcome {
    for whole in ["model.safetensors", "unet.safetensors"] {
        let folder = tempdir()?;
        let (whole, index) = (folder.path().join(whole), folder.path().join(format!("{whole}.index.json")));
        model_of(1).save_sharded(&folder, SHARD_BYTES)?;
        fs::rename(folder.path().join(INDEX), &index)?;
        model_of(2).save_safetensors(&whole)?;
        assert_eq!(value_at(&folder), 2);

        fs::File::options().write(true).open(&whole)?.set_modified(SystemTime::UNIX_EPOCH)?;
        assert_says(Weights::open(&folder), &["and a newer", "Open one of them"]);
        assert_eq!((value_at(&index), value_at(&whole)), (1, 2));

        let name = whole.file_name().unwrap();
        fs::write(&index, format!(r#"{{"weight_map": {{"a": {name:?}, "b": "never-uploaded"}}}}"#))?;
        assert_eq!(value_at(&folder), 2);
    }
    Ok(())
}

#[test]
fn one_shard_is_not_taken_for_the_model() {
    let folder = tempdir().unwrap();
    put(&folder, "model-00001-of-00002.safetensors", safetensors(&[], &[]));
    assert_says(Weights::open(&folder), &["model-00001-of-00002.safetensors is only a part"]);
}
