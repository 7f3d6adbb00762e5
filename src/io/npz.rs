//! NumPy's npz format: a zip archive of npy files.

use super::error::{Cause, explained, quoted, require};
use super::stored::{Contents, Place, StoredTensor};
use super::zip::{self, Listed};
use super::{file::OpenFile, memory, npy};
use crate::{DynTensor, Error, ErrorKind, Result};
use rawzip::{FileReader, ZipArchiveWriter, path::ZipFilePath};
use std::{io::Write, sync::Arc};

/// The name that NumPy gives a member, if it is an array.
pub(super) fn array_name(path: &str) -> Option<&str> {
    // The macOS archiver adds a shadow of each file, with the same ending.
    path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/"))
}

pub(super) fn read(file: &Arc<OpenFile>, bytes: &FileReader, members: Vec<Listed>) -> Result<Contents, Cause> {
    let is_empty = members.is_empty();
    let arrays = members.into_iter().filter_map(|(path, member)| Some((array_name(&path)?.to_owned(), member)));
    let (arrays, mut contents) = (Vec::from_iter(arrays), Contents::default());
    require!(is_empty || !arrays.is_empty(), "it is a zip archive with no npy file in it, and not from `torch.save`");
    zip::require_apart(&arrays)?;
    for (name, member) in arrays {
        require!(!contents.tensors.contains_key(&name), "{} appears twice", quoted(&name));
        let stored = member.and_then(|member| {
            let (encoding, header_len) = npy::header::read(&mut member.unpacked(bytes), member.len)?;
            Ok(StoredTensor { file: file.clone(), place: Place::Zipped { member, header_len }, encoding })
        });
        contents.tensors.insert(name, stored.map_err(|cause| Error::new(ErrorKind::Io, cause.to_string())));
    }
    Ok(contents)
}

/// As `numpy.savez` does, without compression.
pub(super) fn write(out: &mut dyn Write, tensors: &[(String, DynTensor)]) -> Result<(), Cause> {
    memory::require_room_for_header(tensors.iter().map(|(name, _)| name.len()).sum(), 2 * tensors.len())?;
    let mut archive = ZipArchiveWriter::new(out);
    for (name, tensor) in tensors {
        let path = format!("{name}.npy");
        let is_kept = ZipFilePath::from_str(&path).as_str() == path && !path.contains('\0');
        require!(is_kept, "{} cannot name a member of a zip archive", quoted(name));
        let (mut entry, config) = archive.new_file(path.as_str()).start()?;
        let mut data = config.wrap(&mut entry);
        npy::write(&mut data, tensor).map_err(|cause| explained(quoted(name), cause))?;
        let (_, descriptor) = data.finish()?;
        entry.finish(descriptor)?;
    }
    archive.finish()?;
    Ok(())
}
