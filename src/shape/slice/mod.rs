//! Typed slices: what [`s!`](crate::s) makes, and the shape that it leaves.

pub(crate) mod entry;
mod rule;

pub use rule::{FitsSlice, Sliced, Slices};

use crate::base::SliceEntry;
use entry::Entries;
use std::{fmt, marker::PhantomData, ops::Deref};

/// Describes a slice, with NumPy's meaning: `x.slice(s![.., 1..-1;2, None])`.
///
/// | entry | takes | the axis |
/// |---|---|---|
/// | `..` | everything | stays |
/// | `i` | one position | is dropped |
/// | `a..b`, `a..=b`, `a..`, `..b` | a range | is resized |
/// | `a..b;step` | every `step`th position from `a`, backwards if `step` is negative | is resized |
/// | `None` | nothing | is new, and is [`One`](crate::One) |
/// | `...` | the axes that the other entries leave | stay |
///
/// Missing entries at the end mean `..`. A position is an integer of any type, and counts from the end if it is
/// negative; `-n` works even where `n` is a `usize`. An entry may also be a variable that holds a range.
///
/// A resized axis that is sized at run time keeps its name, and its ranges are clamped. A fixed axis becomes
/// `Const<N>` if the range is made of literals and `const { .. }` blocks, which must then lie within the axis, and
/// `Dyn` otherwise.
///
/// ```
/// # use dimwise::prelude::*;
/// dims! { Seq, HeadDim = 4 }
/// let x = Int::from_vec((0..12).collect(), (Seq(3), HeadDim), &Cpu)?;
///
/// let odd: Tensor<Int, (Seq, Const<2>)> = x.slice(s![1.., 1..;2]);
/// assert_eq!(odd.to_vec::<i64>()?, [5, 7, 9, 11]);
///
/// let count: usize = 3;
/// let tail: Tensor<Int, (One, Dyn)> = x.slice(s![-1, None, -count..]);
/// assert_eq!(tail.to_vec::<i64>()?, [9, 10, 11]);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[macro_export]
macro_rules! s {
    ($($entries:tt)*) => {
        $crate::__private::slice!($crate; $($entries)*)
    };
}

/// What [`s!`](crate::s) makes. It derefs to the entries that a `DynTensor` takes.
///
/// `Rule` says what becomes of each axis, `AXES` is how many axes the entries take, and `LEN` how many there are.
#[must_use]
pub struct Slice<Rule, const AXES: usize, const LEN: usize> {
    entries: [SliceEntry; LEN],
    rule: PhantomData<Rule>,
}

impl<Rule: Entries, const AXES: usize, const LEN: usize> Slice<Rule, AXES, LEN> {
    #[doc(hidden)]
    pub fn new(rule: Rule) -> Self {
        let mut entries = [SliceEntry::Ellipsis; LEN];
        rule.write(&mut entries);
        Slice { entries, rule: PhantomData }
    }
}

impl<Rule, const AXES: usize, const LEN: usize> Deref for Slice<Rule, AXES, LEN> {
    type Target = [SliceEntry];

    fn deref(&self) -> &[SliceEntry] {
        &self.entries
    }
}

impl<Rule, const AXES: usize, const LEN: usize> Copy for Slice<Rule, AXES, LEN> {}
impl<Rule, const AXES: usize, const LEN: usize> Clone for Slice<Rule, AXES, LEN> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<Rule, const AXES: usize, const LEN: usize> fmt::Debug for Slice<Rule, AXES, LEN> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.entries.fmt(f)
    }
}
