//! GGUF files put together by hand.

pub const UINT8: u32 = 0;
pub const UINT16: u32 = 2;
pub const UINT32: u32 = 4;
pub const STRING: u32 = 8;
pub const ARRAY: u32 = 9;

/// A header in its fields, each of which is a number or the bytes of a string.
pub type Fields = Vec<Vec<u8>>;

pub fn word(number: u32) -> Fields {
    vec![number.to_le_bytes().to_vec()]
}

pub fn long(number: u64) -> Fields {
    vec![number.to_le_bytes().to_vec()]
}

pub fn string(bytes: impl AsRef<[u8]>) -> Fields {
    [long(bytes.as_ref().len() as u64), vec![bytes.as_ref().to_vec()]].concat()
}

pub fn array(kind: u32, count: u64, items: Fields) -> Fields {
    [word(kind), long(count), items].concat()
}

pub fn key(name: &str, kind: u32, value: Fields) -> Fields {
    [string(name), word(kind), value].concat()
}

/// The keys of a part of a set, counted from 0.
pub fn split_keys(index: u16, count: u16, tensors: u32) -> Vec<Fields> {
    let short = |name, number: u16| key(name, UINT16, vec![number.to_le_bytes().to_vec()]);
    vec![short("split.no", index), short("split.count", count), key("split.tensors.count", UINT32, word(tensors))]
}

/// The sizes are in the file's order, with the columns first.
pub fn entry(name: &str, sizes: &[u64], code: u32, offset: u64) -> Fields {
    let all = sizes.iter().flat_map(|&size| long(size)).collect();
    [string(name), word(sizes.len() as u32), all, word(code), long(offset)].concat()
}

pub fn header(keys: &[Fields], entries: &[Fields]) -> Fields {
    let counts = [long(entries.len() as u64), long(keys.len() as u64)].concat();
    [vec![b"GGUF".to_vec()], word(3), counts, keys.concat(), entries.concat()].concat()
}

pub fn with_data(header: &Fields, data: &[u8]) -> Vec<u8> {
    let mut bytes = header.concat();
    bytes.resize(bytes.len().next_multiple_of(32), 0);
    [&bytes, data].concat()
}

/// Varied bytes, no two of which make a float that is not finite.
pub fn pattern(len: usize) -> Vec<u8> {
    (0..len).map(|at| (at * 37 % 251) as u8 & 0xbf).collect()
}
