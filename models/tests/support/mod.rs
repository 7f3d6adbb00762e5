//! Asks transformers for its answers. `DIMWISE_PYTHON` names a Python that has the packages of `.ci/requirements.txt`.

use dimwise::prelude::*;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{collections::BTreeSet, env, fs, process::Command, sync::Mutex};

/// The folder that `tests/reference/SCRIPT.py` fills. It is kept until any script changes, since they import each other.
pub fn reference(script: &str) -> PathBuf {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let mut hasher = DefaultHasher::new();
    let scripts = fs::read_dir(script_path(script).parent().unwrap()).unwrap();
    BTreeSet::from_iter(scripts.filter_map(|entry| fs::read(entry.unwrap().path()).ok())).hash(&mut hasher);
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{script}-{:x}", hasher.finish()));
    if !folder.join("done").exists() {
        fs::remove_dir_all(&folder).ok();
        fs::create_dir_all(&folder).unwrap();
        python(script, &folder);
        fs::write(folder.join("done"), "").unwrap();
    }
    folder
}

/// Runs `tests/reference/SCRIPT.py` on a folder, and gives what it prints.
pub fn python(script: &str, folder: &Path) -> String {
    let python = env::var("DIMWISE_PYTHON").expect("DIMWISE_PYTHON names a Python that has transformers");
    let output = Command::new(python).arg(script_path(script)).arg(folder).output().expect("Python runs");
    assert!(output.status.success(), "{script}.py failed:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into_owned()
}

fn script_path(script: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/reference/{script}.py"))
}

/// Each value is within `tolerance` of PyTorch's, times the largest of those if that is above 1.
#[track_caller]
pub fn assert_near(what: &str, ours: &DynTensor, theirs: &DynTensor, tolerance: f64) {
    assert_eq!(ours.shape(), theirs.shape(), "{what}");
    let values = |tensor: &DynTensor| tensor.to_dtype(dimwise::DType::F64).unwrap().to_vec::<f64>().unwrap();
    let (ours, theirs) = (values(ours), values(theirs));
    let bound = tolerance * theirs.iter().fold(1.0, |largest: f64, value| largest.max(value.abs()));
    for (place, (ours, theirs)) in ours.iter().zip(&theirs).enumerate() {
        assert!((ours - theirs).abs() <= bound, "{what}: value {place} is {ours}, and PyTorch's is {theirs}");
    }
}
