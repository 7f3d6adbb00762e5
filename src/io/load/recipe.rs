//! How a member's values are made of stored tensors.

use super::callback::Order;
use super::rows::{Origins, Rows};
use crate::io::Weights;
use crate::io::error::{Cause, quoted, refuse, require};
use crate::io::stored::{StoredTensor, StoredType, shape_text};
use crate::{AnyDevice, Cpu, Device, DynTensor, Meta};
use std::rc::Rc;

pub(super) enum Recipe {
    Stored(String),
    /// Weights that the metadata of a safetensors file describes.
    Quantized(String),
    Transposed(Rc<Recipe>),
    Reordered(Rc<Recipe>, Order),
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
    /// If it has these, it makes the numbers of rows and not their values.
    origins: Option<Origins>,
}

impl Recipe {
    fn inputs(&self) -> &[Rc<Recipe>] {
        match self {
            Recipe::Stored(_) | Recipe::Quantized(_) => &[],
            Recipe::Transposed(whole)
            | Recipe::Reordered(whole, _)
            | Recipe::Part { whole, .. }
            | Recipe::Item { whole, .. } => std::slice::from_ref(whole),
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
            Recipe::Reordered(..) => Some("reordered"),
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

    /// How its elements are stored, if each of its rows is a row in a file and all are stored alike.
    pub fn element_of_rows(&self, weights: &Weights) -> Option<StoredType> {
        let mut tracer = Maker::tracing(weights, &Meta);
        tracer.make(self).ok()?;
        tracer.origins?.element().cloned()
    }
}

impl<'a> Maker<'a> {
    pub fn new(weights: &'a Weights, device: &impl Device) -> Self {
        Maker { weights, device: device.to_any(), wholes: Vec::new(), origins: None }
    }

    /// One that finds [`Maker::rows`], and refuses a recipe that breaks rows up.
    pub fn tracing(weights: &'a Weights, device: &impl Device) -> Self {
        Maker { origins: Some(Origins::default()), ..Maker::new(weights, device) }
    }

    pub fn rows(&mut self, recipe: &Recipe) -> Result<Rows<'_>, Cause> {
        let numbers = self.make(recipe)?.to_vec()?;
        Ok(Rows { origins: self.origins.as_ref().expect("it is tracing"), numbers })
    }

    pub fn make(&mut self, recipe: &Recipe) -> Result<DynTensor, Cause> {
        Ok(match recipe {
            Recipe::Stored(key) => self.read(self.weights.stored(key)?)?,
            Recipe::Quantized(key) => match self.weights.described_blocks(key)? {
                Some((stored, _)) => self.read(&stored)?,
                None => refuse!("the file has it quantized, which loads only as it is, into the weight of a layer"),
            },
            Recipe::Transposed(whole) => {
                let whole = self.make(whole)?;
                self.may_work_along(&whole, -1)?;
                whole.transpose(-2, -1)?
            }
            Recipe::Reordered(whole, order) => {
                let whole = self.make(whole)?;
                let axis = whole.rank().saturating_sub(2);
                self.may_work_along(&whole, axis.cast_signed())?;
                reordered(whole, axis, order)?
            }
            Recipe::Part { whole, axis, index, shapes } => {
                let whole = self.kept(whole)?;
                self.may_work_along(&whole, *axis)?;
                whole.split(&part_sizes(whole.shape(), *axis, shapes)?, *axis)?.swap_remove(*index)
            }
            Recipe::Item { whole, index } => {
                let whole = self.kept(whole)?;
                self.may_work_along(&whole, 0)?;
                whole.select(0, isize::try_from(*index)?)?
            }
            Recipe::Joined { flaw: Some(flaw), .. } => refuse!("{flaw}"),
            Recipe::Joined { parts, axis, .. } => {
                let parts = parts.iter().map(|part| self.make(part)).collect::<Result<Vec<_>, _>>()?;
                if let Some(other) = parts.iter().find(|part| part.dtype() != parts[0].dtype()) {
                    refuse!("one part is {}, and another {}", parts[0].dtype(), other.dtype());
                }
                axis.map(|axis| self.may_work_along(&parts[0], axis)).transpose()?;
                let parts = &Vec::from_iter(&parts);
                axis.map_or_else(|| DynTensor::stack(parts, 0), |axis| DynTensor::cat(parts, axis))?
            }
        })
    }

    fn read(&mut self, stored: &StoredTensor) -> Result<DynTensor, Cause> {
        match &mut self.origins {
            Some(origins) => origins.add(stored, &self.device),
            None => stored.read(&self.device),
        }
    }

    fn may_work_along(&self, values: &DynTensor, axis: isize) -> Result<(), Cause> {
        let is_last = axis == -1 || axis + 1 == values.rank().cast_signed();
        require!(self.origins.is_none() || !is_last, "its rows do not stay whole");
        Ok(())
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

fn reordered(whole: DynTensor, axis: usize, order: &Order) -> Result<DynTensor, Cause> {
    let Some(&count) = whole.shape().get(axis) else { refuse!("it is one number, and has no rows to reorder") };
    // An empty tensor can claim any number of rows.
    if whole.numel() == 0 {
        return Ok(whole);
    }
    let (order, mut is_taken) = ((order.0)(count), vec![false; count]);
    require!(order.len() == count, "it has {count} rows, but their new order has {}", order.len());
    for &row in &order {
        require!(row < count, "it has {count} rows, but their new order has row {row}");
        require!(!std::mem::replace(&mut is_taken[row], true), "the new order of its rows has row {row} twice");
    }
    let order = DynTensor::from_slice(&Vec::from_iter(order.into_iter().map(|row| row as i64)), &[count], &Cpu)?;
    Ok(whole.index_select(axis.cast_signed(), &order.to(whole.device())?)?)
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
