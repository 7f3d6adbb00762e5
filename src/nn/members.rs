//! What a module is made of, listed by name.

use super::{AnyBuffer, AnyParam, AnyWeight, Generator, LoraOptions, Mode, WeightForm, lora::LayerMut};
use std::fmt::{Display, Write};

/// A part of a module that has no parts of its own.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Member<'a> {
    /// A [`Param`](super::Param).
    // Not `Param`: rustc prints the whole path of a type whose name is not unique.
    Parameter(&'a dyn AnyParam),
    /// The weight of a [`Linear`](super::Linear), or any other that is quantized.
    Weight(&'a dyn AnyWeight),
    /// The weight of an [`Embedding`](super::Embedding).
    Table(&'a dyn AnyWeight),
    /// A [`Buffer`](super::Buffer).
    Buffer(&'a dyn AnyBuffer),
    /// A [`Generator`].
    Generator(&'a Generator),
    /// A whole [`Linear`](super::Linear), with the settings of its adapter if it has one.
    Layer(Option<LoraOptions>),
}

/// As [`Member`], for changing it.
#[derive(Debug)]
#[non_exhaustive]
pub enum MemberMut<'a> {
    /// A [`Param`](super::Param).
    Parameter(&'a mut dyn AnyParam),
    /// The weight of a [`Linear`](super::Linear), or any other that is quantized.
    Weight(&'a mut dyn AnyWeight),
    /// The weight of an [`Embedding`](super::Embedding).
    Table(&'a mut dyn AnyWeight),
    /// A [`Buffer`](super::Buffer).
    Buffer(&'a mut dyn AnyBuffer),
    /// A [`Mode`].
    Mode(&'a mut Mode),
    /// The weight of a [`Linear`](super::Linear) and its place for an adapter, together.
    Layer(LayerMut<'a>),
}

impl<'a> Member<'a> {
    pub(super) fn into_param(self) -> Option<&'a dyn AnyParam> {
        match self {
            Member::Parameter(param) => Some(param),
            Member::Weight(weight) | Member::Table(weight) => match weight.form() {
                WeightForm::Float(param) => Some(param),
                WeightForm::Quantized(_) => None,
            },
            Member::Buffer(_) | Member::Generator(_) | Member::Layer(_) => None,
        }
    }
}

impl<'a> MemberMut<'a> {
    pub(super) fn into_param(self) -> Option<&'a mut dyn AnyParam> {
        match self {
            MemberMut::Parameter(param) => Some(param),
            MemberMut::Weight(weight) | MemberMut::Table(weight) => weight.as_param_mut(),
            MemberMut::Layer(layer) => layer.weight.as_param_mut(),
            MemberMut::Buffer(_) | MemberMut::Mode(_) => None,
        }
    }
}

/// Collects a module's members under dotted names, such as `blocks.0.norm.weight`.
///
/// `#[derive(Module)]` fills it. Only a container of your own needs to:
///
/// ```
/// # use dimwise::{nn::{Member, MemberMut, Members, Param}, prelude::*};
/// struct Shelf(Vec<(char, Param<()>)>);
///
/// impl Module for Shelf {
///     fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
///         self.0.iter().for_each(|(key, param)| members.under(key, |members| param.list(members)));
///     }
///     fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
///         self.0.iter_mut().for_each(|(key, param)| members.under(key, |members| param.list_mut(members)));
///     }
/// }
///
/// assert_eq!(Shelf(vec![('a', Param::new(Float::ones((), &Cpu)))]).parameters()[0].0, "a");
/// ```
#[derive(Debug)]
pub struct Members<M> {
    path: String,
    found: Vec<(String, M)>,
    /// Whether a `Linear` is to list itself as a `Layer`, in place of its weight and its adapter.
    pub(super) wants_layers: bool,
}

impl<M> Members<M> {
    /// Puts `name` after the names so far, for whatever `list` adds. An empty name adds no level.
    pub fn under(&mut self, name: impl Display, list: impl FnOnce(&mut Self)) {
        let outer = self.path.len();
        let separator = if outer == 0 { "" } else { "." };
        write!(self.path, "{separator}{name}").expect("a name can be written to a string");
        if self.path.len() == outer + separator.len() {
            self.path.truncate(outer);
        }
        list(self);
        self.path.truncate(outer);
    }

    pub(super) fn push(&mut self, member: M) {
        self.found.push((self.path.clone(), member));
    }

    pub(super) fn collect(list: impl FnOnce(&mut Self)) -> Vec<(String, M)> {
        let mut members = Members { path: String::new(), found: Vec::new(), wants_layers: false };
        list(&mut members);
        members.found
    }

    pub(super) fn collect_layers(list: impl FnOnce(&mut Self)) -> Vec<(String, M)> {
        Members::collect(|members| {
            members.wants_layers = true;
            list(members);
        })
    }
}
