//! Rewriting a file's keys into the names that a module has.

use super::callback::Order;
use super::pattern::{OptionalPrefixes, filled, numbered};
use super::recipe::Recipe;
use crate::io::Weights;
use crate::io::error::{Cause, explained, quoted, require};
use crate::sorting::{inserted, sort_by_number};
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

#[derive(Clone, Debug)]
pub(super) enum Rule {
    Rename { from: String, to: String },
    Transpose(String),
    Reorder(String, Order),
    Split { from: String, parts: Vec<String>, axis: isize },
    Unstack { from: String, items: String },
    Concat { parts: Vec<String>, to: String, axis: isize },
    Stack { items: String, to: String },
}

/// A tensor that the file can give, under the name that the rules have left it so far.
pub(super) struct Offer {
    pub name: String,
    pub recipe: Rc<Recipe>,
}

impl Offer {
    fn new(name: impl Into<String>, recipe: Recipe) -> Offer {
        Offer { name: name.into(), recipe: Rc::new(recipe) }
    }
}

impl Rule {
    /// The patterns that it reads, and those that it writes.
    fn sides(&self) -> (&[String], &[String]) {
        use std::slice::from_ref as one;
        match self {
            Rule::Transpose(pattern) | Rule::Reorder(pattern, _) => (one(pattern), one(pattern)),
            Rule::Rename { from, to } | Rule::Unstack { from, items: to } | Rule::Stack { items: from, to } => {
                (one(from), one(to))
            }
            Rule::Split { from, parts, .. } => (one(from), parts),
            Rule::Concat { parts, to, .. } => (parts, one(to)),
        }
    }

    pub fn check(&self) -> Result<(), Cause> {
        let (from, to) = self.sides();
        require!(!from.is_empty() && !to.is_empty(), "`split` and `concat` need at least one part");
        if let Rule::Stack { items, .. } | Rule::Unstack { items, .. } = self {
            require!(items.matches('#').count() == 1, "the pattern {} must have one `#`", quoted(items));
        }
        let stars = |pattern: &str| pattern.matches('*').count();
        for other in from.iter().chain(to) {
            let (first, second) = (quoted(&from[0]), quoted(other));
            require!(stars(other) == stars(&from[0]), "the patterns {first} and {second} must have as many `*`");
        }
        Ok(())
    }

    /// Its pattern and what it does, if weights that it missed would fit all the same.
    pub fn unseen_if_missed(&self) -> Option<(&str, &'static str)> {
        match self {
            Rule::Transpose(pattern) => Some((pattern, "transposed")),
            Rule::Reorder(pattern, _) => Some((pattern, "reordered")),
            _ => None,
        }
    }

    /// A name that this rule would turn into `name`.
    pub fn undone(&self, name: &str, prefixes: &OptionalPrefixes) -> Option<String> {
        let (from, to) = self.sides();
        let capture = |pattern: &String| match self {
            Rule::Unstack { .. } => Some(prefixes.capture_numbered(pattern, name)?.0),
            _ => prefixes.capture(pattern, name),
        };
        let first = if let Rule::Stack { items, .. } = self { &numbered(items, 0) } else { &from[0] };
        Some(filled(first, &to.iter().find_map(capture)?))
    }
}

/// Applies rules to the keys of one file, for one module.
pub(super) struct Rewriter<'a> {
    pub weights: &'a Weights,
    pub prefixes: &'a OptionalPrefixes,
    /// The shape of each member, by its key less any optional prefix.
    pub shapes: BTreeMap<&'a str, &'a [usize]>,
}

