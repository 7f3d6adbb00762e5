// Says: `fused closure`
use dimwise::prelude::*;

fn main() {
    let (x, gain) = (tensor![1.0, 2.0], tensor![3.0, 4.0]);
    let _ = x.map(|x| x * &gain);
}
