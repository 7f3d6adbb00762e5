//! Recurrent layers, and the parts that [`Lstm`] and [`Gru`] are made of.

mod cells;

pub use cells::{BothWays, Cell, Directions, GruCell, LstmCell, LstmState, OneWay};

use super::{Member, MemberMut, Members, Module, Param, ToDevice, lent::Lends, mixing::require_mixable};
use crate::shape::{IntoDim, Seal, Sequences};
use crate::{Axis, Bool, Cpu, Device, Dim, Dyn, Float, Hide, Last, One, Prod, Result, Rng, Tensor};
use crate::{bounds::IsInt, stack};
use cells::{Carried, Steps, Vectors};

/// Long short-term memory: `(.., Seq, In)` gives `(.., Seq, Hidden)`, and the last [`LstmState`].
///
/// Its methods are those of [`Recurrent`].
///
/// ```
/// # use dimwise::{nn::Lstm, prelude::*};
/// dims! { Batch, Seq: Positions, Feature, Hidden }
/// let rng = &mut Rng::new(0);
/// let lstm = Lstm::new(Feature(3), Hidden(8), 2, rng, &Cpu);
/// let x = Float::randn((Batch(4), Seq(5), Feature(3)), rng, &Cpu);
/// let (outputs, state) = lstm.forward(&x, None);
/// assert_eq!(state.cell.dims(), (Dyn(2), Batch(4), Prime(Hidden(8))));
/// assert_close!(outputs.slice(s![.., -1]), state.hidden.slice(s![-1]));
/// assert_eq!(lstm.parameters()[0].0, "weight_ih_l0");
/// ```
#[doc(alias = "LSTM")]
pub type Lstm<In, Hidden, Dev = Cpu, Ways = OneWay> = Recurrent<LstmCell, In, Hidden, Dev, Ways>;

/// Gated recurrent units: `(.., Seq, In)` gives `(.., Seq, Hidden)`, and the last state `h`.
///
/// Its methods are those of [`Recurrent`].
///
/// ```
/// # use dimwise::{nn::Gru, prelude::*};
/// dims! { Batch, Seq: Positions, Feature, Hidden }
/// let gru = Gru::bidirectional(Feature(3), Hidden(8), 1, &mut Rng::new(0), &Cpu);
/// let (outputs, h) = gru.forward(&Float::ones((Batch(4), Seq(5), Feature(3)), &Cpu), None);
/// assert_eq!(outputs.dims(), (Batch(4), Seq(5), Prod(Const::<2>, Hidden(8))));
/// assert_eq!(h.dims(), (Dyn(2), Batch(4), Hidden(8)));
/// ```
#[doc(alias = "GRU")]
pub type Gru<In, Hidden, Dev = Cpu, Ways = OneWay> = Recurrent<GruCell, In, Hidden, Dev, Ways>;

/// One part of a state, with a row for each layer and direction: layer 0 forwards, layer 0 backwards, layer 1, and so
/// on.
///
/// `Batch` is all the batch axes as one: [`One`] for none, and a [`Prod`] for several.
pub type StatePart<Batch, Hidden, Dev = Cpu> = Tensor<Float, (Dyn, Batch, Hidden), Dev>;

/// The state of a stack of the cell `C`: a [`StatePart`], or an [`LstmState`] of two.
pub type State<C, Batch, Hidden, Dev = Cpu> =
    <C as Cell>::State<StatePart<Batch, Hidden, Dev>, StatePart<Batch, <Hidden as Dim>::Twin, Dev>>;

/// True at the steps after a row's end. It broadcasts over the features.
type Ended<Batch, Seq, Dev> = Tensor<Bool, (Batch, Seq, One), Dev>;

/// A stack of recurrent layers, such as an [`Lstm`] or a [`Gru`]. It runs along an axis of
/// [`Positions`](crate::Positions), after any batch axes.
///
/// Its parameters are listed under PyTorch's names, from `weight_ih_l0` to such as `bias_hh_l1_reverse`.
#[derive(Clone, Debug)]
pub struct Recurrent<C: Cell, In: Dim, Hidden: Dim, Dev: Device = Cpu, Ways: Directions = OneWay> {
    first: Vec<Weights<C, In, Hidden, Dev>>,
    /// Layer by layer, and within a layer by direction.
    later: Vec<Weights<C, Ways::Output<Hidden>, Hidden, Dev>>,
}

impl<C: Cell, In: Dim, Hidden: Dim, Dev: Device> Recurrent<C, In, Hidden, Dev, OneWay> {
    /// A stack of `layers` layers. As in PyTorch, all its values are uniform within `1 / √hidden` of zero.
    ///
    /// # Panics
    /// If `layers` is 0.
    #[track_caller]
    pub fn new(
        inputs: impl IntoDim<In>,
        hidden: impl IntoDim<Hidden>,
        layers: usize,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::stacked(inputs.into_dim(), hidden.into_dim(), layers, rng, device)
    }
}

