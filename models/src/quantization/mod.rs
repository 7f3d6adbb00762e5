//! Choosing a scheme for each weight of a whole model.

mod gains;
mod roles;
mod sharing;

use crate::error::error;
use dimwise::quantized::{Choice, Scheme};
use dimwise::{Error, Result, nn::Module};
use roles::Matrix;
use sharing::Budget;
use std::{collections::BTreeMap, fmt, str::FromStr, sync::Arc};

/// Says which scheme each weight of a model gets. The [guide](crate::guide::quantizing) compares them.
///
/// It is one of the constants, which use GGUF's types, or a single [`Scheme`]. Where rows are not whole blocks of that, they
/// get the smallest type that is as exact. Rows that no type fits stay floats, as do norms, biases, routers, tables of
/// positions and classifiers.
///
/// ```
/// use dimwise::{nn::Linear, prelude::*};
/// use dimwise_models::Mix;
///
/// assert_eq!(("q4".parse::<Mix>()?, "q6_k".parse::<Mix>()?), (Mix::Q4, Scheme::Q6_K.into()));
/// let layers = [256, 96, 5].map(|inputs| Linear::new(Dyn(inputs), Dyn(16), &mut Rng::new(0), &Cpu));
/// let schemes = Mix::from(Scheme::Q6_K).schemes(&layers);
/// assert_eq!(Vec::from_iter(schemes.into_values()), [Scheme::Q6_K, Scheme::Q8_0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, PartialEq)]
#[must_use]
pub struct Mix {
    rule: Rule,
    /// How much each column counts, by the name of its weight.
    importance: BTreeMap<String, Arc<[f32]>>,
}

#[derive(Clone, Copy, PartialEq)]
enum Rule {
    Shared(Budget),
    Single(Scheme),
}

impl Mix {
    /// The default at 4 bits. It takes no more bytes than llama.cpp's Q4_0, and spends them where they count most.
    pub const Q4: Mix = Mix::of(Rule::Shared(Budget::Lean));

    /// A finer mix, which takes no more bytes than llama.cpp's Q4_K_M.
    pub const Q5: Mix = Mix::of(Rule::Shared(Budget::Ample));

    /// [`Scheme::Q8_0`] throughout.
    pub const Q8: Mix = Mix::of(Rule::Single(Scheme::Q8_0));

    const fn of(rule: Rule) -> Mix {
        Mix { rule, importance: BTreeMap::new() }
    }

    /// The same schemes, with less error in the columns that matter more. Each named weight has a number for each column.
    ///
    /// ```
    /// # use dimwise::{nn::{Linear, mean_square_inputs}, prelude::*};
    /// # use dimwise_models::Mix;
    /// let rng = &mut Rng::new(0);
    /// let layer = Linear::new(Dyn(32), Dyn(64), rng, &Cpu);
    /// let x = Float::randn((Dyn(32),), rng, &Cpu).exp().square();
    /// let error = |mix: Mix| {
    ///     let mut quantized = layer.clone();
    ///     mix.apply(&mut quantized)?;
    ///     (quantized.forward(&x) - layer.forward(&x)).square().sum_all().item::<f32>()
    /// };
    /// let means = mean_square_inputs(&layer, || layer.forward(&x).eval())?;
    /// assert!(error(Mix::Q4.with_importance(means))? < 0.7 * error(Mix::Q4)?);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    pub fn with_importance(mut self, importance: BTreeMap<String, Vec<f32>>) -> Mix {
        self.importance.extend(importance.into_iter().map(|(name, columns)| (name, columns.into())));
        self
    }

    /// The scheme of each weight of `model` that it quantizes, by name. Only names and shapes count, so `Meta` will do.
    pub fn schemes(&self, model: &dyn Module) -> BTreeMap<String, Scheme> {
        let matrices = Matrix::all_in(model);
        match self.rule {
            Rule::Shared(budget) => sharing::schemes(&matrices, budget),
            Rule::Single(scheme) => {
                matrices.into_iter().filter_map(|own| Some((own.name, fitting(scheme, own.columns)?))).collect()
            }
        }
    }

    /// Quantizes a module that is in memory. [`Repository::quantizing`](crate::Repository::quantizing) needs less, and
    /// [`LanguageModel::quantize_as`](crate::LanguageModel::quantize_as) knows more about its model.
    ///
    /// # Errors
    /// As for [`Module::quantize_by`], and if the mix has an importance for a weight that the module lacks.
    pub fn apply(&self, model: &mut dyn Module) -> Result<()> {
        let choices = self.choices(model)?;
        model.quantize_by(&|name, _| choices.get(name).cloned())
    }

    pub(crate) fn choices(&self, model: &dyn Module) -> Result<BTreeMap<String, Choice>> {
        let weights = BTreeMap::from_iter(model.layer_weights());
        if let Some(name) = self.importance.keys().find(|name| !weights.contains_key(*name)) {
            return Err(error!(Value, "the mix was calibrated on another model: this one has no weight `{name}`"));
        }
        let choice = |(name, scheme)| {
            let importance = self.importance.get(&name).cloned();
            (name, Choice { scheme, importance })
        };
        Ok(self.schemes(model).into_iter().map(choice).collect())
    }
}

/// `scheme`, or else the smallest type that fits such rows and is as exact.
fn fitting(scheme: Scheme, columns: usize) -> Option<Scheme> {
    let narrow = match scheme {
        Scheme::Q2_K | Scheme::Q3_K => Scheme::Q4_0,
        Scheme::IQ4_XS => Scheme::IQ4_NL,
        Scheme::Q4_K => Scheme::Q4_1,
        Scheme::Q5_K => Scheme::Q5_1,
        _ => Scheme::Q8_0,
    };
    [scheme, narrow].into_iter().find(|scheme| scheme.fits(columns))
}

impl From<Scheme> for Mix {
    fn from(scheme: Scheme) -> Mix {
        Mix::of(Rule::Single(scheme))
    }
}

/// `Q4`, `Q5` or `Q8` in either case, or a [`Scheme`].
impl FromStr for Mix {
    type Err = Error;

    fn from_str(text: &str) -> Result<Mix> {
        match text.to_ascii_uppercase().as_str() {
            "Q4" => Ok(Mix::Q4),
            "Q5" => Ok(Mix::Q5),
            "Q8" => Ok(Mix::Q8),
            _ => text.parse::<Scheme>().map(Mix::from).map_err(|_| {
                let types = Vec::from_iter(Scheme::GGUF.iter().map(Scheme::to_string)).join(", ");
                error!(Value, "{text:?} is neither a mix (Q4, Q5, Q8) nor a scheme ({types})")
            }),
        }
    }
}

/// The text that parses to it, but for any importance.
impl fmt::Display for Mix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rule {
            Rule::Shared(Budget::Lean) => f.write_str("Q4"),
            Rule::Shared(Budget::Ample) => f.write_str("Q5"),
            Rule::Single(scheme) => scheme.fmt(f),
        }
    }
}

impl fmt::Debug for Mix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mix({self}{})", if self.importance.is_empty() { "" } else { ", calibrated" })
    }
}
