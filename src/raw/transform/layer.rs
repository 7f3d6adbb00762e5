//! A tensor that stands for others.

use super::{Level, level::differs_by_item};
use crate::{
    backend::Array,
    base::{Result, ensure},
    raw::{
        DynTensor, Operand, TensorId, is_grad_enabled,
        operand::Value,
        tape::{Edge, Leaf},
    },
};

/// What lies under a tensor of a [`Level`]. Its own layers, if any, are of earlier levels.
///
/// If any of it is tracked, so is the tensor over it.
#[derive(Clone)]
pub(crate) struct Layer {
    pub level: Level,
    /// In a `vmap`, those of all the items, along a first axis that the tensor does not show.
    pub values: DynTensor,
    /// In forward mode, `None` is zero.
    pub tangent: Option<DynTensor>,
}

impl Layer {
    /// The tensor over this layer. It is not tracked yet.
    pub fn covered(self) -> DynTensor {
        let mut layout = self.values.layout().clone();
        if self.level.count().is_some() {
            layout.remove_axis(0);
        }
        let array = Array { buffer: self.level.no_memory(), layout, dtype: self.values.dtype() };
        let mut tensor = DynTensor::new(array, self.values.device().clone());
        tensor.inner_mut().layer = Some(Box::new(self));
        tensor
    }
}

impl Operand<'_> {
    /// Puts the values under this operand in its place, if its layer is of `level`. Then it gives their tangent.
    pub(super) fn uncover(&mut self, level: &Level) -> Option<Option<DynTensor>> {
        self.tensor()?.layer().filter(|layer| layer.level == *level)?;
        if let Value::Borrowed(tensor) = self.0 {
            let Layer { values, tangent, .. } = tensor.layer()?;
            *self = values.into();
            return Some(tangent.clone());
        }
        let Layer { values, tangent, .. } = *self.take().inner_mut().layer.take()?;
        *self = values.into();
        Some(tangent)
    }
}

impl DynTensor {
    fn layers(&self) -> impl Iterator<Item = &Layer> {
        self.planes().iter().flat_map(|plane| std::iter::successors(plane.layer(), |layer| layer.values.layer()))
    }

    /// The tensor that holds the values of this real one in memory: those of all the items, within a `vmap`.
    #[inline]
    pub(crate) fn stored(&self) -> &DynTensor {
        std::iter::successors(self.layer(), |layer| layer.values.layer()).last().map_or(self, |layer| &layer.values)
    }

    /// As [`DynTensor::stored`], for a tensor of any kind. It is not tracked.
    pub(crate) fn of_all_items(&self) -> Result<DynTensor> {
        let stored = if self.is_complex() { self.detach().interleaved()? } else { self.detach() }.stored().clone();
        Ok(if self.is_complex() { stored.deinterleaved() } else { stored })
    }

    /// As [`DynTensor::stored`], for a read that cannot serve several items.
    pub(crate) fn readable(&self) -> Result<&DynTensor> {
        if self.is_mapped() { Err(differs_by_item()) } else { Ok(self.stored()) }
    }

    /// Each `vmap` in which this tensor has values for each item, innermost first.
    pub(crate) fn maps(&self) -> impl Iterator<Item = &Level> {
        self.layers().map(|layer| &layer.level).filter(|level| level.count().is_some())
    }

    pub(crate) fn is_mapped(&self) -> bool {
        self.maps().next().is_some()
    }

    /// Refuses new `values` for a tensor that outlasts a `vmap`, if they differ from item to item.
    pub(crate) fn require_shared(&self, values: &DynTensor) -> Result<()> {
        let born = self.planes()[0].origin().and_then(|origin| match origin.node.leaf.as_ref()? {
            Leaf::Parameter(lineage) => Some(lineage.born),
            Leaf::Input(_) => Some(origin.node.order),
        });
        ensure!(
            values.maps().all(|level| born > Some(level.order()) || self.maps().any(|own| own == level)),
            Value,
            "all the items of a `vmap` share it, but its new values differ from item to item. Clone it within the \
             mapped function, or return the values and change it outside."
        );
        Ok(())
    }

    /// Whether ops on this tensor compute tangents.
    pub(crate) fn has_tangent(&self) -> bool {
        self.layers().any(|layer| layer.level.has_tangents_on())
    }

    /// Whether it has a tangent that an op would drop.
    pub(in crate::raw) fn has_stopped_tangent(&self) -> bool {
        self.layers().any(|layer| layer.tangent.is_some() && !layer.level.has_tangents_on())
    }

    /// Whether what is computed from this tensor may be differentiated by it, in either mode.
    #[inline]
    pub(crate) fn is_differentiated(&self) -> bool {
        (self.is_tracked() && is_grad_enabled()) || self.has_tangent()
    }

    /// This tensor, or its planes, and all that lie under it.
    pub(crate) fn parts(&self) -> Vec<&DynTensor> {
        if let Some(planes) = self.pair() {
            return planes.iter().flat_map(DynTensor::parts).collect();
        }
        let under = self.layer().into_iter().flat_map(|layer| std::iter::once(&layer.values).chain(&layer.tangent));
        std::iter::once(self).chain(under.flat_map(DynTensor::parts)).collect()
    }

    /// The same values, with the next of `origins` for each of its [parts](DynTensor::parts).
    pub(crate) fn with_origins(&self, origins: &mut dyn Iterator<Item = Option<Edge>>) -> DynTensor {
        if let Some([re, im]) = self.pair() {
            return DynTensor::paired(re.with_origins(origins), im.with_origins(origins));
        }
        let mut tensor = self.clone();
        let inner = tensor.inner_mut();
        (inner.id, inner.origin) = (TensorId::next(), origins.next().flatten());
        if let Some(layer) = &mut inner.layer {
            for part in std::iter::once(&mut layer.values).chain(&mut layer.tangent) {
                *part = part.with_origins(origins);
            }
        }
        tensor
    }
}
