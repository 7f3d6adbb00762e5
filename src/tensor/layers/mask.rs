//! Masks that say what they do.

use crate::backend::Device;
use crate::base::{Bool, Float, Kind, Result};
use crate::raw::{AttentionOptions, DynTensor, NoMask};
use crate::shape::{After, Dims, KeyMaskFor, MaskFor, Seal, attention::Absent};
use crate::tensor::bounds::{Anywhere, SameDevice};
use crate::tensor::{Tensor, mixing::meet_all, or_panic};
use plumbing::{Effect, Held, Mask, Masks};

/// A mask that is true where a key may be seen. It wraps a `Bool` tensor, or a reference to one.
///
/// Wrap a mask where it is made, and make this the type of a parameter. Then no caller can pass the opposite.
///
/// ```
/// # use dimwise::prelude::*;
/// let words = Keep(tensor![7, 4, 0].ne(0));
/// assert_eq!(words.hidden().to_vec::<bool>()?, [false, false, true]);
/// assert_close!(tensor![1.0, 2.0, 3.0].masked(&words, 0.0), tensor![1.0, 2.0, 0.0]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Keep<T>(pub T);

/// A mask that is true where a key may not be seen. It is the opposite of [`Keep`], and serves wherever that does.
///
/// ```
/// # use dimwise::prelude::*;
/// let padding = Hide(tensor![7, 4, 0].eq(0));
/// assert_eq!(padding.kept().to_vec::<bool>()?, [true, true, false]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Hide<T>(pub T);

/// A mask that attention adds to its scaled scores. It wraps a `Float` tensor, or a reference to one.
///
/// ```
/// # use dimwise::prelude::*;
/// let (x, values) = (tensor![[0.0], [0.0]], tensor![[1.0], [5.0]]);
/// let options = AttentionOptions::new().mask(Bias(tensor![3.0, 1.0].log()));
/// assert_close!(scaled_dot_product_attention(&x, &x, &values, options), tensor![[2.0], [2.0]]);
/// ```
#[derive(Clone, Copy, Debug)]
pub struct Bias<T>(pub T);

/// The masks of [`AttentionOptions`] that have a [`key_mask`](AttentionOptions::key_mask).
#[derive(Clone, Copy, Debug)]
pub struct KeyMasked<Mask, KeyMask>(Mask, KeyMask);

impl<T: Held<Kind = Bool>> Keep<T> {
    /// True where this keeps.
    pub fn kept(&self) -> Tensor<Bool, T::Dims, T::Device> {
        self.0.tensor().clone()
    }

    /// True where this hides.
    pub fn hidden(&self) -> Tensor<Bool, T::Dims, T::Device> {
        !self.0.tensor()
    }
}

impl<T: Held<Kind = Bool>> Hide<T> {
    /// True where this keeps.
    pub fn kept(&self) -> Tensor<Bool, T::Dims, T::Device> {
        !self.0.tensor()
    }

    /// True where this hides.
    pub fn hidden(&self) -> Tensor<Bool, T::Dims, T::Device> {
        self.0.tensor().clone()
    }
}

impl<M: Mask> AttentionOptions<M> {
    /// A mask of `(.., Key)` that every head and query shares, such as padding. Its leading axes are the batch's.
    ///
    /// It takes what [`mask`](AttentionOptions::mask) does, and applies as well as that. It is for typed attention.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch: Items, Seq: Positions }
    /// let x = Float::from_vec(vec![1.0, 9.0], (Batch(1), One, Seq(2), One), &Cpu)?;
    /// let padding = Hide(Bool::from_vec(vec![false, true], (Batch(1), Seq(2)), &Cpu)?);
    /// let mixed = scaled_dot_product_attention(&x, &x, &x, AttentionOptions::new().key_mask(&padding));
    /// assert_eq!(mixed.to_vec::<f32>()?, [1.0, 1.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    #[doc(alias = "key_padding_mask")]
    pub fn key_mask<KeyMask>(self, mask: KeyMask) -> AttentionOptions<KeyMasked<M, KeyMask>> {
        self.map_mask(|other| KeyMasked(other, mask))
    }
}

impl<KeyMask> AttentionOptions<KeyMasked<NoMask, KeyMask>> {
    /// A mask besides the key mask.
    pub fn mask<M>(self, mask: M) -> AttentionOptions<KeyMasked<M, KeyMask>> {
        self.map_mask(|KeyMasked(NoMask, keys)| KeyMasked(mask, keys))
    }
}

