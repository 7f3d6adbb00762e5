"""The Python side of files.rs: `files.py write FOLDER` and `files.py check FOLDER`."""

import itertools
import json
import math
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save

NATIVE = {
    "f64": torch.float64,
    "f32": torch.float32,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "i64": torch.int64,
    "i32": torch.int32,
    "u32": torch.uint32,
    "u8": torch.uint8,
    "bool": torch.bool,
}
WIDENED = {"i8": torch.int8, "i16": torch.int16, "u16": torch.uint16, "u64": torch.uint64}
SHAPES: dict[str, tuple[int, ...]] = {"scalar": (), "empty": (0, 3), "row": (5,), "block": (2, 3, 4)}


def samples(dtypes: dict[str, torch.dtype]) -> dict[str, torch.Tensor]:
    """Give 1, 2, 3, 4, 0, 1 and so on, in each type and shape."""
    return {
        f"{name}.{label}": ((torch.arange(math.prod(shape)) + 1) % 5).reshape(shape).to(dtype)
        for name, dtype in dtypes.items()
        for label, shape in SHAPES.items()
    }


def write(folder: Path) -> None:
    """Write the samples in every form that NumPy and PyTorch give them."""
    tensors = samples(NATIVE | WIDENED)
    aligned = save(tensors, metadata={"format": "pt"})
    (folder / "aligned.safetensors").write_bytes(aligned)
    length = int.from_bytes(aligned[:8], "little")
    header, data = aligned[8 : 8 + length], aligned[8 + length :]
    (folder / "odd.safetensors").write_bytes((length + 1).to_bytes(8, "little") + header + b" " + data)

    arrays = {}
    for name, tensor in tensors.items():
        if tensor.dtype == torch.bfloat16:
            continue
        native = tensor.numpy()
        for endian, dtype in (("little", native.dtype.newbyteorder("<")), ("big", native.dtype.newbyteorder(">"))):
            arrays[f"{name}.{endian}.c"] = native.astype(dtype, order="C")
            arrays[f"{name}.{endian}.fortran"] = native.astype(dtype, order="F")
    for (name, array), version in itertools.product(arrays.items(), (1, 2, 3)):
        with (folder / f"{name}.{version}.npy").open("wb") as file:
            np.lib.format.write_array(file, array, version=(version, 0))
    np.savez(folder / "stored.npz", allow_pickle=False, **arrays)
    np.savez_compressed(folder / "compressed.npz", allow_pickle=False, **arrays)


def assert_same(found: dict[str, torch.Tensor], expected: dict[str, torch.Tensor]) -> None:
    """Compare names, types, shapes and values."""
    assert found.keys() == expected.keys(), found.keys() ^ expected.keys()
    for name, tensor in expected.items():
        other = found[name]
        assert (other.dtype, other.shape, other.tolist()) == (tensor.dtype, tensor.shape, tensor.tolist()), name


def check(folder: Path) -> None:
    """Read what dimwise wrote."""
    expected = samples(NATIVE)
    assert_same(load_file(folder / "all.safetensors"), expected)
    with safe_open(folder / "all.safetensors", "pt") as file:
        assert file.metadata() == {"note": "ü"}
    weight_map = json.loads((folder / "shards/model.safetensors.index.json").read_text())["weight_map"]
    assert len(set(weight_map.values())) > 1
    assert_same({name: load_file(folder / "shards" / shard)[name] for name, shard in weight_map.items()}, expected)

    expected = {name: tensor for name, tensor in expected.items() if tensor.dtype != torch.bfloat16}
    assert_same({path.stem: torch.from_numpy(np.load(path)) for path in folder.glob("*.npy")}, expected)
    with np.load(folder / "all.npz") as archive:
        assert_same({name: torch.from_numpy(archive[name]) for name in archive.files}, expected)


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
