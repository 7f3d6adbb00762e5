//! A save that is killed, or finds the disk full, leaves the previous file whole.
//!
//! Each test runs again in a child process, which does the saving.

use super::child::{CHILD_FOLDER, child};
use super::fixtures::{Outcome, put};
use super::{INDEX, SHARD_BYTES, assert_says, model_of, names_in, value_at};
use dimwise::io::{Checkpoint, CheckpointWriter, Weights, Writer, load_npy, save_npy};
use dimwise::{Result, nn::Param, optim::Sgd, prelude::*};
use std::{
    env, fs,
    os::unix::{
        fs::{MetadataExt, PermissionsExt, chown},
        process::ExitStatusExt,
    },
    path::Path,
    process::Stdio,
    thread,
    time::{Duration, SystemTime},
};
use tempfile::tempdir;

const LEN: usize = 1 << 18;

fn save_checkpoint(folder: &Path, step: u32) -> Result<()> {
    let model = Param::new(Float::full((Dyn(LEN),), f64::from(step), &Cpu));
    CheckpointWriter::new(&model, &Sgd::new(0.1))?.value("step", step).save(folder.join("run"))
}

/// The checkpoint's step, once its weights are seen to be that step's.
fn whole_step(folder: &Path) -> Result<u32> {
    let checkpoint = Checkpoint::open(folder.join("run"))?;
    let mut model = Param::new(Float::zeros((Dyn(LEN),), &Cpu));
    checkpoint.restore(&mut model, &mut Sgd::new(0.1))?;
    let step: u32 = checkpoint.value("step")?;
    assert!(model.to_vec::<f32>()?.iter().all(|&value| value == step as f32));
    Ok(step)
}

#[test]
fn a_process_killed_while_it_saves_leaves_a_whole_file() -> Outcome {
    const TEST: &str = "atomic::a_process_killed_while_it_saves_leaves_a_whole_file";
    if let Some(folder) = env::var_os(CHILD_FOLDER) {
        return Ok((1..10_000).try_for_each(|step| save_checkpoint(folder.as_ref(), step))?);
    }
    // The limit's signal kills the child at a known point: in the middle of its first save.
    let folder = tempdir()?;
    save_checkpoint(folder.path(), 0)?;
    assert!(child(TEST, "ulimit -c 0; ulimit -f 64;", folder.path()).output()?.status.signal().is_some());
    assert_eq!((whole_step(folder.path())?, names_in(folder.path()).len()), (0, 2));

    for _ in 0..3 {
        save_checkpoint(folder.path(), 0)?;
        let mut saver = child(TEST, "", folder.path()).stdout(Stdio::null()).spawn()?;
        while whole_step(folder.path())? == 0 && saver.try_wait()?.is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        saver.kill()?;
        assert!(saver.wait()?.signal().is_some());
        assert!(whole_step(folder.path())? > 0);
    }
    save_checkpoint(folder.path(), 0)?;
    assert_eq!(names_in(folder.path()), ["run"]);
    Ok(())
}

#[test]
fn a_full_disk_is_an_error_that_leaves_the_old_files_and_no_others() -> Outcome {
    let save_all = |folder: &Path, value: u32| {
        let x = Int::full((Dyn(LEN),), i64::from(value), &Cpu).into_dyn();
        let writer = Writer::new().tensor("small", &tensor![0]).tensor("x", &x);
        let (npy, npz) = (save_npy(folder.join("x.npy"), &x), writer.save_npz(folder.join("x.npz")));
        [save_checkpoint(folder, value), npy, npz, writer.save_sharded(folder, 8)]
    };
    if let Some(folder) = env::var_os(CHILD_FOLDER) {
        save_all(folder.as_ref(), 2).into_iter().for_each(|save| assert_says(save, &["cannot write", "too large"]));
        return Ok(());
    }
    let folder = tempdir()?;
    let folder = folder.path();
    save_all(folder, 1).into_iter().collect::<Result<()>>()?;
    let before = names_in(folder);

    // With its signal ignored, the limit makes a write fail partway, as a full disk does.
    let test = "atomic::a_full_disk_is_an_error_that_leaves_the_old_files_and_no_others";
    let report = String::from_utf8(child(test, "trap '' XFSZ; ulimit -f 64;", folder).output()?.stdout)?;
    assert!(report.contains("1 passed"), "{report}");
    assert_eq!((names_in(folder), whole_step(folder)?), (before, 1));
    let named = |path: &Path| Weights::open(path)?.get_dyn("x");
    for x in [load_npy(folder.join("x.npy"))?, named(&folder.join("x.npz"))?, named(folder)?] {
        assert!(x.to_vec::<i64>()? == vec![1; LEN]);
    }
    Ok(())
}

