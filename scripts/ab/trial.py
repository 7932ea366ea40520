"""One measurement: start a server, warm it up, run the load, and stop it."""

from __future__ import annotations

import os
import re
import select
import socket
import subprocess
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import IO

from . import parsers, processes, shim
from .errors import MeasurementError
from .server import Server, ServerProcess, find_listening_sockets
from .usage import Usage, count_reaped_context_switches, read_usage

SAMPLE_INTERVAL_SECONDS = 0.25
# load_client prints one such line once it is connected, and another before it disconnects.
TIMING_MARKER = re.compile(rb"(?m)^(measuring \d+ connections$|requests=\d+ seconds=)")

Metrics = dict[str, float]


@dataclass(frozen=True)
class TrialConfig:
    """The commands are for the shell, and may hold {port}, {connections} and {seconds}."""

    server: str
    load: str
    connections: int | None = None
    seconds: int = 5
    warm_up: int = 1
    timeout: int = 120
    port: int | None = None
    ready: str | None = None
    server_cpus: frozenset[int] = frozenset()
    load_cpus: frozenset[int] = frozenset()
    patterns: tuple[re.Pattern[str], ...] = ()
    timing_marker: re.Pattern[bytes] = TIMING_MARKER


@dataclass(frozen=True)
class TrialResult:
    metrics: Metrics
    processes: dict[int, ServerProcess]  # the server's, just after the load
    server_output: str
    load_output: str


@dataclass(frozen=True)
class LoadRun:
    result: parsers.LoadResult
    output: str
    cpu_seconds: float  # the server's
    samples: list[Usage]


def compile_placeholder(name: str) -> re.Pattern[str]:
    """Matches {name}, but not the shell's ${name}."""
    return re.compile(rf"(?<!\$)\{{{name}\}}")


def run_trial(config: TrialConfig, variables: Mapping[str, str]) -> TrialResult:
    """Runs a trial, with `variables` added to the server's environment."""
    with tempfile.TemporaryFile() as log, processes.supervise_descendants() as unrelated_pids:
        trial = _Trial(config, variables, log, unrelated_pids)
        trial.wait_until_ready()
        shim.check_settings(trial.server.read_output())  # fails before any load runs
        warm_up_requests = trial.run_load(config.warm_up).result.requests if config.warm_up else 0
        run = trial.run_load(config.seconds)
        server_processes = trial.server.describe_processes(trial.port)
        server_output = trial.server.read_output()
        shim.check_settings(server_output)
        switches_before_reaping = count_reaped_context_switches()
    switches = count_reaped_context_switches() - switches_before_reaping
    metrics = {
        **run.result.metrics,
        "cpu_us_per_request": run.cpu_seconds * 1e6 / run.result.requests,
        "memory_mib": max(sample.memory_kib for sample in run.samples) / 1024,
        "kernel_threads": max(sample.threads for sample in run.samples),
        "switches_per_request": switches / (warm_up_requests + run.result.requests),
    }
    return TrialResult(metrics, server_processes, server_output, run.output)


