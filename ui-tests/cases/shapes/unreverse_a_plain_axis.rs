// Says: `Step`, `Reversed`
use dimwise::prelude::*;

dims! { Step }

fn main() {
    let rewards = Float::ones((Step(3),), &Cpu);
    let _ = rewards.flip(Step).cumsum(Last).unreverse(Last) - rewards;
}