/// What a mask of the shape `D` wraps, and in what: [`Keep`] or [`Hide`] of `Bool`, or [`Bias`] of `Float`.
#[diagnostic::on_unimplemented(
    message = "this mask of `{D}` is `{Self}`, which does not say what it does to the scores",
    label = "wrap a `Bool` tensor in `Keep` or `Hide`, or a `Float` one in `Bias`"
)]
pub trait MaskKind<D> {
    type Proof;
}
#[diagnostic::do_not_recommend]
impl<Says: Wrapped<Proof = Proof>, D, Proof> MaskKind<D> for Says {
    type Proof = Proof;
}

pub trait Wrapped {
    type Proof;
}

macro_rules! wrapped {
    ($($Says:ty),*) => {$(
        impl Wrapped for $Says {
            type Proof = ();
        }
    )*};
}
wrapped!(Keep<Bool>, Hide<Bool>, Bias<Float>, Absent);

/// As [`MaskKind`], for a mask that chooses.
#[diagnostic::on_unimplemented(
    message = "this mask of `{D}` is `{Self}`, which does not say whether it keeps or hides",
    label = "wrap a `Bool` tensor in `Keep` or `Hide`"
)]
pub trait Chooses<D> {}
#[diagnostic::do_not_recommend]
impl<Says: Polar, D> Chooses<D> for Says {}

pub trait Polar {}
impl Polar for Keep<Bool> {}
impl Polar for Hide<Bool> {}
impl Polar for Absent {}

/// The masks of [`AttentionOptions`], for scores of the shape `Scores` on `Dev`.
pub trait AttentionMask<Scores, Dev> {
    /// A type that exists only if the masks fit.
    type Proof;
    #[doc(hidden)]
    const SEALED: Seal;

    /// Whether there is a mask besides the key mask.
    #[doc(hidden)]
    fn sees_queries(&self) -> bool;

