//! What PEFT's format needs to know of a model.

use dimwise::nn::Module;

/// A model whose adapters can be exchanged with PEFT.
pub trait Adaptable: Module {
    /// transformers' path for the layer or parameter that this model calls `name`.
    fn published_name(&self, name: &str) -> String {
        name.to_owned()
    }

    /// PEFT's name for what the model does, such as `CAUSAL_LM` or `SEQ_CLS`.
    fn task_type(&self) -> Option<&'static str> {
        None
    }

    /// Whether transformers keeps the weight of the layer `name` as `(in, out)`, as it does in GPT-2.
    fn is_transposed(&self, _name: &str) -> bool {
        false
    }
}