impl<C: Cell, In: Dim, Hidden: Dim, Dev: Device> Recurrent<C, In, Hidden, Dev, BothWays> {
    /// As [`Recurrent::new`], with layers that read [`BothWays`].
    #[track_caller]
    pub fn bidirectional(
        inputs: impl IntoDim<In>,
        hidden: impl IntoDim<Hidden>,
        layers: usize,
        rng: &mut Rng,
        device: &Dev,
    ) -> Self {
        Self::stacked(inputs.into_dim(), hidden.into_dim(), layers, rng, device)
    }
}

impl<C: Cell, In: Dim, Hidden: Dim, Dev: Device, Ways: Directions> Recurrent<C, In, Hidden, Dev, Ways> {
    #[track_caller]
    fn stacked(inputs: In, hidden: Hidden, layers: usize, rng: &mut Rng, device: &Dev) -> Self {
        assert!(layers > 0, "{}: there must be at least one layer", C::NAME);
        let first = (0..Ways::COUNT).map(|_| Weights::new(inputs, hidden, rng, device)).collect();
        let later =
            (Ways::COUNT..layers * Ways::COUNT).map(|_| Weights::new(Ways::output(hidden), hidden, rng, device));
        Recurrent { first, later: later.collect() }
    }

    /// The last layer's output at each position, and the state after the whole sequence.
    ///
    /// It starts from `initial`, or else from zeros. Each part of a state is a [`StatePart`].
    ///
    /// # Panics
    /// If the sequence is empty, or the features of `x` or the sizes of `initial` do not fit.
    #[track_caller]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    pub fn forward<D: Sequences<In>, Initial: StateOf<C, D::Items, Hidden, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        initial: Initial,
    ) -> (Tensor<Float, D::With<Ways::Output<Hidden>>, Dev>, State<C, D::Items, Hidden, Dev>) {
        self.run(x, None, initial)
    }

    /// As [`Recurrent::forward`], for rows that end after `lengths` positions, as PyTorch's packed sequences do.
    ///
    /// What follows a row's end is not read, and the output there is zero. The state is that after the row's last
    /// position, and the backward direction starts there. A row of length 0 keeps its initial state.
    ///
    /// ```
    /// # use dimwise::{nn::Gru, prelude::*};
    /// dims! { Batch, Seq: Positions, Feature, Hidden }
    /// let rng = &mut Rng::new(0);
    /// let gru = Gru::bidirectional(Feature(3), Hidden(8), 1, rng, &Cpu);
    /// let x = Float::randn((Batch(2), Seq(5), Feature(3)), rng, &Cpu);
    /// let (outputs, _) = gru.forward_padded(&x, &Int::from_vec(vec![5, 2], (Batch(2),), &Cpu)?, None)?;
    /// assert_close!(outputs.slice(s![1, ..2]), gru.forward(&x.slice(s![1, ..2]), None).0);
    /// assert_eq!(outputs.slice(s![1, 2..]).abs().sum_all().item::<f32>()?, 0.0);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Errors
    /// If a length is negative, or more than the positions.
    ///
    /// # Panics
    /// As for [`Recurrent::forward`], and if there is not one length for each row.
    #[track_caller]
    #[doc(alias = "pack_padded_sequence", alias = "pad_packed_sequence", alias = "PackedSequence")]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    pub fn forward_padded<D: Sequences<In>, Initial: StateOf<C, D::Items, Hidden, Dev>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        lengths: &Tensor<impl IsInt, D::Batch, Dev>,
        initial: Initial,
    ) -> Result<(Tensor<Float, D::With<Ways::Output<Hidden>>, Dev>, State<C, D::Items, Hidden, Dev>)> {
        let ((batch, positions, _), given) = (x.dims().merged_batch(), lengths.dims());
        assert!(given == x.dims().batch(), "{}: the lengths are {given:?}, but the input is {:?}", C::NAME, x.dims());
        let ended = Hide::after(lengths, positions)?.hidden().retyped((batch, positions, One));
        Ok(self.run(x, Some(&ended), initial))
    }

    #[track_caller]
    #[allow(clippy::type_complexity, reason = "an alias would hide the shapes from the reader")]
    fn run<D: Sequences<In>>(
        &self,
        x: &Tensor<Float, D, Dev>,
        ended: Option<&Ended<D::Items, D::Seq, Dev>>,
        initial: impl StateOf<C, D::Items, Hidden, Dev>,
    ) -> (Tensor<Float, D::With<Ways::Output<Hidden>>, Dev>, State<C, D::Items, Hidden, Dev>) {
        let ((batch, positions, features), weight) = (x.dims().merged_batch(), &self.first[0].weight_ih);
        let (initial_output, initial_memory) = initial.state().map(C::parts).unzip();
        let initial_memory = initial_memory.flatten().map(|memory| {
            let (rows, batch, features) = memory.dims();
            let own = weight.dims().0.1;
            assert!(
                features == own.twin(),
                "{}: the initial memory must end in {:?}, but it is {:?}",
                C::NAME,
                own.twin(),
                memory.dims()
            );
            memory.retyped((rows, batch, own))
        });
        let ((Prod(_, hidden), inputs), name) = (weight.dims(), C::NAME);
        assert!(positions.size() > 0, "{name}: the sequences of {:?} are empty", x.dims());
        assert!(features == inputs, "{name}: the layer takes {inputs:?}, but the input is {:?}", x.dims());
        let expected = (Dyn(self.first.len() + self.later.len()), batch, hidden);
        let layer = ("the layer", weight.dtype());
        require_mixable(name, layer, ("the input", x.dtype()));
        for part in initial_output.into_iter().chain(&initial_memory) {
            require_mixable(name, layer, ("the initial state", part.dtype()));
            let found = part.dims();
            assert!(found == expected, "{name}: the initial state must be {expected:?}, but it is {found:?}");
        }

        let zeros = weight.dtype().zeros(expected, &x.device());
        let [outputs, memories] =
            [initial_output, initial_memory.as_ref()].map(|part| part.unwrap_or(&zeros).unbind(Axis::<0>));
        let mut states: Vec<_> =
            outputs.into_iter().zip(memories).map(|(row, memory)| C::state(row, || memory)).collect();
        let (first_states, later_states) = states.split_at_mut(Ways::COUNT);
        // Padding may hold NaN, which would reach the weights' gradients even from steps that are thrown away.
        let steps = cleared(x.retyped((batch, positions, features)), ended);
        let mut output = Ways::join(|way| self.first[way].read(&steps, ended, way == 1, &mut first_states[way]));
        for (layer, states) in self.later.chunks(Ways::COUNT).zip(later_states.chunks_mut(Ways::COUNT)) {
            output = Ways::join(|way| layer[way].read(&output, ended, way == 1, &mut states[way]));
        }
        let (outputs, memories): (Vec<_>, Vec<_>) = states.iter().map(C::parts::<_, Vectors<_, _, _>>).unzip();
        let memory = || stack(Vec::from_iter(memories.into_iter().flatten()), Axis::<0>).prime(Last);
        (output.retyped(x.dims().with(Ways::output(hidden))), C::state(stack(outputs, Axis::<0>), memory))
    }
}

