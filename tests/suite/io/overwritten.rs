//! Files that change while they are open.

use super::fixtures::Outcome;
use super::{SHARD_BYTES, assert_says, model_of, names_in};
use dimwise::io::{Weights, Writer};
use dimwise::nn::{Member, MemberMut, Members, Param};
use dimwise::prelude::*;
use std::{
    fs::{self, File},
    path::{Path, PathBuf},
};
use tempfile::tempdir;

const CHANGED: &str = "it has changed since it was opened";

#[test]
fn a_file_that_is_overwritten_in_place_gives_errors() -> Outcome {
    let folder = tempdir()?;
    let (path, other) = (folder.path().join("model"), folder.path().join("other"));
    let changes: [fn(&Path, &Path) -> std::io::Result<()>; _] = [
        |path, other| fs::copy(other, path).map(drop),
        |path, _| File::create(path).map(drop),
        #[cfg(unix)]
        |path, other| {
            let written = fs::metadata(path)?.modified()?;
            fs::copy(other, path)?;
            File::open(path)?.set_modified(written)
        },
    ];
    for change in changes {
        for save in [Writer::save_safetensors, Writer::save_npz] {
            save(&model_of(2), &other)?;
            save(&model_of(1), &path)?;
            let weights = Weights::open(&path)?;
            let before = weights.get_dyn("a")?;
            change(&path, &other)?;
            assert_says(weights.get_dyn("b"), &["`b`", "model", CHANGED]);
            assert_eq!(before.amax_all()?.item::<i64>()?, 1);
        }
    }
    Ok(())
}

#[cfg(unix)]
#[test]
fn a_file_that_only_changes_its_name_or_mode_is_still_read() -> Outcome {
    let changes: [fn(&Path) -> std::io::Result<()>; _] = [
        |path| fs::rename(path, path.with_extension("old")),
        |path| fs::hard_link(path, path.with_extension("old")),
        |path| fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o400)),
        |path| fs::remove_file(path),
    ];
    for change in changes {
        let folder = tempdir()?;
        model_of(1).save_sharded(&folder, SHARD_BYTES)?;
        let weights = Weights::open(&folder)?;
        change(&folder.path().join(&names_in(folder.path())[0]))?;
        assert_eq!(weights.get_dyn("a")?.amax_all()?.item::<i64>()?, 1);
    }
    Ok(())
}

#[test]
fn shards_that_are_not_kept_open_are_never_taken_from_another_save() -> Outcome {
    let folder = tempdir()?;
    let save = |value: i64| {
        let one = Int::full((), value, &Cpu);
        (0..130).fold(Writer::new(), |writer, name| writer.tensor(name.to_string(), &one)).save_sharded(&folder, 1)
    };
    save(1)?;
    let (weights, names) = (Weights::open(&folder)?, names_in(folder.path()));
    assert_eq!(weights.get_dyn("129")?.item::<i64>()?, 1);
    save(2)?;
    save(3)?;
    assert_eq!((names_in(folder.path()), weights.get_dyn("127")?.item::<i64>()?), (names, 1));
    assert_says(weights.get_dyn("129"), &[CHANGED]);
    Ok(())
}

/// A model that empties a file at the last moment: when a loader has checked everything, and asks to change it.
struct Untimely {
    layers: Vec<Param<(Dyn,)>>,
    to_empty: Option<PathBuf>,
}

impl Module for Untimely {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        self.layers.list(members);
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        self.to_empty.take().map(File::create).transpose().unwrap();
        self.layers.list_mut(members);
    }
}

#[test]
fn a_load_is_whole_or_not_at_all() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("model");
    let model = |len: usize, value: f64| Untimely {
        layers: (0..4).map(|_| Param::new(Float::full((Dyn(len),), value, &Cpu))).collect(),
        to_empty: None,
    };
    let opened =
        |len| Writer::new().module(&model(len, 2.0)).save_safetensors(&path).and_then(|()| Weights::open(&path));
    let values =
        |model: &Untimely| -> Vec<_> { model.layers.iter().map(|it| it.amin_all().item::<f32>().ok()).collect() };

    for len in [1000, 3 << 19] {
        let (mut loaded, weights) = (model(len, 1.0), opened(len)?);
        File::options().write(true).open(&path)?.set_len(100)?;
        assert_says(weights.load_into(&mut loaded), &[CHANGED]);
        assert_eq!(values(&loaded), [Some(1.0); 4]);

        // Only the last tensor is out of reach.
        let shards = folder.path().join(len.to_string());
        Writer::new().module(&model(len, 2.0)).save_sharded(&shards, 1)?;
        let weights = Weights::open(&shards)?;
        File::create(shards.join(&names_in(&shards)[3]))?;
        assert_says(weights.load_into(&mut loaded), &["00004-of-00004", CHANGED]);
        assert_eq!(values(&loaded), [Some(1.0); 4]);

        loaded.to_empty = Some(path.clone());
        opened(len)?.load_into(&mut loaded)?;
        assert_eq!(values(&loaded), [Some(2.0); 4]);
    }
    Ok(())
}
