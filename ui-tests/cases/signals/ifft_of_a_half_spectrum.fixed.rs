use dimwise::prelude::*;

dims! { Time }

fn main() {
    let spectrum = Float::ones((Time(8),), &Cpu).rfft(Time);
    let _ = spectrum.irfft(Last);
}
