//! The ways in which weights can be quantized.

use crate::base::{Error, Result, ShapeText, element_count, ensure, error};
use dimwise_kernels::packed::Format;
use std::{fmt, str::FromStr};

/// How weights are held in fewer bytes, or ready for many products. The [guide](crate::guide::quantization) compares them.
///
/// It is one of GGUF's types, under its name there, or a uniform scheme such as [`Scheme::Q8`], in which each weight
/// stands for `(value - zero point) * scale`. It prints as, and parses from, the text that files hold.
///
/// ```
/// use dimwise::quantized::{Granularity, Scheme};
///
/// assert_eq!("q4_k".parse::<Scheme>()?, Scheme::Q4_K);
/// assert_eq!(Scheme::Q8.to_string(), "8-bit symmetric per block of 64");
/// let by_rows = Scheme::Q4.granularity(Granularity::PerChannel);
/// assert_eq!("4-bit affine per channel".parse::<Scheme>()?, by_rows);
/// # Ok::<(), dimwise::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
#[must_use]
pub struct Scheme {
    pub(super) form: Form,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Form {
    Uniform(Uniform),
    Packed(Format),
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Uniform {
    pub bits: Bits,
    pub mapping: Mapping,
    pub granularity: Granularity,
}

/// The size of a quantized value.
///
/// ```
/// use dimwise::quantized::{Bits, Scheme};
/// assert_eq!(Scheme::Q4.bits(Bits::Eight).to_string(), "8-bit affine per block of 32");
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

macro_rules! gguf_types {
    ($($name:ident: $summary:literal,)*) => {
        $(#[doc = $summary] pub const $name: Scheme = Scheme { form: Form::Packed(Format::$name) };)*

        /// Each of GGUF's types that products are computed from.
        pub const GGUF: &[Scheme] = &[$(Scheme::$name),*];
    };
}

impl Scheme {
    /// Uniform, 8 bits, symmetric, in blocks of 64. With its scales it takes 8.5 bits a weight.
    pub const Q8: Scheme = Scheme::of(Bits::Eight, Mapping::Symmetric, Granularity::PerBlock(64));

    /// Uniform, 4 bits, affine, in blocks of 32. With its scales and zero points it takes 5.25 bits a weight.
    pub const Q4: Scheme = Scheme::of(Bits::Four, Mapping::Affine, Granularity::PerBlock(32));

    gguf_types! {
        Q4_0: "4.5 bits a weight: 16 even values and a scale, in blocks of 32.",
        Q4_1: "5 bits a weight: 16 even values, a scale and a least weight, in blocks of 32.",
        Q5_0: "5.5 bits a weight: 32 even values and a scale, in blocks of 32.",
        Q5_1: "6 bits a weight: 32 even values, a scale and a least weight, in blocks of 32.",
        Q8_0: "8.5 bits a weight: a byte and a scale, in blocks of 32.",
        Q2_K: "2.6 bits a weight, in blocks of 256. Each 16 have a small scale and a least weight.",
        Q3_K: "3.4 bits a weight, in blocks of 256. Each 16 have a small scale.",
        Q4_K: "4.5 bits a weight, in blocks of 256. Each 32 have a small scale and a least weight.",
        Q5_K: "5.5 bits a weight, in blocks of 256. Each 32 have a small scale and a least weight.",
        Q6_K: "6.6 bits a weight, in blocks of 256. Each 16 have a small scale.",
        IQ4_NL: "4.5 bits a weight: 16 values that are closer near zero and a scale, in blocks of 32.",
        IQ4_XS: "4.25 bits a weight: the values of [`Scheme::IQ4_NL`], in blocks of 256. Each 32 have a small scale.",
        F16: "Frozen f16 weights, laid out once for many products.",
        BF16: "Frozen bf16 weights, laid out once for many products.",
        F32: "Frozen f32 weights, laid out once for many products.",
    }

    const fn of(bits: Bits, mapping: Mapping, granularity: Granularity) -> Scheme {
        Scheme { form: Form::Uniform(Uniform { bits, mapping, granularity }) }
    }

    /// Sets the size of a value.
    ///
    /// # Panics
    /// If the scheme is not uniform. So do the other setters.
    #[track_caller]
    pub const fn bits(self, bits: Bits) -> Scheme {
        Scheme { form: Form::Uniform(Uniform { bits, ..self.settings() }) }
    }

    /// Sets where zero lies among the values.
    #[track_caller]
    pub const fn mapping(self, mapping: Mapping) -> Scheme {
        Scheme { form: Form::Uniform(Uniform { mapping, ..self.settings() }) }
    }

    /// Sets which weights share a scale and a zero point.
    #[track_caller]
    pub const fn granularity(self, granularity: Granularity) -> Scheme {
        Scheme { form: Form::Uniform(Uniform { granularity, ..self.settings() }) }
    }

    #[track_caller]
    const fn settings(self) -> Uniform {
        let Form::Uniform(uniform) = self.form else {
            panic!("a type of GGUF has no settings. Start from `Scheme::Q8` or `Scheme::Q4`")
        };
        uniform
    }

    /// The weights and the bytes of a block in a GGUF file. A row must be whole blocks. It is `None` for a uniform scheme.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert_eq!((Scheme::Q4_K.block(), Scheme::Q4.block()), (Some((256, 144)), None));
    /// ```
    pub const fn block(self) -> Option<(usize, usize)> {
        if let Form::Packed(format) = self.form { Some((format.block_len(), format.block_bytes())) } else { None }
    }

    /// Whether it can hold rows of so many weights.
    ///
    /// ```
    /// # use dimwise::prelude::*;
    /// assert!(Scheme::Q4_0.fits(576) && !Scheme::Q4_K.fits(576) && Scheme::Q4.fits(5));
    /// ```
    pub const fn fits(self, columns: usize) -> bool {
        if let Form::Packed(format) = self.form { columns.is_multiple_of(format.block_len()) } else { true }
    }

    /// A word for a table's column of types.
    pub(crate) fn label(self) -> String {
        match self.form {
            Form::Uniform(uniform) => format!("q{}", uniform.bits as u32),
            Form::Packed(_) => self.to_string().to_lowercase(),
        }
    }

    /// The rows and the columns of weights that it can hold.
    pub(super) fn matrix_shape(self, shape: &[usize]) -> Result<[usize; 2]> {
        let (count, columns, text) =
            (element_count(shape)?, shape.last().copied().unwrap_or(1), ShapeText::unnamed(shape));
        ensure!(count > 0, Shape, "there must be at least one weight, but the shape is {text}");
        if let Some((block, _)) = self.block().filter(|_| !self.fits(columns)) {
            let fitting = if Scheme::IQ4_NL.fits(columns) { "IQ4_NL, Q5_0 and Q8_0" } else { "Q4 and Q8" };
            let cause = format!("{self} takes rows of whole blocks of {block}, but the shape is {text}");
            return Err(error!(Shape, "{cause}. Among the schemes that fit are {fitting}"));
        }
        Ok([count / columns, columns])
    }
}

impl Uniform {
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
        match self.form {
            Form::Uniform(uniform) => uniform.fmt(f),
            Form::Packed(format) => write!(f, "{format:?}"),
        }
    }
}

impl fmt::Debug for Scheme {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Scheme({self})")
    }
}

impl fmt::Display for Uniform {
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
        let named = Scheme::GGUF.iter().copied().find(|scheme| scheme.to_string().eq_ignore_ascii_case(text));
        named.or_else(|| Some(Scheme { form: Form::Uniform(parse(text)?) })).ok_or_else(|| {
            error!(Value, "{text:?} is not a quantization scheme, such as \"{}\" or \"{}\"", Scheme::Q4_K, Scheme::Q8)
        })
    }
}

fn parse(text: &str) -> Option<Uniform> {
    let (bits, rest) = text.split_once("-bit ")?;
    let (mapping, granularity) = rest.split_once(" per ")?;
    Some(Uniform {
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
