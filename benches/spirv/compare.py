"""Compares programs that run through SPIR-V with their ahead-of-time builds, on the virtual GPU."""

import argparse
import json
import math
import os
import re
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
KERNELS = ["triad", "dot", "product", "n-body", "stencil"]
TIMES = re.compile(r"translated in ([\d.]+) ms, compiled in ([\d.]+) ms")
ELF = b"\x7fELF"


class Bench:
    def __init__(self, urhip: Path, scratch: Path) -> None:
        self.urhip, self.scratch = urhip, scratch
        # The milliseconds of the translator and of comgr, for each kernel.
        self.compiles: list[tuple[float, float]] = []

    def run(self, command: list[str], **variables: str) -> subprocess.CompletedProcess[str]:
        start = [str(self.urhip), "run", "--virtual", "--stats", str(self.scratch / "stats"), "--"]
        environment = {**os.environ, "XDG_CACHE_HOME": str(self.scratch / "warm"), **variables}
        return subprocess.run([*start, *command], env=environment, capture_output=True, text=True, check=True)

    def profile(self, command: list[str]) -> tuple[int, str, list[bytes]]:
        """Gives the instructions that ran, the output, and the code objects that were compiled on the way."""
        with tempfile.TemporaryDirectory() as cache:
            ended = self.run(command, XDG_CACHE_HOME=cache, UR_LOG_HIP="level:info")
            entries = [path.read_bytes() for path in Path(cache).glob("urhip/kernels/*/*")]
        self.compiles += [(float(ours), float(comgrs)) for ours, comgrs in TIMES.findall(ended.stderr)]
        count: int = json.loads((self.scratch / "stats").read_text())["instructions"]
        return count, ended.stdout, [entry[entry.index(ELF) :] for entry in entries]

    def memory_use(self, code_objects: list[bytes]) -> dict[str, tuple[int, int]]:
        """For each kernel, its bytes of scratch memory and its flat accesses."""
        path, found = self.scratch / "code", {}
        for code in code_objects:
            path.write_bytes(code)
            notes = subprocess.check_output(["llvm-readelf-19", "--notes", path], text=True)
            pattern = r"\.private_segment_fixed_size: +(\d+).*?\.symbol: +'?([^\s']+)\.kd"
            for scratch, name in re.findall(pattern, notes, re.DOTALL):
                listing = subprocess.check_output(
                    ["llvm-objdump-19", f"--disassemble-symbols={name}", path], text=True
                )
                found[name] = (int(scratch), len(re.findall(r"^\s+flat_", listing, re.MULTILINE)))
        return found

    def embedded_code(self, program: str) -> list[bytes]:
        extract = ROOT / ".deps/oneapi/bin/compiler/clang-offload-extract"
        with tempfile.TemporaryDirectory() as folder:
            subprocess.run([extract, "-q", f"--stem={folder}/image", program], check=True)
            images = [path.read_bytes() for path in Path(folder).iterdir()]
        return [image[image.index(ELF) :] for image in images if ELF in image]

    def compare_code(self, name: str, ahead: list[str], spirv: list[str], idle: int) -> tuple[str, str]:
        (theirs, their_output, _), (ours, our_output, code) = self.profile(ahead), self.profile(spirv)
        used = self.memory_use(code)
        built = {
            kernel: use
            for kernel, use in self.memory_use(self.embedded_code(ahead[0])).items()
            if kernel in used
        }
        if not used or built.keys() != used.keys():
            sys.exit(f"{name}: the two builds ran different kernels")
        scratch, flat = (
            [sum(use[kind] for use in side.values()) for side in (used, built)] for kind in (0, 1)
        )
        ratio = (ours - idle) / (theirs - idle)
        print(
            f"| {name} | {ours - idle:,} | {ratio:.2f} | {scratch[0]} / {scratch[1]} | {flat[0]} / {flat[1]} |",
            flush=True,
        )
        return their_output, our_output


def ratio_in_turns(
    first: Callable[[], float],
    second: Callable[[], float],
    rounds: int = 10,
    typical: Callable[[Sequence[float]], float] = min,
) -> str:
    """The two take turns. Other work on the machine only ever adds time, so by default the least of each counts."""
    pairs = [(first(), second()) for _ in range(rounds)]
    ours, theirs = (typical(side) for side in zip(*pairs, strict=True))
    return f"{ours / theirs:.2f} ({ours:.4g} to {theirs:.4g})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("urhip", type=Path)
    parser.add_argument("ahead", help="kernels.cpp, built for gfx90a")
    parser.add_argument("spirv", help="kernels.cpp, built for SPIR-V")
    parser.add_argument(
        "--program",
        nargs=3,
        action="append",
        default=[],
        metavar=("AHEAD", "SPIRV", "ARGUMENTS"),
        help="also compare these two builds of another program",
    )
    parser.add_argument("--python", help="also time the import of dpnp in this Python")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.urhip, Path(scratch))
        idle = bench.profile([options.ahead, "none"])[0]
        print(
            "| kernel | instructions | over icpx's | scratch bytes, ours / icpx's | flat accesses |\n|---|---|---|---|---|"
        )
        for name in KERNELS:
            sums = bench.compare_code(name, [options.ahead, name], [options.spirv, name], idle)
            if not math.isclose(float(sums[0]), float(sums[1]), rel_tol=1e-4):
                sys.exit(f"{name}: the results differ: {sums}")
        for ahead, spirv, arguments in options.program:
            words = shlex.split(arguments)
            bench.compare_code(Path(spirv).name, [ahead, *words], [spirv, *words], idle)

        def seconds(*command: str, **variables: str) -> Callable[[], float]:
            def measure() -> float:
                start = time.perf_counter()
                bench.run(list(command), **variables)
                return time.perf_counter() - start

            return measure

        def launch(program: str) -> Callable[[], float]:
            return lambda: float(bench.run([program, "launches"]).stdout)

        ours, comgrs = (sum(side) for side in zip(*bench.compiles, strict=True))
        worst = max(ours / comgrs for ours, comgrs in bench.compiles)
        print(
            f"\ntranslation over comgr, in ms: {ours / comgrs:.3f} ({ours:.1f} to {comgrs:.0f}); at worst {worst:.3f}"
        )
        start = ratio_in_turns(seconds(options.spirv, "triad"), seconds(options.ahead, "triad"))
        print(f"a start with a warm cache over one ahead of time, in s: {start}")
        # Each process already gives its quickest run. Now and then one is far quicker than the rest, on either side.
        ratio = ratio_in_turns(launch(options.spirv), launch(options.ahead), 40, statistics.median)
        print(f"a launch over one ahead of time, in ns: {ratio}")
        if options.python:
            command = (options.python, "-c", "import dpnp")
            ratio = ratio_in_turns(seconds(*command), seconds(*command, URHIP_SPIRV="0"))
            print(f"import dpnp over the same with URHIP_SPIRV=0, in s: {ratio}")


if __name__ == "__main__":
    main()
