//! NumPy's npz format: a zip archive of npy files.

use super::error::{Cause, explained, quoted, refuse, require};
use super::file::{self, OpenFile};
use super::stored::{Contents, Encoding, Place, StoredTensor};
use super::{decode, format::PICKLE, memory, npy};
use crate::{DynTensor, Error, ErrorKind, Result, sorting::sort_by_number};
use flate2::{CrcReader, read::DeflateDecoder};
use rawzip::{
    CompressionMethod, FileReader, MAX_CENTRAL_DIRECTORY_RECORD_SIZE, ZipArchive, ZipArchiveWriter,
    ZipFileHeaderRecord, ZipLocator, path::ZipFilePath,
};
use std::{
    io::{self, Read, Write},
    ops::Range,
    sync::Arc,
};

/// Deflate spends at least two bits on a run of 258 bytes, so no honest member expands by more.
const MOST_EXPANSION: usize = 1032;
/// A member that claims to expand by more than this must prove it before it is given the memory.
const TRUSTED_EXPANSION: usize = 16;
/// The directory has a record of at least 46 bytes for each member, which becomes a few items in memory.
const DIRECTORY_BYTES_PER_ITEM: usize = 16;

/// One file in the archive.
pub(super) struct Member {
    packed: Range<usize>,
    deflated: bool,
    len: usize,
    checksum: u32,
}

impl Member {
    fn locate(archive: &ZipArchive<&FileReader>, record: &ZipFileHeaderRecord) -> Result<Member, Cause> {
        let deflated = match record.compression_method() {
            CompressionMethod::STORE => false,
            CompressionMethod::DEFLATE => true,
            other => refuse!("it is compressed with method {other}, and dimwise reads only deflate"),
        };
        require!(!record.flags().is_encrypted(), "it is encrypted");
        let range = archive.get_entry(record.wayfinder()).map(|entry| entry.compressed_data_range());
        let Some((start, end)) = range.ok().filter(|&(_, end)| end <= archive.end_offset()) else {
            let (len, start) = (record.compressed_size_hint(), record.local_header_offset());
            refuse!("it claims {len} bytes at offset {start}, which the archive does not hold");
        };
        let packed = usize::try_from(start)?..usize::try_from(end)?;
        let len = usize::try_from(record.uncompressed_size_hint())?;
        let is_possible =
            if deflated { len <= packed.len().saturating_mul(MOST_EXPANSION) } else { len == packed.len() };
        require!(is_possible, "it claims {len} bytes, which its {} bytes in the archive cannot hold", packed.len());
        Ok(Member { packed, deflated, len, checksum: record.crc32() })
    }

    fn unpacked<'a>(&self, archive: &'a FileReader) -> Box<dyn Read + 'a> {
        let packed = file::stream_of(archive, self.packed.clone());
        if self.deflated { Box::new(DeflateDecoder::new(packed)) } else { Box::new(packed) }
    }

    /// The array that follows the header, once the member has proved whole.
    pub fn read(&self, archive: &FileReader, header_len: usize, encoding: &Encoding) -> Result<DynTensor, Cause> {
        if self.len / TRUSTED_EXPANSION > self.packed.len() {
            self.verified(archive, |_| Ok(()))?;
        }
        self.verified(archive, |source| {
            io::copy(&mut source.take(header_len as u64), &mut io::sink())?;
            decode::tensor(source, encoding)
        })
    }

    /// What `body` makes of the bytes. Damage to them is the error, whatever it made of it.
    fn verified<T>(
        &self,
        archive: &FileReader,
        body: impl FnOnce(&mut dyn Read) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        let mut source = CrcReader::new(self.unpacked(archive)).take(self.len as u64 + 1);
        let outcome = body(&mut source);
        io::copy(&mut source, &mut io::sink()).map_err(|cause| format!("it cannot be unpacked: {cause}"))?;
        require!(source.limit() > 0, "it is damaged: it claims {} bytes, but unpacks to more", self.len);
        let len = self.len as u64 + 1 - source.limit();
        require!(len == self.len as u64, "it is damaged: it claims {} bytes, but unpacks to {len}", self.len);
        require!(source.get_ref().crc().sum() == self.checksum, "it is damaged: its checksum does not match");
        outcome
    }
}

pub(super) fn read(file: &Arc<OpenFile>, bytes: &FileReader) -> Result<Contents, Cause> {
    let mut contents = Contents::default();
    for (name, member) in arrays_in(file.len, bytes)? {
        require!(!contents.tensors.contains_key(&name), "{} appears twice", quoted(&name));
        let stored = member.and_then(|member| {
            let (encoding, header_len) = npy::header::read(&mut member.unpacked(bytes), member.len)?;
            Ok(StoredTensor { file: file.clone(), place: Place::Zipped { member, header_len }, encoding })
        });
        contents.tensors.insert(name, stored.map_err(|cause| Error::new(ErrorKind::Io, cause.to_string())));
    }
    Ok(contents)
}

/// A member that is an npy file, by the name that NumPy gives it.
type Array = (String, Result<Member, Cause>);

fn arrays_in(file_len: usize, bytes: &FileReader) -> Result<Vec<Array>, Cause> {
    let damaged = |cause| format!("it is a truncated or damaged zip archive: {cause}");
    let mut buffer = memory::zeroed(MAX_CENTRAL_DIRECTORY_RECORD_SIZE)?;
    let archive = ZipLocator::new().locate_in_reader(bytes, &mut buffer, file_len as u64);
    let archive = archive.map_err(|(_, cause)| damaged(cause))?;
    let directory_len = usize::try_from(archive.eocd_offset().saturating_sub(archive.directory_offset()))?;
    memory::require_room_for_header(directory_len, directory_len / DIRECTORY_BYTES_PER_ITEM)?;

    let (mut arrays, mut listed, mut has_pickle) = (Vec::new(), 0, false);
    let mut records = archive.entries(&mut buffer);
    while let Some(record) = records.next_entry().map_err(damaged)? {
        listed += 1;
        let path = String::from_utf8_lossy(record.file_path().as_bytes());
        has_pickle |= path.ends_with("data.pkl");
        // The macOS archiver adds a shadow of each file, with the same ending.
        if let Some(name) = path.strip_suffix(".npy").filter(|name| !name.starts_with("__MACOSX/")) {
            arrays.push((name.to_owned(), Member::locate(&archive, &record)));
        }
    }
    let claimed = archive.entries_hint();
    require!(listed == claimed, "it is a damaged zip archive: it claims {claimed} members, but lists {listed}");
    require!(!has_pickle || !arrays.is_empty(), "it was written by `torch.save`, so it is {PICKLE}");
    require!(listed == 0 || !arrays.is_empty(), "it is a zip archive with no npy file in it");
    require_apart(&arrays)?;
    Ok(arrays)
}

/// Members that share their bytes would let a small file unpack to any size.
fn require_apart(arrays: &[Array]) -> Result<(), Cause> {
    let mut ranges: Vec<_> =
        arrays.iter().filter_map(|(name, member)| Some((name, &member.as_ref().ok()?.packed))).collect();
    sort_by_number(&mut ranges, |(_, range)| range.start as u64);
    for ((first, before), (second, after)) in ranges.iter().zip(ranges.iter().skip(1)) {
        require!(before.end <= after.start, "{} overlaps {}", quoted(second), quoted(first));
    }
    Ok(())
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