    /// All the masks as one that the core takes, or a panic in the name of `op`.
    #[doc(hidden)]
    #[track_caller]
    fn checked(&self, op: &'static str, scores: Scores) -> Option<DynTensor>;
}

impl<M: Masks<Main = Main, Keys = Keys>, Scores: Copy, Dev, Main, Keys, MainSays, KeysSay, MainLaid, KeysLaid>
    AttentionMask<Scores, Dev> for M
where
    Main: Mask<Says: MaskKind<Main::Dims, Proof = MainSays>>,
    Keys: Mask<Says: MaskKind<Keys::Dims, Proof = KeysSay>>,
    After<MainSays, Main::Dims>: MaskFor<Scores, Laid = MainLaid>,
    After<KeysSay, Keys::Dims>: KeyMaskFor<Scores, Laid = KeysLaid>,
    Dev: SameDevice<Main::Device> + SameDevice<Keys::Device>,
{
    type Proof = After<MainLaid, KeysLaid>;
    const SEALED: Seal = Seal;

    fn sees_queries(&self) -> bool {
        self.masks().0.parts().is_some()
    }

    fn checked(&self, op: &'static str, scores: Scores) -> Option<DynTensor> {
        let (main, keys) = self.masks();
        let (main, keys) = (main.parts(), keys.parts());
        if let Some((dims, ..)) = main {
            dims.check_mask(op, scores);
        }
        if let Some((dims, ..)) = keys {
            dims.check_key_mask(op, scores);
        }
        let [main, keys] = [main.map(|(_, effect, mask)| (effect, mask)), keys.map(|(_, effect, mask)| (effect, mask))];
        or_panic(combined(op, main, keys, <Keys::Dims as KeyMaskFor<Scores>>::SHARED_OVER))
    }
}

/// One mask that is true where a key is seen, or else a bias.
#[track_caller]
fn combined(
    op: &'static str,
    main: Option<(Effect, &DynTensor)>,
    keys: Option<(Effect, &DynTensor)>,
    shared_over: usize,
) -> Result<Option<DynTensor>> {
    let plain = |(effect, mask): (Effect, &DynTensor)| match effect {
        Effect::Hides => mask.bitwise_not(),
        Effect::Keeps | Effect::Adds => Ok(mask.unchanged()),
    };
    let (main, keys) = (main.map(plain).transpose()?, keys.map(plain).transpose()?);
    let keys = keys.as_ref().map(|keys| over_heads_and_queries(keys, shared_over)).transpose()?;
    let (Some(main), Some(keys)) = (&main, &keys) else { return Ok(main.or(keys)) };
    meet_all(op, &[main, keys]);
    let both = match (main.dtype().is_float(), keys.dtype().is_float()) {
        (true, true) => main.add(keys),
        (true, false) => keys.if_else(main, f64::NEG_INFINITY),
        (false, true) => main.if_else(keys, f64::NEG_INFINITY),
        (false, false) => main.bitwise_and(keys),
    };
    both.map(Some)
}

#[track_caller]
fn over_heads_and_queries(key_mask: &DynTensor, axes: usize) -> Result<DynTensor> {
    let over_queries = key_mask.unsqueeze(-2)?;
    if axes > 1 { over_queries.unsqueeze(-2) } else { Ok(over_queries) }
}

/// A [`Keep`] or a [`Hide`] that [`Tensor::masked`] takes, for scores of the shape `Scores` on `Dev`.
pub trait ScoreMask<Scores, Dev>: Mask<Dims: MaskFor<Scores>> {}

impl<M: Mask<Says: Chooses<M::Dims>, Dims: MaskFor<Scores>>, Scores, Dev: SameDevice<M::Device>> ScoreMask<Scores, Dev>
    for M
{
}

/// As [`ScoreMask`], for [`Tensor::key_masked`].
pub trait KeyMask<Scores, Dev>: Mask<Dims: KeyMaskFor<Scores>> {}

impl<M: Mask<Says: Chooses<M::Dims>, Dims: KeyMaskFor<Scores>>, Scores, Dev: SameDevice<M::Device>> KeyMask<Scores, Dev>
    for M
{
}

impl<D: Dims, Dev: Device> Tensor<Float, D, Dev> {
    /// These scores, with `value` wherever `mask` hides. It is for attention of your own.
    ///
    /// The mask is a [`Keep`] or a [`Hide`], a reference to one, or an `Option` of either. Its last axis is that of the
    /// scores or a [twin](crate::Prime) of it, and its others broadcast.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Seq: Positions }
    /// let scores = Float::zeros((Seq(2), Prime(Seq(2))), &Cpu);
    /// let later = Hide(Bool::ones(scores.dims(), &Cpu).triu(1));
    /// let weights = scores.masked(&later, f64::NEG_INFINITY).softmax(Prime(Seq));
    /// assert_eq!(weights.to_vec::<f32>()?, [1.0, 0.0, 0.5, 0.5]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two axes that it matches differ in size.
    #[track_caller]
    pub fn masked<M: ScoreMask<D, Dev>>(&self, mask: M, value: f64) -> Self {
        let Some((dims, effect, mask)) = mask.parts() else { return self.clone() };
        dims.check_mask("masked", self.dims);
        Tensor::wrap(filled(&self.raw, effect, mask, value), self.dims)
    }

    /// As [`Tensor::masked`], for scores of `(.., Head, Query, Key)` and a mask of `(.., Key)`, such as padding.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// dims! { Batch: Items, Head: Items, Seq: Positions }
    /// let scores = Float::ones((Batch(2), Head(1), Seq(2), Prime(Seq(2))), &Cpu);
    /// let words = Keep(Bool::from_vec(vec![true, true, true, false], (Batch(2), Seq(2)), &Cpu)?);
    /// assert_eq!(scores.key_masked(&words, 0.0).to_vec::<f32>()?, [1.0, 1.0, 1.0, 1.0, 1.0, 0.0, 1.0, 0.0]);
    /// # Ok::<(), dimwise::Error>(())
    /// ```
    ///
    /// # Panics
    /// If two axes that it matches differ in size.
    #[track_caller]
    pub fn key_masked<M: KeyMask<D, Dev>>(&self, mask: M, value: f64) -> Self {
        let Some((dims, effect, mask)) = mask.parts() else { return self.clone() };
        dims.check_key_mask("key_masked", self.dims);
        let mask = or_panic(over_heads_and_queries(mask, <M::Dims as KeyMaskFor<D>>::SHARED_OVER));
        Tensor::wrap(filled(&self.raw, effect, &mask, value), self.dims)
    }
}

#[track_caller]
fn filled(scores: &DynTensor, effect: Effect, mask: &DynTensor, value: f64) -> Result<DynTensor> {
    if effect == Effect::Hides { mask.if_else(value, scores) } else { mask.if_else(scores, value) }
}

mod plumbing {
    use super::{Absent, Anywhere, Bias, Device, Dims, DynTensor, Hide, Keep, KeyMasked, Kind, NoMask, Tensor};

