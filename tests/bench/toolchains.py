"""Builds the Go and Java rewrites, where their compilers are on PATH."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from ab.errors import MeasurementError

SOURCES = Path(__file__).parent

Requirement = Callable[[Path], None]  # takes the build directory


class UnavailableError(Exception):
    """This machine cannot run a variant. That is a reason to skip it, not a failure."""


def run_tool(*command: str | Path) -> str:
    # Go must not fetch another toolchain, and needs no C compiler here.
    environment = {**os.environ, "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode != 0:
        raise MeasurementError(f"{command[0]} failed", result.stdout + result.stderr)
    return result.stdout


def _require_version(program: str, version_argument: str, minimum_version: str) -> None:
    if not shutil.which(program):
        raise UnavailableError(f"needs {program} {minimum_version} or later on PATH")
    found = re.search(r"\d+(\.\d+)*", run_tool(program, version_argument))
    version = found[0] if found else "0"
    if list(map(int, version.split("."))) < list(map(int, minimum_version.split("."))):
        raise UnavailableError(
            f"needs {program} {minimum_version} or later, but PATH has {version}"
        )


@functools.cache
def build_go(build: Path) -> None:
    _require_version("go", "version", "1.22")
    output = f"{build}/bench/go/"
    run_tool("go", "build", "-C", SOURCES / "go", "-buildvcs=false", "-o", output, "./...")


@functools.cache
def build_java(build: Path) -> None:
    _require_version("javac", "--version", "25")
    _require_version("java", "--version", "25")
    run_tool("javac", "-d", build / "bench/java", *SOURCES.glob("java/*.java"))
