//! Lookups with settings, and those that reduce bags of ids.

use crate::{
    backend::{Combine, Scan},
    base::{Class, DType, Result, Scalar, element_count, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, map, op},
};

/// The settings of [`crate::Tensor::embedding_with`], which has an example, and of [`crate::Tensor::embedding_bag`].
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct EmbeddingOptions {
    pub(crate) padding_id: Option<usize>,
    /// The limit, and the order of the norm.
    max_norm: Option<(f64, f64)>,
    by_frequency: bool,
}

impl EmbeddingOptions {
    /// A plain lookup.
    pub const fn new() -> Self {
        EmbeddingOptions { padding_id: None, max_norm: None, by_frequency: false }
    }

    /// The id that stands for padding. Its row gets no gradient, and a bag leaves it out.
    pub fn padding_idx(self, id: usize) -> Self {
        EmbeddingOptions { padding_id: Some(id), ..self }
    }

    /// Scales each row that is read down to a norm of `limit`, if it is longer. `order` is 2 for the Euclidean norm.
    ///
    /// The gradient is that of a table which holds the shorter row. Unlike PyTorch's, the table itself does not change.
    #[doc(alias = "norm_type")]
    pub fn max_norm(self, limit: f64, order: f64) -> Self {
        EmbeddingOptions { max_norm: Some((limit, order)), ..self }
    }

    /// Divides each row's gradient by the number of times that the call reads it.
    pub fn scale_grad_by_freq(self) -> Self {
        EmbeddingOptions { by_frequency: true, ..self }
    }
}

/// How [`crate::Tensor::embedding_bag`] makes one row of a bag's rows. An empty bag gives zeros.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum BagMode {
    /// Their sum.
    Sum,
    /// Their mean.
    #[default]
    Mean,
    /// The largest value of each feature. Of equal values, the first gets the gradient.
    Max,
}

impl DynTensor {
    /// As [`DynTensor::embedding`], with settings. See [`crate::Tensor::embedding_with`].
    ///
    /// # Errors
    /// As for that, and if the table is not `Float`, the padding id is not in it, or a norm's limit or order is not
    /// above 0.
    #[track_caller]
    pub fn embedding_with(&self, table: &DynTensor, options: EmbeddingOptions) -> Result<DynTensor> {
        op("embedding", || {
            table.require("the table", &[Class::Float])?;
            self.embedding(table)?.as_looked_up(self, table.shape()[0], options)
        })
    }

    /// Reduces the rows of `table` for each bag of these ids, after multiplying each by its one of `weights`.
    /// See [`crate::Tensor::embedding_bag`].
    ///
    /// Without `offsets`, the bags are the last axis. With them, the ids are a vector, and each bag runs from its
    /// offset to the next.
    ///
    /// # Errors
    /// As for [`DynTensor::embedding_with`], and if the weights are not `Float` or have another shape than the ids, or
    /// the offsets are not an `Int` vector that starts at 0, never falls and stays within the ids.
    #[track_caller]
    pub fn embedding_bag(
        &self,
        table: &DynTensor,
        offsets: Option<&DynTensor>,
        weights: Option<&DynTensor>,
        mode: BagMode,
        options: EmbeddingOptions,
    ) -> Result<DynTensor> {
        op("embedding_bag", || {
            let (dtype, last) = (table.float_dtype_with(&[weights])?, self.axis(-1)?);
            let mut rows = self.embedding_with(table, options)?.in_precision(dtype.accumulator())?;
            if let Some(weights) = weights {
                let (found, ids) = (weights.describe(), self.describe());
                ensure!(weights.shape() == self.shape(), Shape, "the weights are {found}, but the ids are {ids}");
                rows = rows.mul(weights.unsqueezed(last + 1)?)?;
            }
            let (lead, bags) = match offsets {
                Some(offsets) => (offsets.shape(), self.bags_from(offsets)?),
                None => {
                    (&self.shape()[..last], self.counting(self.numel(), 0)?.trunc_divide(self.shape()[last].max(1))?)
                }
            };
            // Padding goes into one more bag, which is then left off.
            let (count, features) = (element_count(lead)?, table.shape()[1]);
            let sorted = composite!(Int, |bag, id, padding, spare| id.eq(padding).select(spare, bag));
            let ids = self.in_precision(DType::I64)?.merged_from(0)?;
            let bags = map(sorted, [bags.into(), ids.into(), options.padding(), count.into()])?.unsqueezed(1)?;
            let reduced = rows.reshaped(&[self.numel(), features])?.reduced_in_bags(&bags, count + 1, mode)?;
            reduced.narrowed(0, 0, count).in_precision(dtype)?.reshaped(&[lead, &[features]].concat())
        })
    }

