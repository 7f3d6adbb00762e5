//! The entries of a slice, each a run-time value whose type says what becomes of its axis.
//!
//! A slice is a list that grows to the right: `s![a, b, ..., c]` is `(Ellipsis((((), a), b)), c)`.

use crate::base::SliceEntry;
use std::{marker::PhantomData, ops};

/// An integer of any type.
#[diagnostic::on_unimplemented(message = "`{Self}` is not a position along an axis", label = "expected an integer")]
pub trait Position: Copy {
    /// Saturates, which no axis is long enough to notice.
    fn position(self) -> isize;
}

macro_rules! positions {
    ($($integer:ty),*) => {$(
        #[diagnostic::do_not_recommend]
        impl Position for $integer {
            #[inline]
            fn position(self) -> isize {
                isize::try_from(self).unwrap_or(if self > 0 { isize::MAX } else { isize::MIN })
            }
        }
    )*};
}
positions!(i8, i16, i32, i64, i128, isize, u8, u16, u32, u64, u128, usize);

/// Takes one position and drops the axis.
pub struct Index<Limits>(isize, PhantomData<Limits>);

/// Takes a range. `Size` gives the new axis.
pub struct Range<Size, Limits>(SliceEntry, PhantomData<(Size, Limits)>);

/// Adds a `One`.
pub struct NewAxis;

/// Passes over the axes that the entries in `Front`, and those that follow it, leave.
pub struct Ellipsis<Front>(pub Front);

/// The `Limits` of an entry that is known at run time only.
pub struct Unchecked;

/// The `Limits` of a constant entry: two positions, each of which is an element's, or else a bound between elements.
pub struct Checked<const FIRST: isize, const FIRST_IS_ELEMENT: bool, const SECOND: isize, const SECOND_IS_ELEMENT: bool>;

/// The `Size` of a range that is known at run time only.
pub struct AnySize;

/// The `Size` of a constant range: the three fields of its `Measure`.
pub struct ConstantSize<const FORM: u8, const AMOUNT: usize, const STEP: usize>;

impl<Limits> Index<Limits> {
    /// The entry for this position.
    pub fn new(position: isize) -> Self {
        Index(position, PhantomData)
    }
}

impl<Size, Limits> Range<Size, Limits> {
    /// The entry for this range.
    pub fn new(written: Written) -> Self {
        Range(SliceEntry::Range { start: written.start, end: written.exclusive_end(), step: written.step }, PhantomData)
    }
}

/// A range as it was written.
#[derive(Clone, Copy)]
pub struct Written {
    /// What stands before the dots.
    pub start: Option<isize>,
    /// What stands after the dots.
    pub end: Option<isize>,
    /// Whether the dots are `..=`.
    pub inclusive: bool,
    /// What stands after the semicolon, or 1.
    pub step: isize,
}

/// How the length of a constant range depends on the size of its axis, given that it lies within the axis.
pub struct Measure {
    /// Which of the formulas applies.
    pub form: u8,
    /// The constant in the formula.
    pub amount: usize,
    /// The magnitude of the step.
    pub step: usize,
}

/// The length is the size.
pub(super) const WHOLE: u8 = 0;
/// The length is `amount`.
pub(super) const EXACTLY: u8 = 1;
/// The length is `(size - amount) / step`, rounded up.
pub(super) const ALL_BUT: u8 = 2;
/// The length is `(amount - size) / step`, rounded up.
pub(super) const OVERLAP: u8 = 3;

impl Written {
    const fn exclusive_end(self) -> Option<isize> {
        match self.end {
            Some(-1) if self.inclusive && self.step > 0 => None,
            Some(0) if self.inclusive && self.step < 0 => None,
            Some(last) if self.inclusive => Some(last.saturating_add(self.step.signum())),
            end => end,
        }
    }

