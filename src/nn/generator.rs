//! A random generator that belongs to a module.

use super::{Member, MemberMut, Members, Module, ToDevice};
use crate::{Device, Rng};
use std::sync::{Mutex, PoisonError};

/// An [`Rng`] that `forward(&self, ..)` can draw from, and whose state [`Module::generators`] finds for saving.
///
/// A clone starts from the same state, and goes on independently.
///
/// ```
/// # use dimwise::{nn::Generator, prelude::*};
/// let generator = Generator::new(Rng::new(0));
/// let draw = || generator.with(|rng| Float::rand((Dyn(4),), rng, &Cpu)).to_vec::<f32>();
/// let (start, first) = (generator.state(), draw()?);
/// assert_ne!(draw()?, first);
/// generator.set_state(start);
/// assert_eq!(draw()?, first);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Debug)]
pub struct Generator(Mutex<Rng>);

impl Generator {
    /// Takes over `rng`. To give each layer a stream of its own, pass `rng.fork()`.
    pub fn new(rng: Rng) -> Self {
        Generator(Mutex::new(rng))
    }

    /// Lends the generator to `draw`. Other users wait meanwhile, so `draw` must not use this `Generator` itself.
    pub fn with<T>(&self, draw: impl FnOnce(&mut Rng) -> T) -> T {
        draw(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// All that decides the draws to come, as [`Rng::state`] gives it.
    pub fn state(&self) -> [u64; 2] {
        self.with(|rng| rng.state())
    }

    /// Goes on from a state that [`Generator::state`] gave.
    pub fn set_state(&self, state: [u64; 2]) {
        self.with(|rng| *rng = Rng::from_state(state));
    }
}

impl Clone for Generator {
    fn clone(&self) -> Self {
        Generator::new(Rng::from_state(self.state()))
    }
}

#[diagnostic::do_not_recommend]
impl Module for Generator {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        members.push(Member::Generator(self));
    }

    fn list_mut<'a>(&'a mut self, _: &mut Members<MemberMut<'a>>) {}
}

impl ToDevice for Generator {
    type On<To: Device> = Self;

    fn to<To: Device>(&self, _: &To) -> Self {
        self.clone()
    }
}