#[test]
fn saving_over_an_open_file_keeps_its_readers_and_its_permissions() -> Outcome {
    let folder = tempdir()?;
    let path = folder.path().join("file");
    Writer::new().tensor("x", &tensor![1]).save_safetensors(&path)?;
    fs::set_permissions(&path, fs::Permissions::from_mode(0o600))?;
    let opened = Weights::open(&path)?;
    Writer::new().save_safetensors(&path)?;
    assert_eq!((opened.get_dyn("x")?.item::<i64>()?, fs::metadata(&path)?.permissions().mode() & 0o777), (1, 0o600));
    Ok(())
}

#[test]
fn the_next_save_clears_what_killed_ones_left_and_nothing_else() -> Outcome {
    const TEST: &str = "atomic::the_next_save_clears_what_killed_ones_left_and_nothing_else";
    if let Some(folder) = env::var_os(CHILD_FOLDER) {
        return Ok(model_of(2).tensor("large", &Int::ones((Dyn(LEN),), &Cpu)).save_sharded(folder, SHARD_BYTES)?);
    }
    let folder = tempdir()?;
    let folder = folder.path();
    let kill_a_save =
        || assert!(child(TEST, "ulimit -c 0; ulimit -f 64;", folder).output().unwrap().status.signal().is_some());
    kill_a_save();
    assert_says(Weights::open(folder), &["it has no model.safetensors.index.json"]);

    let users = [".dimwise-notes.tmp", "model-00001-of-00009.7.safetensors", "model-00002-of-00004.safetensors"];
    users.iter().for_each(|name| drop(put(folder, name, "mine")));
    model_of(1).save_sharded(folder, SHARD_BYTES)?;
    let whole = names_in(folder);
    assert_eq!(whole.len(), users.len() + 5);

    for _ in 0..2 {
        kill_a_save();
        assert_eq!((value_at(folder), names_in(folder).len()), (1, whole.len() + 6), "five shards and their journal");
    }
    save_npy(folder.join("x.npy"), &tensor![1])?;
    assert_eq!(names_in(folder), [whole, vec!["x.npy".to_owned()]].concat());
    assert!(users.iter().all(|name| fs::read(folder.join(name)).unwrap() == b"mine"));
    Ok(())
}

#[test]
fn a_save_killed_after_its_index_was_in_place_keeps_its_shards() -> Outcome {
    let folder = tempdir()?;
    let folder = folder.path();
    model_of(1).save_sharded(folder, SHARD_BYTES)?;
    let (whole, index) = (names_in(folder), fs::read(folder.join(INDEX))?);
    let replaced = "model-00001-of-00001.safetensors";
    put(folder, replaced, "old");
    put(folder, ".dimwise-1-2.journal", format!("{}\n{replaced}\n", whole[..4].join("\n")));

    // An index that cannot be read may yet name any of them.
    put(folder, INDEX, "{");
    save_npy(folder.join("x.npy"), &tensor![1])?;
    assert_eq!(names_in(folder).len(), whole.len() + 3);
    put(folder, INDEX, index);
    save_npy(folder.join("x.npy"), &tensor![1])?;
    assert_eq!((value_at(folder), names_in(folder).len()), (1, whole.len() + 1));
    Ok(())
}

