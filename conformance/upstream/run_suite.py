#!/usr/bin/env python3
"""Runs upstream's conformance suite, and compares each test with expectations.toml.

The suite's programs inherit this environment, which must show them the adapter.
"""

import argparse
import re
import subprocess
import sys
import tempfile
import threading
import tomllib
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from os import environ
from pathlib import Path

# A test that prints nothing for this many seconds is taken to hang.
PATIENCE = 120
STATUS = re.compile(r"\[ +(RUN|OK|SKIPPED|FAILED) +\] ([^\s,]+)")
OUTCOMES = {"OK": "pass", "SKIPPED": "skip", "FAILED": "fail"}


@dataclass
class Test:
    name: str
    # Until the test reports another.
    outcome: str = "crash"
    output: list[str] = field(default_factory=list)

    def family(self) -> str:
        """The name without its device and parameter."""
        return re.sub(r"(\.[^/]+)/.*", r"\1", self.name)

    def is_marked(self) -> bool:
        """Whether upstream marks it as a known failure of its own adapter."""
        return any(line.startswith("Known failure on") for line in self.output)


@dataclass
class Expectation:
    pattern: str
    outcome: str
    used: bool = False


def read_expectations(path: Path, gpu: str) -> list[Expectation]:
    entries = tomllib.loads(path.read_text(encoding="utf-8")).get("expected", [])
    for entry in entries:
        if not entry.get("reason"):
            sys.exit(f"{path}: {entry['tests'][0]} has no reason")
    return [
        Expectation(pattern, entry["outcome"])
        for entry in entries
        if gpu in entry.get("on", [gpu])
        for pattern in entry["tests"]
    ]


def list_tests(command: list[str], selection: str) -> list[str]:
    listing = subprocess.run(
        [*command, "--gtest_list_tests", f"--gtest_filter={selection}"], capture_output=True, check=False
    )
    if listing.returncode != 0:
        sys.exit(
            f"{command[0]} does not start:\n{(listing.stdout + listing.stderr).decode(errors='replace')}"
        )
    names, suite = [], ""
    for line in listing.stdout.decode(errors="replace").splitlines():
        word = line.partition("#")[0].strip()
        if line.startswith("  "):
            names.append(suite + word)
        else:
            suite = word
    return names


def lines_until_silence(process: subprocess.Popen[str]) -> Iterator[str]:
    assert process.stdout is not None
    while True:
        watchdog = threading.Timer(PATIENCE, process.kill)
        watchdog.start()
        line = process.stdout.readline()
        watchdog.cancel()
        if not line:
            return
        yield line.rstrip()


def run_until_crash(command: list[str], names: list[str]) -> list[Test]:
    """Gives the tests that started. A bad exit outside any test counts as a test that crashed."""
    tests: list[Test] = []
    outside = Test(f"{Path(command[0]).name}.outside_any_test")
    current = outside
    with tempfile.NamedTemporaryFile("w") as flags:
        # The list is too long for a command line.
        print(f"--gtest_filter={':'.join(names)}", file=flags, flush=True)
        with subprocess.Popen(
            [*command, f"--gtest_flagfile={flags.name}"],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
        ) as process:
            for line in lines_until_silence(process):
                status = STATUS.search(line)
                if not status:
                    current.output.append(line)
                elif status[1] == "RUN":
                    tests.append(current := Test(status[2]))
                elif status[2] == current.name:
                    current.outcome, current = OUTCOMES[status[1]], outside
    current.output.append(f"The program ended with status {process.returncode}.")
    explained = current is not outside or process.returncode == any(t.outcome == "fail" for t in tests)
    return tests if tests and explained else [*tests, outside]


def run_program(command: list[str], selection: str) -> Iterator[Test]:
    """Runs every test, starting the program again after each crash."""
    remaining = [name for name in list_tests(command, selection) if "DISABLED_" not in name]
    while remaining:
        tests = run_until_crash(command, remaining)
        yield from tests
        started = {test.name for test in tests}
        if started.isdisjoint(remaining):
            return
        remaining = [name for name in remaining if name not in started]


def expected_outcome(test: Test, expectations: list[Expectation]) -> str:
    for expectation in expectations:
        if fnmatchcase(test.name, expectation.pattern) or test.family() == expectation.pattern:
            expectation.used = True
            return expectation.outcome
    return "pass"


def summary(tests: list[Test]) -> str:
    counts = Counter(test.outcome for test in tests)
    return ", ".join(f"{counts[outcome]} {outcome}" for outcome in ["pass", "skip", "fail", "crash"])


def report_surprises(tests: list[Test], expectations: list[Expectation]) -> int:
    groups: dict[tuple[str, str, str], list[Test]] = defaultdict(list)
    for test in tests:
        if (expected := expected_outcome(test, expectations)) != test.outcome:
            groups[test.family(), test.outcome, expected].append(test)
    for (family, outcome, expected), group in groups.items():
        print(
            f"\n{family}: {outcome} in place of {expected}, {len(group)} times, first in\n  {group[0].name}"
        )
        print("".join(f"    {line}\n" for line in group[0].output[:10] if line), end="")
    return sum(map(len, groups.values()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the suite was built")
    parser.add_argument("--gpu", choices=["virtual", "amd", "nvidia"], required=True)
    parser.add_argument("--filter", default="*", help="run only these tests, in googletest's syntax")
    parser.add_argument("--log", type=Path, help="write every test's outcome and output to this file")
    parser.add_argument(
        "--loader", help="the stock loader, to take the place of the one that the suite links"
    )
    parser.add_argument("--spirv", action="store_true", help="the suite was built to pass SPIR-V")
    options = parser.parse_args()
    if not options.spirv:
        # The suite would set specialisation constants on its machine code, once the device says that it takes them.
        environ["URHIP_SPIRV"] = "0"
    environ["UR_CTS_ALSO_RUN_KNOWN_FAILURES"] = "1"
    if options.loader:
        environ["LD_PRELOAD"] = f"{environ.get('LD_PRELOAD', '')}:{options.loader}"
    listed = Path(__file__).with_name("spirv.toml" if options.spirv else "expectations.toml")
    expectations = read_expectations(listed, options.gpu)
    kernels = next(options.folder.rglob("device_binaries"), None)
    programs = sorted(kernels.parent.glob("*/*-test")) if kernels else []
    if not programs:
        sys.exit(f"{options.folder} holds no built suite: expected device_binaries beside NAME/NAME-test")

    tests: list[Test] = []
    for program in programs:
        if ran := list(run_program([str(program), f"--kernel_directory={kernels}"], options.filter)):
            print(f"{program.name}: {summary(ran)}", flush=True)
            tests += ran
    if options.log:
        entries = ("\n    ".join([f"{test.outcome} {test.name}", *test.output]) + "\n" for test in tests)
        options.log.write_text("".join(entries), encoding="utf-8")

    surprises = report_surprises(tests, expectations)
    stale = [
        expectation.pattern for expectation in expectations if not expectation.used and options.filter == "*"
    ]
    for pattern in stale:
        print(f"\nNo test matches the expectation {pattern}")
    print(f"\nAll {len(tests)} tests: {summary(tests)}; {surprises} not as expected")
    print(f"Upstream's known failures among them: {summary([test for test in tests if test.is_marked()])}")
    return int(bool(surprises or stale or not tests))


if __name__ == "__main__":
    sys.exit(main())
