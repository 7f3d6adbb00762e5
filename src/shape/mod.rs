//! Axes, shapes, and the rules that give an operation's shape from its operands'.
//!
//! Models need only what the [prelude](crate::prelude) holds. The other traits here are the bounds on
//! tensor methods; name one to write a function as generic as the method it calls. They are sealed, apart
//! from [`Dim`], [`Resizable`] and [`Label`], which [`dims!`](crate::dims) implements in your crate.
//!
//! | to | the bound is |
//! |---|---|
//! | take one axis from the caller, or several | [`Selector`] with [`HasAxis`], or [`Selection`] with [`HasAxes`] |
//! | take a bare name or a sized axis | [`Label`], [`Labels`] |
//! | take an axis or a shape as a constructor does | [`IntoDim`], [`IntoDims`] |
//! | take any batch axes | [`Axes`], [`EndsWith2`], [`EndsWith3`] |
//! | feed a layer | [`EndsWith`], [`HasChannels`], [`HasFeatures`], [`Signals`], [`Planes`], [`Volumes`], [`Sequences`], [`Positions`] |
//! | attend | [`Attends`], [`MaskFor`], [`KeyMaskFor`], [`SplitHeads`], [`SplitQkv`], [`MergeHeads`], [`Turns`], [`Cached`] |
//! | mix along a chosen axis | [`Along`], [`Normalises`] |
//! | combine shapes | [`Broadcast`], [`Broadcast3`], [`BroadcastsTo`], [`MatMul`], [`Dot`], [`Concat`] |
//! | work on square matrices | [`Square`], [`Solves`], [`Sides`], [`Doubles`] |
//! | take a Fourier transform | [`Transforms`] |
//! | move or add axes | [`Swap`], [`Permute`], [`Splice`], [`Unreverses`] |
//! | slide a window, or resample | [`Convolve`], [`ConvolveTransposed`], [`Pool1d`], [`Pool2d`], [`Pool3d`], [`Patches`], [`Resample`], [`Samples`] |
//! | merge, split or insert axes | [`Reshapes`], [`PartsMustKeepTheirOrder`], [`Flatten`], [`FlattenLead`], [`IsProd`], [`Insert`] |
//! | cut, join or index along an axis | [`Start`], [`Portion`], [`Listed`], [`Abut`], [`Adjoin`], [`Unjoins`], [`AgreesBesides`], [`Indexed`], [`IndexedFrom`] |
//! | change an axis's size | [`Resized`], [`Pad`], [`Join`], [`Scale`], [`Divide`], [`Window`], [`TransposedWindow`], [`PixelShuffles`], [`PixelUnshuffles`] |

// A rule's impl binds each type that it computes to a parameter (`Step<Out = Out>`, then `type Out = Out`). Written as
// a projection (`type Out = Step::Out`), a failure would be reported at the step, and not with the rule's own message.

mod abut;
pub(crate) mod attention;
mod broadcast;
mod contrast;
mod declare;
mod dim;
mod dims;
mod dot;
mod edit;
mod flat;
mod formula;
mod gate;
mod heads;
pub(crate) mod inputs;
mod label;
mod logic;
mod longer;
pub(crate) mod matching;
mod matmul;
mod operands;
mod outer;
mod part_order;
pub(crate) mod pattern;
mod pieces;
mod pixels;
mod plus;
pub(crate) mod proof;
mod regroup;
mod regrouping;
pub(crate) mod reshaping;
mod resize;
mod reversed;
pub(crate) mod role;
mod select;
mod several;
mod slice;
pub(crate) mod sliding;
mod spectrum;
mod spelling;
mod square;
mod text;
mod twin;

pub use abut::{Abut, Adjoin};
pub use attention::{Attends, KeyMaskFor, MaskFor};
pub use broadcast::{Broadcast, Broadcast3, Broadcasted, BroadcastsTo};
pub use dim::{Const, Dim, Dyn, IntoDim, One, Prod, Resizable};
pub use dims::{Axes, Dims, EndsWith, EndsWith2, EndsWith3, IntoDims, SameRank, With, With2};
pub use dims::{Rank0, Rank1, Rank2, Rank3, Rank4, Rank5, Rank6, Rank7, Rank8};
pub use dot::{AxisPairs, Dot};
pub use edit::{Concat, Permute, Splice, Swap};
pub use flat::{Flat, FlattenLead, UnflattenLead};
pub use gate::After;
pub(crate) use gate::Equals;
pub use heads::{Cached, MergeHeads, SplitHeads, SplitQkv, TablesFor, Turns};
pub use inputs::{HasFeatures, HasPositions, Planes, Sequences, Signals, Sources, Volumes};
pub use label::{Label, Labels};
pub use longer::Longer;
pub use matmul::MatMul;
pub use operands::{ClassTargetFits, ProductFits, TargetFits, ValuesFit};
pub use part_order::PartsMustKeepTheirOrder;
pub(crate) use pieces::Picks;
pub use pieces::{AgreesBesides, Indexed, IndexedFrom, Listed, Portion, Start};
pub use pixels::{PixelShuffles, PixelUnshuffles};
pub use plus::{Plus, Unjoins};
pub use regroup::{Flatten, HasChannels, Images, Insert, IsProd, Matrices, Turn};
pub use regrouping::Reshapes;
pub use resize::{Divide, Join, Length, Pad, Resized, Scale, TransposedWindow, Window};
pub use reversed::{Reversed, Unreverses};
pub use role::{Across, Along, Normalises, Positions};
pub use select::{Axis, HasAxis, Last, Selection, Selector};
pub use several::HasAxes;
pub use slice::{FitsSlice, Slice, Sliced, Slices};
pub use sliding::{Convolution, PerSide, Pooling};
pub use sliding::{Convolve, ConvolveTransposed, FeedsChannels, NewSize, Pool1d, Pool2d, Resample};
pub use sliding::{Factors, Patches, Pool3d, Samples};
pub use spectrum::{Fft, Freq, HalfFreq, Ifft, Irfft, Rfft, Transforms};
pub(crate) use square::HasTwins;
pub use square::{Doubles, Sides, Solves, Square};
pub use twin::Prime;

/// What the expansions of macros name.
pub(crate) mod plumbing {
    pub use super::broadcast::Rigid;
    pub use super::dim::Declared;
    pub use super::formula::Literal;
    pub use super::logic::No;
    pub use super::proof::{check_relabel, check_reshape};
    pub use super::resize::{Fixed, RunTime};
    pub use super::role::{OfCausal, OfItems, OfPositions, OfSpace, Unstated};
    pub use super::spelling::Digit;
    pub use super::text::Message;
    pub use dimwise_macros::{slice, spelling};

    /// The parts of a slice.
    pub mod entry {
        pub use crate::shape::slice::entry::{AnySize, Checked, ConstantSize, Ellipsis, Index, NewAxis, Range};
        pub use crate::shape::slice::entry::{Position, Unchecked, Written, entry};
    }
    pub use crate::base::AxisSpec;
}

/// Holds only between a type and itself. Unlike `Assoc = T`, it fails as a missing trait does, so that the
/// rule which asks for it gives its own message.
mod identical {
    pub trait Identical<T> {
        fn identity(self) -> T;
    }

    impl<T> Identical<T> for T {
        fn identity(self) -> T {
            self
        }
    }
}
use identical::Identical;

pub(crate) use crate::base::sealed::Seal;
