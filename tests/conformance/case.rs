//! Reading cases from their files.

use dimwise::{DType, FloatType};
use serde::Deserialize;
use serde_json::Value;
use std::{collections::BTreeMap, env, fmt, fs, path::PathBuf};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Case {
    #[serde(skip)]
    place: String,
    pub op: String,
    #[serde(default)]
    pub variant: String,
    pub args: Vec<Value>,
    pub kwargs: BTreeMap<String, Value>,
    #[serde(default)]
    pub out: Vec<Stored>,
    pub grad: Option<Vec<Stored>>,
    pub grad2: Option<Vec<Stored>>,
    #[serde(default)]
    pub error: bool,
    precisions: Option<Vec<String>>,
    #[serde(default)]
    pub relative: bool,
    /// The results are random, and lie between these.
    pub bounds: Option<[Value; 2]>,
    /// The one arrangement to run, as its place among them all.
    #[serde(default)]
    pub layout: usize,
}

/// A tensor as the files hold it.
#[derive(Deserialize)]
pub struct Stored {
    pub kind: StoredKind,
    pub shape: Vec<usize>,
    pub data: Vec<Value>,
    dtype: Option<String>,
    /// The case lists no gradient for it.
    #[serde(default)]
    pub constant: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
pub enum StoredKind {
    Float,
    Complex,
    Int,
    Bool,
}

/// A number, or one of the strings that stand for NaN and the infinities.
pub fn float(value: &Value) -> Option<f64> {
    match value.as_str() {
        Some(text @ ("nan" | "inf" | "-inf")) => text.parse().ok(),
        _ => value.as_f64(),
    }
}

/// Cases are computed in f64, so there it stands for the precision of the run.
pub fn dtype_named(name: &str, precision: FloatType) -> DType {
    use DType::*;
    let others = [F32, F16, BF16, C64, I64, I32, U32, U8, Bool];
    match name {
        "f64" => precision.into(),
        "c128" => DType::from(precision).complex(),
        _ => others.into_iter().find(|dtype| dtype.to_string() == name).unwrap_or_else(|| panic!("no dtype is {name}")),
    }
}

impl Stored {
    pub fn dtype(&self, precision: FloatType) -> DType {
        let widest = match self.kind {
            StoredKind::Float => "f64",
            StoredKind::Complex => "c128",
            StoredKind::Int => "i64",
            StoredKind::Bool => "bool",
        };
        dtype_named(self.dtype.as_deref().unwrap_or(widest), precision)
    }

    pub fn values<T>(&self, read: fn(&Value) -> Option<T>) -> Vec<T> {
        self.data.iter().map(|value| read(value).unwrap_or_else(|| panic!("{value} is not {:?}", self.kind))).collect()
    }
}

impl Case {
    pub fn load() -> Vec<Case> {
        let bundled = || concat!(env!("CARGO_MANIFEST_DIR"), "/tests/conformance/cases").into();
        let source: PathBuf = env::var_os("DIMWISE_CASES").map_or_else(bundled, PathBuf::from);
        let mut files = match fs::read_dir(&source) {
            Ok(entries) => entries.map(|entry| entry.unwrap().path()).collect(),
            Err(_) => vec![source.clone()],
        };
        files.retain(|file| file.extension().is_some_and(|extension| extension == "jsonl"));
        files.sort();

        let mut cases = Vec::new();
        for file in files {
            let text = fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()));
            let name = file.file_name().unwrap().display();
            let lines = (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty());
            cases.extend(lines.map(|(number, line)| Case::parse(&format!("{name}:{number}"), line)));
        }
        assert!(!cases.is_empty(), "there are no cases in {}", source.display());
        cases
    }

    pub fn parse(place: &str, line: &str) -> Case {
        let case = serde_json::from_str(line).unwrap_or_else(|error| panic!("{place}: {error}"));
        Case { place: place.to_owned(), ..case }
    }

    pub fn runs_at(&self, precision: FloatType) -> bool {
        self.precisions.as_ref().is_none_or(|names| names.contains(&precision.to_string()))
    }
}

impl fmt::Display for Case {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.place, self.op)
    }
}
