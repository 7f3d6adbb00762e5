//! Making the ranks' copies of a model the same, and noticing when they are not.

use super::{World, agreement::digest, job_error, reduction::reduced_in};
use crate::nn::{AnyParam, Module, WeightForm};
use crate::quantized::DynQuantized;
use crate::{DynTensor, Result};

const BROADCAST: &str = "broadcast_module";
/// Unlike processors may round an update differently, which is no mistake. This is far above that.
const DRIFT: f64 = 1e-5;
/// Odd and with well-mixed bits, so that each rank's multiple of it is far from the others.
const SEED_STRIDE: u64 = 0x9e37_79b9_7f4a_7c15;

impl World {
    /// Gives every rank the parameters, quantized weights and buffers of rank 0's `model`.
    ///
    /// Call it once the model is built or restored. Each rank's generators go on from a state of their own that follows
    /// from rank 0's, so that ranks do not drop the same units, and a run resumes exactly from rank 0's checkpoint.
    ///
    /// ```
    /// # use dimwise::{Result, distributed::World, nn::Param, prelude::*};
    /// World::run(|world| -> Result<()> {
    ///     let mut model = Param::new(tensor![world.rank() as f32 + 0.5]);
    ///     world.broadcast_module(&mut model)?;
    ///     assert_eq!(model.item::<f32>()?, 0.5);
    ///     Ok(())
    /// })?;
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If the models differ in a member's name, shape or precision, or in what is frozen. Then none has changed. Also
    /// as for every [collective call](World).
    pub fn broadcast_module(&self, model: &mut dyn Module) -> Result<()> {
        self.link.agree(BROADCAST, &describe_members(model), Ok(()))?;
        if self.size() == 1 {
            return Ok(());
        }
        let rank_zeros = |own: &DynTensor| self.broadcast_dyn(BROADCAST, &own.detach(), 0, "values to copy");
        // Rank 0 has the values already. The ranks go on to the next member only if all have stored this one.
        let store = |write: &mut dyn FnMut() -> Result<()>| {
            self.link.agree(BROADCAST, "values to store", if self.rank() == 0 { Ok(()) } else { write() })
        };
        for (_, param) in model.parameters_mut() {
            let values = rank_zeros(param.value())?;
            // In place, so that the parameter keeps its hooks.
            store(&mut || param.update(&mut |own| own.assign(&values)).and_then(|()| param.value().eval()))?;
        }
        for (_, weight) in model.layer_weights_mut() {
            let WeightForm::Quantized(own) = weight.form() else { continue };
            let parts = own.stored_parts();
            self.link.agree(BROADCAST, "weights to copy", parts.as_ref().map(drop).map_err(Clone::clone))?;
            let parts = parts?.iter().map(rank_zeros).collect::<Result<Vec<_>>>()?;
            let copy = DynQuantized::from_parts(own.scheme(), own.shape(), &parts);
            store(&mut || weight.load_quantized(copy.as_ref().map_err(Clone::clone)?))?;
        }
        for (_, buffer) in model.buffers() {
            let values = rank_zeros(&buffer.value())?;
            store(&mut || buffer.load(values.clone()))?;
        }
        self.link.agree(BROADCAST, "generators to copy", Ok(()))?;
        let generators = model.generators();
        let states = Vec::from_iter(generators.iter().map(|(_, generator)| generator.state()));
        for ((_, generator), [seed, draws]) in generators.iter().zip(self.link.exchange(BROADCAST, &states)) {
            generator.set_state([seed.wrapping_add(SEED_STRIDE.wrapping_mul(self.rank() as u64)), draws]);
        }
        Ok(())
    }

    /// Refuses a model whose values differ between ranks. They have just agreed on its `description`.
    ///
    /// It looks at a model's steps 1, 2, 4, 8 and so on. The usual causes show at once, and a long run pays nothing.
    pub(super) fn check_replicas(&self, op: &str, model: &dyn Module, description: &str) -> Result<()> {
        let key = digest(description);
        let step = self.steps.borrow().get(&key).map_or(1, |done| done + 1);
        if step.is_power_of_two() {
            let parameters = model.parameters();
            let own = parameters.iter().map(|(_, param)| fingerprint(param.value())).collect::<Result<Vec<_>>>();
            let all = self.link.exchange(op, &self.link.agree(op, "values to compare", own)?);
            let differs = |&position: &usize| {
                let ([sum, size], [their_sum, their_size]) = (all[position % parameters.len()], all[position]);
                (sum - their_sum).abs().max((size - their_size).abs()) > DRIFT * size
            };
            if let Some(position) = (0..all.len()).find(differs) {
                let (rank, (name, _)) = (position / parameters.len(), &parameters[position % parameters.len()]);
                return Err(job_error(format!(
                    "{op}: parameter `{name}` has other values on rank {rank} than on rank 0. Call `broadcast_module` \
                     first, and give every rank's optimiser the same settings and state"
                )));
            }
        }
        self.steps.borrow_mut().insert(key, step);
        Ok(())
    }
}

/// The sum of the values, and that of their magnitudes.
fn fingerprint(values: &DynTensor) -> Result<[f64; 2]> {
    let wide = values.detach().to_dtype(reduced_in(values.dtype()))?;
    Ok([wide.sum_all()?.item()?, wide.abs()?.sum_all()?.item()?])
}

/// A line for each parameter.
pub(super) fn describe_parameters(model: &dyn Module) -> String {
    let line = |(name, param): (String, &dyn AnyParam)| {
        let role = if param.value().is_tracked() { "parameter" } else { "frozen parameter" };
        describe(role, &name, param.value())
    };
    model.parameters().into_iter().map(line).collect()
}

/// A line for each member.
fn describe_members(model: &dyn Module) -> String {
    let mut text = describe_parameters(model);
    for (name, weight) in model.layer_weights() {
        if let WeightForm::Quantized(weights) = weight.form() {
            text += &format!("weight `{name}` as {} {}\n", weights.scheme(), weights.shape_text());
        }
    }
    text.extend(model.buffers().iter().map(|(name, buffer)| describe("buffer", name, &buffer.value())));
    text.extend(model.generators().iter().map(|(name, _)| format!("generator `{name}`\n")));
    text
}

fn describe(role: &str, name: &str, values: &DynTensor) -> String {
    format!("{role} `{name}` as {} {}\n", values.dtype(), values.shape_text())
}
