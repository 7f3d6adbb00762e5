"""Each planted bug is reported, with a message that names the kernel."""

import os
import tempfile
import traceback
import unittest
from collections.abc import Callable
from ctypes import byref, c_float, c_int

from cuda import CudaError, Device, check, create, cublas, driver

ILLEGAL_ADDRESS, MISALIGNED_ADDRESS, LAUNCH_FAILED = 700, 716, 719

REPORTS = {
    "no_barrier_before_read": (LAUNCH_FAILED, "race on shared memory: read"),
    "no_barrier_before_reuse": (LAUNCH_FAILED, "race on shared memory"),
    "warp_barrier_between_warps": (LAUNCH_FAILED, "race on shared memory: read"),
    "write_after_many_reads": (LAUNCH_FAILED, "which other threads read"),
    "no_barrier_before_atomics": (LAUNCH_FAILED, "race on shared memory: atomic"),
    "no_atomic": (LAUNCH_FAILED, "race on global memory: write at offset 0 of 256 bytes, which thread 0 wrote"),
    "blocks_overlap": (LAUNCH_FAILED, "which another block wrote"),
    "write_past_end": (ILLEGAL_ADDRESS, "thread (63, 0, 0): out-of-bounds write of 4 bytes at offset 256"),
    "write_before_start": (ILLEGAL_ADDRESS, "out-of-bounds write of 4 bytes at offset -4"),
    "read_past_end": (ILLEGAL_ADDRESS, "out-of-bounds read of 4 bytes at offset 256"),
    "atomic_past_end": (ILLEGAL_ADDRESS, "out-of-bounds write of 4 bytes at offset 256"),
    "struct_past_end": (ILLEGAL_ADDRESS, "out-of-bounds write of 2 bytes at offset 256"),
    "null_pointer": (ILLEGAL_ADDRESS, "in no live allocation"),
    "misaligned_vector": (MISALIGNED_ADDRESS, "misaligned access"),
    "uninitialised_global": (LAUNCH_FAILED, "read of uninitialised global memory"),
    "uninitialised_atomic": (LAUNCH_FAILED, "read of uninitialised global memory"),
    "uninitialised_shared": (LAUNCH_FAILED, "thread (32, 0, 0): read of uninitialised shared memory"),
    "divide_by_zero": (LAUNCH_FAILED, "division by zero"),
    "past_static_shared": (ILLEGAL_ADDRESS, "index 63 is outside a fixed-size array, at test.cu:"),
    "past_dynamic_shared": (ILLEGAL_ADDRESS, "at offset 128 of dynamic shared memory of 128 bytes"),
    "divergent_barriers": (LAUNCH_FAILED, "different barriers"),
    "barrier_meets_shuffle": (LAUNCH_FAILED, "deadlock"),
    "exit_before_shuffle": (LAUNCH_FAILED, "a shuffle reads lane 20, which takes no part"),
    "mask_without_own_lane": (LAUNCH_FAILED, "leaves out its own lane"),
}


class PlantedBugs(unittest.TestCase):
    def assert_reported(self, scenario: Callable[[Device], None], code: int, *phrases: str) -> None:
        """Runs the scenario in a child process, since a fault breaks the context for good."""
        with tempfile.TemporaryFile("w+") as errors:
            if (child := os.fork()) == 0:
                os.dup2(errors.fileno(), 2)
                try:
                    device = Device()
                    scenario(device)
                    os.write(2, f"errors {device.synchronize()} and {driver.cuCtxSynchronize()}".encode())
                except CudaError:
                    os.write(2, traceback.format_exc().encode())
                finally:
                    os._exit(0)
            os.waitpid(child, 0)
            errors.seek(0)
            report = errors.read()
        for phrase in (*phrases, f"errors {code} and {code}"):
            self.assertIn(phrase, report)

    def test_bugs_in_kernels(self) -> None:
        for name, (code, phrase) in REPORTS.items():

            def launch(device: Device, name: str = name) -> None:
                arguments = device.upload(range(64)), device.allocate(256), c_int(0)
                device.launch(device.kernel("planted.cu", name), *arguments, blocks=2, shared=128)

            with self.subTest(name):
                self.assert_reported(launch, code, f"kernel {name},", phrase)

    def test_memory_of_the_other_device(self) -> None:
        def launch(first: Device) -> None:
            values = Device(1).upload(range(64))
            driver.cuCtxSetCurrent(first.context)
            first.launch(first.kernel("correct.cu", "reverse_each_warp"), values, shared=256)

        self.assert_reported(launch, ILLEGAL_ADDRESS, "kernel reverse_each_warp,", "device 1's memory from device 0")

    def test_a_free_on_another_stream_that_does_not_wait(self) -> None:
        def launch(device: Device) -> None:
            values = device.upload(range(64))
            device.synchronize()
            device.launch(device.kernel("correct.cu", "reverse_each_warp"), values, shared=256)
            driver.cuMemFreeAsync(values, None)

        self.assert_reported(launch, ILLEGAL_ADDRESS, "kernel reverse_each_warp,", "out-of-bounds read")

    def test_a_matrix_that_passes_the_end_of_its_memory(self) -> None:
        def multiply(device: Device) -> None:
            matrix, one = (device.upload([1] * 4), 0, 2), byref(c_float(1))
            short = device.upload([1] * 3), 0, 2
            handle = create(cublas.cublasCreate_v2)
            check(cublas.cublasGemmEx(handle, 0, 0, 2, 2, 2, one, *matrix, *short, one, *matrix, 68, -1))

        self.assert_reported(multiply, ILLEGAL_ADDRESS, "matrix B (2 by 2, leading dimension 2) is out of bounds")
