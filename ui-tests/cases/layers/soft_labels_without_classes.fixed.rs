use dimwise::prelude::*;

dims! { Batch, Class }

fn main() {
    let logits = Float::ones((Batch(2), Class(3)), &Cpu);
    let _ = soft_cross_entropy(&logits, &logits.softmax(Class), Class);
}
