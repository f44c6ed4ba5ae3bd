"""Builds the workspace with cargo, and lays its products out in the wheel."""

import os
import re
import subprocess
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

OLDEST_GLIBC = 28
LIBRARIES = {
    "libur_adapter_hip.so": "lib/libur_adapter_hip.so.0",
    "liburhip_preload.so": "lib/urhip/liburhip_preload.so",
    "liburhip_virtual_gpu.so": "lib/urhip/liburhip_virtual_gpu.so",
}
FOR_BUILD_SYSTEMS = {
    "cmake/urhipConfig.cmake": "lib/cmake/urhip/urhipConfig.cmake",
    "cmake/urhipConfigVersion.cmake.in": "lib/cmake/urhip/urhipConfigVersion.cmake",
    "urhip.pc.in": "lib/pkgconfig/urhip.pc",
}


class CargoHook(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        root = Path(self.root)
        try:
            subprocess.run(["cargo", "build", "--release", "--workspace", "--locked"], cwd=root, check=True)
        except FileNotFoundError:
            raise SystemExit("building urhip from source needs Rust's cargo on PATH") from None
        built = root / os.environ.get("CARGO_TARGET_DIR", "target") / "release"

        self.scratch = tempfile.TemporaryDirectory()
        stripped = {name: Path(self.scratch.name, name) for name in ["urhip", *LIBRARIES]}
        for name, copy in stripped.items():
            subprocess.run(["strip", "-o", copy, built / name], check=True)

        glibc = max(OLDEST_GLIBC, *(newest_glibc_needed(file) for file in stripped.values()))
        build_data["tag"] = f"py3-none-manylinux_2_{glibc}_x86_64"
        build_data["pure_python"] = False
        build_data["shared_scripts"] = {str(stripped["urhip"]): "urhip"}
        build_data["shared_data"] = {str(stripped[name]): place for name, place in LIBRARIES.items()}
        for header in root.glob("include/*/*"):
            build_data["shared_data"][str(header)] = str(header.relative_to(root))

        flags = subprocess.check_output([built / "urhip", "flags", "--arch", "spirv"], text=True).strip()
        for source, place in FOR_BUILD_SYSTEMS.items():
            text = (root / "packaging" / source).read_text()
            filled = Path(self.scratch.name, Path(place).name)
            filled.write_text(
                text.replace("@VERSION@", self.metadata.version).replace("@SPIRV_FLAGS@", flags)
            )
            build_data["shared_data"][str(filled)] = place


def newest_glibc_needed(binary: Path) -> int:
    return max(int(minor) for minor in re.findall(rb"\0GLIBC_2\.(\d+)", binary.read_bytes()))
