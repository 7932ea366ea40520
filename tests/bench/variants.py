"""Runs one implementation of a benchmark. Every metric is a cost: lower is better."""

from __future__ import annotations

import os
import re
import resource
import shlex
import subprocess
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from ab import processes, shim, trial
from ab.errors import MeasurementError

from .toolchains import Requirement, UnavailableError

ALL_CPUS = sorted(os.sched_getaffinity(0))
# Two, however many the machine has, so that metrics from different machines can be compared.
CPUS = ALL_CPUS[:2]
TIMEOUT_SECONDS = 120
EXIT_UNAVAILABLE = 77  # as in c/harness.h
ECHO_LOAD = "{build}/load_client --port {port} --connections {connections} --seconds {seconds}"


@dataclass(frozen=True)
class Variant:
    """A program that times itself. Its command may hold {build}."""

    command: str
    preloaded: bool = False
    cpus: int = 2
    requirement: Requirement | None = None

    def prepare(self, build: Path) -> None:
        """Raises UnavailableError if this machine cannot run it."""
        if len(ALL_CPUS) < self.cpus:
            raise UnavailableError(f"needs {self.cpus} CPUs")
        if self.requirement:
            self.requirement(build)

    def run_trial(self, build: Path, preload: Mapping[str, str]) -> trial.Metrics:
        variables = preload if self.preloaded else {}
        with tempfile.TemporaryFile() as log, processes.supervise_descendants():
            program = processes.start_command(
                self.expand_command(self.command, build), log, self._select_cpus(), variables
            )
            try:
                status = program.wait(TIMEOUT_SECONDS)
            except subprocess.TimeoutExpired:
                raise MeasurementError(f"the program still ran after {TIMEOUT_SECONDS} s") from None
            log.seek(0)
            output = log.read().decode(errors="replace")
        _check_shim_was_active(output)
        if status == EXIT_UNAVAILABLE:
            raise UnavailableError(output.partition(": ")[2].strip())
        if status != 0:
            raise MeasurementError(f"the program {processes.describe_exit(status)}", output)
        return {name: float(value) for name, value in re.findall(r"(?m)^(\w+)=(\S+)$", output)}

    def expand_command(self, command: str, build: Path) -> str:
        return command.replace("{build}", shlex.quote(str(build)))

    def _select_cpus(self) -> frozenset[int]:
        return frozenset(ALL_CPUS[: self.cpus])


@dataclass(frozen=True)
class ServerVariant(Variant):
    """A server under load. Given one CPU, it leaves the other to the load; two are shared."""

    cpus: int = 1
    connections: int = 1
    load: str = ECHO_LOAD
    ready: str | None = None
    seconds: int = 2
    warm_up: int = 0
    timing_marker: re.Pattern[bytes] = trial.TIMING_MARKER

    def prepare(self, build: Path) -> None:
        limit = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        if limit < self.connections + 100:
            raise UnavailableError(f"needs more than {limit} descriptors (ulimit -Hn)")
        if len(CPUS) < 2:
            raise UnavailableError("needs 2 CPUs")
        super().prepare(build)

    def run_trial(self, build: Path, preload: Mapping[str, str]) -> trial.Metrics:
        config = trial.TrialConfig(
            server=self.expand_command(self.command, build),
            load=self.expand_command(self.load, build),
            ready=self.ready and self.expand_command(self.ready, build),
            connections=self.connections,
            seconds=self.seconds,
            warm_up=self.warm_up,
            server_cpus=self._select_cpus(),
            load_cpus=frozenset(CPUS[::-1][: self.cpus]),
            timing_marker=self.timing_marker,
        )
        result = trial.run_trial(config, preload if self.preloaded else {})
        _check_shim_was_active(result.server_output)
        metrics = dict(result.metrics)
        return {"us_per_request": 1e6 / metrics.pop("throughput"), **metrics}


def require_free_memory(gib: int) -> Requirement:
    def check_memory(_build: Path) -> None:
        available = re.findall(r"MemAvailable:\s+(\d+)", Path("/proc/meminfo").read_text())
        if int(available[0]) < gib << 20:
            raise UnavailableError(f"needs {gib} GiB of free memory")

    return check_memory


def _check_shim_was_active(output: str) -> None:
    shim.check_settings(output)
    if reasons := shim.find_fallback_reasons(output):
        raise MeasurementError(f"{shim.NOT_ACTIVE}: {reasons[0]}")
