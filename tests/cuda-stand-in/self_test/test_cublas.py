"""Products of each type and layout, and the checks on their arguments."""

import itertools
import struct
import unittest
from collections.abc import Sequence
from ctypes import byref, c_double, c_float, c_longlong, c_void_p

from cuda import Device, check, create, cublas

DATA_TYPES = {"f32": 0, "f64": 1, "f16": 2, "bf16": 14}
COMPUTE_32F, COMPUTE_64F, COMPUTE_TF32 = 68, 70, 77
INVALID_VALUE, NOT_SUPPORTED = 7, 15


def encode(kind: str, values: Sequence[float]) -> bytes:
    if kind == "bf16":
        return b"".join(struct.pack("<f", value)[2:] for value in values)
    return struct.pack(f"<{len(values)}" + {"f16": "e", "f32": "f", "f64": "d"}[kind], *values)


class Products(unittest.TestCase):
    def setUp(self) -> None:
        self.device = Device()
        self.handle = create(cublas.cublasCreate_v2)
        check(cublas.cublasSetStream_v2(self.handle, self.device.stream))

    def gemm(
        self,
        a: Sequence[float],
        b: Sequence[float],
        c: c_void_p,
        kinds: tuple[str, str] = ("f32", "f32"),
        compute: int = COMPUTE_32F,
        transposed: tuple[int, int] = (0, 0),
        lda: int = 2,
    ) -> int:
        """Sets the 2 by 2 matrix c to 2 a b, for an `a` of 2 by 3."""
        scalar = c_double if compute == COMPUTE_64F else c_float
        left, right = (self.device.upload_bytes(encode(kinds[0], values)) for values in (a, b))
        source, target = (DATA_TYPES[kind] for kind in kinds)
        inputs = left, source, lda, right, source, 2 if transposed[1] else 3
        output = c, target, 2
        return cublas.cublasGemmEx(
            self.handle, *transposed, 2, 2, 3, byref(scalar(2)), *inputs, byref(scalar(0)), *output, compute, -1
        )

    def test_every_type_and_transposition_overwrites_fresh_memory(self) -> None:
        pairs = [(kind, kind) for kind in DATA_TYPES] + [("f16", "f32"), ("bf16", "f32")]
        for kinds, flip_a, flip_b in itertools.product(pairs, (0, 1), (0, 1)):
            a = [1, 2, 3, 4, 5, 6] if flip_a else [1, 4, 2, 5, 3, 6]
            b = [1, 0, 0, 2, -1, 1] if flip_b else [1, 0, -1, 0, 2, 1]
            expected = encode(kinds[1], [-4, -4, 14, 32])
            c = self.device.allocate(len(expected))
            compute = COMPUTE_64F if kinds[0] == "f64" else COMPUTE_32F
            check(self.gemm(a, b, c, kinds, compute, (flip_a, flip_b), lda=2 + flip_a))
            self.assertEqual(self.device.download_bytes(c, len(expected)), expected, (kinds, flip_a, flip_b))

    def test_tf32_rounds_its_inputs(self) -> None:
        precise, c = 1 + 2**-10 + 2**-12, self.device.allocate(16)
        for compute, seen in (COMPUTE_32F, precise), (COMPUTE_TF32, 1 + 2**-10):
            check(self.gemm([precise] * 6, [1, 0, 0] * 2, c, compute=compute))
            self.assertEqual(self.device.download(c, 4), [2 * seen] * 4)

    def test_bad_arguments(self) -> None:
        c = self.device.allocate(16)
        self.assertEqual(self.gemm([0] * 6, [0] * 6, c, lda=1), INVALID_VALUE)
        self.assertEqual(self.gemm([0] * 6, [0] * 6, c, kinds=("f32", "f16")), NOT_SUPPORTED)

    def test_batches_add_to_c(self) -> None:
        a, b, c = self.device.upload([2, 3]), self.device.upload([5, 0, 7]), self.device.upload([1, 1])
        sizes, one, step = (self.handle, 0, 0, 1, 1, 1), byref(c_float(1)), c_longlong(1)
        inputs = a, 0, 1, step, b, 0, 1, c_longlong(2)
        check(cublas.cublasGemmStridedBatchedEx(*sizes, one, *inputs, one, c, 0, 1, step, 2, COMPUTE_32F, -1))
        self.assertEqual(self.device.download(c, 2), [11, 22])
        a, b, pointers = (self.device.upload_bytes(bytes(matrix)) for matrix in (a, b, c))
        check(cublas.cublasGemmBatchedEx(*sizes, one, a, 0, 1, b, 0, 1, one, pointers, 0, 1, 1, COMPUTE_32F, -1))
        self.assertEqual(self.device.download(c, 2), [21, 22])
