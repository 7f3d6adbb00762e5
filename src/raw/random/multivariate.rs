//! Distributions whose parameters lie along a last axis.

use super::{
    Replacement, Rng,
    laws::{is_positive, least_positive, times_log},
};
use crate::{
    base::{DType, Result},
    ir::composite,
    raw::{DynTensor, map, op},
};

/// Of a categorical distribution, this tensor holds the log-probabilities.
impl DynTensor {
    #[track_caller]
    pub(crate) fn categorical_of_weights(&self) -> Result<DynTensor> {
        op("Categorical", || {
            // A weight of zero would otherwise get a gradient of NaN.
            let log = composite!(Float, |w| w.eq(0.0).select(f64::NEG_INFINITY, w.eq(0.0).select(1.0, w).log()));
            map(log, [self.into()])?.normalised("finite weights that are not negative, and a positive one in each row")
        })
    }

    #[track_caller]
    pub(crate) fn categorical_of_logits(&self) -> Result<DynTensor> {
        op("Categorical", || self.normalised("logits that are finite or minus infinity, and a finite one in each row"))
    }

    fn normalised(&self, needs: &str) -> Result<DynTensor> {
        let logs = self.log_softmax(-1)?;
        logs.unless(&logs.isnan()?, &|| format!("it needs {needs}"))
    }

    #[track_caller]
    pub(crate) fn categorical_sample(&self, rng: &mut Rng) -> Result<DynTensor> {
        op("sample", || {
            self.detach()
                .in_precision(self.dtype().accumulator())?
                .exp()?
                .multinomial(1, Replacement::With, rng)?
                .squeeze(-1)
        })
    }

    /// `shape` is that of the result.
    #[track_caller]
    pub(crate) fn categorical_log_prob(&self, labels: &DynTensor, shape: &[usize]) -> Result<DynTensor> {
        op("log_prob", || {
            let logs = self.expanded(&[shape, &[self.size(-1)?]].concat())?;
            logs.gathered(shape.len(), &labels.expanded(shape)?.unsqueeze(-1)?, false)?.squeeze(-1)
        })
    }

    #[track_caller]
    pub(crate) fn categorical_entropy(&self) -> Result<DynTensor> {
        let term = composite!(Float, |log| -log.exp() * log.eq(f64::NEG_INFINITY).select(0.0, log));
        op("entropy", || map(term, [self.into()])?.sum(&[-1]))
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
