//! What tells recurrent layers apart: the update at one step, and the directions in which they read.

use crate::nn::sealed::Sealed;
use crate::{Axis, Const, Device, Dim, Float, Prod, Tensor, fused::fuse, stack};
use std::fmt::Debug;

pub(super) type Vectors<Batch, Hidden, Dev> = Tensor<Float, (Batch, Hidden), Dev>;
pub(super) type Steps<Batch, Seq, Feature, Dev> = Tensor<Float, (Batch, Seq, Feature), Dev>;
pub(super) type Carried<C, Batch, Hidden, Dev> =
    <C as Cell>::State<Vectors<Batch, Hidden, Dev>, Vectors<Batch, Hidden, Dev>>;
type Gates<Batch, Gate, Hidden, Dev> = Tensor<Float, (Batch, Gate, Hidden), Dev>;

/// The update of a [`Recurrent`](super::Recurrent) layer at one step: [`LstmCell`] or [`GruCell`].
pub trait Cell: Sealed + Copy + Debug + 'static {
    /// The axis of the gates.
    type Gate: Dim + Default;
    /// What is carried from step to step: the output `T`, and for an LSTM the `Memory` too.
    type State<T, Memory>;

    #[doc(hidden)]
    const NAME: &str;

    #[doc(hidden)]
    fn parts<T, Memory>(state: &Self::State<T, Memory>) -> (&T, Option<&Memory>);

    /// `memory` is called only if there is one.
    #[doc(hidden)]
    fn state<T, Memory>(hidden: T, memory: impl FnOnce() -> Memory) -> Self::State<T, Memory>;

    #[doc(hidden)]
    fn step<Batch: Dim, Hidden: Dim, Dev: Device>(
        from_input: Gates<Batch, Self::Gate, Hidden, Dev>,
        from_hidden: Gates<Batch, Self::Gate, Hidden, Dev>,
        state: &Carried<Self, Batch, Hidden, Dev>,
    ) -> Carried<Self, Batch, Hidden, Dev>;
}

/// The cell of an [`Lstm`](super::Lstm). Its gates are input, forget, candidate and output, and its state is an
/// [`LstmState`].
#[derive(Clone, Copy, Debug)]
pub enum LstmCell {}

/// What an [`Lstm`](super::Lstm) carries from step to step.
#[derive(Clone, Debug)]
pub struct LstmState<T, Memory = T> {
    /// The output, which PyTorch calls `h`.
    pub hidden: T,
    /// The memory, which PyTorch calls `c`. Its features are the [twin](crate::Prime) of the output's, so that it
    /// cannot be taken for that.
    pub cell: Memory,
}

impl Sealed for LstmCell {}
impl Cell for LstmCell {
    type Gate = Const<4>;
    type State<T, Memory> = LstmState<T, Memory>;
    const NAME: &str = "Lstm";

    fn parts<T, Memory>(state: &LstmState<T, Memory>) -> (&T, Option<&Memory>) {
        (&state.hidden, Some(&state.cell))
    }

    fn state<T, Memory>(hidden: T, memory: impl FnOnce() -> Memory) -> LstmState<T, Memory> {
        LstmState { hidden, cell: memory() }
    }

    fn step<Batch: Dim, Hidden: Dim, Dev: Device>(
        from_input: Gates<Batch, Const<4>, Hidden, Dev>,
        from_hidden: Gates<Batch, Const<4>, Hidden, Dev>,
        state: &LstmState<Vectors<Batch, Hidden, Dev>>,
    ) -> LstmState<Vectors<Batch, Hidden, Dev>> {
        let [input, forget, candidate, output] = (from_hidden + from_input).unbind(Axis::<1>);
        let operands = [&input, &forget, &candidate, &output, &state.cell];
        let [hidden, cell] = fuse(operands, |[input, forget, candidate, output, memory]| {
            let memory = forget.sigmoid() * memory + input.sigmoid() * candidate.tanh();
            [output.sigmoid() * memory.tanh(), memory]
        });
        LstmState { hidden, cell }
    }
}

