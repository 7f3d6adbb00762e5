//! Reading and writing at positions that come from a tensor.

use super::{allocate, launch};
use crate::{
    backend::{Combine, Input, Kernel},
    base::{Class, Error, ErrorKind, Layout, Result, ensure, error},
    raw::{
        DynTensor,
        tape::{Op, Recording, SavedIndex},
    },
};

impl DynTensor {
    /// Reads along `axis` at `index`, which has this tensor's sizes on every other axis and gives the result its shape.
    ///
    /// To select whole rows, expand the index over the other axes. If it `wraps`, a negative one counts from the end.
    pub(crate) fn gathered(&self, axis: usize, index: &DynTensor, wraps: bool) -> Result<DynTensor> {
        self.gathered_unnamed(axis, index, wraps).map_err(|error| self.with_axis_named(axis, error))
    }

    /// As [`DynTensor::gathered`], for a caller that says itself which axis a bad index was meant for.
    pub(crate) fn gathered_unnamed(&self, axis: usize, index: &DynTensor, wraps: bool) -> Result<DynTensor> {
        self.check_index(axis, index)?;
        let mut output = allocate(self.device(), Layout::contiguous(index.shape()), self.dtype());
        let inputs = [self.array(), index.array()].map(Input::Array);
        launch(self.device(), &Kernel::Gather { axis, wraps }, &inputs, &mut [&mut output])?;
        let result = DynTensor::new(output, self.device().clone());
        Ok(result.recorded(&[self], |_| Op::Gather { at: SavedIndex { axis, index: index.clone(), wraps } }))
    }

    /// Combines `values`, which broadcast to `index`, into this tensor. `index` is as for [`DynTensor::gathered`].
    ///
    /// The result has this tensor's precision, and its buffer if nothing shares that.
    pub(crate) fn scattered(
        mut self,
        combine: Combine,
        axis: usize,
        index: &DynTensor,
        wraps: bool,
        values: &DynTensor,
    ) -> Result<DynTensor> {
        self.check_index(axis, index)?;
        self.common_dtype(values)?;
        let (dtype, wide) = (self.dtype(), self.dtype().accumulator());
        if dtype.is_float() && dtype != wide && matches!(combine, Combine::Add | Combine::Mul) {
            return self.in_precision(wide)?.scattered(combine, axis, index, wraps, values)?.in_precision(dtype);
        }
        values.require_broadcast_to(index.describe())?;
        let values = values.in_precision(dtype)?.expanded(index.shape())?;
        let recording = Recording::of([Some(&self), Some(&values)]);
        let before = (recording.is_some() && !matches!(combine, Combine::Replace | Combine::Add)).then(|| self.clone());

        if index.numel() > 0 {
            ensure!(
                self.numel() > 0,
                Index,
                "axis {} of {} is empty, so no index is in range",
                self.axis_name(axis),
                self.describe()
            );
            self.make_writable(true)?;
            let (kernel, inputs) =
                (Kernel::Scatter { combine, axis, wraps }, [values.array(), index.array()].map(Input::Array));
            launch(index.device(), &kernel, &inputs, &mut [&mut self.inner_mut().array])
                .map_err(|error| self.with_axis_named(axis, error))?;
        }
        let saved = before.map(|table| Box::new((table, values, self.array().clone())));
        let inner = self.inner_mut();
        (inner.origin, inner.labels) = (None, &[]);
        self.finish_write(recording, || Op::Scatter {
            combine,
            at: SavedIndex { axis, index: index.clone(), wraps },
            saved,
        });
        Ok(self)
    }

    fn check_index(&self, axis: usize, index: &DynTensor) -> Result<()> {
        index.require("the index", &[Class::Int])?;
        index.require_device_of(self)?;
        let agrees = |other: usize| other == axis || index.shape()[other] == self.shape()[other];
        ensure!(
            index.rank() == self.rank() && (0..self.rank()).all(agrees),
            Shape,
            "the index {} must match the tensor {} on every axis but {}",
            index.describe(),
            self.describe(),
            self.axis_name(axis)
        );
        Ok(())
    }

    pub(crate) fn with_axis_named(&self, axis: usize, error: Error) -> Error {
        if error.kind() != ErrorKind::Index {
            return error;
        }
        error!(Index, "{error}: axis {} of {}", self.axis_name(axis), self.describe())
    }
}
