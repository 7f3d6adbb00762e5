//! Printing tensors.

use crate::{
    base::{Class, DType, Result},
    raw::{DynTensor, no_grad},
};
use std::{
    fmt::{self, Write},
    ops::Range,
};

/// A tensor with more elements than this shows only the edges of its long axes.
const SHOWN_WHOLE: usize = 1000;
const EDGE: usize = 3;
const LINE_WIDTH: usize = 80;
const DEFAULT_DIGITS: usize = 4;

/// One line, which never reads the values: `Float f32 (Batch=2, Hidden=3) on cpu`.
impl fmt::Debug for DynTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.class())?;
        if self.dtype() != DType::Bool {
            write!(f, " {}", self.dtype())?;
        }
        write!(f, " {} on {}", self.describe(), self.device())?;
        f.write_str(if self.is_tracked() { ", tracked" } else { "" })
    }
}

/// The line that `Debug` gives, then the values, aligned and elided as NumPy does it.
///
/// Floats get up to four decimals, or as many as the format asks for: `{:.2}`.
impl fmt::Display for DynTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{self:?}")?;
        if self.is_mapped() {
            return write!(f, "for all the items of `vmap`: {}", self.of_all_items().map_err(|_| fmt::Error)?);
        }
        if self.numel() == 0 {
            return f.write_str("[]");
        }
        match no_grad(|| Grid::read(self, f.precision())) {
            Ok(grid) => grid.write(f, 0, 0..grid.shape.iter().product()),
            Err(error) => write!(f, "<{error}>"),
        }
    }
}

/// The text of the element at a position.
type Cells = Box<dyn Fn(usize) -> String>;

/// The elements that are shown. Short axes are never elided, so there may be too many to keep their text.
struct Grid {
    shape: Vec<usize>,
    elided: Vec<bool>,
    cells: Cells,
    width: usize,
}

impl Grid {
    fn read(tensor: &DynTensor, digits: Option<usize>) -> Result<Grid> {
        let elided: Vec<bool> =
            tensor.shape().iter().map(|&size| tensor.numel() > SHOWN_WHOLE && size > 2 * EDGE).collect();
        let shape = tensor.shape().iter().zip(&elided).map(|(&size, &cut)| if cut { 2 * EDGE } else { size }).collect();
        // A long axis becomes its two edges, as a view, so that only what is shown is ever copied.
        let long_axes = Vec::from_iter((0..elided.len()).rev().filter(|&axis| elided[axis]));
        let shown = tensor.viewed(move |layout| {
            for &axis in &long_axes {
                let gap = (layout.shape[axis] - EDGE) as isize * layout.strides[axis];
                layout.shape[axis] = EDGE;
                layout.insert_axis(axis, 2, gap);
            }
        });
        let cells = match tensor.class() {
            Class::Float => floats(shown.to_vec()?, digits),
            Class::Complex => {
                let parts = floats(shown.interleaved()?.to_vec()?, digits);
                Box::new(move |position| {
                    let (re, im) = (parts(2 * position), parts(2 * position + 1));
                    format!("{re}{}{im}i", if im.starts_with('-') { "" } else { "+" })
                })
            }
            Class::Int => plain(shown.to_vec::<i64>()?),
            Class::Bool => plain(shown.to_vec::<bool>()?),
        };
        let width = (0..shown.numel()).map(|position| cells(position).len()).max().unwrap_or(0);
        Ok(Grid { shape, elided, cells, width })
    }

    fn write(&self, out: &mut fmt::Formatter<'_>, axis: usize, cells: Range<usize>) -> fmt::Result {
        let Some(&size) = self.shape.get(axis) else {
            return write!(out, "{:>1$}", (self.cells)(cells.start), self.width);
        };
        let step = cells.len() / size;
        let mut parts: Vec<_> = cells.step_by(step).map(|start| Some(start..start + step)).collect();
        if self.elided[axis] {
            parts.insert(EDGE, None);
        }
        let (inner_axes, indent) = (self.shape.len() - axis - 1, axis + 1);
        let per_line = (LINE_WIDTH.saturating_sub(2 * indent) / (self.width + 2)).max(1);
        out.write_char('[')?;
        for (position, part) in parts.into_iter().enumerate() {
            if position > 0 && (inner_axes > 0 || (position % per_line == 0 && !self.elided[axis])) {
                write!(out, ",{}{:indent$}", "\n".repeat(inner_axes.max(1)), "")?;
            } else if position > 0 {
                out.write_str(", ")?;
            }
            match part {
                Some(cells) => self.write(out, axis + 1, cells)?,
                None => out.write_str("...")?,
            }
        }
        out.write_char(']')
    }
}

fn plain(values: Vec<impl ToString + 'static>) -> Cells {
    Box::new(move |position| values[position].to_string())
}

/// All in one notation and with one number of decimals, so that the points line up.
fn floats(values: Vec<f64>, digits: Option<usize>) -> Cells {
    let magnitudes = || values.iter().map(|value| value.abs()).filter(|value| value.is_finite() && *value != 0.0);
    let (smallest, largest) = (magnitudes().fold(f64::MAX, f64::min), magnitudes().fold(0.0, f64::max));
    let scientific = largest >= 1e8 || (digits.is_none() && smallest < 1e-4);
    let text = move |value: f64, digits: usize| match format!("{value:.digits$e}").split_once('e') {
        Some((mantissa, exponent)) if scientific => format!("{mantissa}e{:+03}", exponent.parse().unwrap_or(0)),
        _ => format!("{value:.digits$}"),
    };
    let same_with = |digits| {
        values.iter().all(|&x| {
            let read = |digits| text(x, digits).parse::<f64>().map(f64::to_bits).ok();
            read(digits) == read(DEFAULT_DIGITS)
        })
    };
    let digits =
        digits.unwrap_or_else(|| (1..DEFAULT_DIGITS).find(|&digits| same_with(digits)).unwrap_or(DEFAULT_DIGITS));
    Box::new(move |position| text(values[position], digits))
}
