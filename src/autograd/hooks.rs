//! User code that runs during a backward pass.

use crate::{
    base::{Result, ensure, error},
    raw::{
        DynTensor, Site, op,
        tape::{Callback, HookFn, Node},
    },
};
use std::sync::{Arc, Weak};

/// A hook that has been added to a tensor. Dropping this leaves the hook in place.
#[derive(Debug)]
pub struct Hook {
    node: Weak<Node>,
    callback: Weak<Callback>,
}

impl Hook {
    /// Takes the hook off its tensor.
    pub fn remove(self) {
        if let Some(node) = self.node.upgrade() {
            node.hooks().retain(|callback| !std::ptr::eq(Arc::as_ptr(callback), self.callback.as_ptr()));
        }
    }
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
        op("on_gradient", || self.add_hook(false, Box::new(hook)))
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
                Box::new(move |gradient| {
                    hook(gradient);
                    None
                }),
            )
        })
    }

    fn add_hook(&self, on_completion: bool, run: Box<HookFn>) -> Result<Hook> {
        let untracked = || error!(Autograd, "the tensor is not tracked, so it will have no gradient");
        let origin = self.origin().ok_or_else(untracked)?;
        let callback = Arc::new(Callback { output: origin.output, on_completion, run });
        origin.node.hooks().push(callback.clone());
        Ok(Hook { node: Arc::downgrade(&origin.node), callback: Arc::downgrade(&callback) })
    }
}

/// Runs a node's hooks on its results' gradients, in the order in which they were added. Those that may replace a
/// gradient go first; the others run only if the pass `completes` the leaves.
pub(super) fn run(node: &Node, gradients: &mut [Option<DynTensor>], completes: bool) -> Result<()> {
    // A hook may add or remove hooks, so the lock is not held while they run.
    let mut callbacks = node.hooks().clone();
    callbacks.sort_by_key(|callback| callback.on_completion);
    for callback in callbacks.iter().filter(|callback| completes || !callback.on_completion) {
        let Some(gradient) = &mut gradients[callback.output] else { continue };
        let _user_code = Site::enter(None);
        if let Some(replacement) = (callback.run)(gradient) {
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