/// `None`, or in `Some` a borrowed state of the cell `C` whose parts are [`StatePart`]s of these axes.
#[diagnostic::on_unimplemented(
    message = "this layer's state has the axes `(Dyn, {Batch}, {Hidden})`, but it is given `{Self}`",
    label = "expected `None`, or `Some(&state)` with a state such as the layer gives. An LSTM's `cell` ends in the twin of `{Hidden}`"
)]
pub trait StateOf<C: Cell, Batch: Dim, Hidden: Dim, Dev: Device> {
    #[doc(hidden)]
    const SEALED: Seal;

    #[doc(hidden)]
    fn state(&self) -> Option<&State<C, Batch, Hidden, Dev>>;
}

#[diagnostic::do_not_recommend]
impl<S, C: Cell, Batch: Dim, Hidden: Dim, Dev: Device> StateOf<C, Batch, Hidden, Dev> for S
where
    S: Lends<State<C, Batch, Hidden, Dev>>,
{
    const SEALED: Seal = Seal;

    fn state(&self) -> Option<&State<C, Batch, Hidden, Dev>> {
        self.lent()
    }
}

/// One layer's weights for one direction.
#[derive(Clone, Debug, Module)]
struct Weights<C: Cell, In: Dim, Hidden: Dim, Dev: Device> {
    weight_ih: Param<(Prod<C::Gate, Hidden>, In), Dev>,
    weight_hh: Param<(Prod<C::Gate, Hidden>, Hidden), Dev>,
    bias_ih: Param<(Prod<C::Gate, Hidden>,), Dev>,
    bias_hh: Param<(Prod<C::Gate, Hidden>,), Dev>,
}

impl<C: Cell, In: Dim, Hidden: Dim, Dev: Device> Weights<C, In, Hidden, Dev> {
    fn new(inputs: In, hidden: Hidden, rng: &mut Rng, device: &Dev) -> Self {
        let (gates, fan_in) = (Prod(C::Gate::default(), hidden), hidden.size());
        Weights {
            weight_ih: Param::for_fan_in((gates, inputs), fan_in, rng, device),
            weight_hh: Param::for_fan_in((gates, hidden), fan_in, rng, device),
            bias_ih: Param::for_fan_in((gates,), fan_in, rng, device),
            bias_hh: Param::for_fan_in((gates,), fan_in, rng, device),
        }
    }

