//! Elementwise ops that are written once and traced on first use, once for each kind.

use super::{Mask, Program, Sym};
use crate::base::Class;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

/// A function over symbolic scalars, with its traces. Made by [`composite!`].
pub(crate) struct Composite {
    /// The kinds that the op can be used on.
    pub kinds: &'static [Class],
    /// For each operand, its kind where that is not the op's own.
    pub operands: &'static [Option<Class>],
    function: for<'g> fn(&[Sym<'g>]) -> Vec<Sym<'g>>,
    traces: [OnceLock<Arc<Program>>; 3],
    /// For each kind, the trace if it takes and gives that kind alone.
    within_kind: [OnceLock<Option<Arc<Program>>>; 3],
    on_planes: Mutex<Vec<&'static OnPlanes>>,
}

/// A trace in which some operands are `Complex`. Each of those is two operands of the program, and the others are `Float`.
pub(crate) struct OnPlanes {
    complex_operands: Mask,
    /// If the op's one result is `Complex`, this has two.
    pub program: Arc<Program>,
}

impl Composite {
    pub const fn new(
        kinds: &'static [Class],
        operands: &'static [Option<Class>],
        function: for<'g> fn(&[Sym<'g>]) -> Vec<Sym<'g>>,
    ) -> Composite {
        Composite {
            kinds,
            operands,
            function,
            traces: [const { OnceLock::new() }; 3],
            within_kind: [const { OnceLock::new() }; 3],
            on_planes: Mutex::new(Vec::new()),
        }
    }

    /// The program for `class`, if the op can be used on it, and its operands and its result are then all of it.
    #[inline]
    pub fn program_within(&self, class: Class) -> Option<&Arc<Program>> {
        let find = || {
            let program = self.kinds.contains(&class).then(|| self.program(class))?;
            (self.operands.iter().all(Option::is_none) && program.output_class(0) == class).then(|| program.clone())
        };
        self.within_kind.get(class as usize)?.get_or_init(find).as_ref()
    }

    /// The program for `class`, which must be one of `kinds`, and not `Complex`.
    pub fn program(&self, class: Class) -> &Arc<Program> {
        self.traces[class as usize].get_or_init(|| {
            let inputs: Vec<_> = self.operands.iter().map(|own| own.unwrap_or(class)).collect();
            Program::trace(&inputs, self.function)
        })
    }

    /// The program for an op with one result, where the operands in the mask are `Complex`.
    pub fn on_planes(&'static self, complex_operands: Mask) -> &'static OnPlanes {
        let mut known = self.on_planes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(found) = known.iter().find(|known| known.complex_operands == complex_operands) {
            return found;
        }
        let widths = (0..self.operands.len()).map(|operand| 1 + (complex_operands >> operand & 1) as usize);
        let classes = self.operands.iter().zip(widths.clone());
        let inputs = Vec::from_iter(classes.flat_map(|(own, width)| vec![own.unwrap_or(Class::Float); width]));
        let program = Program::trace(&inputs, |mut planes| {
            let operands = Vec::from_iter(widths.map(|width| match *planes.split_off(..width).unwrap_or_default() {
                [re, im] => Sym::complex(re, im),
                ref one => one[0],
            }));
            let result = (self.function)(&operands)[0];
            if result.class() == Class::Complex { result.planes().into() } else { vec![result] }
        });
        let traced = Box::leak(Box::new(OnPlanes { complex_operands, program }));
        known.push(traced);
        traced
    }
}

/// Gives a `&'static Composite` from the kinds that it takes and a closure over [`Sym`]s.
///
/// `composite!(Float Int, |mask: Bool, a, b| mask.select(a, b))` takes a `Bool` and then two operands that are both
/// `Float` or both `Int`. With `Complex` among its kinds, those two may each be `Complex` or `Float`.
/// Several results are written `|a, b| => [a + b, a - b]`.
macro_rules! composite {
    ($($kind:ident)+, |$($operand:ident $(: $own:ident)?),*| => $results:expr) => {{
        static COMPOSITE: $crate::ir::Composite = $crate::ir::Composite::new(
            &[$($crate::base::Class::$kind),+],
            &[$($crate::ir::composite!(@kind $($own)?)),*],
            |operands| {
                let &[$($operand),*] = operands else { unreachable!("traced with one scalar for each operand") };
                $results.to_vec()
            },
        );
        &COMPOSITE
    }};
    ($($kind:ident)+, |$($operand:ident $(: $own:ident)?),*| $result:expr) => {
        $crate::ir::composite!($($kind)+, |$($operand $(: $own)?),*| => [$result])
    };
    (@kind) => { None };
    (@kind $own:ident) => { Some($crate::base::Class::$own) };
}

pub(crate) use composite;
