//! Where the real tokens of a padded batch lie, and what the layers need to know of that.

use super::llama::Routing;
use crate::axes::{Batch, Padding, Seq, Tokens};
use crate::error::{ensure, error};
use dimwise::{Result, prelude::*};

dims! { pub(super) Position }

pub(super) type KeyMask<Dev> = Keep<Tensor<Bool, (Batch, Prime<Seq>), Dev>>;

/// What all the layers share while they read some tokens.
pub(super) struct Step<Dev: Device> {
    /// The number of real tokens before each token. It is 0 at padding.
    pub positions: Tensor<Idx<Position>, (Batch, Seq), Dev>,
    /// The number of real tokens in the longest row, those of earlier steps included.
    pub longest_row: usize,
    /// The real ones among all the tokens so far, unless a causal mask hides the padding by itself.
    pub seen: Option<KeyMask<Dev>>,
    /// Each mixture of experts adds its choices here, if a loss asks for them.
    pub routings: Option<Vec<Routing<Dev>>>,
    /// Whether only the last token's features are wanted, so that a model may leave out the others.
    pub wants_only_last: bool,
}

impl<Dev: Device> Step<Dev> {
    /// The step that reads `count` of these tokens from `first` on, once those before them have been read.
    ///
    /// It keeps the whole's longest row, so that a rope which follows that turns every piece alike.
    pub fn piece(&self, first: usize, count: usize) -> Step<Dev> {
        let later = self.positions.size(Seq) - first - count;
        Step {
            positions: self.positions.narrow(Seq, first, count),
            longest_row: self.longest_row,
            seen: self.seen.as_ref().map(|Keep(seen)| Keep(seen.narrow(Last, 0, seen.size(Last) - later))),
            routings: None,
            wants_only_last: self.wants_only_last,
        }
    }
}

/// A batch's padding, on the host. Past the end of what it holds, every token is real.
#[derive(Clone, Debug)]
pub(super) struct Layout {
    rows: Vec<Vec<bool>>,
}

impl Layout {
    pub fn unpadded(batch: Batch) -> Layout {
        Layout { rows: vec![Vec::new(); batch.size()] }
    }

    pub fn read<Dev: Device>(Hide(mask): &Padding<Seq, Dev>) -> Result<Layout> {
        let (flags, width) = (mask.to_vec::<bool>()?, mask.size(Seq));
        Ok(Layout { rows: (0..mask.size(Batch)).map(|row| flags[row * width..][..width].to_vec()).collect() })
    }

    /// The layout that `mask` gives to these tokens.
    pub fn of<Dev: Device>(tokens: &Tokens<Dev>, mask: Option<&Padding<Seq, Dev>>) -> Result<Layout> {
        let Some(mask) = mask else { return Ok(Layout::unpadded(tokens.axis(Batch))) };
        let (own, theirs) = (tokens.dims(), mask.0.dims());
        ensure!(own == theirs, Shape, "the tokens are {own:?}, but their mask is {theirs:?}");
        Layout::read(mask)
    }

    pub fn is_real(&self, row: usize, column: usize) -> bool {
        self.rows[row].get(column) != Some(&true)
    }

    pub fn row_that_ends_with_padding(&self) -> Option<usize> {
        self.rows.iter().position(|row| row.last() == Some(&true))
    }

    /// The most real tokens that a row has before the column `end`.
    pub fn longest_row(&self, end: usize) -> usize {
        self.rows.iter().map(|flags| real_before(flags, end)).max().unwrap_or(0)
    }

    pub fn select(&self, rows: &[i64]) -> Result<Layout> {
        let pick = |&row: &i64| {
            let found = usize::try_from(row).ok().and_then(|row| self.rows.get(row));
            found.cloned().ok_or_else(|| error!(Index, "there is no row {row} in a batch of {}", self.rows.len()))
        };
        Ok(Layout { rows: rows.iter().map(pick).collect::<Result<_>>()? })
    }

    /// The step that reads `tokens`, which start at the column `start`.
    pub fn step<Dev: Device>(&self, start: usize, tokens: &Tokens<Dev>, longest_context: usize) -> Result<Step<Dev>> {
        let (dims @ (batch, added), device, rows) = (tokens.dims(), tokens.device(), self.rows.len());
        ensure!(tokens.numel() > 0, Shape, "there are no tokens to read in {dims:?}");
        ensure!(batch.size() == rows, Shape, "the tokens are {dims:?}, but the batch has {rows} rows");
        let end = start + added.size();

        let mut positions = Vec::new();
        for (row, flags) in self.rows.iter().enumerate() {
            let (mut next, length) = (real_before(flags, start) as i64, real_before(flags, end));
            ensure!(
                length <= longest_context,
                Shape,
                "row {row} has {length} tokens, but the model reads at most {longest_context}"
            );
            for is_real in (start..end).map(|column| self.is_real(row, column)) {
                positions.push(if is_real { next } else { 0 });
                next += i64::from(is_real);
            }
        }

        let pads_before_a_token = self.rows.iter().any(|row| row.windows(2).any(|pair| pair == [true, false]));
        let seen = pads_before_a_token.then(|| {
            let flags = (0..rows).flat_map(|row| (0..end).map(move |column| self.is_real(row, column)));
            Bool::from_vec(flags.collect(), (batch, Prime(Seq(end))), &device).map(Keep)
        });
        Ok(Step {
            positions: Idx::from_vec(positions, dims, &device)?,
            longest_row: self.longest_row(end),
            seen: seen.transpose()?,
            routings: None,
            wants_only_last: false,
        })
    }
}

fn real_before(padding: &[bool], column: usize) -> usize {
    column - padding.iter().take(column).filter(|&&is_padding| is_padding).count()
}