    /// These rows, which `ids` read from a table of `size`, as `options` would have them.
    pub(crate) fn as_looked_up(&self, ids: &DynTensor, size: usize, options: EmbeddingOptions) -> Result<DynTensor> {
        if options == EmbeddingOptions::new() {
            return Ok(self.clone());
        }
        if let Some(id) = options.padding_id {
            ensure!(id < size, Index, "the padding id is {id}, but the table has {size} rows");
        }
        let (ids, wide) = (ids.in_precision(DType::I64)?.unsqueezed(ids.rank())?, self.dtype().accumulator());
        let mut scale: Operand = 1.0.into();
        if let Some((limit, order)) = options.max_norm {
            ensure!(limit > 0.0 && order > 0.0, Value, "a norm's limit and order must be above 0: {limit} and {order}");
            let norm = self.detach().in_precision(wide)?.vector_norm_keep(&[-1], order)?;
            let shrink = composite!(Float, |norm, limit| norm.gt(limit).select(limit / (norm + 1e-7), 1.0));
            scale = map(shrink, [norm.into(), limit.into()])?.into();
        }
        let mut reads = self.constant(&[], 1.0)?.in_precision(wide)?;
        if options.by_frequency {
            let flat = ids.merged_from(0)?;
            let counts = reads.constant(&[size], 0.0)?.scattered(Combine::Add, 0, &flat, false, &reads)?;
            reads = counts.gathered(0, &flat, false)?.reshaped(ids.shape())?;
        }
        let adjusted = composite!(Float, |row, scale, reads, id: Int, padding: Int| {
            let share = id.eq(padding).select(0.0, reads.reciprocal());
            (row * scale).with_derivative(&[row, share], &[|at| at.b.eq(0.0).select(0.0, at.g * at.b), |at| at.g * 0.0])
        });
        let operands = &mut [self.into(), scale, reads.into(), ids.into(), options.padding()];
        Elementwise::new(adjusted, operands)?.storing(self.dtype()).run()
    }

    /// The bag that each of these ids is in.
    fn bags_from(&self, offsets: &DynTensor) -> Result<DynTensor> {
        offsets.require("the offsets", &[Class::Int])?;
        let (ids, found, len) = (self.describe(), offsets.describe(), self.numel());
        ensure!(
            self.rank() == 1 && offsets.rank() == 1 && (offsets.numel() > 0 || len == 0),
            Shape,
            "the ids and the offsets must be vectors, with a bag for the ids, but they are {ids} and {found}"
        );
        let (offsets, bags) = (offsets.in_precision(DType::I64)?, offsets.numel());
        let filled = |shape: &[usize], value| DynTensor::filled(shape, Scalar::Int(value), DType::I64, self.device());
        let earlier = DynTensor::joined(&[&filled(&[1], 0)?, &offsets], 0)?.narrowed(0, 0, bags);
        let is_wrong = composite!(Int, |offset, earlier, bag, len| {
            offset.lt(earlier) | offset.gt(bag.eq(0.0).select(0.0, len))
        });
        let wrong = map(is_wrong, [(&offsets).into(), earlier.into(), self.counting(bags, 0)?.into(), len.into()])?;
        let problem = || format!("the offsets must start at 0, never fall, and not pass the {len} ids");
        let offsets = offsets.unless(&wrong, &problem)?;
        let starts = filled(&[len + 1], 0)?.scattered(Combine::Add, 0, &offsets, false, &filled(&[], 1)?)?;
        starts.narrowed(0, 0, len).scanned(Scan::Sum, 0)?.sub(1)
    }

    /// One row for each of `count` bags, from this matrix and a column with each row's bag.
    fn reduced_in_bags(&self, bags: &DynTensor, count: usize, mode: BagMode) -> Result<DynTensor> {
        let (shape, places, len) = ([count, self.shape()[1]], bags.expanded(self.shape())?, self.shape()[0]);
        if mode == BagMode::Max {
            let lowest = self.constant(&shape, f64::NEG_INFINITY)?;
            let largest = lowest.scattered(Combine::Max, 0, &places, false, &self.detach())?;
            // A bag that no row wins reads one of zeros, after the others.
            let if_largest =
                composite!(Float, |x, largest, row: Int, len: Int| { (x.eq(largest) | x.ne(x)).select(row, len) });
            let largest = largest.gathered(0, &places, false)?;
            let rows =
                map(if_largest, [self.detach().into(), largest.into(), self.counting(len, 1)?.into(), len.into()])?;
            let none = DynTensor::filled(&shape, len.into(), DType::I64, self.device())?;
            let first = none.scattered(Combine::Min, 0, &places, false, &rows)?;
            return self.surrounded(&[(0, 1), (0, 0)], 0.0)?.gathered(0, &first, false);
        }
        let totals = self.constant(&shape, 0.0)?.scattered(Combine::Add, 0, &places, false, self)?;
        if mode == BagMode::Sum {
            return Ok(totals);
        }
        let sizes =
            self.constant(&[count, 1], 0.0)?.scattered(Combine::Add, 0, bags, false, &self.constant(&[], 1.0)?)?;
        map(composite!(Float, |total, size| total / size.max(1.0)), [totals.into(), sizes.into()])
    }
}

impl EmbeddingOptions {
    /// The padding id, or else one that no lookup accepts.
    fn padding(self) -> Operand<'static> {
        self.padding_id.map_or((-1).into(), Into::into)
    }
}
