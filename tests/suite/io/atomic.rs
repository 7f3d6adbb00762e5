//! A save that is killed, or finds the disk full, leaves the previous file whole.
//!
//! Each test runs again in a child process, which does the saving.

use super::fixtures::Outcome;
use super::{assert_says, names_in};
use dimwise::io::{Checkpoint, CheckpointWriter, Weights, Writer, load_npy, save_npy};
use dimwise::{Result, nn::Param, optim::Sgd, prelude::*};
use std::{
    env, fs,
    os::unix::{fs::PermissionsExt, process::ExitStatusExt},
    path::Path,
    process::{Command, Stdio},
    thread,
    time::Duration,
};
use tempfile::tempdir;

/// Set in the child, to the folder that it saves in.
const CHILD_FOLDER: &str = "DIMWISE_TEST_SAVE_IN";
const LEN: usize = 1 << 18;

fn child(test: &str, shell_setup: &str, folder: &Path) -> Command {
    let (_, module) = module_path!().split_once("::").unwrap();
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{shell_setup} exec \"$0\" --exact {module}::{test}"));
    command.arg(env::current_exe().unwrap()).env(CHILD_FOLDER, folder);
    command
}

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
    const TEST: &str = "a_process_killed_while_it_saves_leaves_a_whole_file";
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
    let test = "a_full_disk_is_an_error_that_leaves_the_old_files_and_no_others";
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
