#!/usr/bin/env python3
"""Compares a call of oneMKL's interface with the same call of ROCm's library: its packets, and the host's instructions.

Usage: math_calls.py URHIP PROGRAM LAUNCHER...

libsycl and its loader are left out of the instructions, as the virtual GPU is.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from count import CALLGRIND, HIP, LEFT_OUT, instructions

CALLS = 200
# Callgrind's name for the stubs through which libsycl calls its loader.
STUBS = "???"


def packets(urhip: str, launcher: list[str], program: list[str], folder: Path) -> float:
    def total(calls: int) -> int:
        stats = folder / "stats.json"
        subprocess.check_call(
            [urhip, "run", "--virtual", "--stats", stats, "--", *launcher, *program, str(calls)]
        )
        counts = json.loads(stats.read_text())
        return int(counts["dispatches"] + counts["barriers"])

    return (total(2 * CALLS) - total(CALLS)) / CALLS


def host_instructions(urhip: str, launcher: list[str], program: list[str], folder: Path) -> float:
    profile = folder / "profile"
    valgrind = [*CALLGRIND, f"--callgrind-out-file={profile}"]
    subprocess.check_call([urhip, "run", "--virtual", "--", *launcher, *valgrind, *program, str(CALLS)])
    left_out = (*LEFT_OUT, "libsycl", STUBS, "libur_loader")
    return instructions(profile, left_out, (HIP, "libur_adapter_hip")) / CALLS


def main() -> None:
    urhip, program, *launcher = sys.argv[1:]
    print("case\tunit\turhip\tROCm\tratio")
    with tempfile.TemporaryDirectory() as folder:
        for routine in ("gemm", "fft"):
            for unit, measure in (("packets", packets), ("instructions", host_instructions)):
                ours, theirs = (
                    measure(urhip, launcher, [program, routine, way], Path(folder))
                    for way in ("onemkl", "rocm")
                )
                print(f"{routine}\t{unit}\t{ours:g}\t{theirs:g}\t{ours / theirs:.2f}", flush=True)


if __name__ == "__main__":
    main()
