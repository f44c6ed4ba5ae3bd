#!/usr/bin/env python3
"""Counts the host's instructions for steps that repeat exactly, with batching and without.

Usage: count.py PROGRAM URHIP_RUN...

All threads count, but not the virtual GPU, since hardware would do its work.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

LEFT_OUT = ("liburhip_virtual_gpu.so", "libfaketime")
# Each with its setting. `always` skips the timed trial, but would also batch a step that is too short for the default.
STEPS = {"launch": "always", "step-fill-three": "1", "step-hand-over": "always"}
HIP = "libamdhip64.so"
CALLGRIND = ["valgrind", "--quiet", "--tool=callgrind", "--instr-atstart=no", "--compress-strings=no"]
# Callgrind slows the program down so much that held launches would be sent for being overdue.
SLOW_CLOCK = ["faketime", "-m", "-f", "+0 x0.01"]


def instructions(profile: Path, left_out: tuple[str, ...] = LEFT_OUT, kept: tuple[str, ...] = (HIP,)) -> int:
    """What the libraries that are left out ask of others is left out too, unless those are among the `kept`."""
    total, library, callee, is_call = 0, "", "", False
    for line in profile.read_text(errors="replace").splitlines():
        name, _, value = line.partition("=")
        if name == "ob":
            library = Path(value).name
        elif name == "cob":
            callee = Path(value).name
        elif name == "calls":
            is_call = True
        elif line.startswith(tuple("0123456789+-*")):
            cost = sum(int(word) for word in line.split()[1:2])
            if not library.startswith(left_out):
                total += 0 if is_call else cost
            elif callee and not callee.startswith((*kept, *left_out)):
                total -= cost
            callee, is_call = "", False
    return total


def instructions_for_a_step(program: str, step: str, run: list[str], batching: str) -> float:
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile")
        command = [*run, "--", *SLOW_CLOCK, *CALLGRIND, f"--callgrind-out-file={profile}", program, step]
        steps = int(subprocess.check_output(command, env=os.environ | {"URHIP_BATCH": batching}))
        return instructions(profile) / steps


def main() -> None:
    program, *run = sys.argv[1:]
    print("case\tunit\turhip\tunbatched\tratio")
    for step, batching in STEPS.items():
        batched, unbatched = (
            instructions_for_a_step(program, step, run, setting) for setting in (batching, "0")
        )
        print(f"{step}\tinstructions\t{batched:.0f}\t{unbatched:.0f}\t{batched / unbatched:.2f}")


if __name__ == "__main__":
    main()
