//! A mixture of experts, of which each token visits a few.

use super::config::{ExpertsPlan, LlamaConfig};
use super::mlp::Mlp;
use crate::axes::{Batch, Hidden, Seq};
use crate::language::{Features, fresh::Fresh, step::Step};
use dimwise::nn::{Generator, Mode, Param};
use dimwise::{Result, prelude::*};

dims! { pub(super) Expert, pub(super) Choice, Visit: Items }

/// All the tokens of a batch.
type Place = Prod<Batch, Seq>;

#[derive(Clone, Debug, Module)]
pub(super) struct Mixture<Dev: Device> {
    /// It is no `Linear`, so it is never quantized: a small error here would choose other experts.
    #[module(name = "gate.weight")]
    router: Param<(Expert, Hidden), Dev>,
    experts: Vec<Mlp<Dev>>,
    plan: ExpertsPlan,
    jitter: Generator,
    mode: Mode,
}

/// What one router made of a batch.
pub(in crate::language) struct Routing<Dev: Device> {
    chances: Tensor<Float, (Place, Expert), Dev>,
    chosen: Tensor<Idx<Expert>, (Place, Choice), Dev>,
}

#[checked]
impl<Dev: Device> Mixture<Dev> {
    pub fn new(config: &LlamaConfig, plan: ExpertsPlan, fresh: &mut Fresh<'_, Dev>) -> Self {
        Mixture {
            router: fresh.weight(plan.experts, config.hidden),
            experts: (0..plan.experts.size()).map(|_| Mlp::new(config, plan.inner, fresh)).collect(),
            plan,
            jitter: Generator::new(fresh.rng.fork()),
            mode: Mode::Train,
        }
    }

    pub fn forward(&self, x: &Features<Dev>, step: &mut Step<Dev>) -> Result<Features<Dev>> {
        let (mut x, spread) = (x.flatten((Batch, Seq)), self.plan.jitter);
        if self.mode == Mode::Train && spread > 0.0 {
            x = self.jitter.with(|rng| x.dtype().uniform(x.dims(), 1.0 - spread..1.0 + spread, rng, &x.device())) * x;
        }
        let chances = x.linear(&self.router, None).softmax(Expert);
        let (best, chosen) = chances.topk(self.plan.choices, Expert);
        let shares = if self.plan.normalises { &best / best.sum_keep(Choice) } else { best };
        let mixed = einsum!("p c, p c h -> p h", shares, self.answers(&x, &chosen)?);
        if let Some(routings) = &mut step.routings {
            routings.push(Routing { chances, chosen });
        }
        Ok(mixed.unflatten(Axis::<0>))
    }

    /// Runs each expert once, on just the tokens that chose it.
    fn answers(
        &self,
        x: &Tensor<Float, (Place, Hidden), Dev>,
        chosen: &Tensor<Idx<Expert>, (Place, Choice), Dev>,
    ) -> Result<Tensor<Float, (Place, Choice, Hidden), Dev>> {
        let ((places, choices), device, experts) = (chosen.dims(), x.device(), chosen.to_vec::<u32>()?);
        let mut visits: Vec<usize> = (0..experts.len()).collect();
        visits.sort_by_key(|&visit| experts[visit]);

        let mut answers = Vec::new();
        for queue in visits.chunk_by(|&one, &next| experts[one] == experts[next]) {
            let tokens = queue.iter().map(|visit| (visit / choices.size()) as i64).collect();
            let tokens = Idx::<Place>::from_vec(tokens, (Visit(queue.len()),), &device)?;
            answers.push(self.experts[experts[queue[0]] as usize].forward(&x.index_select(Axis::<0>, &tokens)?));
        }

        let mut turns = vec![0; visits.len()];
        visits.iter().zip(0..).for_each(|(&visit, turn)| turns[visit] = turn);
        let turns = Idx::<Visit>::from_vec(turns, (Prod(places, choices),), &device)?;
        Ok(cat(&answers, Visit).index_select(Visit, &turns)?.unflatten(Axis::<0>))
    }
}

/// The balancing loss of Switch Transformers over the `real` tokens. It is least when all experts are equally busy.
pub(in crate::language) fn imbalance<Real: Resizable, Dev: Device>(
    routings: &[Routing<Dev>],
    real: &Tensor<Idx<Place>, (Real,), Dev>,
) -> Result<Tensor<Float, (), Dev>> {
    let (mut chances, mut loads) = (Vec::new(), Vec::new());
    for routing in routings {
        let visits = routing.chosen.index_select(Axis::<0>, real)?.one_hot(routing.chances.axis(Expert))?;
        loads.push(visits.to_float_in(routing.chances.dtype()).sum(Axis::<1>).mean(Axis::<0>));
        chances.push(routing.chances.index_select(Axis::<0>, real)?.mean(Axis::<0>));
    }
    let [chances, loads] = [chances, loads].map(|layers| stack(&layers, Axis::<0>).mean(Axis::<0>));
    Ok((&chances * loads).sum_all() * chances.size(Expert) as f64)
}
