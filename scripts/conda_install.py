"""Makes a conda-forge prefix with py-rattler, for machines without micromamba."""

import argparse
import asyncio
import os

from rattler import MatchSpec, VirtualPackage, install, solve


async def create(prefix: str, pins: list[str], with_dependencies: bool) -> None:
    packages = await solve(["conda-forge"], pins, virtual_packages=VirtualPackage.detect())
    if not with_dependencies:
        packages = [package for package in packages if any(MatchSpec(pin).matches(package) for pin in pins)]
    megabytes = sum(package.size or 0 for package in packages) // 1_000_000
    print(f"{len(packages)} packages, {megabytes} MB", flush=True)
    await install(packages, target_prefix=prefix, show_progress=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix")
    parser.add_argument("pins", nargs="+", metavar="PACKAGE=VERSION")
    parser.add_argument("--no-deps", action="store_true")
    arguments = parser.parse_intermixed_args()
    asyncio.run(create(arguments.prefix, arguments.pins, not arguments.no_deps))
    # py-rattler's threads can abort the interpreter while it shuts down, after the work is done.
    os._exit(0)
