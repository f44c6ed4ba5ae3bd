"""Compares SYCL kernels that run through SPIR-V with the same kernels in HIP, on the virtual GPU."""

import argparse
import ctypes
import json
import math
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

ELF = b"\x7fELF"
# With the header's class, byte order, version and the ABI of HSA.
AMD_ELF = ELF + b"\x02\x01\x01\x40"
# These give HIP's floats the freedom that icpx gives SYCL's by default.
HIP_OPTIONS = [
    "-O3",
    "-fassociative-math",
    "-freciprocal-math",
    "-fno-signed-zeros",
    "-fno-hip-fp32-correctly-rounded-divide-sqrt",
]
# The most waves on a SIMD, the vector registers of one of its lanes, and the block in which they are handed out.
SIMDS = {"gfx90a": (8, 512, 8), "gfx942": (8, 512, 8), "gfx1100": (16, 1536, 24)}


@dataclass
class Resources:
    scratch_bytes: int
    registers: int

    def waves(self, architecture: str) -> int:
        most, registers, block = SIMDS[architecture]
        return min(most, registers // block // max(1, math.ceil(self.registers / block)))


def compile_hip(source: Path, architecture: str) -> bytes:
    hiprtc = ctypes.CDLL(f"{os.environ['ROCM_PATH']}/lib/libhiprtc.so")
    program = ctypes.c_void_p()
    hiprtc.hiprtcCreateProgram(
        ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None
    )
    options = [option.encode() for option in [f"--offload-arch={architecture}", *HIP_OPTIONS]]
    status = hiprtc.hiprtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))

    def fetch(what: str) -> bytes:
        size = ctypes.c_size_t()
        hiprtc[f"hiprtcGet{what}Size"](program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        hiprtc[f"hiprtcGet{what}"](program, content)
        return content.raw

    if status != 0:
        sys.exit(fetch("ProgramLog").decode())
    return fetch("Code")


def resources(code_object: Path, architecture: str) -> dict[str, Resources]:
    """Those of each kernel. There are none if the code is for another GPU."""
    notes = subprocess.check_output(["llvm-readelf-19", "--notes", code_object], text=True)
    pattern = r"\.private_segment_fixed_size: +(\d+).*?\.symbol: +'?([^\s']+)\.kd.*?\.vgpr_count: +(\d+)"
    found = re.findall(pattern, notes, re.DOTALL) if f"--{architecture}" in notes else []
    return {name: Resources(int(scratch), int(registers)) for scratch, name, registers in found}


class Bench:
    def __init__(self, urhip: Path, architecture: str, folder: Path) -> None:
        self.urhip, self.architecture, self.folder = urhip, architecture, folder
        self.ratios: list[float] = []

    def run(self, *command: str | Path) -> tuple[int, str, list[bytes]]:
        """Gives the instructions that ran, the output, and the code objects that were compiled on the way."""
        with tempfile.TemporaryDirectory() as cache:
            stats = Path(cache, "stats")
            output = subprocess.check_output(
                [self.urhip, "run", "--virtual", "--stats", stats, "--", *command],
                env={**os.environ, "XDG_CACHE_HOME": cache, "URHIP_VIRTUAL_ARCH": self.architecture},
                text=True,
            )
            paths = sorted(filter(Path.is_file, Path(cache).glob("urhip/kernels/*/*")), key=os.path.getmtime)
            code = [entry[entry.index(ELF) :] for entry in map(Path.read_bytes, paths) if ELF in entry]
            return json.loads(stats.read_text())["instructions"], output, code

    def keep(self, name: str, code_objects: list[bytes]) -> dict[str, Resources]:
        """Writes them to files. A later form of a kernel takes the place of an earlier one."""
        found: dict[str, Resources] = {}
        for number, code in enumerate(code_objects):
            path = self.folder / f"{name}.{self.architecture}.{number}.co"
            path.write_bytes(code)
            found |= resources(path, self.architecture)
        return found

    def report(self, name: str, ours: int, theirs: int, uses: list[Collection[Resources]]) -> None:
        scratch = " / ".join(str(max(use.scratch_bytes for use in side)) for side in uses)
        waves = " / ".join(str(min(use.waves(self.architecture) for use in side)) for side in uses)
        self.ratios.append(ours / theirs)
        print(f"| {name} | {ours:,} | {ours / theirs:.2f} | {scratch} | {waves} |", flush=True)

    def compare_kernels(self, program: Path, names: list[str]) -> None:
        twins = self.keep("hip", [compile_hip(Path(__file__).with_name("pairs.hip"), self.architecture)])
        idle, listed, _ = self.run(program, "list")
        for name in names or listed.split():
            ours, our_sum, code = self.run(program, name)
            theirs, their_sum, _ = self.run(program, name, self.folder / f"hip.{self.architecture}.0.co")
            if not math.isclose(float(our_sum), float(their_sum), rel_tol=1e-5):
                sys.exit(f"{name} gave {float(our_sum)}, and its twin {float(their_sum)}")
            self.report(name, ours - idle, theirs - idle, [self.keep(name, code).values(), [twins[name]]])

    def compare_programs(self, hip: Path, sycl: Path, arguments: list[str]) -> None:
        (theirs, their_output, _), (ours, our_output, code) = (
            self.run(hip, *arguments),
            self.run(sycl, *arguments),
        )
        if "FAIL" in their_output + our_output:
            sys.exit(f"{hip} printed:\n{their_output}\n{sycl} printed:\n{our_output}")
        program = hip.read_bytes()
        embedded = [program[found.start() :] for found in re.finditer(AMD_ELF, program)]
        uses = [self.keep(sycl.name, code), self.keep(hip.name, embedded)]
        self.report(sycl.stem, ours, theirs, [side.values() for side in uses])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urhip", type=Path)
    parser.add_argument("pairs", type=Path, help="pairs.cpp, built for SPIR-V")
    parser.add_argument("kernels", nargs="*", help="only these")
    parser.add_argument("--arch", action="append", choices=list(SIMDS), help="in place of gfx90a and gfx1100")
    parser.add_argument(
        "--keep", type=Path, metavar="FOLDER", help="leave the code objects of both sides there"
    )
    parser.add_argument(
        "--program",
        nargs=3,
        action="append",
        default=[],
        metavar=("HIP", "SYCL", "ARGUMENTS"),
        help="in place of the kernels, compare two versions of a program, which prints FAIL if it goes wrong",
    )
    options = parser.parse_intermixed_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for architecture in options.arch or ["gfx90a", "gfx1100"]:
            bench = Bench(options.urhip, architecture, folder)
            print(
                f"\n| on {architecture} | instructions | over HIP's | scratch bytes, ours / HIP's | waves on a SIMD |"
            )
            print("|---|---|---|---|---|")
            for hip, sycl, arguments in options.program:
                bench.compare_programs(Path(hip).resolve(), Path(sycl).resolve(), shlex.split(arguments))
            if not options.program:
                bench.compare_kernels(options.pairs, options.kernels)
            print(f"| geometric mean | | {statistics.geometric_mean(bench.ratios):.2f} | | |")


if __name__ == "__main__":
    main()
