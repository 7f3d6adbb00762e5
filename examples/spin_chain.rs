//! Evolves a chain of spins in time, as a complex matrix-product state, and checks it against the exact solution.
//!
//! The left half starts up and the right half down, and neighbours swap by `H = Σ σ⁺σ⁻ + σ⁻σ⁺`.
//!
//! `cargo run --release --features linalg --example spin_chain`

use dimwise::{Result, prelude::*};
use std::f64::consts::PI;

dims! { Left, Right, Bond, Spin = 2, Pair = 4, Mode, Place }
type Site = Tensor<Complex, (Left, Spin, Right)>;
type Gate = Tensor<Complex, (Prime<Pair>, Pair)>;

const SITES: usize = 16;
const LARGEST_BOND: usize = 24;
const TIME: f64 = 2.0;
const STEPS: usize = 50;

/// `exp(-i H time)` for two neighbours.
fn gate(time: f64) -> Result<Gate> {
    let (o, l) = (Complex64::ZERO, Complex64::ONE);
    let (c, s) = (l * time.cos(), Complex64::I * -time.sin());
    tensor![[l, o, o, o], [o, c, s, o], [o, s, c, o], [o, o, o, l]].with_dims((Prime(Pair), Pair))
}

/// Applies the gate to two sites, and cuts the bond between them back. The weight moves on in the sweep's direction.
fn evolve(sites: &mut [Site], gate: &Gate, rightwards: bool) -> Result<()> {
    let pair =
        einsum!("l s b, b t r -> l (s t) r", sites[0], sites[1].with_axis(Left, Right)).with_axis(Axis::<1>, Pair);
    let evolved = einsum!("p' p, l p r -> l p' r", gate, pair);
    let (u, s, vh) = rearrange!("l (s t) r -> (l s) (t r)", evolved, s = Spin, t = Spin).svd(Bond)?;
    let kept = s.size(Bond).min(LARGEST_BOND);
    let (u, s, vh) = (u.narrow(Bond, 0, kept), s.narrow(Bond, 0, kept), vh.narrow(Bond, 0, kept));
    let (u, vh) = if rightwards { (u, vh * s.slice(s![.., None])) } else { (u * s, vh) };
    sites[0] = rearrange!("(l s) b -> l s b", u).with_axis(Bond, Right);
    sites[1] = rearrange!("b (t r) -> b t r", vh).with_axis(Bond, Left);
    Ok(())
}

/// The chance that each spin is up. A sweep has left the weight on the first site, so the rest sum to nothing more.
fn chances_of_up(state: &[Site]) -> Result<Vec<f64>> {
    let mut edge = C128.ones((Prime(Left(1)), Left(1)), &Cpu);
    let mut chances = Vec::new();
    for site in state {
        let density = einsum!("l' l, l' s r', l s r -> s r' r", edge, site.conj().prime(Left).prime(Right), site);
        chances.push(density.slice(s![0]).trace().real().item()?);
        edge = density.sum(Spin).with_dims((Prime(Left(site.size(Right))), Left))?;
    }
    Ok(chances)
}

/// The spins that are up move as free fermions, in the chain's standing waves.
fn exact_chances() -> Tensor<Float, (Place,)> {
    let wave_numbers = (F64.arange(Mode(SITES), &Cpu) + 1.0) * PI / (SITES + 1);
    let waves = (F64.arange(Place(SITES), &Cpu) + 1.0).outer(&wave_numbers).sin().to_complex();
    let phases = (Complex64::I * -2.0 * TIME * wave_numbers.cos()).exp();
    let amplitudes = (&waves * phases).matmul(&waves.prime(Place).t()) * 2.0 / (SITES + 1);
    amplitudes.slice(s![.., ..SITES / 2]).abs().square().sum(Last)
}

fn main() -> Result<()> {
    let spin = |place| if place < SITES / 2 { tensor![1.0_f64, 0.0] } else { tensor![0.0_f64, 1.0] };
    let site = |place| spin(place).to_complex().reshape((Left(1), Spin, Right(1)));
    let mut state = Vec::from_iter((0..SITES).map(site));

    // A sweep there and back, each for half a step, is right to second order.
    let half_step = gate(TIME / STEPS as f64 / 2.0)?;
    for _ in 0..STEPS {
        let bonds = (0..SITES - 1).map(|bond| (bond, true)).chain((0..SITES - 1).rev().map(|bond| (bond, false)));
        for (bond, rightwards) in bonds {
            evolve(&mut state[bond..], &half_step, rightwards)?;
        }
    }

    let chances = F64.from_vec(chances_of_up(&state)?, (Place(SITES),), &Cpu)?;
    let error = (&chances - exact_chances()).abs().amax_all().item::<f64>()?;
    println!("the chance that each spin is up: {chances:.3}");
    println!("largest error against the exact solution: {error:.6}");
    assert!(error < 1e-3, "the state has drifted from the exact solution");
    Ok(())
}
