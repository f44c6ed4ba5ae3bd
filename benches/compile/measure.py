"""Times a program's first run, in which its kernels are compiled. scripts/bench-compile starts it."""

import argparse
import contextlib
import ctypes
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
# A row's name, its ranks, whether the cache is full, and the program's arguments.
ROWS: list[tuple[str, int, bool, list[str]]] = [
    ("one rank, cold", 1, False, []),
    ("one rank, warm", 1, True, []),
    ("one rank, cold, from a bundle", 1, False, ["bundle"]),
    ("8 ranks, cold", 8, False, []),
    ("8 ranks, warm", 8, True, []),
]


def processor_time() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return used.ru_utime + used.ru_stime


def run(command: list[str], ranks: int, cache: str) -> tuple[float, float]:
    """Gives the seconds until the last rank has ended, and the processor's for all that they started."""
    environment = {**os.environ, "XDG_CACHE_HOME": cache}
    began, used = time.monotonic(), processor_time()
    processes = [subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL) for _ in range(ranks)]
    statuses = [process.wait() for process in processes]
    elapsed = time.monotonic() - began
    if any(statuses):
        raise SystemExit(f"{command} ended with {statuses}")
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return elapsed, processor_time() - used


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench-compile", description=__doc__)
    parser.add_argument("urhip", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("program", help=argparse.SUPPRESS)
    parser.add_argument(
        "--beside", type=Path, metavar="URHIP", help="another build's command, to compare with"
    )
    parser.add_argument("--turns", type=int, default=3, help="how many runs a median is of")
    options = parser.parse_args()
    # The compiler's processes leave their parents. They then become ours, and so their time is counted.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)
    builds: list[Path] = [build for build in (options.urhip, options.beside) if build]
    times: dict[tuple[str, Path], list[tuple[float, float]]] = {}
    for _ in range(options.turns):
        with tempfile.TemporaryDirectory() as folder:
            caches: dict[Path, str] = {}
            for name, ranks, is_warm, arguments in ROWS:
                for build in builds:
                    if not is_warm:
                        caches[build] = tempfile.mkdtemp(dir=folder)
                    command = [str(build), "run", "--virtual", "--", options.program, *arguments]
                    times.setdefault((name, build), []).append(run(command, ranks, caches[build]))
    print("| run | build | wall time, s | processor time, s |\n|---|---|---|---|")
    for (name, build), turns in times.items():
        wall, processor = (statistics.median(column) for column in zip(*turns, strict=True))
        print(f"| {name} | {'this' if build == options.urhip else 'other'} | {wall:.2f} | {processor:.2f} |")


if __name__ == "__main__":
    main()