impl Rewriter<'_> {
    /// Each tensor under its own key. Quantized weights count as one.
    pub fn stored(&self) -> Vec<Offer> {
        let quantized = || self.weights.quantized_names();
        let parts: BTreeSet<String> = inserted(quantized().flat_map(|name| self.weights.part_keys(name)));
        let plain = self.weights.names().filter(|&key| !parts.contains(key));
        let plain = plain.map(|key| Offer::new(key, Recipe::Stored(key.to_owned())));
        quantized().map(|key| Offer::new(key, Recipe::Quantized(key.to_owned()))).chain(plain).collect()
    }

    pub fn applied(&self, rule: &Rule, offers: Vec<Offer>) -> Result<Vec<Offer>, Cause> {
        match rule {
            Rule::Rename { from, to } => {
                self.each(from, offers, &|offer, stars| Ok(vec![Offer { name: filled(to, stars), ..offer }]))
            }
            Rule::Transpose(pattern) => self
                .each(pattern, offers, &|offer, _| Ok(vec![Offer::new(offer.name, Recipe::Transposed(offer.recipe))])),
            Rule::Reorder(pattern, order) => self.each(pattern, offers, &|offer, _| {
                Ok(vec![Offer::new(offer.name, Recipe::Reordered(offer.recipe, order.clone()))])
            }),
            Rule::Split { from, parts, axis } => self.each(from, offers, &|offer, stars| {
                Ok(self.split(&offer, parts.iter().map(|part| filled(part, stars)).collect(), *axis))
            }),
            Rule::Unstack { from, items } => {
                self.each(from, offers, &|offer, stars| self.unstack(&offer, items, stars))
            }
            Rule::Concat { parts, to, axis } => {
                let place = |name: &str| {
                    parts.iter().enumerate().find_map(|(index, part)| Some((self.prefixes.capture(part, name)?, index)))
                };
                let join =
                    Join { to, axis: Some(*axis), count: Some(parts.len()), part: &|index| parts[index].clone() };
                Ok(self.joined(offers, &place, &join))
            }
            Rule::Stack { items, to } => {
                let join = Join { to, axis: None, count: None, part: &|index| numbered(items, index) };
                Ok(self.joined(offers, &|name| self.prefixes.capture_numbered(items, name), &join))
            }
        }
    }

    /// Replaces each offer like `pattern` with what `change` makes of it and of the text of the stars.
    fn each(&self, pattern: &str, offers: Vec<Offer>, change: &Change) -> Result<Vec<Offer>, Cause> {
        let mut changed = Vec::new();
        for offer in offers {
            match self.prefixes.capture(pattern, &offer.name) {
                Some(stars) => changed.extend(change(offer, &stars)?),
                None => changed.push(offer),
            }
        }
        Ok(changed)
    }

    fn split(&self, offer: &Offer, names: Vec<String>, axis: isize) -> Vec<Offer> {
        let shape = |name: &String| self.shapes.get(self.prefixes.stripped(name)).map(|shape| shape.to_vec());
        let shapes: Rc<[_]> = names.iter().map(shape).collect();
        let part = |index| Recipe::Part { whole: offer.recipe.clone(), axis, index, shapes: shapes.clone() };
        names.into_iter().enumerate().map(|(index, name)| Offer::new(name, part(index))).collect()
    }

    fn unstack(&self, offer: &Offer, items: &str, stars: &[String]) -> Result<Vec<Offer>, Cause> {
        let context = format!("{} cannot be unstacked", offer.recipe.label(&offer.name));
        let whole = offer.recipe.blank(self.weights).map_err(|cause| explained(&context, cause))?;
        let (count, members) = (whole.shape().first().copied().unwrap_or(0), self.shapes.len());
        require!((1..=members).contains(&count), "{context}: it has {count} items, and the module {members} members");
        let item = |index| Recipe::Item { whole: offer.recipe.clone(), index };
        Ok((0..count).map(|index| Offer::new(filled(&numbered(items, index), stars), item(index))).collect())
    }

    /// Gathers the offers to which `place` gives the text of some stars and a position.
    fn joined(&self, offers: Vec<Offer>, place: &Place, join: &Join) -> Vec<Offer> {
        let (mut others, mut groups) = (Vec::new(), BTreeMap::<_, (_, Vec<_>)>::new());
        for offer in offers {
            let Some((stars, index)) = place(&offer.name) else {
                others.push(offer);
                continue;
            };
            let group = self.prefixes.stripped(&filled(join.to, &stars)).to_owned();
            groups.entry(group).or_insert((stars, Vec::new())).1.push((index, offer.recipe));
        }
        others.extend(groups.into_values().map(|(stars, parts)| join.of(&stars, parts)));
        others
    }
}

type Change<'a> = dyn Fn(Offer, &[String]) -> Result<Vec<Offer>, Cause> + 'a;
type Place<'a> = dyn Fn(&str) -> Option<(Vec<String>, usize)> + 'a;

/// What `concat` and `stack` share.
struct Join<'a> {
    to: &'a str,
    axis: Option<isize>,
    count: Option<usize>,
    /// The pattern of the part at a position.
    part: &'a dyn Fn(usize) -> String,
}

impl Join<'_> {
    fn of(&self, stars: &[String], mut parts: Vec<(usize, Rc<Recipe>)>) -> Offer {
        sort_by_number(&mut parts, |(index, _)| *index as u64);
        let name = |index| quoted(&filled(&(self.part)(index), stars));
        let twice = parts.windows(2).find(|pair| pair[0].0 == pair[1].0).map(|pair| {
            let [first, second] = [0, 1].map(|side| quoted(pair[side].1.keys()[0]));
            format!("{first} and {second} both stand for its part {}", name(pair[0].0))
        });
        let is_absent = |&index: &usize| parts.get(index).is_none_or(|(found, _)| *found != index);
        let absent = (0..self.count.unwrap_or(parts.len())).find(is_absent);
        let flaw = twice.or(absent.map(|index| format!("its part {} is missing", name(index))));
        let parts = parts.into_iter().map(|(_, recipe)| recipe).collect();
        Offer::new(filled(self.to, stars), Recipe::Joined { parts, axis: self.axis, flaw })
    }
}
