"""Generates SYCL kernels from seeds, runs them as SPIR-V on the virtual GPU, and compares them with the host."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from itertools import product
from pathlib import Path

from kernels import program

HERE = Path(__file__).resolve().parent
# Every operation is then rounded correctly, on both sides. The host is not optimised, which is quicker to build.
FLAGS = [
    "-w",
    "-fp-model=precise",
    "-ffp-contract=off",
    "-foffload-fp32-prec-div",
    "-foffload-fp32-prec-sqrt",
]
FLAGS += ["-fno-strict-aliasing", "-Xarch_host", "-O0", f"-I{HERE}"]
SECONDS_FOR_A_KERNEL = 60


def build(seeds: range, level: str, folder: Path) -> Path:
    """The program, which is kept until its source, the headers or the flags change."""
    text = program(seeds)
    inputs = [text, *FLAGS[:-1], *(header.read_text() for header in sorted(HERE.glob("*.hpp")))]
    stem = f"seeds-{seeds[0]}-{seeds[-1]}-{hashlib.sha256(repr(inputs).encode()).hexdigest()[:8]}"
    source, built, partial = (folder / f"{stem}{end}" for end in (".cpp", f"-O{level}", f"-O{level}.partial"))
    if not built.exists():
        source.write_text(text)
        compiler = HERE.parent.parent / "scripts/sycl-compile"
        subprocess.run([compiler, "--targets=spirv", f"-O{level}", *FLAGS, source, "-o", partial], check=True)
        partial.rename(built)
    return built


def shortened(message: str) -> str:
    return "\n    ".join(message.strip().splitlines()[:6])


def failures(command: list[str], seeds: range) -> Iterator[str]:
    """Runs every kernel, starting the program again after each one that ends it."""
    while seeds:
        limit = ["timeout", str(SECONDS_FOR_A_KERNEL * len(seeds))]
        arguments = [str(seeds.start), str(seeds.stop)]
        ended = subprocess.run(
            [*limit, *command, *arguments], capture_output=True, errors="replace", check=False
        )
        verdicts = re.split(r"^(?=seed \d+ )", ended.stdout, flags=re.MULTILINE)[1:]
        yield from (shortened(verdict) for verdict in verdicts if not verdict.strip().endswith(" agrees"))
        rest = seeds[len(verdicts) :]
        if rest:
            yield f"seed {rest[0]} ends the program with status {ended.returncode}\n{shortened(ended.stderr)}"
        elif ended.returncode or ended.stderr:
            # Such as the virtual GPU's warning of an atomic that a card would drop.
            yield f"seeds {seeds[0]} to {seeds[-1]} end with status {ended.returncode}\n{shortened(ended.stderr)}"
        seeds = rest[1:]


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/test-generated", description=__doc__)
    parser.add_argument("--first", type=positive, default=1, help="the first seed; each seed is one kernel")
    parser.add_argument("--count", type=positive, default=100, help="how many kernels (default: 100)")
    parser.add_argument("--batch", type=positive, default=100, help="kernels in each program (default: 100)")
    parser.add_argument("--levels", nargs="+", choices="0123", default=["0", "2"], help="of optimisation")
    parser.add_argument("--arch", nargs="+", help="of the virtual GPU (default: all)")
    parser.add_argument("--once", action="store_true", help="give each batch one level and GPU, in turn")
    parser.add_argument("--folder", type=Path, required=True, help="keeps the sources and the programs")
    parser.add_argument("--urhip", required=True, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if not options.arch:
        listed = subprocess.run([options.urhip, "architectures"], capture_output=True, text=True, check=True)
        options.arch = [line.split()[0] for line in listed.stdout.splitlines()]
    options.folder.mkdir(parents=True, exist_ok=True)
    # No kernel is run twice, so the user's cache need not fill with them.
    os.environ["URHIP_KERNEL_CACHE_MB"] = "0"

    seeds, runs, failed = range(options.first, options.first + options.count), 0, 0
    for number, start in enumerate(range(0, len(seeds), options.batch)):
        batch, pairs = seeds[start : start + options.batch], list(product(options.levels, options.arch))
        for level, architecture in [pairs[number % len(pairs)]] if options.once else pairs:
            run = [options.urhip, "run", "--virtual", "--arch", architecture, "--"]
            try:
                found = list(failures([*run, str(build(batch, level, options.folder).resolve())], batch))
                runs += len(batch)
            except subprocess.CalledProcessError:
                found = ["icpx fails"]
            name = f"seeds {batch[0]} to {batch[-1]} at -O{level} on {architecture}"
            print(f"{name}: {len(found)} failures", *found, sep="\n  ", flush=True)
            failed += len(found)
    print(f"{len(seeds)} kernels, {runs} runs, {failed} failures; the sources are in {options.folder}")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
