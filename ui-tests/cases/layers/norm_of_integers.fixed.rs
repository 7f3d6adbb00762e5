use dimwise::prelude::*;

fn main() {
    let ids = tensor![[1, 2, 3]];
    let _ = ids.to_float().layer_norm(None, None, 1e-5);
}
