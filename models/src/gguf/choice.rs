//! Which of a repository's GGUF files is meant.

use crate::error::error;
use dimwise::Result;
use std::{collections::BTreeSet, fmt::Display, fs, path::Path};

/// The digits of each number in `NAME-00001-of-00003.gguf`.
const PART_DIGITS: usize = 5;

pub(crate) fn is_gguf(name: &str) -> bool {
    name.rsplit_once('.').is_some_and(|(_, extension)| extension.eq_ignore_ascii_case("gguf"))
}

/// The file among `names` that holds a model, in `quantization` if one is given. A split file counts as its first part.
pub(crate) fn choose(repository: &dyn Display, names: &[String], quantization: Option<&str>) -> Result<Option<String>> {
    let models = names.iter().filter(|name| is_gguf(name) && !is_companion(name));
    let models: BTreeSet<String> = models.filter_map(|name| parts(name).next()).collect();
    let fits = |name: &&String| quantization.is_none_or(|quantization| mentions(name, quantization));
    let listed =
        |names: &[&String]| Vec::from_iter(names.iter().map(|name| name.escape_debug().to_string())).join(", ");
    match (&Vec::from_iter(models.iter().filter(fits))[..], quantization) {
        ([only], _) => Ok(Some(only.to_string())),
        ([], None) => Ok(None),
        ([], Some(wanted)) if models.is_empty() => {
            Err(error!(Io, "{repository} has no GGUF file, so none in {wanted}"))
        }
        ([], Some(wanted)) => {
            Err(error!(Io, "{repository} has no GGUF file in {wanted}. It has {}", listed(&Vec::from_iter(&models))))
        }
        (several, _) => Err(error!(
            Io,
            "{repository} has several GGUF files: {}. Choose one, as {repository}/FILE or {repository}:QUANTIZATION",
            listed(several)
        )),
    }
}

/// The name of each part of the file that `name` is a part of, or `name` alone.
pub(crate) fn parts(name: &str) -> impl Iterator<Item = String> {
    let split = split_name(name);
    (1..=split.map_or(1, |(_, count, _)| count)).map(move |part| match split {
        Some((stem, count, extension)) => format!("{stem}-{part:0PART_DIGITS$}-of-{count:0PART_DIGITS$}.{extension}"),
        None => name.to_owned(),
    })
}

/// The stem, the number of parts and the extension.
fn split_name(name: &str) -> Option<(&str, usize, &str)> {
    let (rest, extension) = name.rsplit_once('.')?;
    let (rest, count) = rest.rsplit_once("-of-")?;
    let (stem, part) = rest.rsplit_once('-')?;
    let is_number = |digits: &str| digits.len() == PART_DIGITS && digits.bytes().all(|digit| digit.is_ascii_digit());
    let count = count.parse().ok().filter(|&number| number > 0 && is_number(count) && is_number(part))?;
    Some((stem, count, extension))
}

/// Publishers put these beside a model. A model that was quantized with an importance matrix may say so in its name.
fn is_companion(name: &str) -> bool {
    let name = name.rsplit('/').next().unwrap_or(name).to_ascii_lowercase();
    name.contains("mmproj") || name.starts_with("imatrix") || name.ends_with(".imatrix.gguf") || name.starts_with('.')
}

/// `Q4_K` is not in `Q4_K_M`, nor `F16` in `BF16`.
fn mentions(name: &str, quantization: &str) -> bool {
    let (name, wanted) = (name.to_ascii_lowercase(), quantization.to_ascii_lowercase());
    name.match_indices(&wanted).any(|(start, _)| {
        !name[..start].ends_with(char::is_alphanumeric) && name[start + wanted.len()..].starts_with(['.', '-', '/'])
    })
}

/// The files in `folder`, and in the folders that are at most `depth` below it.
pub(crate) fn files_in(folder: &Path, depth: usize) -> Vec<String> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(name) = entry.file_name().into_string() else { continue };
        if !entry.path().is_dir() {
            names.push(name);
        } else if depth > 0 {
            names.extend(files_in(&entry.path(), depth - 1).iter().map(|inner| format!("{name}/{inner}")));
        }
    }
    names
}
