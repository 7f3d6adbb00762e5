use dimwise::prelude::*;

fn main() {
    let _ = tensor![1_u32, 2];
}
