//! Parsing a GGUF header. Each count and length is held against the bytes that are left before it gets any memory.

use super::array::{Array, Items, Strings};
use super::value::{Kind, Metadata, Value};
use super::{MAGIC, MOST_ENTRIES, MOST_HEADER_BYTES, MOST_NAME_BYTES};
use crate::io::error::{Cause, explained, quoted, refuse, require};
use crate::io::{memory, stored::MOST_AXES};
use std::io::Read;

const MOST_NESTING: usize = 8;
/// A key's length, a type and a byte.
const FEWEST_KEY_BYTES: usize = 13;
/// A name's length, a rank, a type and an offset.
const FEWEST_TENSOR_BYTES: usize = 24;

pub(super) struct Header {
    pub metadata: Metadata,
    pub tensors: Vec<Entry>,
    /// Without the padding.
    pub len: usize,
}

/// What the header claims of a tensor.
pub(super) struct Entry {
    pub name: String,
    /// Row-major, which is the reverse of the file's order.
    pub shape: Vec<usize>,
    pub code: u32,
    pub offset: u64,
}

pub(super) fn parse(source: &mut dyn Read, file_len: usize) -> Result<Header, Cause> {
    let mut parser = Parser { source, file_len, position: 0, inner_arrays: 0 };
    require!(parser.fixed::<4>()? == MAGIC, "it is not a GGUF file");
    match parser.u32()? {
        2 | 3 => {}
        1 => refuse!("it is GGUF version 1, and dimwise reads versions 2 and 3. Convert the model again"),
        version if (1..=3).contains(&version.swap_bytes()) => {
            refuse!("it is a big-endian GGUF file, and dimwise reads only little-endian ones")
        }
        version => refuse!("it is GGUF version {version}, and dimwise reads versions 2 and 3"),
    }
    let tensor_count = parser.count("tensors", FEWEST_TENSOR_BYTES, MOST_ENTRIES)?;
    let key_count = parser.count("keys", FEWEST_KEY_BYTES, MOST_ENTRIES)?;
    memory::require_room_for_header(0, key_count + tensor_count)?;

    let mut metadata = Metadata::default();
    for _ in 0..key_count {
        let key = parser.name("bytes for a key")?;
        let value = parser.value().map_err(|cause| explained(format_args!("in {}", quoted(&key)), cause))?;
        require!(metadata.get(&key).is_none(), "it has the key {} twice", quoted(&key));
        metadata.0.insert(key, value);
    }
    let mut tensors = Vec::new();
    for _ in 0..tensor_count {
        let name = parser.name("bytes for a tensor's name")?;
        let shape = parser.shape().map_err(|cause| explained(quoted(&name), cause))?;
        tensors.push(Entry { name, shape, code: parser.u32()?, offset: parser.u64()? });
    }
    Ok(Header { metadata, tensors, len: parser.position })
}

struct Parser<'a> {
    source: &'a mut dyn Read,
    file_len: usize,
    position: usize,
    inner_arrays: usize,
}

impl Parser<'_> {
    fn fill(&mut self, bytes: &mut [u8]) -> Result<(), Cause> {
        self.position += bytes.len();
        require!(
            self.position <= self.file_len,
            "it is truncated: it ends at byte {}, in its GGUF header",
            self.file_len
        );
        require!(self.position <= MOST_HEADER_BYTES, "its header is over the limit of {MOST_HEADER_BYTES} bytes");
        Ok(self.source.read_exact(bytes)?)
    }

    fn fixed<const N: usize>(&mut self) -> Result<[u8; N], Cause> {
        let mut bytes = [0; N];
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn u32(&mut self) -> Result<u32, Cause> {
        self.fixed().map(u32::from_le_bytes)
    }

    fn u64(&mut self) -> Result<u64, Cause> {
        self.fixed().map(u64::from_le_bytes)
    }

    /// A count of at most `most` things, each of which takes at least `size` of the bytes that follow.
    fn count(&mut self, things: &str, size: usize, most: usize) -> Result<usize, Cause> {
        let (count, left) = (self.u64()?, self.file_len - self.position);
        require!(
            count <= (left / size) as u64,
            "it is truncated or damaged: it claims {count} {things}, but only {left} bytes follow"
        );
        let count = count as usize;
        require!(count <= most, "it claims {count} {things}, and the limit is {most}");
        require!(
            count * size <= MOST_HEADER_BYTES - self.position,
            "it claims {count} {things}, which puts its header over the limit of {MOST_HEADER_BYTES} bytes"
        );
        Ok(count)
    }

    fn bytes(&mut self, len: usize) -> Result<Vec<u8>, Cause> {
        let mut bytes = memory::zeroed(len)?;
        self.fill(&mut bytes).map(|()| bytes)
    }

    fn string(&mut self) -> Result<Vec<u8>, Cause> {
        let len = self.count("bytes for a string", 1, usize::MAX)?;
        self.bytes(len)
    }

    fn name(&mut self, things: &str) -> Result<String, Cause> {
        let len = self.count(things, 1, MOST_NAME_BYTES)?;
        String::from_utf8(self.bytes(len)?)
            .map_err(|_| format!("the name at byte {} is not UTF-8", self.position - len).into())
    }

    fn shape(&mut self) -> Result<Vec<usize>, Cause> {
        let rank = self.u32()? as usize;
        require!(rank <= MOST_AXES, "it has {rank} axes, and the limit is {MOST_AXES}");
        let mut shape = vec![0; rank];
        for size in shape.iter_mut().rev() {
            *size = usize::try_from(self.u64()?)?;
        }
        Ok(shape)
    }

    fn kind(&mut self) -> Result<Kind, Cause> {
        let code = self.u32()?;
        Ok(Kind::with_code(code).ok_or_else(|| format!("{code} is not a type of value"))?)
    }

    fn value(&mut self) -> Result<Value, Cause> {
        Ok(match self.kind()? {
            Kind::String => Value::of_string(self.string()?),
            Kind::Array => Value::Array(self.array(1)?),
            kind => Value::of_scalar(kind, &self.bytes(kind.size())?),
        })
    }

    fn array(&mut self, level: usize) -> Result<Array, Cause> {
        require!(level <= MOST_NESTING, "arrays are nested over the limit of {MOST_NESTING} levels");
        let kind = self.kind()?;
        let count = self.count("items", kind.size(), usize::MAX)?;
        match kind {
            Kind::String => {
                let mut strings = Strings::default();
                for _ in 0..count {
                    let string = self.string()?;
                    strings.make_room(&string).map_err(|_| memory::no_room(self.position))?;
                    strings.push(&string);
                }
                Ok(strings.finished())
            }
            Kind::Array => {
                self.inner_arrays += count;
                require!(self.inner_arrays <= MOST_ENTRIES, "arrays hold over the limit of {MOST_ENTRIES} arrays");
                memory::require_room_for_header(0, count)?;
                Ok(Array(Items::Arrays((0..count).map(|_| self.array(level + 1)).collect::<Result<_, _>>()?)))
            }
            _ => Ok(Array::of_scalars(kind, self.bytes(count * kind.size())?)),
        }
    }
}
