"""Correct kernels give the right values, and are not reported."""

import math
import unittest
from ctypes import c_float, c_int, c_uint8

from cuda import Device


class CorrectKernels(unittest.TestCase):
    def setUp(self) -> None:
        self.device = Device()

    def run_kernel(self, name: str, *arguments: object, **shape: int) -> None:
        self.device.launch(self.device.kernel("correct.cu", name), *arguments, **shape)

    def test_a_sum_over_warps_blocks_and_the_grid(self) -> None:
        out = self.device.upload([0] * 5)
        self.run_kernel("last_block_sums", self.device.upload(range(4000)), out, c_int(4000), blocks=3, threads=128)
        self.assertEqual(self.device.download(out, 2), [3, sum(range(4000))])

    def test_a_warp_barrier_orders_dynamic_shared_memory(self) -> None:
        values = self.device.upload(range(64))
        self.run_kernel("reverse_each_warp", values, shared=256)
        self.assertEqual(self.device.download(values, 64), [t ^ 31 for t in range(64)])

    def test_shuffles_and_votes(self) -> None:
        out = self.device.allocate(4 * 8 * 64)
        self.run_kernel("collectives", out)
        results = self.device.download(out, 8 * 64)
        for t in range(64):
            shuffles = [t // 8 * 8 + 3, t - 2 if t % 16 >= 2 else t, t + 5 if t % 32 < 27 else t]
            votes = [11, 40, 2, t % 32 // 4 * 4 + 1, t ^ 2 if t % 2 else 1]
            self.assertEqual(results[8 * t : 8 * t + 8], shuffles + votes, f"thread {t}")

    def test_a_large_struct_by_value(self) -> None:
        out = self.device.allocate(4 * 64)
        self.run_kernel("from_table", c_uint8(200), (c_float * 1000)(*range(1000)), out)
        self.assertEqual(self.device.download(out, 64), [(200 + t) * (1 + t % 3) for t in range(64)])

    def test_maths_and_intrinsics(self) -> None:
        expected = [0.25, 0.25, 0.5**0.5, 0.5**0.5, 2, math.exp(0.25), 0.25, 8, 0x106, 3, 32, 2, 0, 2]
        out = self.device.allocate(4 * len(expected))
        self.run_kernel("maths", self.device.upload([0.25]), out, threads=1)
        for actual, wanted in zip(self.device.download(out, len(expected)), expected, strict=True):
            self.assertAlmostEqual(actual, wanted, places=6)
