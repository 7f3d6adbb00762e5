//! PyTorch's files, sound and hostile. `tests/python` reads those that PyTorch itself writes.

use super::assert_says;
use super::fixtures::{Outcome, put, safetensors};
use super::pickles::{Ops, STORAGE, call, dict, global, int, legacy, ops, tensor, text, tuple, zipped};
use dimwise::{Result, io::Weights};
use rawzip::CompressionMethod;
use tempfile::{TempDir, tempdir};

const STORE: CompressionMethod = CompressionMethod::STORE;

fn open(bytes: &[u8]) -> Result<(TempDir, Weights)> {
    let folder = tempdir().unwrap();
    Weights::open(put(&folder, "model.pt", bytes)).map(|weights| (folder, weights))
}

fn in_each_format(value: &Ops) -> [Vec<u8>; 3] {
    [zipped(value, "little", STORE), zipped(value, "little", CompressionMethod::DEFLATE), legacy(value)]
}

#[track_caller]
fn assert_refused(value: &Ops, cause: &str) {
    in_each_format(value).iter().for_each(|bytes| assert_says(open(bytes), &["model.pt", cause]));
}

fn whole() -> Ops {
    tensor("Short", 0, &[6], &[1])
}

#[test]
fn views_of_one_storage_give_their_own_values() -> Outcome {
    let cases: [(_, _, &[i32]); 6] = [
        ("column", tensor("Short", 1, &[3], &[2]), &[2, 4, 6]),
        ("empty", tensor("Short", 99, &[0, 2], &[7, 7]), &[]),
        ("expanded", tensor("Short", 4, &[2, 2], &[0, 1]), &[5, 6, 5, 6]),
        ("overlapping", tensor("Short", 0, &[2, 1, 2], &[1, 1 << 62, 1]), &[1, 2, 2, 3]),
        ("scalar", tensor("Short", 5, &[], &[]), &[6]),
        ("transposed", tensor("Short", 0, &[3, 2], &[1, 3]), &[1, 4, 2, 5, 3, 6]),
    ];
    for bytes in in_each_format(&dict(&cases.clone().map(|(name, view, _)| (name, view)))) {
        let (_folder, weights) = open(&bytes)?;
        for (name, _, expected) in &cases {
            let found = weights.get_dyn(name)?;
            assert_eq!((&found.to_vec::<i32>()?[..], found.is_contiguous()), (*expected, true), "{name}");
        }
    }
    let (_folder, swapped) = open(&zipped(&tensor("Short", 1, &[2], &[1]), "big", STORE))?;
    assert_eq!(swapped.get_dyn("")?.to_vec::<i32>()?, [0x200, 0x300]);
    Ok(())
}

#[test]
fn what_python_2_wrote_opens() -> Outcome {
    let id = [text("storage"), global("torch.cuda.ShortStorage"), text("0"), text("cpu"), int(6)];
    let storage = [tuple(&[id.concat(), tuple(&[text("9"), int(2), int(4)])]), ops(b"Q")].concat();
    let view = call("torch._utils._rebuild_tensor", &[storage, int(1), tuple(&[int(2)]), tuple(&[int(1)])]);
    let pairs = [ops(b"]]("), vec![b"U\x01w".to_vec()], view, ops(b"ea](U\x01nI5000000000\nea")].concat();
    let (_folder, weights) = open(&legacy(&call("collections.OrderedDict", &[pairs])))?;
    assert_eq!((weights.get_dyn("w")?.to_vec::<i32>()?, &*weights.metadata()["n"]), (vec![4, 5], "5000000000"));
    Ok(())
}

#[test]
fn anything_but_tensors_and_plain_data_is_refused_by_name() {
    let beside = |other: Ops| dict(&[("w", whole()), ("other", other)]);
    for path in
        ["some_module.function", "torch.load", "torch.nn.modules.linear.Linear", "torch._utils._rebuild_qtensor"]
    {
        assert_refused(&beside(call(path, &[text("x")])), &format!("its pickle holds `{path}`"));
    }
    assert_refused(&beside(call("argparse.Namespace", &[])), "`torch.load(path, weights_only=False)`");
    assert_refused(&beside([text("a"), text("b"), ops(b"\x93")].concat()), "holds `a.b`");
    assert_refused(&beside(global("torch.Size")), "a class or a function");
    assert_refused(&beside(ops(b"C\0")), "holds bytes");
    assert_refused(&beside(ops(b"\x82\x01")), "the instruction 0x82");
    assert_refused(&beside([whole(), ops(b"}b")].concat()), "only a dict takes attributes");
    assert_refused(&dict(&[("a.b", whole()), ("a", dict(&[("b", whole())]))]), "`a.b` appears twice");
}

