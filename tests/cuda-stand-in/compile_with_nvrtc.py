"""Compiles the sources that a run saved in DIMWISE_STAND_IN_SOURCES with NVIDIA's own NVRTC, which needs no GPU.

Fails on any error or warning, and if some kernel of kernels/cuda is in none of the results.
"""

import argparse
import ctypes
import functools
import re
import sys
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ARCHITECTURES = ("sm_80", "sm_90a")
KERNELS = Path(__file__).resolve().parents[2] / "kernels" / "cuda"
KERNEL_NAME = re.compile(r"\b__global__\b[^;{]*?(\w+)\s*\([^()]*\)\s*\{")


@dataclass(frozen=True)
class Compiled:
    source: Path
    architecture: str
    complaints: str
    kernels: frozenset[str]


@functools.cache
def load_nvrtc(folder: Path | None) -> ctypes.CDLL:
    # The stand-in has no versioned name, so it is never picked by mistake.
    name = "libnvrtc.so.13"
    if folder is None:
        return ctypes.CDLL(name)
    # NVRTC opens this by name, and would not look beside itself.
    for builtins in folder.glob("libnvrtc-builtins.so.*"):
        ctypes.CDLL(str(builtins))
    return ctypes.CDLL(str(folder / name))


def fetch(nvrtc: ctypes.CDLL, program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(nvrtc, f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    output = ctypes.create_string_buffer(size.value)
    getattr(nvrtc, f"nvrtcGet{what}")(program, output)
    return output.raw


def compile_saved(library_folder: Path | None, path: Path, architecture: str) -> Compiled:
    nvrtc = load_nvrtc(library_folder)
    first_line, source = path.read_bytes().split(b"\n", 1)
    options = [option for option in first_line.split(b"\t")[1:] if not re.match(rb"--gpu-architecture|-arch", option)]
    options.append(f"--gpu-architecture={architecture}".encode())
    program = ctypes.c_void_p()
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, path.name.encode(), 0, None, None)
    status = status or nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    complaints = fetch(nvrtc, program, "ProgramLog").decode(errors="replace").strip("\0\n ")
    cubin = b"" if status else fetch(nvrtc, program, "CUBIN")
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    if not cubin and not complaints:
        complaints = f"no cubin, and status {status}"
    kernels = frozenset(name.decode() for name in re.findall(rb"\0\.text\.(\w+)(?=\0)", cubin))
    return Compiled(path, architecture, complaints, kernels)


def kernels_left_out(results: list[Compiled], folder: Path) -> list[str]:
    """A kernel counts only if it has machine code: its text alone may sit under an #if."""
    built = {result.source.read_text(): result.kernels for result in results}
    missing = []
    for file in sorted(folder.rglob("*.cu")):
        text = file.read_text()
        compiled = {name for source, kernels in built.items() if text in source for name in kernels}
        names = KERNEL_NAME.findall(re.sub(r"//.*", "", text))
        missing += [f"{name} of {file.name}" for name in names if name not in compiled]
    return missing


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="the folder of saved sources")
    parser.add_argument("library", type=Path, nargs="?", help="NVRTC 13's folder, unless it is on LD_LIBRARY_PATH")
    parser.add_argument("--kernels", type=Path, default=KERNELS, help="the folder whose kernels must all be there")
    parser.add_argument("--workers", type=int, default=2)
    arguments = parser.parse_args()
    sources = sorted(arguments.sources.glob("*.cu"))
    if not sources:
        parser.error(f"{arguments.sources} holds no saved source")
    try:
        load_nvrtc(arguments.library)
    except OSError as error:
        parser.error(f"cannot load NVRTC: {error}")

    with ProcessPoolExecutor(arguments.workers) as pool:
        jobs = [pool.submit(compile_saved, arguments.library, path, sm) for path in sources for sm in ARCHITECTURES]
        results = [job.result() for job in jobs]

    # A fault in a shared file would otherwise be printed for every source.
    failures = {result.complaints: result for result in results if result.complaints}
    for complaints, result in failures.items():
        print(f"{result.source} for {result.architecture}:\n{complaints}\n", file=sys.stderr)
    missing = kernels_left_out(results, arguments.kernels)
    for kernel in missing:
        print(f"no saved source compiles the kernel {kernel}", file=sys.stderr)
    clean = sum(not result.complaints for result in results)
    print(f"{clean} of {len(results)} compilations are clean: {len(sources)} sources for {' and '.join(ARCHITECTURES)}")
    return 1 if failures or missing else 0


if __name__ == "__main__":
    sys.exit(main())
