"""The Python side of files.rs: `files.py ACTION FOLDER`, where the action is `write`, `check` or `pickle`."""

import argparse
import itertools
import json
import math
import sys
from pathlib import Path

import numpy as np
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save, save_file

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


def views() -> dict[str, torch.Tensor]:
    """Give tensors that share storage, have strides and offsets, or are yet to be conjugated or negated."""
    base = torch.arange(60.0).reshape(3, 4, 5)
    waves = torch.complex(base, -base / 2)
    noted = torch.ones(2)
    vars(noted)["note"] = "an attribute"
    return {
        "base": base,
        "tied": base,
        "permuted": base.permute(2, 0, 1),
        "sliced": base[1:, ::2, 1:4],
        "element": base[2, 3, 4],
        "nothing": base[3:],
        "expanded": base[1, :, :1].expand(2, 4, 3),
        "windows": base.flatten().unfold(0, 4, 2),
        "channels_last": base.reshape(1, 3, 4, 5).to(torch.bfloat16, memory_format=torch.channels_last),
        "mask": (base % 3 == 0)[:, 1],
        "waves": waves[1].T,
        "conjugated": waves.conj(),
        "negated": waves.clone().conj().imag,
        "parameter": torch.nn.Parameter(base[0].double()),
        "noted": noted,
    }


def flattened(value: object, name: str = "") -> dict[str, torch.Tensor]:
    """Give the tensors in dicts and lists their dotted names, and the types that dimwise reads them as."""
    if isinstance(value, torch.Tensor):
        wider = {
            torch.int8: torch.int32,
            torch.int16: torch.int32,
            torch.uint16: torch.int32,
            torch.uint64: torch.int64,
        }
        plain = value.detach().resolve_conj().resolve_neg().to(wider.get(value.dtype, value.dtype))
        return {name.removeprefix("."): plain.clone(memory_format=torch.contiguous_format)}
    if not isinstance(value, (dict, list, tuple)):
        return {}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {path: tensor for key, item in items for path, tensor in flattened(item, f"{name}.{key}").items()}


def pickle(folder: Path) -> None:
    """Write one training checkpoint in each of PyTorch's formats, what it holds, and files that must be refused."""
    model = torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2))
    optimizer = torch.optim.AdamW(model.parameters())
    schedule = torch.optim.lr_scheduler.MultiStepLR(optimizer, [3, 5])
    model(torch.randn(4, 3)).square().sum().backward()
    optimizer.step()
    checkpoint = {
        "model": model.state_dict(),
        "optimizer": optimizer.state_dict(),
        "schedule": schedule.state_dict(),
        "types": samples(NATIVE | WIDENED),
        "views": [views(), (torch.get_rng_state(), None)],
        "run": {"epoch": 3, "loss": 0.1, "name": "ü", "done": False, "seed": -(2**70), "losses": [0.5, 0.1]},
        "settings": [torch.float16, torch.device("cpu"), torch.Size([2, 3])],
    }
    save_file(flattened(checkpoint), folder / "expected.safetensors")
    for protocol, is_zip in itertools.product((2, 4), (True, False)):
        path = folder / f"sound.{protocol}.{is_zip}.pt"
        torch.save(checkpoint, path, pickle_protocol=protocol, _use_new_zipfile_serialization=is_zip)
    torch.serialization.set_crc32_options(compute_crc32=False)
    torch.save(checkpoint, folder / "sound.unchecked.pt")

    torch.save(
        {"c128": torch.tensor([1 + 2j], dtype=torch.complex128), "fp8": torch.ones(2).to(torch.float8_e5m2)},
        folder / "rare.pt",
    )
    others = {
        "Sequential": model,
        "Namespace": argparse.Namespace(),
        "sparse": torch.eye(2).to_sparse(),
        "numpy": np.ones(2),
    }
    for name, other in others.items():
        torch.save({"w": torch.ones(2), "other": other}, folder / f"{name}.pt")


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
    {"write": write, "check": check, "pickle": pickle}[sys.argv[1]](Path(sys.argv[2]))
