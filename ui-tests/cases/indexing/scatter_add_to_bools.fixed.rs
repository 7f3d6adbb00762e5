use dimwise::prelude::*;

dims! { Vocab }

fn main() {
    let seen = Bool::zeros((Vocab(9),), &Cpu);
    let _ = seen.scatter(Vocab, &tensor![1, 4], true).unwrap();
}
