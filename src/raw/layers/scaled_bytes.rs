//! Rows in 8 bits with a scale each, as a KV cache may hold them, and attention on those.

use super::attention::{AttentionOptions, attend};
use crate::{
    backend::Reduction,
    base::{DType, Result, ensure},
    ir::composite,
    raw::{DynTensor, Elementwise, op},
};

impl DynTensor {
    /// Rounds each row along the last axis to signed bytes, and gives `[bytes, scales]`.
    ///
    /// The bytes are u8, in two's complement. The scales are f32 with a last axis of 1, and each is its row's largest
    /// magnitude over 127. A row that is not all finite comes back as NaN.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let [bytes, scales] = tensor![[254.0, -2.2]].as_dyn().to_scaled_bytes()?;
    /// assert_eq!((bytes.to_vec::<u8>()?, scales.to_vec::<f32>()?), (vec![127, 255], vec![2.0]));
    /// assert_eq!(DynTensor::from_scaled_bytes([&bytes, &scales])?.to_vec::<f32>()?, [254.0, -2.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the tensor is not `Float`, has no rows or empty ones, or is being differentiated.
    #[track_caller]
    pub fn to_scaled_bytes(&self) -> Result<[DynTensor; 2]> {
        op("to_scaled_bytes", || {
            self.float_dtype_with(&[])?;
            let last = self.axis(-1)?;
            ensure!(self.shape()[last] > 0, Shape, "the rows of {} are empty", self.describe());
            ensure!(!self.is_differentiated(), Value, "rounding to 8 bits has no gradient. Run it under `no_grad`");
            let operands = &mut [self.into()];
            let steps = Elementwise::new(composite!(Float, |x| x.abs() / 127.0), operands)?;
            let scales = steps.storing(DType::F32).reduce(Reduction::Max, &[last])?;
            // Zero over zero is NaN, which becomes 0. A subnormal scale is inexact, so a level may pass 127.
            let level = composite!(Float, |x, scale| {
                let level = (x / scale).round();
                level.gt(127.0).select(127.0, level.lt(-127.0).select(-127.0, level)).cast(DType::I64)
            });
            let bytes = Elementwise::new(level, &mut [self.into(), (&scales).into()])?.storing(DType::U8).run()?;
            Ok([bytes, scales])
        })
    }

    /// The f32 values that the results of [`DynTensor::to_scaled_bytes`] stand for. See there for an example.
    ///
    /// # Errors
    /// If they are not u8 and f32, or there is not one scale for each row.
    #[track_caller]
    pub fn from_scaled_bytes([bytes, scales]: [&DynTensor; 2]) -> Result<DynTensor> {
        op("from_scaled_bytes", || {
            require_scaled_bytes([bytes, scales])?;
            widened(bytes, Some(scales))
        })
    }

    /// As [`DynTensor::scaled_dot_product_attention`], on keys and values from [`DynTensor::to_scaled_bytes`].
    ///
    /// The result has the precision of the queries. The CPU reads the bytes where they lie, unless something is
    /// differentiated or dropped. Otherwise those that a query sees are first copied to f32.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// let [bytes, scales] = tensor![[2.0], [4.0]].as_dyn().to_scaled_bytes()?;
    /// let (queries, held) = (tensor![[0.0]].into_dyn(), [&bytes, &scales]);
    /// assert_close!(queries.attention_on_scaled_bytes(held, held, AttentionOptions::new())?, tensor![[3.0]]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// As for that method and [`DynTensor::from_scaled_bytes`].
    #[track_caller]
    pub fn attention_on_scaled_bytes<'a>(
        &self,
        keys: [&DynTensor; 2],
        values: [&DynTensor; 2],
        options: AttentionOptions<impl Into<Option<&'a DynTensor>>>,
    ) -> Result<DynTensor> {
        let options = options.map_mask(Into::into);
        op("attention_on_scaled_bytes", || {
            [keys, values].into_iter().try_for_each(require_scaled_bytes)?;
            attend([self, keys[0], values[0]], Some([keys[1], values[1]]), options)
        })
    }
}

fn require_scaled_bytes([bytes, scales]: [&DynTensor; 2]) -> Result<()> {
    let dtypes = (bytes.dtype(), scales.dtype());
    ensure!(
        dtypes == (DType::U8, DType::F32),
        Kind,
        "bytes and scales must be u8 and f32, not {} and {}",
        dtypes.0,
        dtypes.1
    );
    let fits = matches!((bytes.shape(), scales.shape()), ([rows @ .., _], [theirs @ .., 1]) if rows == theirs);
    ensure!(fits, Shape, "the bytes are {}, so {} is not one scale for each row", bytes.describe(), scales.describe());
    Ok(())
}

/// Keys or values in f32. With `scales` they are signed bytes.
pub(super) fn widened(rows: &DynTensor, scales: Option<&DynTensor>) -> Result<DynTensor> {
    let Some(scales) = scales else { return rows.in_precision(DType::F32) };
    let value = composite!(Float, |scale, byte: Int| {
        let unsigned = byte.cast(DType::F64);
        unsigned.lt(128.0).select(unsigned, unsigned - 256.0) * scale
    });
    Elementwise::new(value, &mut [scales.into(), rows.into()])?.storing(DType::F32).run()
}
