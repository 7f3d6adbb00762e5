//! NumPy's npz format: a zip archive of npy files.

use super::error::{Cause, explained, quoted, refuse, require};
use super::stored::{Contents, Place, StoredTensor};
use super::{format::PICKLE, mapped::MappedFile, npy};
use crate::DynTensor;
use flate2::{Crc, bufread::DeflateDecoder};
use rawzip::{
    CompressionMethod, ZipArchive, ZipArchiveWriter, ZipFileHeaderRecord, ZipSliceArchive, path::ZipFilePath,
};
use std::{
    borrow::Cow,
    io::{Read, Write},
    ops::Range,
    sync::Arc,
};

/// Deflate spends at least two bits on a run of 258 bytes, so no honest member expands by more.
const MOST_EXPANSION: usize = 1032;

/// One file in the archive.
pub(super) struct Member {
    packed: Range<usize>,
    deflated: bool,
    len: usize,
    checksum: u32,
}

impl Member {
    fn locate(archive: &ZipSliceArchive<&[u8]>, record: &ZipFileHeaderRecord) -> Result<Member, Cause> {
        let deflated = match record.compression_method() {
            CompressionMethod::STORE => false,
            CompressionMethod::DEFLATE => true,
            other => refuse!("it is compressed with method {other}, and dimwise reads only deflate"),
        };
        require!(!record.flags().is_encrypted(), "it is encrypted");
        let entry = archive.get_entry(record.wayfinder()).map_err(|cause| {
            let (len, start) = (record.compressed_size_hint(), record.local_header_offset());
            format!("it claims {len} bytes at offset {start}, which the archive does not hold: {cause}")
        })?;
        let (start, end) = entry.compressed_data_range();
        let packed = usize::try_from(start)?..usize::try_from(end)?;
        let len = usize::try_from(record.uncompressed_size_hint())?;
        let is_possible =
            if deflated { len <= packed.len().saturating_mul(MOST_EXPANSION) } else { len == packed.len() };
        require!(is_possible, "it claims {len} bytes, which its {} bytes in the archive cannot hold", packed.len());
        Ok(Member { packed, deflated, len, checksum: record.crc32() })
    }

    fn reader<'a>(&self, archive: &'a [u8]) -> Box<dyn Read + 'a> {
        let packed = &archive[self.packed.clone()];
        if self.deflated { Box::new(DeflateDecoder::new(packed)) } else { Box::new(packed) }
    }

    /// The bytes from `start` on, once the member has proved whole.
    pub fn read<'a>(&self, archive: &'a [u8], start: usize) -> Result<Cow<'a, [u8]>, Cause> {
        if !self.deflated {
            let bytes = &archive[self.packed.clone()];
            self.verify(bytes)?;
            return Ok(Cow::Borrowed(&bytes[start..]));
        }
        // This grows with the bytes that really come, and is never sized by what is claimed.
        let mut bytes = Vec::new();
        let inflated = self.reader(archive).take(self.len as u64 + 1).read_to_end(&mut bytes);
        inflated.map_err(|cause| format!("it cannot be unpacked: {cause}"))?;
        self.verify(&bytes)?;
        bytes.drain(..start);
        Ok(Cow::Owned(bytes))
    }

    fn verify(&self, bytes: &[u8]) -> Result<(), Cause> {
        require!(bytes.len() <= self.len, "it is damaged: it claims {} bytes, but unpacks to more", self.len);
        require!(
            bytes.len() == self.len,
            "it is damaged: it claims {} bytes, but unpacks to {}",
            self.len,
            bytes.len()
        );
        let mut checksum = Crc::new();
        checksum.update(bytes);
        require!(checksum.sum() == self.checksum, "it is damaged: its checksum does not match");
        Ok(())
    }
}

pub(super) fn read(file: &Arc<MappedFile>) -> Result<Contents, Cause> {
    let mut contents = Contents::default();
    for (name, member) in arrays_in(&file.bytes)? {
        let header = npy::header::read(&mut member.reader(&file.bytes), member.len);
        let (encoding, header_len) = header.map_err(|cause| explained(quoted(&name), cause))?;
        require!(!contents.tensors.contains_key(&name), "{} appears twice", quoted(&name));
        let place = Place::Zipped { member, header_len };
        contents.tensors.insert(name, StoredTensor { file: file.clone(), place, encoding });
    }
    Ok(contents)
}

/// The members that are npy files, by the names that NumPy gives them.
fn arrays_in(bytes: &[u8]) -> Result<Vec<(String, Member)>, Cause> {
    let damaged = |cause| format!("it is a truncated or damaged zip archive: {cause}");
    let archive = ZipArchive::from_slice(bytes).map_err(damaged)?;
    let (mut arrays, mut listed) = (Vec::new(), 0);
    for record in archive.entries() {
        let record = record.map_err(damaged)?;
        listed += 1;
        let path = String::from_utf8_lossy(record.file_path().as_bytes());
        require!(!path.ends_with("data.pkl"), "it was written by `torch.save`, so it is {PICKLE}");
        // The macOS archiver adds a shadow of each file, with the same ending.
        if let Some(name) = path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) {
            let member = Member::locate(&archive, &record).map_err(|cause| explained(quoted(name), cause))?;
            arrays.push((name.to_owned(), member));
        }
    }
    let claimed = archive.entries_hint();
    require!(listed == claimed, "it is a damaged zip archive: it claims {claimed} members, but lists {listed}");
    require!(listed == 0 || !arrays.is_empty(), "it is a zip archive with no npy file in it");

    // Members that share their bytes would let a small file unpack to any size.
    arrays.sort_by_key(|(_, member)| member.packed.start);
    for ((first, before), (second, after)) in arrays.iter().zip(arrays.iter().skip(1)) {
        require!(before.packed.end <= after.packed.start, "{} overlaps {}", quoted(second), quoted(first));
    }
    Ok(arrays)
}

/// As `numpy.savez` does, without compression.
pub(super) fn write(out: &mut dyn Write, tensors: &[(String, DynTensor)]) -> Result<(), Cause> {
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