    #[derive(Clone, Copy, PartialEq)]
    pub enum Effect {
        Keeps,
        Hides,
        Adds,
    }

    /// A tensor, or a reference to one.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a tensor",
        label = "a mask wraps a tensor, or borrows one"
    )]
    pub trait Held {
        type Kind: Kind;
        type Dims: Dims;
        type Device: Device;
        fn tensor(&self) -> &Tensor<Self::Kind, Self::Dims, Self::Device>;
    }

    #[diagnostic::do_not_recommend]
    impl<K: Kind, D: Dims, Dev: Device> Held for Tensor<K, D, Dev> {
        type Kind = K;
        type Dims = D;
        type Device = Dev;
        fn tensor(&self) -> &Self {
            self
        }
    }

    #[diagnostic::do_not_recommend]
    impl<T: Held> Held for &T {
        type Kind = T::Kind;
        type Dims = T::Dims;
        type Device = T::Device;
        fn tensor(&self) -> &Tensor<T::Kind, T::Dims, T::Device> {
            T::tensor(self)
        }
    }

    /// Whatever may be meant as a mask. A bare tensor is one, so that the rule which refuses it can say why.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a mask",
        label = "expected a tensor in `Keep`, `Hide` or `Bias`, a reference to that, or an `Option`"
    )]
    pub trait Mask {
        type Says;
        type Dims: Copy;
        type Device;
        fn parts(&self) -> Option<(Self::Dims, Effect, &DynTensor)>;
    }

    macro_rules! masks {
        ($([$($generics:tt)*] $Mask:ty: $Says:ty, $Dims:ty, $Device:ty, |$mask:ident| $parts:expr;)*) => {$(
            #[diagnostic::do_not_recommend]
            impl<$($generics)*> Mask for $Mask {
                type Says = $Says;
                type Dims = $Dims;
                type Device = $Device;
                fn parts(&self) -> Option<($Dims, Effect, &DynTensor)> {
                    let $mask = self;
                    $parts
                }
            }
        )*};
    }

    masks! {
        [] NoMask: Absent, Absent, Anywhere, |_mask| None;
        [T: Held] Keep<T>: Keep<T::Kind>, T::Dims, T::Device, |mask| with(Effect::Keeps, &mask.0);
        [T: Held] Hide<T>: Hide<T::Kind>, T::Dims, T::Device, |mask| with(Effect::Hides, &mask.0);
        [T: Held] Bias<T>: Bias<T::Kind>, T::Dims, T::Device, |mask| with(Effect::Adds, &mask.0);
        [K: Kind, D: Dims, Dev: Device] Tensor<K, D, Dev>: K, D, Dev, |_mask| unreachable!("a rule refuses it");
        [M: Mask] &M: M::Says, M::Dims, M::Device, |mask| M::parts(mask);
        [M: Mask] Option<M>: M::Says, M::Dims, M::Device, |mask| mask.as_ref()?.parts();
    }

    fn with<T: Held>(effect: Effect, held: &T) -> Option<(T::Dims, Effect, &DynTensor)> {
        Some((held.tensor().dims, effect, &held.tensor().raw))
    }

    /// A mask and a key mask.
    #[diagnostic::on_unimplemented(
        message = "`{Self}` is not a mask",
        label = "expected a tensor in `Keep`, `Hide` or `Bias`, a reference to that, or an `Option`"
    )]
    pub trait Masks {
        type Main;
        type Keys;
        fn masks(&self) -> (&Self::Main, &Self::Keys);
    }

    #[diagnostic::do_not_recommend]
    impl<M: Mask> Masks for M {
        type Main = M;
        type Keys = NoMask;
        fn masks(&self) -> (&M, &NoMask) {
            (self, &NoMask)
        }
    }

    #[diagnostic::do_not_recommend]
    impl<M: Masks> Masks for crate::raw::WithDropout<M> {
        type Main = M::Main;
        type Keys = M::Keys;
        fn masks(&self) -> (&M::Main, &M::Keys) {
            self.0.masks()
        }
    }

    #[diagnostic::do_not_recommend]
    impl<Main, Keys> Masks for KeyMasked<Main, Keys> {
        type Main = Main;
        type Keys = Keys;
        fn masks(&self) -> (&Main, &Keys) {
            (&self.0, &self.1)
        }
    }
}