#[test]
fn a_temporary_file_stays_while_its_owner_may_be_alive() -> Outcome {
    let folder = tempdir()?;
    let [locked, remote, idle, _dead] = ["1-1", "1-2-abc", "1-3-abc", "1-4"]
        .map(|name| fs::File::open(put(&folder, &format!(".dimwise-{name}.tmp"), "")).unwrap());
    locked.lock()?;
    remote.set_modified(SystemTime::now())?;
    for file in [&locked, &idle] {
        file.set_modified(SystemTime::now() - Duration::from_secs(2 * 60 * 60))?;
    }
    save_npy(folder.path().join("x.npy"), &tensor![1])?;
    assert_eq!(names_in(folder.path()), [".dimwise-1-1.tmp", ".dimwise-1-2-abc.tmp", "x.npy"]);
    Ok(())
}

#[test]
fn new_shards_are_as_private_as_the_old_from_their_first_byte() -> Outcome {
    const TEST: &str = "atomic::new_shards_are_as_private_as_the_old_from_their_first_byte";
    if let Some(folder) = env::var_os(CHILD_FOLDER) {
        return Ok(model_of(2).tensor("large", &Int::ones((Dyn(LEN),), &Cpu)).save_sharded(folder, SHARD_BYTES)?);
    }
    let folder = tempdir()?;
    let folder = folder.path();
    let files = || names_in(folder).into_iter().filter(|name| name.starts_with("model")).map(|name| folder.join(name));
    let access = || -> Vec<_> {
        files().map(|path| fs::metadata(path).unwrap()).map(|file| (file.mode() & 0o777, file.gid())).collect()
    };
    model_of(1).save_sharded(folder, SHARD_BYTES)?;
    for (path, mode) in files().zip([0o666, 0o660, 0o664, 0o666, 0o600]) {
        fs::set_permissions(&path, fs::Permissions::from_mode(mode))?;
        // Only root may choose any group. For others, the one to keep is their own.
        let _ = chown(path, None, Some(4321));
    }
    let (before, group) = (access(), access()[0].1);

    assert!(child(TEST, "ulimit -c 0; ulimit -f 64; umask 0;", folder).output()?.status.signal().is_some());
    let count = |access: Vec<_>| access.into_iter().filter(|&found| found == (0o660, group)).count();
    assert_eq!(count(access()), count(before) + 5);
    model_of(3).save_sharded(folder, 2 * SHARD_BYTES)?;
    assert_eq!(access(), [(0o660, group), (0o660, group), (0o600, group)]);
    Ok(())
}

#[cfg(target_os = "linux")]
#[test]
fn a_save_keeps_the_access_control_list_and_takes_none_from_the_folder() -> Outcome {
    const ACL: &str = "system.posix_acl_access";
    // The owner and one more user may read and write, and the group and others may not.
    let shared_with = |user: u32| {
        let entries = [(1, 6, u32::MAX), (2, 6, user), (4, 0, u32::MAX), (16, 6, u32::MAX), (32, 0, u32::MAX)];
        let words = entries.into_iter().flat_map(|(kind, rights, id)| [kind | rights << 16, id]);
        Vec::from_iter([2].into_iter().chain(words).flat_map(u32::to_le_bytes))
    };
    let folder = tempdir()?;
    let (file, plain, shards) =
        (put(folder.path(), "file", ""), put(folder.path(), "plain", ""), folder.path().join("set"));
    model_of(1).save_sharded(&shards, SHARD_BYTES)?;
    let shard_files = || names_in(&shards).into_iter().map(|name| shards.join(name));
    for path in shard_files().chain([file.clone()]) {
        xattr::set(path, ACL, &shared_with(4321))?;
    }
    xattr::set(&folder, "system.posix_acl_default", &shared_with(1234))?;

    model_of(2).save_sharded(&shards, SHARD_BYTES)?;
    [&file, &plain].into_iter().try_for_each(|path| model_of(2).save_safetensors(path))?;
    for path in shard_files().chain([file]) {
        assert_eq!(xattr::get(path, ACL)?, Some(shared_with(4321)));
    }
    assert_eq!(xattr::get(plain, ACL)?, None);

    // Shards whose lists differ have only their owner in common.
    xattr::set(shard_files().next().unwrap(), ACL, &shared_with(1234))?;
    model_of(3).save_sharded(&shards, SHARD_BYTES)?;
    let shard = shard_files().next().unwrap();
    assert_eq!((xattr::get(&shard, ACL)?, fs::metadata(&shard)?.mode() & 0o777), (None, 0o600));
    Ok(())
}
