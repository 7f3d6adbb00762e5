//! One quantized weight on its way from a file into a layer.

use super::recipe::{Maker, Recipe};
use super::source;
use crate::io::Weights;
use crate::io::error::{Cause, as_error, require};
use crate::io::gguf::blocks::BlockType;
use crate::io::stored::{self, StoredType, shape_text};
use crate::nn::WeightForm;
use crate::quantized::{DynQuantized, Scheme};
use crate::{AnyDevice, Device, DynTensor, Meta};
use std::{rc::Rc, sync::Arc};

/// How one weight is to be quantized. [`LoadOptions::quantize`](crate::io::LoadOptions::quantize) has an example.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    /// What it is to become.
    pub scheme: Scheme,
    /// How much each column matters, as for [`DynQuantized::with_importance`].
    pub importance: Option<Arc<[f32]>>,
}

impl From<Scheme> for Choice {
    fn from(scheme: Scheme) -> Choice {
        Choice { scheme, importance: None }
    }
}

/// Stored tensors that make quantized weights of a layer's shape.
pub(super) struct WeightSource {
    /// The bytes that are read for it.
    pub byte_len: u64,
    recipe: Rc<Recipe>,
    way: Way,
    /// The result, on `Meta`.
    blank: DynQuantized,
    device: AnyDevice,
}

enum Way {
    /// The file has it in a uniform scheme, under this key.
    Uniform(String),
    /// Its rows are blocks in the file.
    Blocks(BlockType),
    /// Its rows are floats in the file, and are quantized a few at a time.
    FromRows(Choice),
    /// All its floats are made before they are quantized.
    FromWhole(Choice),
}

impl WeightSource {
    /// It is `None` if the weight is to be floats. `choose` is asked only if it cannot stay as the file quantized it.
    pub fn new(
        weights: &Weights,
        recipe: &Rc<Recipe>,
        current: WeightForm,
        may_reshape: bool,
        choose: &dyn Fn() -> Option<Choice>,
    ) -> Result<Option<WeightSource>, Cause> {
        let shape = current.shape();
        let source = |way, blank, byte_len: usize| {
            let (recipe, device) = (recipe.clone(), current.device().clone());
            Ok(Some(WeightSource { byte_len: byte_len as u64, recipe, way, blank, device }))
        };
        if let Recipe::Quantized(key) = &**recipe
            && weights.described_blocks(key)?.is_none()
        {
            let blank = weights.read_uniform(key, &Meta.to_any())?;
            let (found, byte_len) = (blank.shape(), blank.size_in_bytes());
            require!(found == shape, "the file has {}, and the module {}", shape_text(found), shape_text(shape));
            return source(Way::Uniform(key.clone()), blank, byte_len);
        }

        let floats = recipe.blank(weights)?;
        let has_own_rows = floats.shape().last() == shape.last();
        let element = recipe.element_of_rows(weights).filter(|_| has_own_rows);
        let (way, scheme, byte_len) = match element {
            Some(StoredType::Blocks(blocks)) => {
                (Way::Blocks(blocks), blocks.held_as(), blocks.bytes_of(floats.numel()))
            }
            _ => {
                let Some(choice) = choose() else { return Ok(None) };
                let way = if element.is_some() { Way::FromRows } else { Way::FromWhole };
                (way(choice.clone()), choice.scheme, stored::byte_len(&floats))
            }
        };
        let fits =
            if may_reshape { floats.numel() == shape.iter().product::<usize>() } else { floats.shape() == shape };
        require!(
            fits && floats.dtype().is_float(),
            "the file has {} {}, and the module {}",
            if let Way::Blocks(blocks) = way { blocks.to_string() } else { floats.dtype().to_string() },
            shape_text(floats.shape()),
            shape_text(shape)
        );
        source(way, DynQuantized::new(&DynTensor::zeros(shape, floats.dtype(), &Meta)?, scheme)?, byte_len)
    }

    /// The weights as the layer is to have them. `tracer` is a [`Maker::tracing`].
    pub fn read(&self, weights: &Weights, maker: &mut Maker, tracer: &mut Maker) -> Result<DynQuantized, Cause> {
        if Meta::from_any(&self.device).is_some() {
            return Ok(self.blank.clone());
        }
        let shape = self.blank.shape();
        let made = match &self.way {
            Way::Uniform(key) => weights.read_uniform(key, &self.device)?,
            Way::Blocks(blocks) => {
                let found = tracer.rows(&self.recipe)?;
                blocks.quantized(shape, &mut |rows, bytes| found.read(rows, bytes))?
            }
            Way::FromRows(Choice { scheme, importance }) => {
                let found = tracer.rows(&self.recipe)?;
                let read = &mut |rows| found.values(rows).map_err(as_error);
                DynQuantized::from_rows(*scheme, shape, importance.as_deref(), read)?
            }
            Way::FromWhole(Choice { scheme, importance }) => {
                let floats = source::in_shape(&maker.make(&self.recipe)?, shape)?;
                DynQuantized::with_importance(&floats, *scheme, importance.as_deref())?
            }
        };
        let moved = made.to(&self.device)?;
        moved.eval()?;
        Ok(moved)
    }
}
