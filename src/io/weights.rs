//! Named tensors in a file, read on demand.

use super::error::{Cause, cannot_read, explained, quoted, refuse};
use super::stored::{Contents, StoredTensor};
use super::{file::OpenFile, format::Format, gguf, npz, safetensors, shards, torch, zip};
use crate::{Cpu, DType, Device, DynTensor, Error, ErrorKind, Kind, Result, Tensor, shape::Labels, sorting::inserted};
use rawzip::FileReader;
use std::{
    collections::BTreeMap,
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

/// The named tensors of a safetensors file, a set of shards, a GGUF file, an npz file or a PyTorch state dict.
///
/// Opening checks the files' headers. A tensor's values are read when it is asked for, into memory of its own, and are
/// those that it had at the opening. Saving over the files with this library does not disturb that. Overwriting one in
/// place, as [`std::fs::copy`] does, makes each later read of it an `Err`.
///
/// ```
/// # use dimwise::{io::{Weights, Writer}, prelude::*};
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("model.safetensors");
/// dims! { Vocab, Hidden }
/// Writer::new().tensor("table", &Float::ones((Vocab(50), Hidden(8)), &Cpu)).save_safetensors(&path)?;
///
/// let weights = Weights::open(&path)?;
/// assert_eq!(weights.names().collect::<Vec<_>>(), ["table"]);
/// assert_eq!((weights.shape("table")?, weights.dtype("table")?), (&[50, 8][..], F32.into()));
/// assert!(!weights.contains("bias") && weights.metadata().is_empty());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[doc(alias = "state_dict", alias = "safe_open", alias = "load_npz", alias = "load_safetensors")]
#[doc(alias = "torch.load", alias = "pth", alias = "pickle")]
pub struct Weights {
    path: PathBuf,
    contents: Contents,
    /// Each file that holds a tensor.
    files: Vec<Arc<OpenFile>>,
}

impl Weights {
    /// Opens a safetensors, GGUF or npz file, an index of shards, a file of `torch.save`, or a folder with one.
    ///
    /// A file's contents decide its format, not its name. In a folder, `model.safetensors` comes first, then
    /// `model.safetensors.index.json`, and then the only index, safetensors file or npz file that there is. After those
    /// come `pytorch_model.bin`, its index, the only other PyTorch file, and the only GGUF model. Any part of a split
    /// GGUF model opens them all. Nothing in a pickle is ever run.
    ///
    /// # Errors
    /// If a file is missing, is something else, or contradicts itself, or if a folder's single file would hide newer
    /// shards. The [guide](crate::guide::files) lists the causes and the limits.
    pub fn open(path: impl AsRef<Path>) -> Result<Weights> {
        Weights::open_path(path.as_ref())
    }

    fn open_path(path: &Path) -> Result<Weights> {
        let found = if path.is_dir() { shards::find_in(path) } else { Ok(path.to_owned()) };
        let path = found.map_err(|cause| cannot_read(path, cause))?;
        let contents = OpenFile::open(&path)?.parse(list_contents)?;
        let files: BTreeMap<_, _> = inserted(contents.tensors.values().flatten().map(|it| (&it.file.path, &it.file)));
        let files: Vec<_> = files.into_values().cloned().collect();
        files.iter().for_each(|file| file.outlast_clock_tick());
        Ok(Weights { path, contents, files })
    }

    /// Reads a tensor onto `device`, in the precision that it has in the file.
    ///
    /// In `dims`, a bare name takes the size that is there, and a value must agree with it. The kind comes from where
    /// the tensor goes, as into `Param::new`, or from the type of a `let`.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # dims! { Vocab, Hidden }
    /// # let table = Float::ones((Vocab(50), Hidden(8)), &Cpu);
    /// # Writer::new().tensor("table", &table).save_safetensors(folder.path().join("model.safetensors"))?;
    /// let weights = Weights::open(&folder)?;
    /// let table: Tensor<Float, _> = weights.get("table", (Vocab, Hidden(8)), &Cpu)?;
    /// assert_eq!(table.dims(), (Vocab(50), Hidden(8)));
    ///
    /// let error = weights.get::<Float, _, _>("table", (Vocab, Hidden(9)), &Cpu).unwrap_err();
    /// assert!(error.to_string().contains("axis Hidden is 8, not 9"));
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// As for [`Weights::get_dyn`], and if the kind, the rank or a given size differs.
    pub fn get<K: Kind, L: Labels, Dev: Device>(
        &self,
        name: &str,
        dims: L,
        device: &Dev,
    ) -> Result<Tensor<K, L::Dims, Dev>> {
        let stored = self.stored(name)?;
        let read = || -> Result<_, Cause> {
            K::DType::try_from(stored.encoding.element.dtype()?)?;
            dims.fit_shape(&stored.encoding.shape)?;
            Ok(Tensor::from_dyn(stored.read(&device.to_any())?, dims, device)?)
        };
        read().map_err(|cause| stored.error(name, cause))
    }

    /// Reads a tensor of any kind and shape, on [`Cpu`]. i8, i16 and u16 widen to i32, u64 becomes i64, and GGUF's
    /// quantized types become f32.
    ///
    /// ```
    /// # use dimwise::{io::{Weights, Writer}, prelude::*};
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("data.npz");
    /// Writer::new().tensor("labels", &tensor![3, 1]).save_npz(&path)?;
    /// assert_eq!(Weights::open(&path)?.get_dyn("labels")?.to_vec::<i64>()?, [3, 1]);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    ///
    /// # Errors
    /// If there is no such tensor, dimwise lacks its element type, a u64 does not fit in i64, its bytes are damaged,
    /// its file has been overwritten, or memory runs out.
    pub fn get_dyn(&self, name: &str) -> Result<DynTensor> {
        let stored = self.stored(name)?;
        stored.read(&Cpu.to_any()).map_err(|cause| stored.error(name, cause))
    }

    /// The tensors' names, sorted.
    #[doc(alias = "keys")]
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.contents.tensors.keys().map(String::as_str)
    }

    /// Whether there is a tensor of this name.
    pub fn contains(&self, name: &str) -> bool {
        self.contents.tensors.contains_key(name)
    }

    /// A tensor's shape. No values are read.
    ///
    /// # Errors
    /// If there is no such tensor, or it is a member of an npz file whose header cannot be read.
    pub fn shape(&self, name: &str) -> Result<&[usize]> {
        Ok(&self.stored(name)?.encoding.shape)
    }

    /// The precision that a tensor has once it is read. No values are read.
    ///
    /// # Errors
    /// As for [`Weights::shape`], and if dimwise lacks its element type.
    pub fn dtype(&self, name: &str) -> Result<DType> {
        let stored = self.stored(name)?;
        stored.encoding.element.dtype().map_err(|cause| stored.error(name, cause))
    }

    /// A safetensors file's `__metadata__`. For shards it is that of them all, and that of the index.
    ///
    /// For a PyTorch file it is the numbers and strings in its dicts, under dotted keys. For a GGUF file it is all but
    /// the arrays, as text.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.contents.metadata
    }

    /// A GGUF file's metadata, with its types and its arrays. See [`gguf`] for an example.
    pub fn gguf_metadata(&self) -> Option<&gguf::Metadata> {
        self.contents.gguf.as_ref()
    }

    /// The file that was opened. For shards, it is the index.
    pub fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn stored(&self, name: &str) -> Result<&StoredTensor> {
        let entry = self.contents.tensors.get(name).ok_or_else(|| {
            let message = format!("{} has no tensor {}{}", self.path.display(), quoted(name), self.suggestion(name));
            Error::new(ErrorKind::Io, message)
        })?;
        entry.as_ref().map_err(|cause| {
            explained(format_args!("cannot read {} from {}", quoted(name), self.path.display()), cause.clone())
        })
    }

    pub(super) fn require_unchanged(&self) -> Result<()> {
        self.files.iter().try_for_each(|file| file.read(|_| Ok(())).map_err(|cause| cannot_read(&file.path, cause)))
    }

    /// A missing name most often has a prefix too few or too many.
    fn suggestion(&self, name: &str) -> String {
        let extends = |long: &str, short: &str| long.strip_suffix(short).is_some_and(|start| start.ends_with('.'));
        let near = self.names().find(|known| extends(known, name) || extends(name, known));
        near.map(|known| format!(". Did you mean {}?", quoted(known))).unwrap_or_default()
    }
}

fn list_contents(file: &Arc<OpenFile>, bytes: &FileReader) -> Result<Contents, Cause> {
    match Format::of(file, bytes)? {
        Some(Format::Safetensors) | None => safetensors::read(file, bytes),
        Some(Format::Gguf) => gguf::split::read(file, bytes),
        Some(Format::Json) => shards::read(file),
        Some(Format::Pickle) => torch::read_legacy(file, bytes),
        Some(Format::Zip) => {
            let members = zip::members_in(file.len, bytes)?;
            let has_arrays = members.iter().any(|(path, _)| npz::array_name(path).is_some());
            if !has_arrays && torch::folder_in(&members).is_some() {
                torch::read_zip(file, bytes, members)
            } else {
                npz::read(file, bytes, members)
            }
        }
        Some(Format::Npy) => refuse!("it is an npy file, whose one array has no name. Read it with `io::load_npy`"),
    }
}

impl fmt::Debug for Weights {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Weights({} tensors in {})", self.names().len(), self.path.display())
    }
}
