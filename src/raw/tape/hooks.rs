//! User code that runs during a backward pass.

use super::Node;
use crate::{
    backend::AnyDevice,
    base::{Result, Shape, ShapeText, ensure, error},
    raw::{DynTensor, Site, op, transform::Level},
    sorting::sort_by_number,
};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

type HookFn = dyn Fn(&DynTensor) -> Option<DynTensor> + Send + Sync;

/// A hook on one result of a node. That of a parameter passes from node to node.
pub(super) struct Callback {
    output: usize,
    on_completion: bool,
    /// What the tensor was like when the hook was added.
    shape: Shape,
    device: AnyDevice,
    /// `None` once it is removed.
    run: Mutex<Option<Arc<HookFn>>>,
}

/// A hook that has been added to a tensor. Dropping this leaves the hook in place.
#[derive(Debug)]
pub struct Hook {
    /// One for each layer of the tensor.
    callbacks: Vec<Weak<Callback>>,
}

impl Hook {
    /// Takes the hook off its tensor, and off any parameter that it has followed.
    pub fn remove(self) {
        for callback in self.callbacks.iter().filter_map(Weak::upgrade) {
            function_of(&callback).take();
        }
    }
}

fn function_of(callback: &Callback) -> MutexGuard<'_, Option<Arc<HookFn>>> {
    callback.run.lock().unwrap_or_else(PoisonError::into_inner)
}

impl DynTensor {
    /// Calls `hook` with this tensor's gradient in each backward pass. What it returns, if anything, replaces that.
    /// See [`Tensor::on_gradient`](crate::Tensor::on_gradient).
    ///
    /// # Errors
    /// If the tensor is not tracked. A pass fails if `hook` returns a tensor of another kind or shape.
    #[track_caller]
    #[doc(alias = "register_hook", alias = "retain_grad")]
    pub fn on_gradient(&self, hook: impl Fn(&DynTensor) -> Option<DynTensor> + Send + Sync + 'static) -> Result<Hook> {
        op("on_gradient", || self.add_hook(false, Arc::new(hook)))
    }

    /// Calls `hook` as soon as `backward` has this leaf's whole gradient, while the rest of the pass is still to run.
    /// See [`Tensor::on_gradient_complete`](crate::Tensor::on_gradient_complete).
    ///
    /// # Errors
    /// If the tensor is not a tracked leaf.
    #[track_caller]
    #[doc(alias = "register_post_accumulate_grad_hook")]
    pub fn on_gradient_complete(&self, hook: impl Fn(&DynTensor) + Send + Sync + 'static) -> Result<Hook> {
        op("on_gradient_complete", || {
            ensure!(self.is_leaf(), Autograd, "the tensor is the result of a recorded op. Use `on_gradient` for that.");
            self.add_hook(
                true,
                Arc::new(move |gradient| {
                    hook(gradient);
                    None
                }),
            )
        })
    }

    fn add_hook(&self, on_completion: bool, run: Arc<HookFn>) -> Result<Hook> {
        ensure!(!self.is_complex(), Kind, "a Complex tensor takes no hook. Add one to the parts that it is made from.");
        let untracked = || error!(Autograd, "the tensor is not tracked, so it will have no gradient");
        let Some(origin) = self.origin() else {
            // The same function may run in either mode.
            return if self.has_tangent() { Ok(Hook { callbacks: Vec::new() }) } else { Err(untracked()) };
        };
        // A pass from outside a transform goes through the values under the tensor.
        let mut hook = match self.layer().filter(|layer| layer.values.is_tracked() && !on_completion) {
            Some(layer) => layer.values.add_hook(false, under(layer.level.clone(), run.clone()))?,
            None => Hook { callbacks: Vec::new() },
        };
        let (shape, device, run) = (Shape::from_slice(self.shape()), self.device().clone(), Mutex::new(Some(run)));
        let callback = Arc::new(Callback { output: origin.output, on_completion, shape, device, run });
        let mut hooks = origin.node.hooks();
        hooks.retain(|callback| function_of(callback).is_some());
        hooks.push(callback.clone());
        hook.callbacks.push(Arc::downgrade(&callback));
        Ok(hook)
    }
}

/// The hook for the values under a tensor of `level`.
fn under(level: Level, hook: Arc<HookFn>) -> Arc<HookFn> {
    if level.count().is_none() {
        return hook;
    }
    Arc::new(move |gradient| {
        let level = level.around([gradient]);
        let replacement = level.run(|| hook(&level.item_of(gradient)))?;
        Some(level.stacked(&replacement).unwrap_or_else(|error| gradient.failed(error)))
    })
}

/// Runs a node's hooks on its results' gradients, in the order in which they were added. Those that may replace a
/// gradient go first; the others run only if the pass `completes` the leaves.
pub(super) fn run(node: &Node, gradients: &mut [Option<DynTensor>], completes: bool) -> Result<()> {
    // A hook may add or remove hooks, so the lock is not held while they run.
    let mut callbacks = node.hooks().clone();
    sort_by_number(&mut callbacks, |callback| callback.on_completion.into());
    for callback in callbacks.iter().filter(|callback| completes || !callback.on_completion) {
        let Some(gradient) = &mut gradients[callback.output] else { continue };
        let Some(function) = function_of(callback).clone() else { continue };
        ensure!(
            gradient.shape() == &callback.shape[..],
            Autograd,
            "a hook was added to a parameter of shape {}, which has since been set to {}. Remove the hook, or replace \
             the parameter with `Param::new`.",
            ShapeText::unnamed(&callback.shape),
            gradient.describe()
        );
        // The hook's types, and the tensors that it captured, are those of the device on which it was added.
        let shown = gradient.moved(&callback.device)?;
        let _user_code = Site::enter(None);
        if let Some(replacement) = function(&shown) {
            let fits = replacement.shape() == gradient.shape() && replacement.dtype().is_float();
            let Site { op, location } = node.site;
            ensure!(
                fits,
                Autograd,
                "a hook on the result of `{op}` at {location} turned {gradient:?} into {replacement:?}"
            );
            *gradient = replacement.in_precision(gradient.dtype())?.moved(gradient.device())?;
        }
    }
    Ok(())
}
