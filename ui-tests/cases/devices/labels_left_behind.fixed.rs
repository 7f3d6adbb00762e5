use dimwise::prelude::*;

dims! { Batch, Class }

fn main() {
    let logits = Float::ones((Batch(2), Class(3)), &Meta);
    let labels = Int::zeros((Batch(2),), &Meta);
    let _ = cross_entropy(&logits, &labels, Class);
}
