//! How a member's values are made of stored tensors.

use crate::io::Weights;
use crate::io::error::{Cause, quoted, refuse, require};
use crate::io::stored::shape_text;
use crate::{AnyDevice, Device, DynTensor, Meta};
use std::rc::Rc;

pub(super) enum Recipe {
    Stored(String),
    Quantized(String),
    Transposed(Rc<Recipe>),
    /// One of several parts. `shapes` are those of their members, where there are any.
    Part {
        whole: Rc<Recipe>,
        axis: isize,
        index: usize,
        shapes: Rc<[Option<Vec<usize>>]>,
    },
    Item {
        whole: Rc<Recipe>,
        index: usize,
    },
    /// Along a new first axis if there is no `axis`. It cannot be done if `flaw` says so.
    Joined {
        parts: Vec<Rc<Recipe>>,
        axis: Option<isize>,
        flaw: Option<String>,
    },
}

/// Follows recipes on one device. It keeps each tensor that is cut up, for its other parts.
pub(super) struct Maker<'a> {
    weights: &'a Weights,
    device: AnyDevice,
    wholes: Vec<(Rc<Recipe>, DynTensor)>,
}

impl Recipe {
    fn inputs(&self) -> &[Rc<Recipe>] {
        match self {
            Recipe::Stored(_) | Recipe::Quantized(_) => &[],
            Recipe::Transposed(whole) | Recipe::Part { whole, .. } | Recipe::Item { whole, .. } => {
                std::slice::from_ref(whole)
            }
            Recipe::Joined { parts, .. } => parts,
        }
    }

    /// The keys in the file that it reads. There is at least one.
    pub fn keys(&self) -> Vec<&str> {
        match self {
            Recipe::Stored(key) | Recipe::Quantized(key) => vec![key],
            _ => self.inputs().iter().flat_map(|input| input.keys()).collect(),
        }
    }

    /// Whether what it makes may be a view of something larger.
    pub fn is_cut_out(&self) -> bool {
        match self {
            Recipe::Transposed(whole) => whole.is_cut_out(),
            other => matches!(other, Recipe::Part { .. } | Recipe::Item { .. }),
        }
    }

    fn steps(&self) -> Vec<&'static str> {
        let mut steps = self.inputs().first().map(|input| input.steps()).unwrap_or_default();
        steps.extend(match self {
            Recipe::Stored(_) | Recipe::Quantized(_) => None,
            Recipe::Transposed(_) => Some("transposed"),
            Recipe::Part { .. } => Some("split"),
            Recipe::Item { .. } => Some("unstacked"),
            Recipe::Joined { axis, .. } => Some(if axis.is_some() { "joined" } else { "stacked" }),
        });
        steps
    }

    /// The subject of a message: the file's key, and how it becomes `name` if it is not that already.
    pub fn label(&self, name: &str) -> String {
        let (keys, steps) = (self.keys(), self.steps().join(" and "));
        let first = quoted(keys[0]);
        let origin = if keys.len() == 1 { first } else { format!("{first} with {} more", keys.len() - 1) };
        match steps.as_str() {
            "" if keys == [name] => origin,
            "" => format!("{origin}, as {},", quoted(name)),
            _ => format!("{origin}, {steps} as {},", quoted(name)),
        }
    }

    /// What it makes, without the values.
    pub fn blank(&self, weights: &Weights) -> Result<DynTensor, Cause> {
        Maker::new(weights, &Meta).make(self)
    }
}

impl<'a> Maker<'a> {
    pub fn new(weights: &'a Weights, device: &impl Device) -> Self {
        Maker { weights, device: device.to_any(), wholes: Vec::new() }
    }

    pub fn make(&mut self, recipe: &Recipe) -> Result<DynTensor, Cause> {
        Ok(match recipe {
            Recipe::Stored(key) => self.weights.stored(key)?.read(&self.device)?,
            Recipe::Quantized(_) => {
                refuse!("the file has it quantized, which loads only as it is, into the weight of a layer")
            }
            Recipe::Transposed(whole) => self.make(whole)?.transpose(-2, -1)?,
            Recipe::Part { whole, axis, index, shapes } => {
                let whole = self.kept(whole)?;
                whole.split(&part_sizes(whole.shape(), *axis, shapes)?, *axis)?.swap_remove(*index)
            }
            Recipe::Item { whole, index } => self.kept(whole)?.select(0, isize::try_from(*index)?)?,
            Recipe::Joined { flaw: Some(flaw), .. } => refuse!("{flaw}"),
            Recipe::Joined { parts, axis, .. } => {
                let parts = parts.iter().map(|part| self.make(part)).collect::<Result<Vec<_>, _>>()?;
                if let Some(other) = parts.iter().find(|part| part.dtype() != parts[0].dtype()) {
                    refuse!("one part is {}, and another {}", parts[0].dtype(), other.dtype());
                }
                let parts = &Vec::from_iter(&parts);
                axis.map_or_else(|| DynTensor::stack(parts, 0), |axis| DynTensor::cat(parts, axis))?
            }
        })
    }

    fn kept(&mut self, whole: &Rc<Recipe>) -> Result<DynTensor, Cause> {
        if let Some((_, values)) = self.wholes.iter().find(|(known, _)| Rc::ptr_eq(known, whole)) {
            return Ok(values.clone());
        }
        let values = self.make(whole)?;
        self.wholes.push((whole.clone(), values.clone()));
        Ok(values)
    }
}

/// The members' sizes if they add up to the whole, and otherwise equal ones.
fn part_sizes(whole: &[usize], axis: isize, members: &[Option<Vec<usize>>]) -> Result<Vec<usize>, Cause> {
    let size_in = |shape: &[usize]| {
        let position = if axis < 0 { shape.len().checked_add_signed(axis)? } else { axis.unsigned_abs() };
        shape.get(position).copied()
    };
    let Some(total) = size_in(whole) else { refuse!("its shape {} has no axis {axis}", shape_text(whole)) };
    let wanted: Option<Vec<usize>> = members.iter().map(|shape| size_in(shape.as_ref()?)).collect();
    if let Some(sizes) = wanted.as_ref().filter(|sizes| sizes.iter().sum::<usize>() == total) {
        return Ok(sizes.clone());
    }
    require!(
        total.is_multiple_of(members.len()),
        "axis {axis} of {} cannot be cut into {}",
        shape_text(whole),
        wanted.map_or(format!("{} equal parts", members.len()), |sizes| format!("the module's {sizes:?}"))
    );
    Ok(vec![total / members.len(); members.len()])
}
