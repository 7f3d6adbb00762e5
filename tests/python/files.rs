//! NumPy, PyTorch and gguf read what dimwise writes, and dimwise reads what they write.
//!
//! `DIMWISE_PYTHON=python3 cargo test --test python_files` runs this. It needs numpy, torch, safetensors and gguf.

use dimwise::io::{Weights, Writer, load_npy, save_npy};
use dimwise::{DType, Result, prelude::*, quantized::DynQuantized};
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

fn python(script: &str, action: &str, folder: &Path) -> Outcome {
    let python = env::var_os("DIMWISE_PYTHON")
        .ok_or("set DIMWISE_PYTHON to a Python with numpy, torch, safetensors and gguf")?;
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/python").join(script);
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
    python("files.py", "check", folder)
}

#[test]
fn dimwise_reads_what_python_writes() -> Outcome {
    let folder = tempfile::tempdir()?;
    python("files.py", "write", folder.path())?;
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
    python("files.py", "pickle", folder.path())?;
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

#[test]
fn each_type_of_gguf_has_the_values_that_its_package_gives() -> Outcome {
    let folder = tempfile::tempdir()?;
    python("gguf_files.py", "write", folder.path())?;
    let open = |name: &str| Weights::open(folder.path().join(name));
    let (weights, expected) = (open("all-00002-of-00003.gguf")?, open("expected.safetensors")?);
    assert!(weights.names().eq(expected.names()) && weights.names().len() == 2 * 24 + 7);
    for name in expected.names() {
        let (found, expected) = (weights.get_dyn(name)?.to_dtype(F32)?, expected.get_dyn(name)?);
        assert!(found.shape() == expected.shape() && found.to_vec::<f32>()? == expected.to_vec::<f32>()?, "{name}");
    }

    for (name, kind) in expected.names().filter_map(|name| Some((name, name.strip_suffix(".tame")?))) {
        let (scheme, share) = match kind {
            "BF16" => continue,
            "TQ1_0" | "TQ2_0" => (Scheme::Q2_K, 0.0),
            "MXFP4" => (Scheme::Q5_0, 0.0),
            "IQ1_S" | "IQ1_M" | "IQ3_XXS" | "IQ3_S" => (Scheme::Q6_K, 0.0),
            "IQ2_XXS" | "IQ2_XS" | "IQ2_S" | "NVFP4" => (Scheme::Q8_0, 0.004),
            own => (own.parse()?, 0.0),
        };
        let held = weights.get_quantized_dyn(name)?;
        assert_eq!(held.scheme(), scheme);
        let (found, expected) = (held.dequantize()?.to_vec::<f32>()?, expected.get_dyn(name)?.to_vec::<f32>()?);
        for (found, expected) in found.chunks(32).zip(expected.chunks(32)) {
            let most = share * expected.iter().fold(0.0, |most, weight| weight.abs().max(most));
            assert!(found.iter().zip(expected).all(|(found, expected)| (found - expected).abs() <= most), "{name}");
        }
    }

    let array = |key| weights.gguf_metadata().unwrap().get(key).unwrap().as_array().unwrap();
    assert!(array("tokenizer.ggml.tokens").byte_strings().unwrap().eq([b"the", "é".as_bytes(), b"\xe2\x80"]));
    assert!(array("tokenizer.ggml.scores").floats().unwrap().eq([0.5, -1.0, 2.0]));
    assert!(array("nested").arrays().unwrap().iter().flat_map(|inner| inner.integers().unwrap()).eq([1, 2, 3]));
    Ok(())
}

#[test]
fn the_gguf_package_reads_what_dimwise_writes() -> Outcome {
    let folder = tempfile::tempdir()?;
    let folder = folder.path();
    let tokens = vec!["the".to_owned(), "é".to_owned()];
    let writer = Writer::new().gguf_metadata("count", 30_u32).gguf_metadata("tokens", tokens);
    let (mut writer, mut expected) = (writer.gguf_metadata("scores", vec![0.5_f32, -1.0]), Writer::new());
    let (floats, mut names) = (Float::randn((Dyn(2), Dyn(9), Dyn(512)), &mut Rng::new(0), &Cpu), 0..);
    for (&scheme, name) in Scheme::GGUF.iter().zip(&mut names) {
        let weights = DynQuantized::new(floats.as_dyn(), scheme)?;
        writer = writer.quantized(name.to_string(), &weights);
        expected = expected.tensor(name.to_string(), &weights.dequantize()?);
    }
    for (&dtype, name) in DTYPES[..6].iter().zip(names) {
        writer = writer.tensor(name.to_string(), &sample(dtype, &[3, 5])?);
        expected = expected.tensor(name.to_string(), &sample(DType::F32, &[3, 5])?);
    }
    writer.save_gguf(folder.join("whole.gguf"))?;
    assert!(writer.save_gguf_split(folder.join("split.gguf"), 40_000)?.len() > 1);
    expected.save_safetensors(folder.join("expected.safetensors"))?;
    python("gguf_files.py", "check", folder)
}
