//! The formats, and the few numbers in which they differ.

/// How a run of neighbours in a row is stored. These are the types of GGUF files, under their names there.
///
/// A quantized weight is `scale * own scale * value + least`, in f32. The value comes from the weight's code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[allow(non_camel_case_types, missing_docs, reason = "GGUF names and defines them")]
pub enum Format {
    Q4_0,
    Q4_1,
    Q5_0,
    Q5_1,
    Q8_0,
    Q2_K,
    Q3_K,
    Q4_K,
    Q5_K,
    Q6_K,
    IQ4_NL,
    IQ4_XS,
    F16,
    BF16,
    F32,
}

/// The columns whose codes lie together, and whose activations share a scale.
pub(super) const STEP: usize = 32;
/// The most steps in a block.
pub(super) const MOST_STEPS: usize = 8;

/// The values of the codes of the `IQ4` formats, which lie closer together near zero, as weights do.
pub const UNEVEN_VALUES: [i8; 16] = [-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113];

/// A quantized format in numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Coding {
    /// Of a weight's code.
    pub bits: usize,
    /// Whether a code is a place in [`UNEVEN_VALUES`]. If not, its value is the code less `offset`.
    pub is_uneven: bool,
    /// The code that stands for zero.
    pub offset: u8,
    /// The runs of 32 weights in a block, 1 or 8. With 8, each group has a scale of its own.
    pub steps: usize,
    /// The groups in 32 weights, 1 or 2.
    pub groups: usize,
    /// Of a group's own scale, and of its own factor of the least weight if there is one.
    pub scale_bits: usize,
    /// What is taken off a group's own scale.
    pub scale_offset: u8,
    /// Whether there is a least weight. With 1 step it is the block's `min`, and with 8 it is `-min` times the group's own.
    pub has_min: bool,
}

impl Format {
    /// Every format, in the order of the discriminants.
    pub const ALL: [Format; 15] = {
        use Format::*;
        [Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, Q2_K, Q3_K, Q4_K, Q5_K, Q6_K, IQ4_NL, IQ4_XS, F16, BF16, F32]
    };

    /// It is `None` for floats.
    pub const fn coding(self) -> Option<Coding> {
        // The bits of a code, whether it has a least weight, and then those of a group's own scale and the groups.
        let (bits, has_min, scale_bits, groups) = match self {
            Format::Q4_0 | Format::IQ4_NL => (4, false, 0, 1),
            Format::Q4_1 => (4, true, 0, 1),
            Format::Q5_0 => (5, false, 0, 1),
            Format::Q5_1 => (5, true, 0, 1),
            Format::Q8_0 => (8, false, 0, 1),
            Format::Q2_K => (2, true, 4, 2),
            Format::Q3_K => (3, false, 6, 2),
            Format::Q4_K => (4, true, 6, 1),
            Format::Q5_K => (5, true, 6, 1),
            Format::Q6_K => (6, false, 8, 2),
            Format::IQ4_XS => (4, false, 6, 1),
            Format::F16 | Format::BF16 | Format::F32 => return None,
        };
        let is_uneven = matches!(self, Format::IQ4_NL | Format::IQ4_XS);
        Some(Coding {
            bits,
            is_uneven,
            offset: if has_min || is_uneven { 0 } else { 1 << (bits - 1) },
            steps: if scale_bits == 0 { 1 } else { MOST_STEPS },
            groups,
            scale_bits,
            scale_offset: if has_min || scale_bits == 0 { 0 } else { 1 << (scale_bits - 1) },
            has_min,
        })
    }

    /// The weights in a block. A row is whole blocks.
    pub const fn block_len(self) -> usize {
        match self.coding() {
            Some(coding) => coding.steps * STEP,
            None => 1,
        }
    }

    /// The greatest magnitude that it can be asked to stand for.
    pub const fn largest_weight(self) -> f32 {
        match self {
            Format::F32 => f32::MAX,
            Format::BF16 => half::bf16::MAX.to_f32_const(),
            // A block's `min` is an f16 too.
            _ => half::f16::MAX.to_f32_const(),
        }
    }

    /// The bytes of a block in a file.
    pub const fn block_bytes(self) -> usize {
        match self.coding() {
            Some(Coding { bits, steps, groups, scale_bits, has_min, .. }) => {
                (steps * STEP * bits + (16 + steps * groups * scale_bits) * (1 + has_min as usize)) / 8
            }
            None if matches!(self, Format::F32) => 4,
            None => 2,
        }
    }
}

impl Coding {
    /// The value of a code.
    #[inline(always)]
    pub fn value(self, code: u8) -> i32 {
        if self.is_uneven { UNEVEN_VALUES[usize::from(code)].into() } else { i32::from(code) - i32::from(self.offset) }
    }
}
