#!/usr/bin/env python3
"""Wraps built programs as release archives, npm packages and wheels.

Usage: package.py OUTPUT_FOLDER TARGET=PROGRAM...

It needs npm, and the Python package `wheel`. It publishes nothing.
"""

import hashlib
import json
import re
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
CRATE = tomllib.loads((ROOT / "Cargo.toml").read_text())["package"]
VERSION: str = CRATE["version"]
# Rust's name, then Node's system and processor, then that of a wheel.
TARGETS = {
    "x86_64-unknown-linux-gnu": ("linux", "x64", "x86_64"),
    "aarch64-unknown-linux-gnu": ("linux", "arm64", "aarch64"),
    "x86_64-apple-darwin": ("darwin", "x64", "x86_64"),
    "aarch64-apple-darwin": ("darwin", "arm64", "arm64"),
}


@dataclass
class Build:
    target: str
    program: Path

    def npm_name(self) -> str:
        system, processor, _ = TARGETS[self.target]
        return f"specorch-{system}-{processor}"

    def wheel_platform(self) -> str:
        system, _, processor = TARGETS[self.target]
        if system == "darwin":
            return f"macosx_11_0_{processor}"
        needed = re.findall(rb"GLIBC_2\.(\d+)", self.program.read_bytes())
        return f"manylinux_2_{max(map(int, needed))}_{processor}"


def install(program: Path, place: Path) -> None:
    place.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(program, place)
    place.chmod(0o755)


def archive(build: Build, output: Path) -> None:
    path = output / f"specorch-{build.target}.tar.gz"
    with tempfile.TemporaryDirectory() as folder, tarfile.open(path, "w:gz") as tar:
        install(build.program, Path(folder, "specorch"))
        tar.add(Path(folder, "specorch"), "specorch")
        tar.add(ROOT / "LICENSE", "LICENSE")
    digest = hashlib.sha256(path.read_bytes()).hexdigest()
    Path(f"{path}.sha256").write_text(f"{digest}  {path.name}\n")


def npm_package(program: Path, name: str, manifest: dict[str, object], output: Path) -> None:
    shared = {key: CRATE[key] for key in ("version", "description", "license")}
    with tempfile.TemporaryDirectory() as folder:
        install(program, Path(folder, name))
        for file in ("LICENSE", "README.md"):
            shutil.copy(ROOT / file, folder)
        Path(folder, "package.json").write_text(json.dumps(manifest | shared, indent=2))
        subprocess.run(["npm", "pack", "--silent", "--pack-destination", output], cwd=folder, check=True)


def wheel(build: Build, output: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        install(build.program, Path(folder, f"specorch-{VERSION}.data/scripts/specorch"))
        info = Path(folder, f"specorch-{VERSION}.dist-info")
        info.mkdir()
        shutil.copy(ROOT / "LICENSE", info)
        (info / "WHEEL").write_text(
            f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-{build.wheel_platform()}\n"
        )
        (info / "METADATA").write_text(
            f"Metadata-Version: 2.1\nName: specorch\nVersion: {VERSION}\n"
            f"Summary: {CRATE['description']}\nLicense: {CRATE['license']}\n"
            f"Description-Content-Type: text/markdown\n\n{(ROOT / 'README.md').read_text()}"
        )
        subprocess.run([sys.executable, "-m", "wheel", "pack", folder, "--dest-dir", output], check=True)


def main() -> None:
    pairs = [argument.partition("=") for argument in sys.argv[2:]]
    if not pairs or any(target not in TARGETS for target, _, _ in pairs):
        sys.exit(f"{__doc__}\nThe targets are {', '.join(TARGETS)}.")
    builds = [Build(target, Path(program)) for target, _, program in pairs]
    output = Path(sys.argv[1]).resolve()
    output.mkdir(parents=True, exist_ok=True)
    for build in builds:
        archive(build, output)
        wheel(build, output)
        system, processor, _ = TARGETS[build.target]
        manifest: dict[str, object] = {"name": build.npm_name(), "os": [system], "cpu": [processor]}
        if system == "linux":
            manifest["libc"] = ["glibc"]
        npm_package(build.program, "specorch", manifest, output)
    wrapper: dict[str, object] = {
        "name": "specorch",
        "bin": {"specorch": "specorch.js"},
        "engines": {"node": ">=18"},
        "optionalDependencies": {build.npm_name(): VERSION for build in builds},
    }
    npm_package(ROOT / "packaging/specorch.js", "specorch.js", wrapper, output)


if __name__ == "__main__":
    main()
