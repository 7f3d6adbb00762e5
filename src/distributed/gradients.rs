//! Averaging over a global batch: gradients, in flat buckets, and single numbers.

use super::collectives::cat_all;
use super::{World, job_error, reduction::reduced_in, replicas::describe_parameters, transport::Combine};
use crate::{DType, DynTensor, Result, autograd::Gradients, nn::Module};

const OP: &str = "average_gradients";
/// The most elements in a bucket of several gradients. It bounds the extra memory, and is enough to hide the latency.
const BUCKET: usize = 1 << 22;

impl World {
    /// The gradients of the mean loss over the global batch, from each rank's for the mean over its own `examples`.
    ///
    /// A rank counts in proportion to its `examples`, so uneven shards give what one process would get. With 0, its
    /// gradients are ignored. Where the loss is a mean over something else, such as the tokens that are not padding,
    /// count those.
    ///
    /// A parameter's missing gradient counts as zero, and stays missing if every rank lacks it. Gradients of anything
    /// but `model`'s parameters are left out. Half precision is averaged in f32, and among several ranks the
    /// average for an f16 parameter stays so.
    ///
    /// ```
    /// # use dimwise::{Result, distributed::World, nn::Param, prelude::*};
    /// World::run(|world| -> Result<()> {
    ///     let w = Param::new(Float::ones((), &Cpu));
    ///     let own = &[1.0, 2.0, 6.0][world.share_of(3)];
    ///     let loss = (Float::from_vec(own.to_vec(), (Dyn(own.len()),), &Cpu)? * &w).mean_all();
    ///     let gradients = world.average_gradients(&w, loss.backward()?, own.len())?;
    ///     assert_close!(gradients.get(&w).unwrap(), Float::full((), 3.0, &Cpu));
    ///     Ok(())
    /// })?;
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no rank has an example, or the models differ in a parameter's name, shape or precision, or in what is frozen.
    /// At a model's calls 1, 2, 4, 8 and so on, also if its values differ between ranks, as they do when
    /// [`World::broadcast_module`] was left out. Also as for every [collective call](World): if one rank's gradients
    /// depend on a bad index, or it runs out of memory, every rank gets the error and can go on with the next batch.
    pub fn average_gradients(
        &self,
        model: &dyn Module,
        mut gradients: Gradients,
        examples: usize,
    ) -> Result<Gradients> {
        let description = describe_parameters(model);
        let leaves: Vec<&DynTensor> = model.parameters().into_iter().map(|(_, param)| param.value()).collect();
        let own = Vec::from_iter(leaves.iter().map(|leaf| gradients.remove_dyn(leaf).filter(|_| examples > 0)));
        // A lazy device computes the gradients in one plan, not bucket by bucket. Alone, it can add the update too.
        let computed =
            if self.size() > 1 { DynTensor::eval_all(&Vec::from_iter(own.iter().flatten())) } else { Ok(()) };
        self.link.agree(OP, &description, computed)?;
        let weight = examples as f64 / total(OP, self.link.exchange(OP, &[examples as f64]))?;
        let present = self.link.exchange(OP, &Vec::from_iter(own.iter().map(|gradient| u8::from(gradient.is_some()))));

        let is_anywhere = |position: usize| present[position..].iter().step_by(leaves.len()).any(|&flag| flag == 1);
        let entries = leaves.iter().zip(own).enumerate().filter(|(position, _)| is_anywhere(*position));
        let entries = entries.map(|(_, (leaf, gradient))| Entry { leaf, gradient });
        let mut averaged = Gradients::new();
        if self.size() == 1 {
            for Entry { leaf, gradient } in entries {
                averaged.insert_dyn(leaf, gradient.expect("the only rank has it"))?;
            }
            return Ok(averaged);
        }
        self.check_replicas(OP, model, &description)?;
        // A rank that cannot keep a sum says so at the next agreement, or the others would take a step without it.
        let mut kept = Ok(());
        for bucket in buckets(entries) {
            let flat = kept.and_then(|()| pack(&bucket, weight));
            let sum = self.link.transfer(OP, "a bucket to add", flat, |to, flat| to.all_reduce(flat, Combine::Sum))?;
            kept = unpack(&bucket, &sum, &mut averaged);
        }
        let results = Vec::from_iter(leaves.iter().filter_map(|leaf| averaged.get_dyn(leaf)));
        self.link.agree(OP, "its result", kept.and_then(|()| DynTensor::eval_all(&Vec::from_iter(&results))))?;
        Ok(averaged)
    }

