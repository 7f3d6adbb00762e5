//! Reading and writing where a mask holds.

use crate::{
    backend::{Combine, Scan},
    base::{Class, DType, ErrorKind, Layout, Result, Shape, broadcast_shapes, element_count, ensure, error},
    ir::composite,
    raw::{DynTensor, Elementwise, Operand, map, op},
};

impl DynTensor {
    /// `value` where `mask` holds, and this elsewhere. See [`Tensor::masked_fill`](crate::Tensor::masked_fill).
    ///
    /// # Errors
    /// If `mask` is not `Bool`, `value` is of another kind, or they do not broadcast with this shape.
    #[track_caller]
    pub fn masked_fill<'a>(&self, mask: &DynTensor, value: impl Into<Operand<'a>>) -> Result<DynTensor> {
        let value = value.into();
        op("masked_fill", || self.broadcast_with_mask(mask)?.replaced_where(mask, value))
    }

    /// The elements where `mask` holds, in row-major order. See [`Tensor::masked_select`](crate::Tensor::masked_select).
    ///
    /// # Errors
    /// If `mask` is not `Bool`, the shapes do not broadcast together, or the device has no values to count.
    #[track_caller]
    pub fn masked_select(&self, mask: &DynTensor) -> Result<DynTensor> {
        op("masked_select", || {
            let x = self.broadcast_with_mask(mask)?;
            x.take(&mask.expanded(x.shape())?.true_positions()?)
        })
    }

    /// Writes the elements of `source`, in order, where `mask` holds. See
    /// [`Tensor::masked_scatter`](crate::Tensor::masked_scatter).
    ///
    /// # Errors
    /// As for [`DynTensor::masked_fill`], and if `source` has too few elements.
    #[track_caller]
    pub fn masked_scatter(&self, mask: &DynTensor, source: &DynTensor) -> Result<DynTensor> {
        op("masked_scatter", || {
            let x = self.broadcast_with_mask(mask)?;
            let spread = mask.expanded(x.shape())?;
            let padded = DynTensor::joined(&[&source.constant(&[1], 0.0)?, &source.flat()?], 0)?;
            let values = match padded.take(&spread.true_ordinals()?) {
                Err(error) if error.kind() == ErrorKind::Index && !spread.is_mapped() => {
                    let (needed, given) = (spread.count_true()?, source.numel());
                    Err(error!(Index, "the mask holds in {needed} places, but the source has only {given} elements"))
                }
                values => values,
            };
            x.replaced_where(mask, values?.reshaped(x.shape())?.into())
        })
    }

    /// The i64 coordinates of each element that is not zero, one a row. See [`Tensor::nonzero`](crate::Tensor::nonzero).
    ///
    /// # Errors
    /// If the device has no values to count.
    #[track_caller]
    #[doc(alias = "argwhere")]
    pub fn nonzero(&self) -> Result<DynTensor> {
        op("nonzero", || self.coordinates_of(&self.cast(DType::Bool)?.true_positions()?, 0))
    }

    /// The first `count` rows that [`DynTensor::nonzero`] would give, and rows of `fill` if it has fewer. See
    /// [`Tensor::nonzero_static`](crate::Tensor::nonzero_static).
    ///
    /// # Errors
    /// If the result has more elements than can be addressed.
    #[track_caller]
    pub fn nonzero_static(&self, count: usize, fill: i64) -> Result<DynTensor> {
        op("nonzero_static", || {
            element_count(&[count])?;
            let early = composite!(Int, |ordinal, count| ordinal.le(count).select(ordinal, 0.0));
            let ordinals = map(early, [self.cast(DType::Bool)?.true_ordinals()?.into(), count.into()])?;
            self.coordinates_of(&ordinals.positions_in_order(count)?, fill)
        })
    }

    /// A row for each of these row-major positions: its coordinates in this tensor, or `fill` if it is negative.
    fn coordinates_of(&self, positions: &DynTensor, fill: i64) -> Result<DynTensor> {
        let per_axis = |values: Vec<i64>| DynTensor::from_slice(&values, &[self.rank()], self.device());
        let strides = per_axis(Layout::contiguous(self.shape()).axes().map(|(_, step)| step as i64).collect())?;
        let sizes = per_axis(self.shape().iter().map(|&size| size.max(1) as i64).collect())?;
        let coordinate = composite!(Int, |at, stride, size, fill| at.lt(0.0).select(fill, (at / stride).fmod(size)));
        map(coordinate, [positions.unsqueezed(1)?.into(), strides.into(), sizes.into(), fill.into()])
    }

    /// This tensor, stretched to the shape that it and `mask` broadcast to.
    fn broadcast_with_mask(&self, mask: &DynTensor) -> Result<DynTensor> {
        mask.require("the mask", &[Class::Bool])?;
        let mut shape = Shape::from_slice(self.shape());
        ensure!(
            broadcast_shapes(&mut shape, mask.shape()).is_ok(),
            Shape,
            "the mask {} does not broadcast with the tensor {}",
            mask.describe(),
            self.describe()
        );
        self.expanded(&shape)
    }

    fn replaced_where(&self, mask: &DynTensor, value: Operand) -> Result<DynTensor> {
        if let Some(value) = value.tensor() {
            value.require_broadcast_to(self.describe())?;
        }
        value.require_within(self.dtype())?;
        let replaced = composite!(Float Int Bool Complex, |x, mask: Bool, value| mask.select(value, x));
        Elementwise::new(replaced, &mut [self.into(), mask.into(), value])?.storing(self.dtype()).run()
    }

    /// In row-major order, 1 for this mask's first true element, 2 for its second and so on; and 0 for a false one.
    fn true_ordinals(&self) -> Result<DynTensor> {
        let flat = self.flat()?;
        let running = flat.cast(DType::U8)?.scanned(Scan::Sum, 0)?;
        map(composite!(Int, |count, mask: Bool| mask.select(count, 0.0)), [running.into(), flat.into()])
    }

    /// The row-major positions at which this mask holds. This waits for the device.
    fn true_positions(&self) -> Result<DynTensor> {
        let count = self.count_true()?;
        self.true_ordinals()?.positions_in_order(count)
    }

    /// Where these ordinals are 1, 2 and so on up to `count`, or -1 for one that is not among them.
    fn positions_in_order(&self, count: usize) -> Result<DynTensor> {
        let positions = self.positions_under(&Layout::contiguous(&[self.numel()]))?;
        // The positions of the zeros all land in a first place, which is then left out.
        let places = positions.constant(&[count + 1], -1.0)?;
        Ok(places.scattered(Combine::Replace, 0, self, false, &positions)?.narrowed(0, 1, count))
    }
}
