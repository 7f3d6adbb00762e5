// Says: `SEALED`
use dimwise::{prelude::*, shape::BroadcastsTo};

dims! { Seq, Key }

impl BroadcastsTo<Seq> for (Key,) {
    fn broadcasts_to(self, _: Seq) -> bool {
        true
    }
}

fn main() {
    let x = Int::ones((Seq(2), Key(3)), &Cpu);
    let _ = x.sum(Seq) + 1;
}
