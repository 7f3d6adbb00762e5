//! Shapes of images whose channels are traded for pixels, or pixels for channels.

use super::{Axes, Dim, Dims, Divide, Scale, Seal};

macro_rules! trades {
    ($($(#[$doc:meta])* $Rule:ident: $OfChannels:ident, $OfSides:ident;)*) => {$(
        $(#[$doc])*
        #[diagnostic::on_unimplemented(
            message = "cannot trade the channels and pixels of shape `{Self}` by a factor of `{Factor}`",
            label = "the last three axes must be channels, a height and a width",
            note = "with a `Const` factor, each must be fixed at 1024 or less before and after, or be `Resizable`"
        )]
        pub trait $Rule<Factor>: Dims {
            #[doc(hidden)]
            const SEALED: Seal;
            /// The shape afterwards.
            type Traded: Dims;

            /// Gives the last three axes the sizes that they have in `sizes`.
            #[doc(hidden)]
            fn traded(self, sizes: &[usize]) -> Self::Traded;
        }

        #[diagnostic::do_not_recommend]
        impl<D, Factor, Planes, Channels, Batch: Dims, C: Dim, H: Dim, W: Dim> $Rule<Factor> for D
        where
            D: Axes<Last: $OfSides<Factor, Out = W>, Lead = Planes>,
            Planes: Axes<Last: $OfSides<Factor, Out = H>, Lead = Channels>,
            Channels: Axes<Last: $OfChannels<Factor, Out: $OfChannels<Factor, Out = C>>, Lead = Batch>,
        {
            const SEALED: Seal = Seal;
            type Traded = <<Batch::Push<C> as Dims>::Push<H> as Dims>::Push<W>;

            fn traded(self, sizes: &[usize]) -> Self::Traded {
                let (batch, sizes) = (self.lead().lead().lead(), &sizes[Batch::RANK..]);
                batch.push(C::nearest(sizes[0])).push(H::nearest(sizes[1])).push(W::nearest(sizes[2]))
            }
        }
    )*};
}

trades! {
    /// A shape `(.., Channel, Height, Width)` whose channels can be [`Divide`]d twice by the [`Length`](super::Length)
    /// `Factor`, and whose sides can be [`Scale`]d by it.
    PixelShuffles: Divide, Scale;

    /// The reverse of [`PixelShuffles`].
    PixelUnshuffles: Scale, Divide;
}