/// The cell of a [`Gru`](super::Gru). Its gates are reset, update and candidate, and its state is `h` alone.
#[derive(Clone, Copy, Debug)]
pub enum GruCell {}

impl Sealed for GruCell {}
impl Cell for GruCell {
    type Gate = Const<3>;
    type State<T, Memory> = T;
    const NAME: &str = "Gru";

    fn parts<T, Memory>(state: &T) -> (&T, Option<&Memory>) {
        (state, None)
    }

    fn state<T, Memory>(hidden: T, _: impl FnOnce() -> Memory) -> T {
        hidden
    }

    fn step<Batch: Dim, Hidden: Dim, Dev: Device>(
        from_input: Gates<Batch, Const<3>, Hidden, Dev>,
        from_hidden: Gates<Batch, Const<3>, Hidden, Dev>,
        hidden: &Vectors<Batch, Hidden, Dev>,
    ) -> Vectors<Batch, Hidden, Dev> {
        let ([reset_x, update_x, new_x], [reset_h, update_h, new_h]) =
            (from_input.unbind(Axis::<1>), from_hidden.unbind(Axis::<1>));
        let operands = [&reset_x, &update_x, &new_x, &reset_h, &update_h, &new_h, hidden];
        let [hidden] = fuse(operands, |[reset_x, update_x, new_x, reset_h, update_h, new_h, hidden]| {
            let candidate = (new_x + (reset_x + reset_h).sigmoid() * new_h).tanh();
            [candidate + (update_x + update_h).sigmoid() * (hidden - candidate)]
        });
        hidden
    }
}

/// The directions in which a [`Recurrent`](super::Recurrent) layer reads: [`OneWay`] or [`BothWays`].
pub trait Directions: Sealed + Copy + Debug + 'static {
    /// The features of the output.
    type Output<Hidden: Dim>: Dim;

    #[doc(hidden)]
    const COUNT: usize;

    #[doc(hidden)]
    fn output<Hidden: Dim>(hidden: Hidden) -> Self::Output<Hidden>;

    /// Joins what `read` gives for each direction's number.
    #[doc(hidden)]
    fn join<Batch: Dim, Seq: Dim, Hidden: Dim, Dev: Device>(
        read: impl FnMut(usize) -> Steps<Batch, Seq, Hidden, Dev>,
    ) -> Steps<Batch, Seq, Self::Output<Hidden>, Dev>;
}

/// From the first position to the last. The output's features are `Hidden`.
#[derive(Clone, Copy, Debug)]
pub enum OneWay {}

impl Sealed for OneWay {}
impl Directions for OneWay {
    type Output<Hidden: Dim> = Hidden;
    const COUNT: usize = 1;

    fn output<Hidden: Dim>(hidden: Hidden) -> Hidden {
        hidden
    }

    fn join<Batch: Dim, Seq: Dim, Hidden: Dim, Dev: Device>(
        mut read: impl FnMut(usize) -> Steps<Batch, Seq, Hidden, Dev>,
    ) -> Steps<Batch, Seq, Hidden, Dev> {
        read(0)
    }
}

/// Forwards and backwards, each with its own weights. The output's features are `Prod<Const<2>, Hidden>`.
#[derive(Clone, Copy, Debug)]
pub enum BothWays {}

impl Sealed for BothWays {}
impl Directions for BothWays {
    type Output<Hidden: Dim> = Prod<Const<2>, Hidden>;
    const COUNT: usize = 2;

    fn output<Hidden: Dim>(hidden: Hidden) -> Prod<Const<2>, Hidden> {
        Prod(Const, hidden)
    }

    fn join<Batch: Dim, Seq: Dim, Hidden: Dim, Dev: Device>(
        read: impl FnMut(usize) -> Steps<Batch, Seq, Hidden, Dev>,
    ) -> Steps<Batch, Seq, Prod<Const<2>, Hidden>, Dev> {
        stack([0, 1].map(read), Axis::<2>).flatten((Axis::<2>, Axis::<3>))
    }
}