#[test]
fn a_view_must_lie_in_its_storage_and_not_repeat_it_without_end() -> Outcome {
    let named = |view| dict(&[("w", view)]);
    let outside: [(_, &[_], &[_]); 4] =
        [(1, &[6], &[1]), (0, &[2], &[6]), (u64::MAX.into(), &[2], &[1]), (0, &[3, 3], &[1 << 63, 1 << 63])];
    for (offset, shape, strides) in outside {
        assert_refused(&named(tensor("Short", offset, shape, strides)), "outside its storage of 6 elements");
    }
    assert_refused(&named(tensor("Short", 5, &[2], &[-1])), "the arguments for a tensor");
    assert_refused(&named(tensor("Short", 0, &[1; 65], &[1; 65])), "the arguments for a tensor");
    assert_refused(&named(tensor("Short", 0, &[1 << 40, 1 << 40], &[0, 0])), "more elements than can be addressed");
    let (_folder, weights) = open(&legacy(&named(tensor("Short", 0, &[1 << 40], &[0]))))?;
    assert_says(weights.get_dyn("w"), &["`w`", "the limit is 1048576"]);
    Ok(())
}

#[test]
fn sharing_and_nesting_have_limits() {
    let with_tensor = |other: &[u8]| [ops(b"("), whole(), vec![other.to_vec()], ops(b"t")].concat();
    assert_refused(&with_tensor(b"]q\0h\0a"), "hold themselves");
    assert_refused(&with_tensor(&[&b")"[..], &[0x85; 100_000]].concat()), "nest more than 64 deep");
    // Each level holds the one before it twice.
    assert_refused(&with_tensor(&[&b")"[..], &b"q\0h\0\x86".repeat(60)].concat()), "repeats so much");
    let long_key = [ops(b"}"), text(&"k".repeat(10_000)), ops(b"()q\0"), ops(&b"h\0".repeat(10_000)), ops(b"ts")];
    assert_refused(&with_tensor(&long_key.concat().concat()), "repeats so much");
    let copies =
        [global("torch.Size"), ops(b"q\0("), ops(&[b'N'; 10_000]), ops(b"t\x85q\x01"), ops(&b"h\0h\x01R".repeat(99))];
    assert_refused(&copies.concat(), "steps, which is the limit");
    assert_refused(&ops(b"X\xff\xff\xff\x7f"), "its pickle is truncated");
}

#[test]
fn damage_is_named() -> Outcome {
    for bytes in in_each_format(&whole()) {
        (1..bytes.len()).for_each(|len| assert_says(open(&bytes[..len]), &["truncated"]));
    }
    let mut bytes = zipped(&whole(), "little", STORE);
    let start = bytes.windows(STORAGE.len()).position(|window| window == STORAGE).unwrap();
    bytes[start] ^= 1;
    assert_says(open(&bytes)?.1.get_dyn(""), &["checksum"]);
    assert_says(open(&zipped(&whole(), "middle", STORE)), &["byte order is `middle`"]);
    Ok(())
}

#[test]
fn a_folder_gives_safetensors_first_and_then_the_usual_names() -> Outcome {
    let folder = tempdir()?;
    let file = |name: &str| dict(&[(name, whole())]);
    put(&folder, "training_args.bin", "x");
    put(&folder, "pytorch_model-00001-of-00002.bin", legacy(&file("a")));
    assert_says(Weights::open(&folder), &["is only a part"]);
    put(&folder, "last.pth", zipped(&file("b"), "little", STORE));
    assert_says(Weights::open(&folder), &["several files: last.pth, pytorch_model-00001"]);
    let index = r#"{"weight_map": {"a": "pytorch_model-00001-of-00002.bin", "b": "last.pth"}}"#;
    put(&folder, "pytorch_model.bin.index.json", index);
    let weights = Weights::open(&folder)?;
    assert_eq!([weights.get_dyn("a")?.numel(), weights.get_dyn("b")?.numel()], [6, 6]);
    for (name, bytes) in [("pytorch_model.bin", legacy(&file("c"))), ("model.safetensors", safetensors(&[], &[]))] {
        assert_eq!(put(&folder, name, bytes), Weights::open(&folder)?.path());
    }
    Ok(())
}
