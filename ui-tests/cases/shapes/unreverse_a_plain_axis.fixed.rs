use dimwise::prelude::*;

dims! { Step }

fn main() {
    let rewards = Float::ones((Step(3),), &Cpu);
    let _ = rewards.reverse(Step).cumsum(Last).unreverse(Last) - rewards;
}
