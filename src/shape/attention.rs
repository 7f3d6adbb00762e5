//! How the queries, keys, values and masks of attention fit together.

use super::gate::{After, Equals, InOrder};
use super::logic::{No, Yes};
use super::role::{Declaration, Role};
use super::{Axes, BroadcastsTo, Dim, Dims, Seal, With, matching};
use std::any::TypeId;

/// The shape of queries that can attend to keys of the shape `K` with values of the shape `V`.
///
/// The three are `(.., Head, Query, Feature)`, `(.., KvHead, Key, Feature)` and `(.., KvHead, Key, Out)`, where `Query`
/// and `Key` are [`Positions`](super::Positions). All three may lack the heads.
pub trait Attends<K, V>: Dims {
    #[doc(hidden)]
    const SEALED: Seal;
    /// `(.., Head, Query, Key)`.
    type Scores: Dims;
    /// `(.., Head, Query, Out)`.
    type Mixed: Dims;

    /// Whether this is self-attention of several positions that are declared as `Causal`.
    #[doc(hidden)]
    fn must_not_look_ahead(self) -> bool;

    /// Both shapes, or a panic in the name of `op`.
    #[doc(hidden)]
    #[track_caller]
    fn attend(self, op: &'static str, keys: K, values: V) -> (Self::Scores, Self::Mixed);
}

impl<Q, K: Copy, V, Key: Dim, Out: Dim, QueriesFit, KeysFit, Proof> Attends<K, V> for Q
where
    Q: Dims + Queries<Proof = QueriesFit>,
    After<QueriesFit, K>: KeysFor<Q, Key = Key, Proof = KeysFit>,
    After<KeysFit, V>: ValuesFor<K, Out = Out, Proof = Proof>,
{
    const SEALED: Seal = Seal;
    type Scores = With<After<Proof, Q>, Key>;
    type Mixed = With<After<Proof, Q>, Out>;

    fn must_not_look_ahead(self) -> bool {
        Key::Role::DECLARED == Some(Declaration::Causal) && self.has_several_of::<Key>()
    }

    fn attend(self, op: &'static str, keys: K, values: V) -> (Self::Scores, Self::Mixed) {
        (self.lead().push(keys.check_keys(op, self)), self.lead().push(values.check_values(op, keys)))
    }
}

#[diagnostic::on_unimplemented(
    message = "attention takes positions as the second to last axis, but the queries are `{Self}`",
    label = "expected `(.., Head, Seq, HeadDim)`, with an axis declared as in `Seq: Positions`"
)]
pub trait Queries: Axes {
    type Proof;
    /// Whether there are several positions, and they are `Key` or a twin of it.
    fn has_several_of<Key: Dim>(self) -> bool;
}

#[diagnostic::do_not_recommend]
impl<Q: Axes<Lead: Axes<Last = Seq>>, Seq: Dim + InOrder<Proof = Proof>, Proof> Queries for Q {
    type Proof = Proof;
    fn has_several_of<Key: Dim>(self) -> bool {
        TypeId::of::<Seq::Base>() == TypeId::of::<Key::Base>() && self.lead().last().size() > 1
    }
}

#[diagnostic::on_unimplemented(
    message = "the keys `{Self}` do not fit the queries `{Q}`",
    label = "keys have the queries' batch axes, then heads, then `Positions`, then the queries' features"
)]
pub trait KeysFor<Q> {
    type Key;
    type Proof;
    #[track_caller]
    fn check_keys(self, op: &'static str, queries: Q) -> Self::Key;
}

#[diagnostic::do_not_recommend]
impl<
    K,
    Q,
    Key: InOrder<Proof = Ordered>,
    Lead: Dims,
    QueryLead: Dims,
    Feature: Dim,
    QueryFeature,
    Ordered,
    Shared,
    Proof,
> KeysFor<Q> for K
where
    K: Axes<Last = Feature, Lead: Axes<Last = Key, Lead = Lead>>,
    Q: Axes<Last = QueryFeature, Lead: Axes<Lead = QueryLead>>,
    After<Ordered, After<QueryLead, Lead>>: SameBatch<QueryLead, Proof = Shared>,
    After<Shared, Feature>: Equals<QueryFeature, Proof = Proof>,
{
    type Key = Key;
    type Proof = Proof;

    fn check_keys(self, op: &'static str, queries: Q) -> Key {
        matching::same_axis(op, (Feature::equal(queries.last()), self.last()), (queries, self));
        SameBatch::<QueryLead>::check_batch(self.lead().lead(), op, queries.lead().lead(), (queries, self));
        self.lead().last()
    }
}

/// Axes that are the same but for the last, which is the heads. There may be none.
pub trait SameBatch<Other> {
    type Proof;
    #[track_caller]
    fn check_batch(self, op: &'static str, other: Other, shapes: (impl Dims, impl Dims));
}

impl SameBatch<()> for () {
    type Proof = ();
    fn check_batch(self, _: &'static str, (): (), _: (impl Dims, impl Dims)) {}
}

impl<D: Axes<Lead = Batch>, Other: Axes<Lead = Lead>, Batch, Lead, Proof> SameBatch<Other> for D
where
    Batch: Dims + Equals<Lead, Proof = Proof>,
{
    type Proof = Proof;

    fn check_batch(self, op: &'static str, other: Other, shapes: (impl Dims, impl Dims)) {
        matching::same_axes(op, (Batch::equal(other.lead()), self.lead()), shapes);
        // A lone axis may be a batch, whose items must not be shared as heads are.
        if D::RANK == 1 && D::Last::SPEC.has_name() && D::Last::SPEC == Other::Last::SPEC {
            matching::same_parts(op, (other, self), shapes);
        }
    }
}

#[diagnostic::on_unimplemented(
    message = "the values `{Self}` do not fit the keys `{K}`",
    label = "only their last axes may differ. The order is queries, keys, values"
)]
pub trait ValuesFor<K> {
    type Out;
    type Proof;
    #[track_caller]
    fn check_values(self, op: &'static str, keys: K) -> Self::Out;
}

#[diagnostic::do_not_recommend]
impl<V: Axes<Last = Out, Lead = Lead>, Out, K: Axes<Lead = KeyLead>, Lead, KeyLead, Proof> ValuesFor<K> for V
where
    Lead: Dims + Equals<KeyLead, Proof = Proof>,
{
    type Out = Out;
    type Proof = Proof;

    fn check_values(self, op: &'static str, keys: K) -> Out {
        matching::same_axes(op, (Lead::equal(keys.lead()), self.lead()), (keys, self));
        self.last()
    }
}

/// Stands for the shape of a mask that was not given.
#[derive(Clone, Copy)]
pub struct Absent;

/// The shape of a mask for `Scores`. Its last axis is the keys' or a twin of it, and the others broadcast.
#[diagnostic::on_unimplemented(
    message = "a mask of `{Self}` does not fit the scores `{Scores}`",
    label = "its last axis must be the keys', and the others broadcast. Padding is a key mask"
)]
pub trait MaskFor<Scores>: Copy {
    /// A type that exists only if the rule holds.
    #[doc(hidden)]
    type Laid;
    #[doc(hidden)]
    const SEALED: Seal;

