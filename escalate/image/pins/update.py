#!/usr/bin/env python3
"""Pins the default image to the newest releases. It needs micromamba, and rewrites the files beside it."""

import json
import os
import subprocess
import tempfile
from pathlib import Path
from typing import Any

LIBRARIES = [
    "numpy", "pandas", "scipy", "scikit-learn", "matplotlib", "pillow", "pyarrow", "openpyxl", "xlrd", "python-docx", "python-pptx",
    "pypdf", "pdfplumber", "pyyaml", "pytest", "requests", "tzdata",
]
NODE = "nodejs=24"
# These two are Debian 13's.
PYTHON, GLIBC_MINOR = "3.13", 41

HERE = Path(__file__).resolve().parent
HEADER = "# Written by update.py.\n"
CREATE = ["micromamba", "create", "--yes", "--json", "--override-channels", "--channel=conda-forge"]


def ask(*command: str) -> Any:
    return json.loads(subprocess.check_output(command, env=os.environ | {"CONDA_OVERRIDE_GLIBC": f"2.{GLIBC_MINOR}"}))


def wheels(scratch: str) -> str:
    # pip picks dependencies for the Python that runs it.
    ask(*CREATE, f"--prefix={scratch}/python", f"python={PYTHON}", "pip")
    hashes: dict[str, set[str]] = {}
    for processor in ("x86_64", "aarch64"):
        tags = [f"manylinux_2_{minor}" for minor in range(GLIBC_MINOR, 16, -1)] + ["manylinux2014"]
        options = ["--quiet", "--dry-run", "--ignore-installed", "--only-binary=:all:", "--report=-"]
        options += [f"--target={scratch}", *(f"--platform={tag}_{processor}" for tag in tags)]
        for wheel in ask(f"{scratch}/python/bin/python", "-m", "pip", "install", *options, *LIBRARIES)["install"]:
            pin = "{name}=={version}".format_map(wheel["metadata"]).lower()
            hashes.setdefault(pin, set()).add(wheel["download_info"]["archive_info"]["hashes"]["sha256"])
    return "".join(pin + "".join(f" --hash=sha256:{digest}" for digest in sorted(hashes[pin])) + "\n" for pin in sorted(hashes))


def node(scratch: str) -> str:
    packages = ask(*CREATE, "--dry-run", "--platform=linux-64", f"--prefix={scratch}/node", NODE)["actions"]["LINK"]
    return "".join(sorted("{subdir}/{fn} {sha256}\n".format_map(package) for package in packages))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        (HERE / "wheels.txt").write_text(HEADER + wheels(scratch))
        (HERE / "node-amd64.txt").write_text(HEADER + node(scratch))


if __name__ == "__main__":
    main()
