//! Reading the members of a zip archive, as npz and `torch.save` files are.

use super::error::{Cause, quoted, refuse, require};
use super::{file, memory};
use crate::sorting::sort_by_number;
use flate2::{CrcReader, read::DeflateDecoder};
use rawzip::{
    CompressionMethod, FileReader, MAX_CENTRAL_DIRECTORY_RECORD_SIZE, ZipArchive, ZipFileHeaderRecord, ZipLocator,
};
use std::{
    io::{self, Read},
    ops::Range,
    sync::atomic::{AtomicBool, Ordering::Relaxed},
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
    pub len: usize,
    checksum: Option<u32>,
    is_verified: AtomicBool,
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
        Ok(Member { packed, deflated, len, checksum: Some(record.crc32()), is_verified: AtomicBool::new(false) })
    }

    pub fn unpacked<'a>(&self, archive: &'a FileReader) -> Box<dyn Read + 'a> {
        let packed = file::stream_of(archive, self.packed.clone());
        if self.deflated { Box::new(DeflateDecoder::new(packed)) } else { Box::new(packed) }
    }

    /// Takes a checksum of 0 for none, as `torch.save` writes it when it is told not to compute them.
    pub fn with_optional_checksum(self) -> Member {
        Member { checksum: self.checksum.filter(|&checksum| checksum != 0), ..self }
    }

    /// What `body` makes of the bytes from `start` on, once the member has proved whole.
    pub fn read<T>(
        &self,
        archive: &FileReader,
        start: usize,
        body: impl FnOnce(&mut dyn Read) -> Result<T, Cause>,
    ) -> Result<T, Cause> {
        // Many tensors can lie in one member, which is not read through again for each.
        if self.is_verified.load(Relaxed) && !self.deflated {
            return body(&mut file::stream_of(archive, self.packed.start + start..self.packed.end));
        }
        if self.len / TRUSTED_EXPANSION > self.packed.len() {
            self.verified(archive, |_| Ok(()))?;
        }
        self.verified(archive, |source| {
            io::copy(&mut source.take(start as u64), &mut io::sink())?;
            body(source)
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
        let found = source.get_ref().crc().sum();
        require!(self.checksum.is_none_or(|checksum| checksum == found), "it is damaged: its checksum does not match");
        self.is_verified.store(true, Relaxed);
        outcome
    }
}

/// A member by its name, or why it cannot be read.
pub(super) type Listed = (String, Result<Member, Cause>);

pub(super) fn members_in(file_len: usize, bytes: &FileReader) -> Result<Vec<Listed>, Cause> {
    let damaged = |cause| format!("it is a truncated or damaged zip archive: {cause}");
    let mut buffer = memory::zeroed(MAX_CENTRAL_DIRECTORY_RECORD_SIZE)?;
    let archive = ZipLocator::new().locate_in_reader(bytes, &mut buffer, file_len as u64);
    let archive = archive.map_err(|(_, cause)| damaged(cause))?;
    let directory_len = usize::try_from(archive.eocd_offset().saturating_sub(archive.directory_offset()))?;
    memory::require_room_for_header(directory_len, directory_len / DIRECTORY_BYTES_PER_ITEM)?;

    let mut members = Vec::new();
    let mut records = archive.entries(&mut buffer);
    while let Some(record) = records.next_entry().map_err(damaged)? {
        let path = String::from_utf8_lossy(record.file_path().as_bytes()).into_owned();
        members.push((path, Member::locate(&archive, &record)));
    }
    let (claimed, listed) = (archive.entries_hint(), members.len() as u64);
    require!(listed == claimed, "it is a damaged zip archive: it claims {claimed} members, but lists {listed}");
    Ok(members)
}

/// Members that share their bytes would let a small file unpack to any size.
pub(super) fn require_apart(members: &[Listed]) -> Result<(), Cause> {
    let mut ranges: Vec<_> =
        members.iter().filter_map(|(name, member)| Some((name, &member.as_ref().ok()?.packed))).collect();
    sort_by_number(&mut ranges, |(_, range)| range.start as u64);
    for ((first, before), (second, after)) in ranges.iter().zip(ranges.iter().skip(1)) {
        require!(before.end <= after.start, "{} overlaps {}", quoted(second), quoted(first));
    }
    Ok(())
}
