//! Which file in a folder holds its model.

use super::{INDEX, WHOLE, count_in, index::Index};
use crate::io::error::{Cause, refuse, require};
use crate::io::gguf::split;
use std::{
    fs,
    path::{Path, PathBuf},
};

const TORCH_WHOLE: &str = "pytorch_model.bin";
const TORCH_INDEX: &str = "pytorch_model.bin.index.json";
/// What transformers' `Trainer` leaves beside the weights.
const TRAINER_SETTINGS: &str = "training_args.bin";

/// The file to open in `folder`. Safetensors come before PyTorch's files, and GGUF last. The usual names come first.
pub(in crate::io) fn find_in(folder: &Path) -> Result<PathBuf, Cause> {
    // Asked by name, since a listing can miss a file that a save is replacing.
    if let Some(usual) = whole_or_index(folder, WHOLE, INDEX)? {
        return Ok(usual);
    }
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string().ok().filter(|name| !name.starts_with('.')));
    }
    names.sort();
    for ending in [".safetensors.index.json", ".safetensors", ".npz"] {
        match names.iter().filter(|name| name.ends_with(ending)).map(String::as_str).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => {
                require!(count_in(only).is_none_or(|count| count == 1), "it has no {INDEX}, and {only} is only a part");
                let whole = only.strip_suffix(".index.json").map(|whole| whole_or_index(folder, whole, only));
                return Ok(whole.transpose()?.flatten().unwrap_or_else(|| folder.join(only)));
            }
            ref several => refuse!("it has no {INDEX}, and several files: {}. Open one of them", several.join(", ")),
        }
    }
    whole_or_index(folder, TORCH_WHOLE, TORCH_INDEX)?.map_or_else(|| only_torch_file(folder, &names), Ok)
}

fn only_torch_file(folder: &Path, names: &[String]) -> Result<PathBuf, Cause> {
    for endings in [&[".bin.index.json"][..], &[".pt", ".pth", ".bin", ".ckpt"]] {
        let is_weights = |name: &&str| endings.iter().any(|end| name.ends_with(end)) && *name != TRAINER_SETTINGS;
        match names.iter().map(String::as_str).filter(is_weights).collect::<Vec<_>>()[..] {
            [] => {}
            [only] => {
                let is_part = only.contains("-of-0") && !only.contains("-of-00001.");
                require!(!is_part, "it has no {TORCH_INDEX}, and {only} is only a part");
                return Ok(folder.join(only));
            }
            ref several => {
                refuse!("it has no {TORCH_INDEX}, and several files: {}. Open one of them", several.join(", "))
            }
        }
    }
    only_gguf_model(folder, names)
}

fn only_gguf_model(folder: &Path, names: &[String]) -> Result<PathBuf, Cause> {
    let mut models = Vec::<&str>::new();
    for name in names.iter().filter(|name| name.ends_with(".gguf")) {
        if !models.iter().any(|model| split::are_of_one_set(model, name)) {
            models.push(name);
        }
    }
    match models[..] {
        [] => refuse!("the folder holds no safetensors file, index, npz file, PyTorch file or GGUF file"),
        [only] => Ok(folder.join(only)),
        _ => refuse!("it has several GGUF models: {}. Open one of them", models.join(", ")),
    }
}

/// One model may have been saved in both ways. The single file comes first, but must not hide newer shards.
fn whole_or_index(folder: &Path, whole_name: &str, index_name: &str) -> Result<Option<PathBuf>, Cause> {
    let (whole, index) = (folder.join(whole_name), folder.join(index_name));
    let saved = |path: &Path| fs::metadata(path).and_then(|file| file.modified()).ok();
    if saved(&whole).is_some_and(|whole| Some(whole) < saved(&index)) {
        // Published models have indexes that name only the single file, or shards that were never uploaded.
        let shards = Index::shards_of(&index).unwrap_or_default();
        require!(
            !shards.iter().any(|shard| shard != whole_name && folder.join(shard).exists()),
            "it has both {whole_name} and a newer {index_name}. Open one of them, or delete the stale one"
        );
    }
    Ok([whole, index].into_iter().find(|path| path.symlink_metadata().is_ok()))
}
