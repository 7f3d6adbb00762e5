//! PyTorch's files put together by hand, one instruction at a time.

use super::fixtures::zip;
use rawzip::CompressionMethod;

/// Instructions, each with its operand.
pub type Ops = Vec<Vec<u8>>;

/// One instruction for each byte.
pub fn ops(bytes: &[u8]) -> Ops {
    bytes.iter().map(|&byte| vec![byte]).collect()
}

pub fn int(number: i128) -> Ops {
    vec![[&[0x8a, 16][..], &number.to_le_bytes()].concat()]
}

pub fn text(text: &str) -> Ops {
    vec![[b"X", &(text.len() as u32).to_le_bytes()[..], text.as_bytes()].concat()]
}

pub fn global(path: &str) -> Ops {
    let (module, name) = path.rsplit_once('.').unwrap();
    vec![format!("c{module}\n{name}\n").into_bytes()]
}

pub fn tuple(items: &[Ops]) -> Ops {
    [ops(b"("), items.concat(), ops(b"t")].concat()
}

pub fn call(path: &str, arguments: &[Ops]) -> Ops {
    [global(path), tuple(arguments), ops(b"R")].concat()
}

pub fn dict(entries: &[(&str, Ops)]) -> Ops {
    let entries = entries.iter().flat_map(|(key, value)| [text(key), value.clone()].concat());
    [call("collections.OrderedDict", &[]), ops(b"("), entries.collect(), ops(b"u")].concat()
}

/// A view of the one storage that the files below have, whose class is such as `Short`.
pub fn tensor(class: &str, offset: i128, shape: &[i128], strides: &[i128]) -> Ops {
    let id = tuple(&[text("storage"), global(&format!("torch.{class}Storage")), text("0"), text("cuda:0"), int(6)]);
    let [shape, strides] = [shape, strides].map(|sizes| tuple(&Vec::from_iter(sizes.iter().copied().map(int))));
    let arguments = [[id, ops(b"Q")].concat(), int(offset), shape, strides, ops(b"\x89"), dict(&[])];
    call("torch._utils._rebuild_tensor_v2", &arguments)
}

/// The shorts 1 to 6, little-endian.
pub const STORAGE: [u8; 12] = [1, 0, 2, 0, 3, 0, 4, 0, 5, 0, 6, 0];

fn pickle(value: &Ops) -> Vec<u8> {
    [b"\x80\x02", &value.concat()[..], b"."].concat()
}

pub fn zipped(value: &Ops, byte_order: &str, method: CompressionMethod) -> Vec<u8> {
    zip(&[("m/data.pkl", &pickle(value)), ("m/byteorder", byte_order.as_bytes()), ("m/data/0", &STORAGE)], method)
}

pub fn legacy(value: &Ops) -> Vec<u8> {
    let keys = [ops(b"]"), text("0"), ops(b"a")].concat();
    let pickles = [&int(0x1950_a86a_20f9_469c_fc6c), &int(1001), &ops(b"}"), value, &keys].map(pickle);
    [&pickles.concat()[..], &6_u64.to_le_bytes(), &STORAGE].concat()
}
