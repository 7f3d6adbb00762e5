//! LoRA adapters in the format of Hugging Face's PEFT.

mod adaptable;
mod add;
mod config;
mod layout;
mod load;
mod pattern;
mod save;

pub use adaptable::Adaptable;

const CONFIG_FILE: &str = "adapter_config.json";
const WEIGHTS_FILE: &str = "adapter_model.safetensors";
/// What PEFT puts before each of the base model's paths.
const PREFIX: &str = "base_model.model.";
/// What follows a layer's path in the names of its adapter's parameters, here and in PEFT.
const MATRICES: [&str; 2] = ["lora_A.weight", "lora_B.weight"];
/// The target that stands for every linear layer but the output layer.
const ALL_LINEAR: &str = "all-linear";
