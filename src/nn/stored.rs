//! The keys or the values of a cache, in any of its precisions.

use super::{CachePrecision, kv_cache::Heads};
use crate::{Axis, Device, Dim, DynTensor, FloatType, Int, Kind, One, Resizable, Result, Tensor, bounds::PointsInto};

#[derive(Clone, Debug)]
pub(super) enum Stored<Batch: Dim, Head: Dim, Key: Dim, Feature: Dim, Dev: Device> {
    Floats(Heads<Batch, Head, Key, Feature, Dev>),
    Bytes { bytes: Tensor<Int, (Batch, Head, Key, Feature), Dev>, scales: Heads<Batch, Head, Key, One, Dev> },
}

impl<Batch: Dim, Head: Dim, Key: Resizable, Feature: Dim, Dev: Device> Stored<Batch, Head, Key, Feature, Dev> {
    /// New positions, to [append](Stored::append). Floats stay as they are, since that rounds them as it writes them.
    #[track_caller]
    pub fn step(rows: Heads<Batch, Head, Key, Feature, Dev>, precision: CachePrecision) -> Self {
        if precision != CachePrecision::Int8 {
            return Stored::Floats(rows);
        }
        let (dims @ (batch, heads, positions, _), parts) = (rows.dims(), rows.as_dyn().to_scaled_bytes());
        let [bytes, scales] = [0, 1].map(|part| parts.clone().map(|parts| parts[part].clone()));
        Stored::Bytes { bytes: Tensor::wrap(bytes, dims), scales: Tensor::wrap(scales, (batch, heads, positions, One)) }
    }

    /// A [step](Stored::step) as all that is held.
    #[track_caller]
    pub fn rounded(self, precision: CachePrecision) -> Self {
        match (self, precision) {
            (Stored::Floats(floats), CachePrecision::F16) => Stored::Floats(floats.to_dtype(FloatType::F16)),
            (Stored::Floats(floats), CachePrecision::BF16) => Stored::Floats(floats.to_dtype(FloatType::BF16)),
            (own, _) => own,
        }
    }

    pub fn dims(&self) -> (Batch, Head, Key, Feature) {
        match self {
            Stored::Floats(floats) => floats.dims(),
            Stored::Bytes { bytes, .. } => bytes.dims(),
        }
    }

    /// The precision of the [floats](Stored::floats).
    pub fn dtype(&self) -> FloatType {
        match self {
            Stored::Floats(floats) => floats.dtype(),
            Stored::Bytes { .. } => FloatType::F32,
        }
    }

    /// The floats or the bytes.
    pub fn elements(&self) -> &DynTensor {
        match self {
            Stored::Floats(floats) => floats.as_dyn(),
            Stored::Bytes { bytes, .. } => bytes.as_dyn(),
        }
    }

    /// Only bytes are copied.
    #[track_caller]
    pub fn floats(&self) -> Heads<Batch, Head, Key, Feature, Dev> {
        match self {
            Stored::Floats(floats) => floats.clone(),
            Stored::Bytes { bytes, scales } => {
                Tensor::wrap(DynTensor::from_scaled_bytes([bytes.as_dyn(), scales.as_dyn()]), bytes.dims())
            }
        }
    }

    #[track_caller]
    pub fn append(&mut self, step: &Self) {
        match (self, step) {
            (Stored::Floats(floats), Stored::Floats(rows)) => floats.append_(rows, Axis::<2>),
            (Stored::Bytes { bytes, scales }, Stored::Bytes { bytes: rows, scales: of_rows }) => {
                bytes.append_(rows, Axis::<2>);
                scales.append_(of_rows, Axis::<2>);
            }
            _ => unreachable!("a step is made for the cache's precision"),
        }
    }

    /// Makes room for `more` positions.
    #[track_caller]
    pub fn reserve(&mut self, more: usize) {
        match self {
            Stored::Floats(floats) => reserve(floats, more),
            Stored::Bytes { bytes, scales } => {
                reserve(bytes, more);
                reserve(scales, more);
            }
        }
    }

    pub fn first(&self, kept: Key) -> Self {
        match self {
            Stored::Floats(floats) => Stored::Floats(floats.narrow(Axis::<2>, 0, kept)),
            Stored::Bytes { bytes, scales } => {
                Stored::Bytes { bytes: bytes.narrow(Axis::<2>, 0, kept), scales: scales.narrow(Axis::<2>, 0, kept) }
            }
        }
    }

    #[track_caller]
    pub fn rows(&self, rows: &Tensor<impl PointsInto<Batch>, (Batch,), Dev>) -> Result<Self> {
        Ok(match self {
            Stored::Floats(floats) => Stored::Floats(floats.index_select(Axis::<0>, rows)?),
            Stored::Bytes { bytes, scales } => Stored::Bytes {
                bytes: bytes.index_select(Axis::<0>, rows)?,
                scales: scales.index_select(Axis::<0>, rows)?,
            },
        })
    }

    pub fn scales(&self) -> Option<&DynTensor> {
        match self {
            Stored::Floats(_) => None,
            Stored::Bytes { scales, .. } => Some(scales.as_dyn()),
        }
    }
}

/// A tensor that is cut back keeps its buffer, and grows into that again.
#[track_caller]
fn reserve<K: Kind, Batch: Dim, Head: Dim, Key: Resizable, Feature: Dim, Dev: Device>(
    part: &mut Tensor<K, (Batch, Head, Key, Feature), Dev>,
    more: usize,
) {
    let (batch, heads, held, features) = part.dims();
    let length = isize::try_from(more).expect("KvCache::reserve: that is more positions than can be addressed");
    let sizes = [batch.size() as isize, heads.size() as isize, length, features.size() as isize];
    let zeros = DynTensor::zeros(&[], part.as_dyn().dtype(), &part.device()).and_then(|zero| zero.expand(&sizes));
    part.append_(&Tensor::wrap(zeros, (batch, heads, Key::sized(more), features)), Axis::<2>);
    *part = part.narrow(Axis::<2>, 0, held);
}
