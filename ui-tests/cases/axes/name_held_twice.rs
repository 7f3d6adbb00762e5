// Says: `(Feature, Feature)`, `NameMustBeUniqueIn`
use dimwise::prelude::*;

dims! { Key, Feature }

fn main() {
    let x = Float::ones((Feature(2), Feature(2)), &Cpu);
    let _ = x.with_axis(Feature, Key);
}
