use dimwise::prelude::*;

dims! { Batch: Items, Time }

fn main() {
    let signals = Float::ones((Batch(2), Time(8)), &Cpu);
    let _ = signals.fft(Time);
}
