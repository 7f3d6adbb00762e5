//! A distribution over numbers, with a tensor for each parameter.

use super::{
    Rng,
    laws::{Law, Sampler},
};
use crate::{
    base::{Class, DType, Result},
    ir::Composite,
    raw::{DynTensor, Elementwise, Operand, no_grad, op},
};
use std::fmt;

#[derive(Clone)]
pub(crate) struct Univariate {
    law: &'static Law,
    /// The first has the distribution's shape, and the others broadcast to it.
    parameters: Vec<DynTensor>,
    /// The precision of the results.
    dtype: DType,
}

/// The place of each in a law's summary.
#[derive(Clone, Copy)]
pub(crate) enum Statistic {
    Mean,
    Variance,
    Entropy,
}

impl Univariate {
    #[track_caller]
    pub fn new(law: &'static Law, first: &DynTensor, others: &[Operand], shape: &[usize]) -> Result<Univariate> {
        op(law.name, || {
            let floats = others.iter().filter_map(Operand::tensor).filter(|other| other.dtype().is_float());
            let dtype = floats.fold(first.dtype(), |dtype, other| dtype.promote(other.dtype()).unwrap_or(dtype));
            let held = if law.is_wide { DType::F64 } else { dtype };
            let mut parameters = vec![first.in_precision(held)?.expanded(shape)?];
            for other in others {
                parameters.push(match other.scalar() {
                    Some(number) => DynTensor::filled(&[], number, held, first.device())?,
                    None => other.given().cast(held)?,
                });
            }
            let mut made = Univariate { law, parameters, dtype };
            let invalid = made.evaluate(law.is_valid, None)?.swap_remove(0).bitwise_not()?;
            made.parameters[0] = made.parameters[0].unless(&invalid, &|| format!("it needs {}", law.needs))?;
            Ok(made)
        })
    }

    #[track_caller]
    pub fn expand(&self, shape: &[usize]) -> Result<Univariate> {
        let mut wider = self.clone();
        wider.parameters[0] = op("expand", || self.parameters[0].expanded(shape))?;
        Ok(wider)
    }

    #[track_caller]
    pub fn sample(&self, rng: &mut Rng) -> Result<DynTensor> {
        op("sample", || no_grad(|| self.drawn(rng)).map(|drawn| drawn.detach()))
    }

    #[track_caller]
    pub fn rsample(&self, rng: &mut Rng) -> Result<DynTensor> {
        op("rsample", || self.drawn(rng))
    }

    #[track_caller]
    pub fn log_prob(&self, value: &DynTensor) -> Result<DynTensor> {
        op("log_prob", || {
            let is_float = value.class() == Class::Float;
            let dtype = if is_float { self.dtype.promote(value.dtype()).unwrap_or(self.dtype) } else { self.dtype };
            let value = value.cast(if is_float { dtype } else { self.parameters[0].dtype() })?;
            self.evaluate(self.law.log_prob, Some(&value))?[0].in_precision(dtype)
        })
    }

    #[track_caller]
    pub fn statistic(&self, which: Statistic) -> Result<DynTensor> {
        op(self.law.name, || self.evaluate(self.law.summary, None)?[which as usize].in_precision(self.dtype))
    }

    /// An empty tensor of the results' precision, for checks of what they may meet.
    pub fn like_results(&self) -> Result<DynTensor> {
        DynTensor::unfilled(&[0], self.dtype, self.parameters[0].device())
    }

    fn drawn(&self, rng: &mut Rng) -> Result<DynTensor> {
        let drawn = match self.law.sampler {
            Sampler::Counts(draw) => return draw(&self.parameters, rng)?.cast(DType::I64),
            Sampler::Real(draw) => draw(&self.parameters, self.dtype, rng)?,
            Sampler::Formula(source, formula) => {
                self.evaluate(formula, Some(&self.parameters[0].noise(source, rng)?))?.swap_remove(0)
            }
        };
        if drawn.class() == Class::Float { drawn.in_precision(self.dtype) } else { Ok(drawn) }
    }

    fn evaluate(&self, formula: &'static Composite, last: Option<&DynTensor>) -> Result<Vec<DynTensor>> {
        let mut operands = Vec::from_iter(self.parameters.iter().chain(last).map(Operand::from));
        Ok(Elementwise::new(formula, &mut operands)?.run_all()?.into_vec())
    }
}

impl fmt::Debug for Univariate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.dtype, self.parameters[0].describe())
    }
}
