// Says: `Float`, `Int`
use dimwise::prelude::*;

fn main() {
    let ids = tensor![[1, 2, 3]];
    let _ = ids.layer_norm(None, None, 1e-5);
}
