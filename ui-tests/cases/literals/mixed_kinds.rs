// Says: `Float`, `Int`
use dimwise::prelude::*;

fn main() {
    let _ = tensor![0.5, 1, 1.5];
}
