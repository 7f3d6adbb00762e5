//! NumPy and PyTorch read what dimwise writes, and dimwise reads what they write.
//!
//! `DIMWISE_PYTHON=python3 cargo test --test python_files` runs this. It needs numpy, torch and safetensors.

use dimwise::io::{Weights, Writer, load_npy, save_npy};
use dimwise::{DType, Result, prelude::*};
use std::{env, fs, path::Path, process::Command};

type Outcome = Result<(), Box<dyn std::error::Error>>;

const DTYPES: [DType; 9] =
    [DType::F64, DType::F32, DType::F16, DType::BF16, DType::I64, DType::I32, DType::U32, DType::U8, DType::Bool];
const SHAPES: [(&str, &[usize]); 4] = [("scalar", &[]), ("empty", &[0, 3]), ("row", &[5]), ("block", &[2, 3, 4])];

/// The values that both sides agree on: 1, 2, 3, 4, 0, 1 and so on, in row-major order.
fn sample(dtype: DType, shape: &[usize]) -> Result<DynTensor> {
    let values: Vec<i64> = (1..=shape.iter().product::<usize>() as i64).map(|value| value % 5).collect();
    DynTensor::from_slice(&values, shape, &Cpu)?.to_dtype(dtype)
}

fn python(action: &str, folder: &Path) -> Outcome {
    let python =
        env::var_os("DIMWISE_PYTHON").ok_or("set DIMWISE_PYTHON to a Python with numpy, torch and safetensors")?;
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python/files.py");
    let output = Command::new(python).arg(script).arg(action).arg(folder).output()?;
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}

#[test]
fn python_reads_what_dimwise_writes() -> Outcome {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let (mut for_torch, mut for_numpy) = (Writer::new().metadata("note", "ü"), Writer::new());
    for dtype in DTYPES {
        for (label, shape) in SHAPES {
            let (name, mut tensor) = (format!("{dtype}.{label}"), sample(dtype, shape)?);
            if shape.len() == 3 {
                tensor = tensor.transpose(0, 2)?.contiguous()?.transpose(0, 2)?;
            }
            for_torch = for_torch.tensor(&name, &tensor);
            if dtype != DType::BF16 {
                save_npy(folder.join(format!("{name}.npy")), &tensor)?;
                for_numpy = for_numpy.tensor(name, &tensor);
            }
        }
    }
    for_torch.save_safetensors(folder.join("all.safetensors"))?;
    for_torch.save_sharded(folder.join("shards"), 300)?;
    for_numpy.save_npz(folder.join("all.npz"))?;
    python("check", folder)
}

#[test]
fn dimwise_reads_what_python_writes() -> Outcome {
    let folder = tempfile::tempdir()?;
    python("write", folder.path())?;
    let mut found = Vec::new();
    for entry in fs::read_dir(&folder)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "npy") {
            found.push((path.file_name().unwrap().to_string_lossy().into_owned(), load_npy(&path)?));
            continue;
        }
        let weights = Weights::open(&path)?;
        for name in weights.names() {
            found.push((name.to_owned(), weights.get_dyn(name)?));
        }
    }
    // 12 types in 4 shapes and 4 layouts, as 3 versions of npy and in 2 npz files; and 13 types in 2 safetensors files.
    assert_eq!(found.len(), 12 * 4 * 4 * (3 + 2) + 13 * 4 * 2);
    for (name, tensor) in found {
        let parts: Vec<&str> = name.split('.').collect();
        let dtype = match parts[0] {
            "i8" | "i16" | "u16" => DType::I32,
            "u64" => DType::I64,
            own => DTYPES.into_iter().find(|dtype| dtype.to_string() == own).unwrap(),
        };
        let (_, shape) = SHAPES.into_iter().find(|(label, _)| *label == parts[1]).unwrap();
        assert_eq!((tensor.dtype(), tensor.shape()), (dtype, shape), "{name}");
        assert_eq!(tensor.to_bytes()?, sample(dtype, shape)?.to_bytes()?, "{name}");
    }
    Ok(())
}

#[test]
fn dimwise_reads_what_torch_saves() -> Outcome {
    let folder = tempfile::tempdir()?;
    python("pickle", folder.path())?;
    let open = |name: &str| Weights::open(folder.path().join(name));
    let contents =
        |tensor: DynTensor| Ok::<_, dimwise::Error>((tensor.dtype(), tensor.shape().to_vec(), tensor.to_bytes()?));
    let expected = open("expected.safetensors")?;
    assert!(expected.contains("optimizer.state.0.exp_avg") && expected.contains("views.0.conjugated"));
    for form in ["2.True", "2.False", "4.True", "4.False", "unchecked"] {
        let weights = open(&format!("sound.{form}.pt"))?;
        assert_eq!(Vec::from_iter(weights.names()), Vec::from_iter(expected.names()), "{form}");
        for name in expected.names() {
            assert_eq!(contents(weights.get_dyn(name)?)?, contents(expected.get_dyn(name)?)?, "{name} of {form}");
        }
        let run = ["epoch", "loss", "name", "done", "seed"].map(|key| &weights.metadata()[&format!("run.{key}")]);
        assert_eq!(run, ["3", "0.1", "ü", "false", "-1180591620717411303424"]);
    }

    let rare = open("rare.pt")?;
    assert_eq!(rare.get_dyn("c128")?.view_as_real()?.to_vec::<f64>()?, [1.0, 2.0]);
    assert!(rare.get_dyn("fp8").unwrap_err().to_string().contains("`float8_e5m2`, which dimwise lacks"));
    for name in ["Sequential", "Namespace", "sparse", "numpy"] {
        let message = open(&format!("{name}.pt")).unwrap_err().to_string();
        assert!(message.split_once("its pickle holds").is_some_and(|(_, what)| what.contains(name)), "{message}");
        assert!(message.contains("`torch.load(path, weights_only=False)`"), "{message}");
    }
    Ok(())
}
