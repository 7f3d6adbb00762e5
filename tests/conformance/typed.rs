//! A case's tensors with types, for the typed calls in `ops/`.

use crate::call::{Call, Stop};
use dimwise::prelude::*;

/// A typed tensor on the device under test.
pub type Typed<K, D> = Tensor<K, D, AnyDevice>;

/// `(Dyn, ..)` of one rank.
pub trait Rank: Dims {
    fn of(shape: &[usize]) -> Option<Self>;
}

macro_rules! ranks {
    ($($rank:ident: $($size:ident)*;)*) => {$(
        impl Rank for $rank {
            fn of(shape: &[usize]) -> Option<Self> {
                let &[$($size),*] = shape else { return None };
                Some(($(Dyn($size),)*))
            }
        }
    )*};
}

ranks! { Rank0: ; Rank1: a; Rank2: a b; Rank3: a b c; Rank4: a b c d; Rank5: a b c d e; }

macro_rules! kinds {
    ($($function:ident $kind:ident),*) => {$(
        /// `Stop::Unfit` unless the tensor has this kind and rank.
        pub fn $function<D: Rank>(x: DynTensor) -> Result<Typed<$kind, D>, Stop> {
            let (dims, device) = (D::of(x.shape()).ok_or(Stop::Unfit)?, x.device().clone());
            $kind::from_dyn(x, dims, &device).map_err(|_| Stop::Unfit)
        }

        impl Call {
            /// The argument at `position`, or `Stop::Unfit` unless it is a tensor of this kind and rank.
            pub fn $function<D: Rank>(&self, position: usize) -> Result<Typed<$kind, D>, Stop> {
                match self.optional(position, "") {
                    Some(crate::call::Arg::Tensor(x)) => $function(x),
                    _ => Err(Stop::Unfit),
                }
            }
        }
    )*};
}

kinds!(float Float, int Int, boolean Bool);
