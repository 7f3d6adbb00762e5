//! A model and its loss, as a function of one vector.

use crate::{
    DType, DynTensor, Error, ErrorKind, Result,
    nn::{AnyParam, Module},
};

/// A model with its loss. It keeps their types out of the algorithm, which is then compiled once.
pub(super) trait Objective {
    fn model(&mut self) -> &mut dyn Module;

    fn loss(&mut self) -> Result<DynTensor>;
}

impl<M: Module, F: FnMut(&M) -> Result<DynTensor>> Objective for (&mut M, F) {
    fn model(&mut self) -> &mut dyn Module {
        self.0
    }

    fn loss(&mut self) -> Result<DynTensor> {
        self.1(self.0)
    }
}

/// The parameters end to end, on the first one's device and in at least f32, with the loss and its gradient there.
pub(super) struct Point {
    pub position: DynTensor,
    pub loss: f64,
    pub gradient: DynTensor,
}

/// Unless it is [settled](Problem::settle), it puts the parameters back when dropped.
pub(super) struct Problem<'a> {
    objective: &'a mut dyn Objective,
    originals: Vec<DynTensor>,
    evaluations: usize,
}

impl<'a> Problem<'a> {
    /// Gives the starting point too.
    pub fn new(objective: &'a mut dyn Objective) -> Result<(Problem<'a>, Point)> {
        let originals = Vec::from_iter(trainable(objective).iter().map(|param| param.value().detach()));
        if originals.is_empty() {
            return Err(Error::new(ErrorKind::Autograd, "the model has no parameter that is not frozen"));
        }
        let position = joined(&originals)?;
        let mut problem = Problem { objective, originals, evaluations: 0 };
        let start = problem.evaluate(position)?;
        let steepest = largest(&start.gradient)?;
        if !(start.loss.is_finite() && steepest.is_finite()) {
            let cause = format!("at the start the loss is {}, and its gradient reaches {steepest}", start.loss);
            return Err(Error::new(ErrorKind::Value, cause));
        }
        Ok((problem, start))
    }

    pub fn evaluate(&mut self, position: DynTensor) -> Result<Point> {
        self.move_to(&position)?;
        self.evaluations += 1;
        let value = self.objective.loss()?;
        let loss: f64 = value.item()?;
        if !loss.is_finite() {
            // It may be a constant, with no gradient to ask for.
            return Ok(Point { gradient: position.full_like(f64::NAN)?, position, loss });
        }
        let (gradients, mut parts, mut is_used) = (value.backward()?, Vec::new(), false);
        for param in trainable(self.objective) {
            let gradient = param.gradient_in(&gradients)?;
            is_used |= gradient.is_some();
            parts.push(gradient.map_or_else(|| param.value().zeros_like(), Ok)?);
        }
        if !is_used {
            let cause = "none of the model's parameters has a gradient. Compute the loss from the model that the \
                         closure is given.";
            return Err(Error::new(ErrorKind::Autograd, cause));
        }
        Ok(Point { position, loss, gradient: joined(&parts)? })
    }

    /// Leaves the model at `point`, and gives the number of evaluations.
    pub fn settle(mut self, point: &Point) -> Result<usize> {
        self.move_to(&point.position)?;
        self.originals.clear();
        Ok(self.evaluations)
    }

    fn move_to(&mut self, position: &DynTensor) -> Result<()> {
        let sizes = Vec::from_iter(self.originals.iter().map(DynTensor::numel));
        for (param, part) in trainable(self.objective).into_iter().zip(position.split(&sizes, 0)?) {
            param.update(&mut |values| {
                let shape = Vec::from_iter(values.shape().iter().map(|&size| size as isize));
                values.assign(part.reshape(&shape)?.to(values.device())?.to_dtype(values.dtype())?)
            })?;
        }
        Ok(())
    }
}

impl Drop for Problem<'_> {
    fn drop(&mut self) {
        for (param, original) in trainable(self.objective).into_iter().zip(self.originals.drain(..)) {
            // It takes no memory, and so fails only for values that had failed before the call.
            _ = param.load(original);
        }
    }
}

fn trainable(objective: &mut dyn Objective) -> Vec<&mut dyn AnyParam> {
    let all = objective.model().parameters_mut().into_iter().map(|(_, param)| param);
    all.filter(|param| param.value().is_tracked()).collect()
}

fn joined(parts: &[DynTensor]) -> Result<DynTensor> {
    let dtype = if parts.iter().any(|part| part.dtype() == DType::F64) { DType::F64 } else { DType::F32 };
    let flat = |part: &DynTensor| part.reshape(&[part.numel() as isize])?.to(parts[0].device())?.to_dtype(dtype);
    DynTensor::cat(&Vec::from_iter(&parts.iter().map(flat).collect::<Result<Vec<_>>>()?), 0)
}

pub(super) fn dot(left: &DynTensor, right: &DynTensor) -> Result<f64> {
    left.mul(right)?.sum_all()?.item()
}

/// The largest magnitude, or NaN if there is one.
pub(super) fn largest(vector: &DynTensor) -> Result<f64> {
    if vector.numel() == 0 { Ok(0.0) } else { vector.abs()?.amax_all()?.item() }
}
