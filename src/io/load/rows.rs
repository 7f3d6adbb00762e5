//! Reading a member a few rows at a time, from wherever its recipe finds them.

use crate::io::error::{Cause, refuse, require};
use crate::io::stored::{Encoding, StoredTensor, StoredType};
use crate::io::{decode, file::OpenFile, memory};
use crate::{AnyDevice, DType, DynTensor};
use rawzip::ReaderAt;
use std::{ops::Range, sync::Arc};

/// Stored tensors whose rows are numbered one after another.
///
/// A recipe that is followed on those numbers, in place of the rows, tells where each row of its result lies.
#[derive(Default)]
pub(super) struct Origins {
    tensors: Vec<Origin>,
    rows: usize,
}

struct Origin {
    first_row: usize,
    file: Arc<OpenFile>,
    start: usize,
    row_bytes: usize,
    /// That of one row.
    encoding: Encoding,
}

impl Origins {
    /// Gives the numbers of its rows, in its shape but for a last axis of 1.
    pub fn add(&mut self, stored: &StoredTensor, device: &AnyDevice) -> Result<DynTensor, Cause> {
        let (Some(bytes), [leading @ .., columns]) = (stored.row_major_bytes(), &stored.encoding.shape[..]) else {
            refuse!("its rows cannot be read apart")
        };
        require!(!bytes.is_empty(), "it has no rows");
        let (first_row, count) = (self.rows, leading.iter().product::<usize>());
        let encoding = Encoding { shape: vec![*columns], ..stored.encoding.clone() };
        let row_bytes = bytes.len() / count;
        self.tensors.push(Origin { first_row, file: stored.file.clone(), start: bytes.start, row_bytes, encoding });
        self.rows += count;
        let shape = Vec::from_iter(leading.iter().map(|size| size.cast_signed()).chain([1]));
        Ok(DynTensor::arange(count, DType::I64, device)?.add(first_row as i64)?.reshape(&shape)?)
    }

    /// The type of the elements, if it is the same in all.
    pub fn element(&self) -> Option<&StoredType> {
        let first = &self.tensors.first()?.encoding;
        self.tensors.iter().all(|origin| origin.encoding == *first).then_some(&first.element)
    }

    fn position(&self, row: i64) -> usize {
        self.tensors.partition_point(|origin| origin.first_row <= row as usize) - 1
    }
}

/// The rows of a member, which are all stored alike.
pub(super) struct Rows<'a> {
    pub origins: &'a Origins,
    pub numbers: Vec<i64>,
}

impl Rows<'_> {
    /// Fills `bytes` with these rows as the files have them. Neighbours in a file are read together.
    pub fn read(&self, rows: Range<usize>, mut bytes: &mut [u8]) -> Result<(), Cause> {
        let origins = self.origins;
        for numbers in self.numbers[rows].chunk_by(|&one, &next| origins.position(one) == origins.position(next)) {
            let Origin { first_row, file, start, row_bytes, .. } = &origins.tensors[origins.position(numbers[0])];
            file.read(|source| {
                for run in numbers.chunk_by(|one, next| one + 1 == *next) {
                    let target = bytes.split_off_mut(..run.len() * row_bytes).expect("there is room for each row");
                    source.read_exact_at(target, (start + (run[0] as usize - first_row) * row_bytes) as u64)?;
                }
                Ok(())
            })?;
        }
        Ok(())
    }

    /// A matrix of these rows.
    pub fn values(&self, rows: Range<usize>) -> Result<DynTensor, Cause> {
        let origin = &self.origins.tensors[self.origins.position(self.numbers[rows.start])];
        let encoding = Encoding { shape: vec![rows.len(), origin.encoding.shape[0]], ..origin.encoding.clone() };
        let mut bytes = memory::zeroed(rows.len() * origin.row_bytes)?;
        self.read(rows, &mut bytes)?;
        decode::tensor(&mut &bytes[..], &encoding)
    }
}
