//! The types of GGUF's tensors, by their codes in a file.

use super::{blocks::BlockType, converted::Converted};
use crate::io::stored::StoredType;
use crate::{DType, quantized::Scheme};

const fn computed(scheme: Scheme) -> StoredType {
    StoredType::Blocks(BlockType::Computed(scheme))
}

const fn converted(from: Converted) -> StoredType {
    StoredType::Blocks(BlockType::Converted(from))
}

const TYPES: [(u32, StoredType); 31] = [
    (0, StoredType::Native(DType::F32)),
    (1, StoredType::Native(DType::F16)),
    (2, computed(Scheme::Q4_0)),
    (3, computed(Scheme::Q4_1)),
    (6, computed(Scheme::Q5_0)),
    (7, computed(Scheme::Q5_1)),
    (8, computed(Scheme::Q8_0)),
    (10, computed(Scheme::Q2_K)),
    (11, computed(Scheme::Q3_K)),
    (12, computed(Scheme::Q4_K)),
    (13, computed(Scheme::Q5_K)),
    (14, computed(Scheme::Q6_K)),
    (16, converted(Converted::IQ2_XXS)),
    (17, converted(Converted::IQ2_XS)),
    (18, converted(Converted::IQ3_XXS)),
    (19, converted(Converted::IQ1_S)),
    (20, computed(Scheme::IQ4_NL)),
    (21, converted(Converted::IQ3_S)),
    (22, converted(Converted::IQ2_S)),
    (23, computed(Scheme::IQ4_XS)),
    (24, StoredType::I8),
    (25, StoredType::I16),
    (26, StoredType::Native(DType::I32)),
    (27, StoredType::Native(DType::I64)),
    (28, StoredType::Native(DType::F64)),
    (29, converted(Converted::IQ1_M)),
    (30, StoredType::Native(DType::BF16)),
    (34, converted(Converted::TQ1_0)),
    (35, converted(Converted::TQ2_0)),
    (39, converted(Converted::MXFP4)),
    (40, converted(Converted::NVFP4)),
];

/// Types that are not read, but that an error can name.
const UNREAD: [(u32, &str); 3] = [(9, "Q8_1"), (15, "Q8_K"), (41, "Q1_0")];

pub(super) fn with_code(code: u32) -> StoredType {
    let unread = || match UNREAD.into_iter().find(|&(known, _)| known == code) {
        Some((_, name)) => StoredType::Unsupported(name.to_owned()),
        None => StoredType::Unsupported(format!("GGUF type {code}")),
    };
    TYPES.into_iter().find(|(known, _)| *known == code).map_or_else(unread, |(_, element)| element)
}

pub(super) fn code_of_dtype(dtype: DType) -> Option<u32> {
    code_of(&StoredType::Native(dtype))
}

pub(super) fn code_of_scheme(scheme: Scheme) -> Option<u32> {
    let floats = [(Scheme::F32, DType::F32), (Scheme::F16, DType::F16), (Scheme::BF16, DType::BF16)];
    let float = floats.into_iter().find(|&(known, _)| known == scheme);
    code_of(&float.map_or(computed(scheme), |(_, dtype)| StoredType::Native(dtype)))
}

fn code_of(element: &StoredType) -> Option<u32> {
    TYPES.into_iter().find(|(_, known)| known == element).map(|(code, _)| code)
}