class _Trial:
    def __init__(
        self,
        config: TrialConfig,
        variables: Mapping[str, str],
        log: IO[bytes],
        unrelated_pids: Collection[int],
    ) -> None:
        self.config = config
        self.port = config.port or _find_free_port()
        if _accepts_connections(self.port):
            raise MeasurementError(f"another program already listens on port {self.port}")
        command = self._expand_placeholders(config.server, config.seconds)
        self.server = Server(command, log, config.server_cpus, variables, unrelated_pids)

    def wait_until_ready(self) -> None:
        ready, timeout = self.config.ready, self.config.timeout
        if not processes.wait_until(self._is_ready, timeout):
            symptom = "--ready kept failing" if ready else f"port {self.port} stayed closed"
            raise self._make_server_error(f"was not ready after {timeout} s: {symptom}")

    def run_load(self, seconds: int) -> LoadRun:
        was_listening = bool(find_listening_sockets(self.port))
        samples = [self._sample_usage()]
        marker_samples: list[Usage] = []
        output = bytearray()
        started, timeout = time.monotonic(), seconds + self.config.timeout
        load = self._start_client(self.config.load, seconds, subprocess.PIPE)

        def check_and_sample() -> None:
            self._check_alive("under load")
            if time.monotonic() > started + timeout:
                reason = f"the load still ran after {timeout} s (see --timeout)"
                raise MeasurementError(reason, output.decode(errors="replace"))
            samples.append(self._sample_usage())

        for chunk in _stream_output(load, check_and_sample):
            output += chunk
            if self.config.timing_marker.search(chunk):
                marker_samples.append(self._sample_usage())
        elapsed = time.monotonic() - started
        samples.append(self._sample_usage())

        text = output.decode(errors="replace")
        self._check_load_outcome(load.wait(), text, was_listening)
        result = parsers.parse_output(text, self.config.patterns, elapsed)
        first, last = marker_samples if len(marker_samples) == 2 else (samples[0], samples[-1])
        return LoadRun(result, text, last.cpu_seconds - first.cpu_seconds, samples + marker_samples)

    def _sample_usage(self) -> Usage:
        return read_usage(self.server.list_processes())

    def _start_client(self, command: str, seconds: int, output: int) -> subprocess.Popen[bytes]:
        command = self._expand_placeholders(command, seconds)
        client = processes.start_command(command, output, self.config.load_cpus, {})
        self.server.exclude_client(client)
        return client

    def _check_load_outcome(self, status: int, output: str, was_listening: bool) -> None:
        # A helper may outlive a crashed daemon, and some loads exit with 0 whatever happens.
        stopped_listening = was_listening and not find_listening_sockets(self.port)
        if status != 0 or stopped_listening:  # an exiting server closes its sockets first
            processes.wait_until(lambda: self.server.get_exit_status() is not None, 0.5)
        self._check_alive("under load")
        if stopped_listening:
            raise self._make_server_error(f"stopped listening on port {self.port} under load")
        if status != 0:
            raise MeasurementError(f"the load {processes.describe_exit(status)}", output)

    def _is_ready(self) -> bool:
        self._check_alive("before it was ready")
        if self.config.ready is None:
            return _accepts_connections(self.port)
        probe = self._start_client(self.config.ready, self.config.seconds, subprocess.DEVNULL)
        processes.wait_until(lambda: probe.poll() is not None, self.config.timeout)
        return probe.returncode == 0

    def _check_alive(self, phase: str) -> None:
        status = self.server.get_exit_status()
        if status is not None:
            hint = ", and left no process running" if status == 0 else ""
            raise self._make_server_error(f"{processes.describe_exit(status)} {phase}{hint}")

    def _make_server_error(self, predicate: str) -> MeasurementError:
        return MeasurementError(f"the server {predicate}", self.server.read_output())

    def _expand_placeholders(self, command: str, seconds: int) -> str:
        values = {"port": self.port, "connections": self.config.connections, "seconds": seconds}
        for name, value in values.items():
            command = compile_placeholder(name).sub(str(value), command)
        return command


def _stream_output(
    process: subprocess.Popen[bytes], on_tick: Callable[[], None]
) -> Iterator[bytes]:
    """Yields the output of `process` until it exits. Calls `on_tick` once per sample interval."""
    assert process.stdout
    with process.stdout as pipe, open(os.pidfd_open(process.pid), "rb") as exited:
        readers = [pipe, exited]
        next_tick = time.monotonic() + SAMPLE_INTERVAL_SECONDS
        while True:
            ready = select.select(readers, [], [], max(0, next_tick - time.monotonic()))[0]
            if pipe in ready:
                chunk = os.read(pipe.fileno(), 1 << 16)
                if not chunk:
                    readers.remove(pipe)
                yield chunk
            elif exited in ready:
                return
            if time.monotonic() >= next_tick:
                on_tick()
                next_tick = time.monotonic() + SAMPLE_INTERVAL_SECONDS


def _find_free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def _accepts_connections(port: int) -> bool:
    with socket.socket() as probe:
        probe.settimeout(1)
        return probe.connect_ex(("127.0.0.1", port)) == 0