    /// Panics in the name of `op` unless the sizes fit too.
    #[doc(hidden)]
    #[track_caller]
    fn check_mask(self, op: &'static str, scores: Scores);
}

#[diagnostic::do_not_recommend]
impl<Scores> MaskFor<Scores> for Absent {
    type Laid = ();
    const SEALED: Seal = Seal;
    fn check_mask(self, _: &'static str, _: Scores) {}
}

#[diagnostic::do_not_recommend]
impl<D, Scores, Lead: Dims, Key: Dim<Base = Base>, Base, Proof, Laid> MaskFor<Scores> for D
where
    D: Axes<Last: Dim<Base: Equals<Base, Proof = Proof>>, Lead = Lead>,
    Scores: Axes<Last = Key>,
    After<Proof, Lead::Push<Key>>: BroadcastsTo<Scores, Stretched = Laid>,
{
    type Laid = Laid;
    const SEALED: Seal = Seal;

    fn check_mask(self, op: &'static str, scores: Scores) {
        matching::same_parts(op, ((scores.last(),), (self.last(),)), (scores, self));
        matching::broadcast_to(op, scores, self.lead().push(scores.last()));
    }
}

/// The shape `(.., Key)` of a mask that all the heads and queries of the `Scores` `(.., Head, Query, Key)` share.
///
/// If it has every axis but the queries', the scores are taken to have no heads.
#[diagnostic::on_unimplemented(
    message = "a key mask of `{Self}` does not fit the scores `{Scores}`",
    label = "it must have the batch axes before the heads, and then the keys' axis"
)]
pub trait KeyMaskFor<Scores>: Copy {
    /// A type that exists only if the rule holds.
    #[doc(hidden)]
    type Laid;
    #[doc(hidden)]
    const SEALED: Seal;
    /// How many axes of the scores lie between the batch and the keys.
    #[doc(hidden)]
    const SHARED_OVER: usize;

    /// Panics in the name of `op` unless the sizes fit too.
    #[doc(hidden)]
    #[track_caller]
    fn check_key_mask(self, op: &'static str, scores: Scores);
}

#[diagnostic::do_not_recommend]
impl<Scores> KeyMaskFor<Scores> for Absent {
    type Laid = ();
    const SEALED: Seal = Seal;
    const SHARED_OVER: usize = 0;
    fn check_key_mask(self, _: &'static str, _: Scores) {}
}

#[diagnostic::do_not_recommend]
impl<D, Scores, Own, Batch, Outer, Headless, Shared: Dims, Key: Dim, Laid> KeyMaskFor<Scores> for D
where
    D: Axes<Lead = Own> + MaskFor<Shared::Push<Key>, Laid = Laid>,
    Scores: Axes<Last = Key, Lead: Axes<Lead = Outer>>,
    Outer: Axes<Lead = Batch>,
    Batch: Fewer<Own, Answer = Headless>,
    Headless: BatchOf<Outer, Batch = Shared>,
{
    type Laid = Laid;
    const SEALED: Seal = Seal;
    const SHARED_OVER: usize = Scores::RANK - Shared::RANK - 1;

    fn check_key_mask(self, op: &'static str, scores: Scores) {
        self.check_mask(op, Headless::batch(scores.lead().lead()).push(scores.last()));
    }
}

/// Whether a shape has fewer axes than `Other`.
pub trait Fewer<Other> {
    type Answer;
}

impl<Other: Dims> Fewer<Other> for () {
    type Answer = Other::HasAxes;
}

impl<D: Axes> Fewer<()> for D {
    type Answer = No;
}

impl<D: Axes<Lead: Fewer<Other::Lead, Answer = Answer>>, Other: Axes, Answer> Fewer<Other> for D {
    type Answer = Answer;
}

/// The batch axes among those before the queries. `Self` is whether none of them is the heads.
pub trait BatchOf<Outer> {
    type Batch;
    fn batch(outer: Outer) -> Self::Batch;
}

impl<Outer> BatchOf<Outer> for Yes {
    type Batch = Outer;
    fn batch(outer: Outer) -> Outer {
        outer
    }
}

impl<Outer: Axes> BatchOf<Outer> for No {
    type Batch = Outer::Lead;
    fn batch(outer: Outer) -> Outer::Lead {
        outer.lead()
    }
}
