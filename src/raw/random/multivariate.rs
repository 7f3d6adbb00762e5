//! Distributions whose parameters lie along a last axis.

use super::{
    Replacement, Rng,
    laws::{is_positive, least_positive, times_log},
};
use crate::{
    base::{DType, Result},
    ir::composite,
    raw::{DynTensor, Elementwise, map, op, shapes::Sharing},
};

/// Of a categorical distribution, this tensor holds the log-probabilities.
impl DynTensor {
    #[track_caller]
    pub(crate) fn categorical_of_weights(&self) -> Result<DynTensor> {
        op("Categorical", || {
            // A weight of zero gets a gradient only through the total. Its own logarithm would give it NaN.
            let log = composite!(Float, |weight, unit, total| {
                let own = weight.eq(0.0).select(f64::NEG_INFINITY, weight.eq(0.0).select(1.0, weight).log());
                own - unit.log() - total.log()
            });
            let unit = self.detach().in_precision(self.dtype().accumulator())?.amax_keep(&[-1])?;
            let total = self.div(&unit)?.sum_keep(&[-1])?;
            let operands = &mut [self.into(), unit.into(), total.into()];
            let logs = Elementwise::new(log, operands)?.storing(self.dtype()).run()?;
            logs.unless_nan("finite weights that are not negative, and a positive one in each row")
        })
    }

    #[track_caller]
    pub(crate) fn categorical_of_logits(&self) -> Result<DynTensor> {
        op("Categorical", || {
            self.log_softmax(-1)?.unless_nan("logits that are finite or minus infinity, and a finite one in each row")
        })
    }

    fn unless_nan(&self, needs: &str) -> Result<DynTensor> {
        self.unless(&self.isnan()?, &|| format!("it needs {needs}"))
    }

    /// Here and below, `shape` is that of the result, to which the rows broadcast.
    #[track_caller]
    pub(crate) fn categorical_sample(&self, shape: &[usize], rng: &mut Rng) -> Result<DynTensor> {
        op("sample", || {
            let sharing = Sharing::new(&self.shape()[..self.rank() - 1], shape);
            let chances = self.detach().in_precision(self.dtype().accumulator())?.exp()?;
            sharing.unfolded(&chances.multinomial(sharing.count()?, Replacement::With, rng)?)
        })
    }

    #[track_caller]
    pub(crate) fn categorical_log_prob(&self, labels: &DynTensor, shape: &[usize]) -> Result<DynTensor> {
        op("log_prob", || {
            let last = self.rank() - 1;
            let sharing = Sharing::new(&self.shape()[..last], shape);
            sharing.unfolded(&self.gathered(last, &sharing.folded(&labels.expanded(shape)?)?, false)?)
        })
    }

    #[track_caller]
    pub(crate) fn categorical_entropy(&self, shape: &[usize]) -> Result<DynTensor> {
        let term = composite!(Float, |log| -log.exp() * log.eq(f64::NEG_INFINITY).select(0.0, log));
        op("entropy", || map(term, [self.into()])?.sum(&[-1])?.expanded(shape))
    }
}

/// Of a Dirichlet distribution, this tensor holds the concentrations.
impl DynTensor {
    #[track_caller]
    pub(crate) fn dirichlet(&self) -> Result<DynTensor> {
        op("Dirichlet", || {
            let invalid = map(composite!(Float, |a| !is_positive(a)), [self.into()])?;
            self.unless(&invalid, &|| "it needs positive, finite concentrations".to_owned())
        })
    }

    #[track_caller]
    pub(crate) fn dirichlet_sample(&self, rng: &mut Rng) -> Result<DynTensor> {
        let dtype = self.dtype();
        op("sample", || self.log_gamma_draws(rng)?.softmax(-1)?.clamp_min(least_positive(dtype))?.in_precision(dtype))
    }

    #[track_caller]
    pub(crate) fn dirichlet_log_prob(&self, value: &DynTensor) -> Result<DynTensor> {
        op("log_prob", || {
            let (a, x) = (self.in_precision(DType::F64)?, value.in_precision(DType::F64)?);
            let term = composite!(Float, |a, x| x.lt(0.0).select(f64::NEG_INFINITY, times_log(a - 1.0, x.abs())));
            let kernel = map(term, [(&a).into(), x.into()])?.sum(&[-1])?;
            kernel.sub(a.log_beta()?)?.in_precision(self.common_dtype(value)?)
        })
    }

    #[track_caller]
    pub(crate) fn dirichlet_mean(&self) -> Result<DynTensor> {
        op("mean", || self.div(self.sum_keep(&[-1])?))
    }

    #[track_caller]
    pub(crate) fn dirichlet_variance(&self) -> Result<DynTensor> {
        let variance = composite!(Float, |a, total| a / total * ((total - a) / total) / (total + 1.0));
        op("variance", || map(variance, [self.into(), self.sum_keep(&[-1])?.into()]))
    }

    #[track_caller]
    pub(crate) fn dirichlet_entropy(&self) -> Result<DynTensor> {
        op("entropy", || {
            let a = self.in_precision(DType::F64)?;
            let term = composite!(Float, |a, total| (a - 1.0) * (total.polygamma(0.0) - a.polygamma(0.0)));
            map(term, [(&a).into(), a.sum_keep(&[-1])?.into()])?
                .sum(&[-1])?
                .add(a.log_beta()?)?
                .in_precision(self.dtype())
        })
    }

    fn log_beta(&self) -> Result<DynTensor> {
        self.lgamma()?.sum(&[-1])?.sub(self.sum(&[-1])?.lgamma()?)
    }
}
