//! From a repository's files to a model.

use crate::{Repository, progress::ByteBar};
use dimwise::io::{LoadOptions, Weights};
use dimwise::nn::{Module, ToDevice};
use dimwise::{Device, Result};
use std::path::Path;

/// Fewer load in a moment.
const FEWEST_BYTES_FOR_A_BAR: u64 = 100 << 20;

/// What can be read from a published model's files.
pub trait Pretrained<Dev: Device>: Sized {
    /// Reads it from a repository that is already open, as one at a chosen revision is.
    ///
    /// # Errors
    /// If a file is missing or damaged, a setting is not implemented, or the weights do not fit the config.
    fn load(repository: &Repository, device: &Dev) -> Result<Self>;

    /// Reads it from a folder, or from the Hugging Face Hub by an id such as `owner/name`.
    ///
    /// # Errors
    /// As for [`Repository::open`] and [`Pretrained::load`].
    #[doc(alias = "from_pretrained")]
    fn open(model: impl AsRef<Path>, device: &Dev) -> Result<Self> {
        Self::load(&Repository::open(model.as_ref())?, device)
    }
}

/// Gives a model that was built on `Meta` the file's weights, in the file's precision, frozen and in eval mode.
pub(crate) fn filled<M: ToDevice<On<Dev>: Module>, Dev: Device>(
    blank: &M,
    weights: &Weights,
    options: LoadOptions,
    device: &Dev,
) -> Result<M::On<Dev>> {
    let mut model = blank.to(device);
    model.freeze();
    model.eval();
    let bar = ByteBar::new("loading weights".to_owned(), FEWEST_BYTES_FOR_A_BAR);
    weights.load_into_with(&mut model, options.keep_dtype().on_progress(move |done, total| bar.show(done, total)))?;
    Ok(model)
}
