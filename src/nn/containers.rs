//! Standard containers of modules are modules. Items are named by position or key.

use super::{Member, MemberMut, Members, Module, ToDevice};
use crate::Device;
use std::{collections::BTreeMap, fmt::Display};

macro_rules! containers {
    ($([$($generics:tt)*] $container:ty: |$this:ident| $items:expr, $items_mut:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<M: Module, $($generics)*> Module for $container {
            fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
                let $this = self;
                $items.for_each(|(name, item)| members.under(name, |members| M::list(item, members)));
            }

            fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
                let $this = self;
                $items_mut.for_each(|(name, item)| members.under(name, |members| M::list_mut(item, members)));
            }
        }
    )*};
}

containers! {
    [] Vec<M>: |items| items.iter().enumerate(), items.iter_mut().enumerate();
    [const N: usize] [M; N]: |items| items.iter().enumerate(), items.iter_mut().enumerate();
    [] Option<M>: |item| item.iter().map(|item| ("", item)), item.iter_mut().map(|item| ("", item));
    [Key: Display] BTreeMap<Key, M>: |items| items.iter(), items.iter_mut();
}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<M: Module + ?Sized> Module for $pointer {
            fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
                M::list(self, members);
            }

            fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
                M::list_mut(self, members);
            }
        }
    )*};
}

pointers!(Box<M>, &mut M);

/// The module with nothing in it.
#[diagnostic::do_not_recommend]
impl Module for () {
    fn list<'a>(&'a self, _: &mut Members<Member<'a>>) {}

    fn list_mut<'a>(&'a mut self, _: &mut Members<MemberMut<'a>>) {}
}

macro_rules! tuples {
    ($(($($item:ident $position:tt),*))*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($item: Module),*> Module for ($($item,)*) {
            fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
                $(members.under($position, |members| self.$position.list(members));)*
            }

            fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
                $(members.under($position, |members| self.$position.list_mut(members));)*
            }
        }

        impl<$($item: ToDevice),*> ToDevice for ($($item,)*) {
            type On<To: Device> = ($($item::On<To>,)*);

            fn to<To: Device>(&self, device: &To) -> Self::On<To> {
                ($(self.$position.to(device),)*)
            }
        }
    )*};
}

tuples! { (A 0, B 1) (A 0, B 1, C 2) (A 0, B 1, C 2, D 3) }

macro_rules! moves {
    ($([$($generics:tt)*] $container:ty => $moved:ty: |$this:ident, $device:ident| $body:expr;)*) => {$(
        impl<M: ToDevice, $($generics)*> ToDevice for $container {
            type On<To: Device> = $moved;

            fn to<To: Device>(&self, $device: &To) -> $moved {
                let $this = self;
                $body
            }
        }
    )*};
}

moves! {
    [] Vec<M> => Vec<M::On<To>>: |items, device| items.iter().map(|item| item.to(device)).collect();
    [const N: usize] [M; N] => [M::On<To>; N]: |items, device| items.each_ref().map(|item| item.to(device));
    [] Option<M> => Option<M::On<To>>: |item, device| item.as_ref().map(|item| item.to(device));
    [] Box<M> => Box<M::On<To>>: |item, device| Box::new(M::to(item, device));
    [Key: Clone + Ord] BTreeMap<Key, M> => BTreeMap<Key, M::On<To>>:
        |items, device| items.iter().map(|(key, item)| (key.clone(), item.to(device))).collect();
}