    /// The mean over the global batch of something, such as the loss, from each rank's `mean` over its own `examples`.
    ///
    /// A rank with no examples is ignored, even if its mean is NaN.
    ///
    /// ```
    /// # use dimwise::distributed::World;
    /// assert_eq!(World::run(|world| world.average(0.25, world.share_of(10).len()))?, 0.25);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If no rank has an example, and as for every [collective call](World).
    pub fn average(&self, mean: f64, examples: usize) -> Result<f64> {
        let op = "average";
        self.link.agree(op, "", Ok(()))?;
        let all = self.link.exchange(op, &[[if examples > 0 { mean } else { 0.0 }, examples as f64]]);
        let total = total(op, all.iter().map(|[_, examples]| *examples))?;
        Ok(all.iter().map(|[mean, examples]| mean * (examples / total)).sum())
    }
}

fn total(op: &str, examples: impl IntoIterator<Item = f64>) -> Result<f64> {
    let total = examples.into_iter().sum();
    if total > 0.0 { Ok(total) } else { Err(job_error(format!("{op}: no rank has any examples"))) }
}

/// A parameter that has a gradient on some rank, with this rank's.
struct Entry<'a> {
    leaf: &'a DynTensor,
    gradient: Option<DynTensor>,
}

/// Groups the entries that are added in one precision. It depends on nothing that can differ between ranks.
fn buckets<'a>(entries: impl Iterator<Item = Entry<'a>>) -> Vec<Vec<Entry<'a>>> {
    let (double, single): (Vec<_>, Vec<_>) = entries.partition(|entry| entry.leaf.dtype() == DType::F64);
    let mut buckets: Vec<Vec<Entry>> = Vec::new();
    for alike in [single, double] {
        let mut filled = usize::MAX;
        for entry in alike {
            if filled.saturating_add(entry.leaf.numel()) > BUCKET {
                buckets.push(Vec::new());
                filled = 0;
            }
            filled += entry.leaf.numel();
            buckets.last_mut().expect("a bucket is open").push(entry);
        }
    }
    buckets
}

/// The weighted gradients as one vector. It is made on their device, so that a bucket is one copy to the host.
fn pack(bucket: &[Entry], weight: f64) -> Result<DynTensor> {
    let (dtype, device) = (reduced_in(bucket[0].leaf.dtype()), bucket[0].leaf.device());
    let mut flat = cat_all(bucket.iter().map(|Entry { leaf, gradient }| match gradient {
        Some(gradient) => gradient.detach().to(device)?.to_dtype(dtype)?.reshape(&[leaf.numel() as isize]),
        None => DynTensor::zeros(&[leaf.numel()], dtype, device),
    }))?;
    flat.mul_(weight)?;
    Ok(flat)
}

fn unpack(bucket: &[Entry], flat: &DynTensor, gradients: &mut Gradients) -> Result<()> {
    let sizes = Vec::from_iter(bucket.iter().map(|entry| entry.leaf.numel()));
    for (Entry { leaf, .. }, part) in bucket.iter().zip(flat.to(bucket[0].leaf.device())?.split(&sizes, 0)?) {
        let shape = Vec::from_iter(leaf.shape().iter().map(|&size| size as isize));
        gradients.insert_dyn(leaf, part.reshape(&shape)?.to(leaf.device())?)?;
    }
    Ok(())
}
