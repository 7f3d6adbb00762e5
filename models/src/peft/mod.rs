//! LoRA adapters in the format of Hugging Face's PEFT.

mod adaptable;

pub use adaptable::Adaptable;