    /// The formula for this range's length.
    #[track_caller]
    pub const fn measure(self) -> Measure {
        assert!(self.step != 0, "a slice's step cannot be 0");
        // Each edge is `sizes * size + offset`.
        const fn edge(position: Option<isize>, open: (i8, i128)) -> (i8, i128) {
            match position {
                Some(position) => ((position < 0) as i8, position as i128),
                None => open,
            }
        }
        let (low, high) = if self.step > 0 {
            (edge(self.start, (0, 0)), edge(self.exclusive_end(), (1, 0)))
        } else {
            (edge(self.exclusive_end(), (0, -1)), edge(self.start, (1, -1)))
        };
        let (offset, step) = (high.1 - low.1, self.step.unsigned_abs());
        let amount = offset.unsigned_abs() as usize;
        match high.0 - low.0 {
            0 => Measure { form: EXACTLY, amount: if offset > 0 { amount.div_ceil(step) } else { 0 }, step },
            1 if amount == 0 && step == 1 => Measure { form: WHOLE, amount, step },
            1 => Measure { form: ALL_BUT, amount, step },
            _ => Measure { form: OVERLAP, amount, step },
        }
    }
}

/// An expression that stands for a whole entry: an integer, or a range held in a variable.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be an entry of a slice",
    label = "expected an integer, a range, `None` or `...`",
    note = "to pick elements by a tensor of indices or by a mask, use `index_select`, `gather` or `masked_select`"
)]
pub trait IntoEntry {
    /// An index or a range.
    type Entry;
    /// The entry.
    fn into_entry(self) -> Self::Entry;
}

/// The entry that `value` stands for.
pub fn entry<Value: IntoEntry<Entry = Entry>, Entry>(value: Value) -> Entry {
    value.into_entry()
}

#[diagnostic::do_not_recommend]
impl<P: Position> IntoEntry for P {
    type Entry = Index<Unchecked>;
    fn into_entry(self) -> Self::Entry {
        Index::new(self.position())
    }
}

macro_rules! ranges {
    ($($Range:ident),*) => {$(
        #[diagnostic::do_not_recommend]
        impl<P: Position> IntoEntry for ops::$Range<P> {
            type Entry = Range<AnySize, Unchecked>;
            fn into_entry(self) -> Self::Entry {
                held_range(self)
            }
        }
    )*};
}
ranges!(Range, RangeFrom, RangeTo, RangeInclusive, RangeToInclusive);

fn held_range<P: Position>(range: impl ops::RangeBounds<P>) -> Range<AnySize, Unchecked> {
    let position = |bound: ops::Bound<&P>| match bound {
        ops::Bound::Included(position) | ops::Bound::Excluded(position) => Some(position.position()),
        ops::Bound::Unbounded => None,
    };
    let inclusive = matches!(range.end_bound(), ops::Bound::Included(_));
    Range::new(Written { start: position(range.start_bound()), end: position(range.end_bound()), inclusive, step: 1 })
}

/// A list of entries.
pub trait Entries {
    /// Fills `entries` from its end.
    fn write(self, entries: &mut [SliceEntry]);
}

impl Entries for () {
    fn write(self, _: &mut [SliceEntry]) {}
}

impl<Front: Entries> Entries for Ellipsis<Front> {
    fn write(self, entries: &mut [SliceEntry]) {
        write_last(self.0, SliceEntry::Ellipsis, entries);
    }
}

impl<Earlier: Entries, Limits> Entries for (Earlier, Index<Limits>) {
    fn write(self, entries: &mut [SliceEntry]) {
        write_last(self.0, SliceEntry::Index(self.1.0), entries);
    }
}

impl<Earlier: Entries, Size, Limits> Entries for (Earlier, Range<Size, Limits>) {
    fn write(self, entries: &mut [SliceEntry]) {
        write_last(self.0, self.1.0, entries);
    }
}

impl<Earlier: Entries> Entries for (Earlier, NewAxis) {
    fn write(self, entries: &mut [SliceEntry]) {
        write_last(self.0, SliceEntry::NewAxis, entries);
    }
}

fn write_last(earlier: impl Entries, entry: SliceEntry, entries: &mut [SliceEntry]) {
    if let [others @ .., last] = entries {
        *last = entry;
        earlier.write(others);
    }
}
