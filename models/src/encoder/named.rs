//! A member whose name depends on the checkpoint.

use dimwise::nn::{Member, MemberMut, Members};
use dimwise::prelude::*;
use std::ops::{Deref, DerefMut};

/// Lists a module under a name that is chosen at run time, as transformers has one for each family.
#[derive(Clone, Debug)]
pub(crate) struct Named<M>(pub &'static str, pub M);

impl<M: Module> Module for Named<M> {
    fn list<'a>(&'a self, members: &mut Members<Member<'a>>) {
        members.under(self.0, |members| self.1.list(members));
    }

    fn list_mut<'a>(&'a mut self, members: &mut Members<MemberMut<'a>>) {
        members.under(self.0, |members| self.1.list_mut(members));
    }
}

impl<M: ToDevice> ToDevice for Named<M> {
    type On<To: Device> = Named<M::On<To>>;

    fn to<To: Device>(&self, device: &To) -> Self::On<To> {
        Named(self.0, self.1.to(device))
    }
}

impl<M> Deref for Named<M> {
    type Target = M;

    fn deref(&self) -> &M {
        &self.1
    }
}

impl<M> DerefMut for Named<M> {
    fn deref_mut(&mut self) -> &mut M {
        &mut self.1
    }
}
