//! The axes that the models share, so that one's output fits another's input.

use dimwise::{Cpu, prelude::*};

dims! { pub Batch: Items, pub Head: Items, pub KvHead: Items }
dims! { pub Mel, pub Time, pub Frame: Positions }
dims! { pub Seq: Causal, pub Token: Positions }
dims! { pub Vocab, pub Hidden, pub Inner, pub HeadDim, pub Label }
dims! { pub Colour, pub Height: Space, pub Width: Space, pub Channel, pub Feature, pub Caption }

/// A decoder's tokens, each of which sees only those before it.
pub type Tokens<Dev = Cpu> = Tensor<Idx<Vocab>, (Batch, Seq), Dev>;
/// The loudness of each pitch at each step of a sound.
pub type Spectrograms<Dev = Cpu> = Tensor<Float, (Batch, Mel, Time), Dev>;
/// A score for each token that could come next.
pub type NextLogits<Dev = Cpu> = Tensor<Float, (Batch, Vocab), Dev>;
/// True at the positions along `P` that only fill a row up.
pub type Padding<P, Dev = Cpu> = Hide<Tensor<Bool, (Batch, P), Dev>>;
/// A row of the batch for each row of a new one.
pub type Rows<Dev = Cpu> = Tensor<Idx<Batch>, (Batch,), Dev>;
/// A vector for each of an encoder's tokens.
pub type Encoded<Dev = Cpu> = Tensor<Float, (Batch, Token, Hidden), Dev>;
/// A vector for each whole text or picture.
pub type Embeddings<Dev = Cpu> = Tensor<Float, (Batch, Feature), Dev>;
/// A score for each of a classifier's labels.
pub type LabelScores<Dev = Cpu> = Tensor<Float, (Batch, Label), Dev>;
/// Pictures, scaled and standardised for a model.
pub type Pictures<Dev = Cpu> = Tensor<Float, (Batch, Colour, Height, Width), Dev>;
