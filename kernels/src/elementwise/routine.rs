//! The safe handles through which routines are called.

use std::any::{TypeId, type_name};

use super::Ahead;
use super::loops::{BLOCK, Input, Output};
use crate::Isa;

/// One input of a routine.
#[derive(Clone, Copy, Debug)]
pub enum Operand<'a, T> {
    /// One value for each element of the output.
    Slice(&'a [T]),
    /// The same value for every element.
    Uniform(T),
    /// What the output holds before the call. It must have this operand's type.
    Output,
}

impl<'a, T: Copy + 'static> Operand<'a, T> {
    /// Checks the operand against the output. A uniform value is repeated in `spare`.
    #[inline(always)]
    #[track_caller]
    fn input<O: 'static>(self, output: &Output<'a, O>, spare: &'a mut Option<[T; BLOCK]>) -> Input<'a, T> {
        match self {
            Operand::Slice(values) if values.len() == output.len() => Input::slice(values),
            Operand::Slice(values) => wrong_length(values.len(), output.len()),
            Operand::Uniform(value) => Input::repeat(spare.insert([value; BLOCK])),
            // SAFETY: `T` is `O`.
            Operand::Output if TypeId::of::<T>() == TypeId::of::<O>() => unsafe { output.as_input() },
            Operand::Output => panic!("an output of {} cannot be an operand of {}", type_name::<O>(), type_name::<T>()),
        }
    }
}

#[cold]
#[track_caller]
fn wrong_length(operand: usize, output: usize) -> ! {
    panic!("an operand has {operand} elements, but the output has {output}")
}

macro_rules! routine {
    ($(#[$doc:meta])* $name:ident<$($parameter:ident $(= $default:ident)?),+>($($operand:ident: $type:ident),+) -> $output:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug)]
        pub struct $name<$($parameter $(= $default)?),+> {
            isa: Isa,
            can_stream: bool,
            run: unsafe fn(Isa, $(Input<$type>,)+ &Output<$output>),
        }

        impl<$($parameter: Copy + 'static),+> $name<$($parameter),+> {
            /// `run` may assume that each input covers the output's length, and nothing else.
            pub(super) fn new(run: unsafe fn(Isa, $(Input<$type>,)+ &Output<$output>)) -> Self {
                Self { isa: Isa::current(), can_stream: false, run }
            }

            /// Marks a routine whose loop has streamed stores.
            pub(super) fn streaming(self) -> Self {
                Self { can_stream: true, ..self }
            }

            /// Whether [`call_streaming`](Self::call_streaming) writes any differently.
            pub fn can_stream(&self) -> bool {
                self.can_stream
            }

            /// Computes every element of `output`.
            ///
            /// # Panics
            /// If a slice's length is not the output's, or [`Operand::Output`] stands for an operand of another type.
            #[inline]
            #[track_caller]
            pub fn call(&self, $($operand: Operand<'_, $type>,)+ output: &mut [$output]) {
                self.call_ahead($($operand,)+ output, None);
            }

            /// As [`call`](Self::call), prefetching on the way.
            ///
            /// # Panics
            /// As for [`call`](Self::call).
            #[inline(always)]
            #[track_caller]
            pub fn call_ahead(&self, $($operand: Operand<'_, $type>,)+ output: &mut [$output], ahead: Option<&Ahead>) {
                let output = Output::new(output, ahead);
                // SAFETY: `input` checks that the operand covers the output.
                unsafe { (self.run)(self.isa, $($operand.input(&output, &mut None),)+ &output) }
            }

            /// As [`call_ahead`](Self::call_ahead), with [streamed](crate::streaming) stores if the routine has them.
            ///
            /// # Safety
            /// This thread must call [`fence`](crate::streaming::fence) before anything touches `output` again.
            ///
            /// # Panics
            /// As for [`call`](Self::call).
            #[inline(never)]
            #[track_caller]
            pub unsafe fn call_streaming(&self, $($operand: Operand<'_, $type>,)+ output: &mut [$output], ahead: Option<&Ahead>) {
                let output = Output::new(output, ahead);
                $(
                    let mut spare = None;
                    let $operand = $operand.input(&output, &mut spare);
                )+
                // SAFETY: `input` checks that the operand covers the output, and so each part. The caller fences.
                unsafe {
                    for (start, part) in output.split_for_streaming().into_iter().filter(|(_, part)| part.len() > 0) {
                        (self.run)(self.isa, $($operand.skip(start),)+ &part);
                    }
                }
            }
        }
    };
}

routine! {
    /// A routine of one operand.
    Unary<T>(x: T) -> T
}
routine! {
    /// A routine of two operands of `T` that gives `O`.
    Binary<T, O = T>(left: T, right: T) -> O
}
routine! {
    /// A routine of three operands that gives `T`. The first operand is of `First`.
    Ternary<T, First = T>(first: First, second: T, third: T) -> T
}

/// The routine that gives its second operand where its first, a mask, is set, and its third elsewhere.
pub type Select<T> = Ternary<T, u8>;
