"""The GGUF side of files.rs: `gguf_files.py ACTION FOLDER`, where the action is `write` or `check`."""

import sys
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file

Type = gguf.GGMLQuantizationType
PLAIN = {Type.F32, Type.F16, Type.F64, Type.I8, Type.I16, Type.I32, Type.I64}


def random_blocks(kind: Type, shape: tuple[int, ...], least: float, most: float) -> NDArray[np.uint8]:
    """Give random bytes for so many blocks, the greatest magnitude in each of which is within the bounds."""
    rng, count, size = np.random.default_rng(kind.value), int(np.prod(shape)), gguf.GGML_QUANT_SIZES[kind][1]
    blocks: NDArray[np.uint8] = np.empty((0, size), np.uint8)
    while len(blocks) < count:
        more = rng.integers(0, 256, (count, size), np.uint8)
        with np.errstate(all="ignore"):
            greatest = np.abs(gguf.dequantize(more, kind)).max(axis=1)
        blocks = np.concatenate([blocks, more[(least <= greatest) & (greatest <= most)]])
    return blocks[:count].reshape(*shape[:-1], -1)


def write(folder: Path) -> None:
    """Write every type that the package can expand, as a split set, and the floats that it gives for them."""
    writer, expected = gguf.GGUFWriter(folder / "all.gguf", "test", split_max_tensors=20), {}
    for kind in sorted(set(Type) - PLAIN):
        try:
            # There are enough to meet each point of a lattice many times.
            wild = random_blocks(kind, (2, 96, 3), 0, float(np.finfo(np.float32).max))
        except NotImplementedError:
            continue
        for label, blocks in {"wild": wild, "tame": random_blocks(kind, (19, 2), 1, 1e4)}.items():
            writer.add_tensor(f"{kind.name}.{label}", blocks, raw_dtype=kind)
            expected[f"{kind.name}.{label}"] = gguf.dequantize(blocks, kind)
    for dtype in ("float32", "float16", "float64", "int8", "int16", "int32", "int64"):
        writer.add_tensor(f"{dtype}.plain", np.arange(-3, 3).reshape(2, 3).astype(dtype))
        expected[f"{dtype}.plain"] = np.arange(-3, 3, dtype=np.float32).reshape(2, 3)
    writer.add_token_list([b"the", "é".encode(), b"\xe2\x80"])
    writer.add_token_scores([0.5, -1.0, 2.0])
    writer.add_array("nested", [[1, 2], [3]])
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    save_file(expected, folder / "expected.safetensors")


def check(folder: Path) -> None:
    """Read what dimwise wrote."""
    expected = load_file(folder / "expected.safetensors")
    for pattern in ("whole.gguf", "split-*.gguf"):
        readers = [gguf.GGUFReader(path) for path in sorted(folder.glob(pattern))]
        tensors = [tensor for reader in readers for tensor in reader.tensors]
        assert [tensor.name for tensor in tensors] == [f"{index}" for index in range(len(expected))]
        for tensor in tensors:
            values = tensor.data if tensor.tensor_type in PLAIN else gguf.dequantize(tensor.data, tensor.tensor_type)
            np.testing.assert_array_equal(values.astype(np.float32), expected[tensor.name], strict=True)
        fields = {key: (field.types, field.contents()) for key, field in readers[0].fields.items()}
        assert fields["count"] == ([gguf.GGUFValueType.UINT32], 30)
        assert fields["tokens"] == ([gguf.GGUFValueType.ARRAY, gguf.GGUFValueType.STRING], ["the", "é"])
        assert fields["scores"] == ([gguf.GGUFValueType.ARRAY, gguf.GGUFValueType.FLOAT32], [0.5, -1.0])
    assert fields["split.count"] == ([gguf.GGUFValueType.UINT16], len(readers))
    assert fields["split.tensors.count"] == ([gguf.GGUFValueType.INT32], len(expected))


if __name__ == "__main__":
    {"write": write, "check": check}[sys.argv[1]](Path(sys.argv[2]))
