//! Making a complex tensor of its planes, and taking it apart.

use crate::{
    backend::Array,
    base::{Class, DType, Layout, Result, Scalar, error},
    raw::{DynTensor, Operand, TensorId, operand::Value},
};
use std::sync::LazyLock;

impl DynTensor {
    /// The planes must be `Float` tensors that are alike in shape and device, and both f32 or both f64.
    pub(crate) fn paired(re: DynTensor, im: DynTensor) -> DynTensor {
        static NO_MEMORY: LazyLock<Array> = LazyLock::new(|| {
            Array::faulted(error!(Kind, "this does not take a Complex tensor"), Layout::scalar(), DType::C64)
        });
        let array = Array { dtype: re.dtype().complex(), ..NO_MEMORY.clone() };
        let mut pair = DynTensor::new(array, re.device().clone());
        pair.inner_mut().planes = Some(Box::new([re, im]));
        pair.follow_planes();
        pair
    }

    /// Brings the pair up to date with its planes.
    fn follow_planes(&mut self) {
        let inner = self.inner_mut();
        let planes = inner.planes.as_mut().expect("it is a pair");
        // A gradient may be asked of both planes of a tracked tensor, even if one is constant.
        if planes[0].is_tracked() != planes[1].is_tracked() {
            **planes = planes.clone().map(|plane| plane.anchored().expect("a plane is Float"));
        }
        // So the pair is contiguous only if both are.
        let [re, im] = &**planes;
        inner.array.layout = if re.layout().is_contiguous() { im } else { re }.layout().clone();
    }

    #[inline]
    pub(crate) fn is_complex(&self) -> bool {
        self.dtype().is_complex()
    }

    /// The real and the imaginary plane. Any other tensor is its own one plane.
    #[inline]
    pub(crate) fn planes(&self) -> &[DynTensor] {
        self.pair().map_or(std::slice::from_ref(self), |pair| pair)
    }

    /// A tensor of this one's kind, from the next one or two of `planes`.
    pub(crate) fn with_planes(&self, planes: &mut dyn Iterator<Item = DynTensor>) -> DynTensor {
        let mut next = || planes.next().expect("there is a tensor for each plane");
        if self.is_complex() { DynTensor::paired(next(), next()) } else { next() }
    }

    /// Applies to each plane an op that is linear over the reals.
    pub(crate) fn map_planes(&self, op: &mut dyn FnMut(&DynTensor) -> Result<DynTensor>) -> Result<DynTensor> {
        match self.pair() {
            Some([re, im]) => Ok(DynTensor::paired(op(re)?, op(im)?)),
            None => op(self),
        }
    }

    /// Changes each plane of a complex tensor, given its number. A change that can fail must fail on the first.
    pub(in crate::raw) fn change_planes(
        &mut self,
        change: &mut dyn FnMut(usize, &mut DynTensor) -> Result<()>,
    ) -> Result<()> {
        let inner = self.inner_mut();
        let planes = inner.planes.as_mut().expect("it is a pair");
        let before = planes[0].id();
        let outcome = planes.iter_mut().enumerate().try_for_each(|(number, plane)| change(number, plane));
        if planes[0].id() != before {
            inner.id = TensorId::next();
        }
        self.follow_planes();
        outcome
    }

    /// This `Float` or `Complex` tensor in the precision `dtype`, where one of the two is complex.
    pub(in crate::raw) fn in_complex_precision(&self, dtype: DType) -> Result<DynTensor> {
        if !dtype.is_complex() {
            self.require("the tensor", &[dtype.class()])?;
        }
        let converted = self.map_planes(&mut |plane| plane.cast(dtype.real()))?;
        if self.is_complex() {
            return Ok(converted.apart_from_planes_of(self));
        }
        let zeros = converted.constant(&[], 0.0)?.expanded(self.shape())?;
        Ok(DynTensor::paired(converted.apart_from(self), zeros))
    }

    fn apart_from_planes_of(&self, operand: &DynTensor) -> DynTensor {
        let planes = self.planes().iter().zip(operand.planes());
        self.with_planes(&mut planes.map(|(own, given)| own.clone().apart_from(given)))
    }

    /// From real and imaginary parts along a last axis of 2, in f32 or f64.
    pub(crate) fn deinterleaved(&self) -> DynTensor {
        let last = self.rank() - 1;
        let [re, im] = [0, 1].map(|plane| self.viewed(move |layout| layout.select(last, plane)));
        DynTensor::paired(re, im)
    }

    /// Undoes [`DynTensor::deinterleaved`], as a contiguous copy.
    pub(crate) fn interleaved(&self) -> Result<DynTensor> {
        let columns = self.planes().iter().map(|plane| plane.unsqueezed(self.rank())).collect::<Result<Vec<_>>>()?;
        DynTensor::joined(&Vec::from_iter(&columns), self.rank())
    }
}

impl Operand<'_> {
    #[inline]
    pub(crate) fn is_complex(&self) -> bool {
        match &self.0 {
            Value::Scalar(value) => value.class() == Class::Complex,
            _ => self.tensor().is_some_and(DynTensor::is_complex),
        }
    }

    /// One plane of a complex operand. Any other is the same in both, as an index or a mask is.
    pub(in crate::raw) fn plane(&self, number: usize) -> Operand<'_> {
        match (self.scalar(), self.tensor().and_then(DynTensor::pair)) {
            (Some(Scalar::Complex(value)), _) => [value.re, value.im][number].into(),
            (_, Some(planes)) => (&planes[number]).into(),
            _ => self.borrowed(),
        }
    }

    /// The planes of a complex operand. Those of an owned tensor are moved out, so that their buffers can be reused.
    pub(in crate::raw) fn take_planes(&mut self) -> [Operand<'static>; 2] {
        match self.scalar() {
            Some(Scalar::Complex(value)) => [value.re.into(), value.im.into()],
            _ => self.take().inner_mut().planes.take().expect("it is a pair").map(Operand::from),
        }
    }
}
