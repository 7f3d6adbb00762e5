use dimwise::prelude::*;

fn main() {
    let _ = tensor![0.5, 1.0, 1.5];
}
