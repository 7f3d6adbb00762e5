use dimwise::prelude::*;

dims! { Time }

fn main() {
    let signal = Float::ones((Time(8),), &Cpu);
    let _ = signal.fft(Time).ifft(Freq(Time)) + &signal;
}
