//! The ways in which weights can be quantized.

use crate::base::{Error, Result, ensure, error};
use std::{fmt, str::FromStr};

/// How weights become small integers. Each stands for `(value - zero point) * scale`.
///
/// It prints as, and parses from, the text that files hold.
///
/// ```
/// use dimwise::quantized::{Granularity, Scheme};
///
/// assert_eq!(Scheme::Q8.to_string(), "8-bit symmetric per block of 64");
/// let by_rows = Scheme::Q4.granularity(Granularity::PerChannel);
/// assert_eq!("4-bit affine per channel".parse::<Scheme>()?, by_rows);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
#[must_use]
pub struct Scheme {
    /// The size of a value.
    pub bits: Bits,
    /// Where zero lies among the values.
    pub mapping: Mapping,
    /// Which weights share a scale and a zero point.
    pub granularity: Granularity,
}

/// The size of a quantized value.
///
/// ```
/// use dimwise::quantized::{Bits, Scheme};
/// assert_eq!((Scheme::Q4.bits, Bits::Four as u32), (Bits::Four, 4));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bits {
    /// Values from 0 to 15, two to a byte.
    Four = 4,
    /// Values from 0 to 255.
    Eight = 8,
}

/// Where zero lies among quantized values. Either way, a weight of zero stays exactly zero.
///
/// ```
/// # use dimwise::{prelude::*, quantized::Mapping};
/// let values = |mapping| Quantized::new(&tensor![0.0, 3.0], Scheme::Q4.mapping(mapping))?.values().to_vec::<u8>();
/// assert_eq!((values(Mapping::Symmetric)?, values(Mapping::Affine)?), (vec![8, 15], vec![0, 15]));
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mapping {
    /// In the middle, at 8 or 128. The greatest magnitude is 7 or 127 steps from it, and no zero points are stored.
    Symmetric,
    /// Wherever lets the values just span the weights and zero.
    Affine,
}

/// Which weights share a scale and a zero point. A row is a run along the last axis.
///
/// ```
/// # use dimwise::{prelude::*, quantized::Granularity};
/// let weight = Float::ones((Dyn(3), Dyn(10)), &Cpu);
/// for (granularity, shape) in [(Granularity::PerTensor, [1, 1]), (Granularity::PerChannel, [3, 1]), (Granularity::PerBlock(4), [3, 3])] {
///     assert_eq!(Quantized::new(&weight, Scheme::Q8.granularity(granularity))?.scales().shape(), shape);
/// }
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Granularity {
    /// All of them.
    PerTensor,
    /// Those of one row, which in a linear layer make one output.
    PerChannel,
    /// So many neighbours in a row. Its last block may be shorter. Multiples of 32 are the fastest.
    PerBlock(usize),
}

impl Scheme {
    /// 8 bits, symmetric, in blocks of 64. With its scales it takes 8.5 bits a weight.
    pub const Q8: Scheme =
        Scheme { bits: Bits::Eight, mapping: Mapping::Symmetric, granularity: Granularity::PerBlock(64) };

    /// 4 bits, affine, in blocks of 32. With its scales and zero points it takes 5.25 bits a weight.
    pub const Q4: Scheme =
        Scheme { bits: Bits::Four, mapping: Mapping::Affine, granularity: Granularity::PerBlock(32) };

    /// Sets the size of a value.
    pub const fn bits(self, bits: Bits) -> Scheme {
        Scheme { bits, ..self }
    }

    /// Sets where zero lies among the values.
    pub const fn mapping(self, mapping: Mapping) -> Scheme {
        Scheme { mapping, ..self }
    }

    /// Sets which weights share a scale and a zero point.
    pub const fn granularity(self, granularity: Granularity) -> Scheme {
        Scheme { granularity, ..self }
    }

    /// How many neighbours in a row of `columns` share a scale.
    pub(super) fn block(self, columns: usize) -> Result<usize> {
        let Granularity::PerBlock(block) = self.granularity else { return Ok(columns) };
        ensure!(block > 0, Value, "a block must hold at least one weight, but the scheme is {self}");
        Ok(block.min(columns))
    }
}

impl Bits {
    pub(super) fn highest(self) -> i64 {
        (1 << self as u32) - 1
    }

    /// The zero point of a symmetric scheme.
    pub(super) fn middle(self) -> i64 {
        1 << (self as u32 - 1)
    }
}

impl fmt::Display for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mapping = match self.mapping {
            Mapping::Symmetric => "symmetric",
            Mapping::Affine => "affine",
        };
        write!(f, "{}-bit {mapping} per ", self.bits as u32)?;
        match self.granularity {
            Granularity::PerTensor => f.write_str("tensor"),
            Granularity::PerChannel => f.write_str("channel"),
            Granularity::PerBlock(block) => write!(f, "block of {block}"),
        }
    }
}

impl FromStr for Scheme {
    type Err = Error;

    fn from_str(text: &str) -> Result<Scheme> {
        parse(text).ok_or_else(|| error!(Value, "{text:?} is not a quantization scheme, such as \"{}\"", Scheme::Q8))
    }
}

fn parse(text: &str) -> Option<Scheme> {
    let (bits, rest) = text.split_once("-bit ")?;
    let (mapping, granularity) = rest.split_once(" per ")?;
    Some(Scheme {
        bits: match bits {
            "4" => Bits::Four,
            "8" => Bits::Eight,
            _ => return None,
        },
        mapping: match mapping {
            "symmetric" => Mapping::Symmetric,
            "affine" => Mapping::Affine,
            _ => return None,
        },
        granularity: match granularity {
            "tensor" => Granularity::PerTensor,
            "channel" => Granularity::PerChannel,
            block => Granularity::PerBlock(block.strip_prefix("block of ")?.parse().ok()?),
        },
    })
}