    /// The output at each position. `state` is carried from its first value to its last.
    fn read<Batch: Dim, Seq: Dim>(
        &self,
        x: &Steps<Batch, Seq, In, Dev>,
        ended: Option<&Ended<Batch, Seq, Dev>>,
        backwards: bool,
        state: &mut Carried<C, Batch, Hidden, Dev>,
    ) -> Steps<Batch, Seq, Hidden, Dev> {
        // The inputs do not depend on the state, so one large product serves all the steps.
        let projected = x.linear(&self.weight_ih, Some(&self.bias_ih)).unflatten(Last);
        let positions = x.dims().1;
        let steps = projected.with_axis(Axis::<1>, Dyn(positions.size())).unbind(Axis::<1>);
        let steps = steps.into_iter().enumerate();
        let has_ended = ended.map(|ended| ended.with_axis(Axis::<1>, Dyn(positions.size())).unbind(Axis::<1>));
        let advance = |(position, from_input): (usize, _)| {
            let from_hidden = C::parts(state).0.linear(&self.weight_hh, Some(&self.bias_hh)).unflatten(Last);
            let next = C::step(from_input, from_hidden, state);
            *state = match &has_ended {
                Some(has_ended) => kept_where::<C, _, _, _>(&has_ended[position], state, &next),
                None => next,
            };
            C::parts(state).0.clone()
        };
        let mut outputs: Vec<_> =
            if backwards { steps.rev().map(advance).collect() } else { steps.map(advance).collect() };
        if backwards {
            outputs.reverse();
        }
        cleared(stack(outputs, Axis::<1>).with_axis(Axis::<1>, positions), ended)
    }
}

/// `steps`, with zeros after each row's end.
fn cleared<Batch: Dim, Seq: Dim, Feature: Dim, Dev: Device>(
    steps: Steps<Batch, Seq, Feature, Dev>,
    ended: Option<&Ended<Batch, Seq, Dev>>,
) -> Steps<Batch, Seq, Feature, Dev> {
    let Some(ended) = ended else { return steps };
    Tensor::wrap(ended.as_dyn().if_else(0.0, steps.as_dyn()), steps.dims())
}

/// `state` in the rows that have ended, and `next` in the others.
fn kept_where<C: Cell, Batch: Dim, Hidden: Dim, Dev: Device>(
    has_ended: &Tensor<Bool, (Batch, One), Dev>,
    state: &Carried<C, Batch, Hidden, Dev>,
    next: &Carried<C, Batch, Hidden, Dev>,
) -> Carried<C, Batch, Hidden, Dev> {
    let choose = |(old, new): (&Vectors<Batch, Hidden, Dev>, &Vectors<Batch, Hidden, Dev>)| {
        Tensor::wrap(has_ended.as_dyn().if_else(old.as_dyn(), new.as_dyn()), new.dims())
    };
    let ((output, memory), (next_output, next_memory)) = (C::parts(state), C::parts(next));
    C::state(choose((output, next_output)), || choose(memory.zip(next_memory).expect("the cell has a memory")))
}

/// PyTorch puts the layer and the direction at the end of each name, where the derive would put them first.
macro_rules! listing {
    ($list:ident, $Member:ident, $iter:ident $(, $mutable:tt)?) => {
        fn $list<'a>(&'a $($mutable)? self, members: &mut Members<$Member<'a>>) {
            let first = self.first.$iter().flat_map(|weights| Members::collect(|members| weights.$list(members)));
            let later = self.later.$iter().flat_map(|weights| Members::collect(|members| weights.$list(members)));
            for (position, (name, member)) in first.chain(later).enumerate() {
                let row = position / TENSORS_IN_WEIGHTS;
                let (layer, direction) = (row / Ways::COUNT, ["", "_reverse"][row % Ways::COUNT]);
                members.under(format_args!("{name}_l{layer}{direction}"), |members| members.push(member));
            }
        }
    };
}

const TENSORS_IN_WEIGHTS: usize = 4;

#[diagnostic::do_not_recommend]
impl<C: Cell, In: Dim, Hidden: Dim, Dev: Device, Ways: Directions> Module for Recurrent<C, In, Hidden, Dev, Ways> {
    listing!(list, Member, iter);
    listing!(list_mut, MemberMut, iter_mut, mut);
}

impl<C: Cell, In: Dim, Hidden: Dim, Dev: Device, Ways: Directions> ToDevice for Recurrent<C, In, Hidden, Dev, Ways> {
    type On<To: Device> = Recurrent<C, In, Hidden, To, Ways>;

    fn to<To: Device>(&self, device: &To) -> Self::On<To> {
        Recurrent { first: self.first.to(device), later: self.later.to(device) }
    }
}
