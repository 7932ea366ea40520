"""Shared fixtures. Each case runs in its own empty directory."""

import functools
import json
import os
import shlex
import socket
import subprocess
import sys
import unittest
from pathlib import Path
from typing import Any

TEST_DIRECTORY = Path(__file__).parent
OUT = Path(os.environ["OUT"])
SHIM = os.environ["SHIM"]
VTSHIM = TEST_DIRECTORY.parent.parent / "scripts/vtshim"
INERT_LIBRARY = OUT / "tests/ab/libinert.so"
MOCK_SERVER = shlex.join([sys.executable, "-S", f"{TEST_DIRECTORY}/mock_server.py"]) + " {port}"
LEGACY_SERVER = shlex.quote(str(OUT / "legacy_server")) + " --port {port}"
LOAD_CLIENT = shlex.quote(str(OUT / "load_client")) + " --port {port} --seconds 0.2"
CLIENT_LINE = "requests=500 seconds=0.500 throughput=1000.0 p50=250.0us p95=1500.0us p99=9000.0us"

CompletedProcess = subprocess.CompletedProcess[str]


def run_command(*command: str | Path, **options: Any) -> CompletedProcess:
    return subprocess.run(command, capture_output=True, encoding="utf-8", **options)


def make_print_command(text: str) -> str:
    return f"printf '%s\\n' {shlex.quote(text)}"


@functools.cache
def reserve_port() -> socket.socket:
    """Keeps a port from the cases that run in parallel. A server can bind it with SO_REUSEADDR."""
    reservation = socket.socket()
    reservation.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    reservation.bind(("127.0.0.1", 0))
    return reservation


def make_ab_command(
    *options: str, server: str = MOCK_SERVER, load: str = make_print_command(CLIENT_LINE)
) -> list[str]:
    defaults = ["--library", str(INERT_LIBRARY), "--rounds", "2", "--warm-up", "0"]
    if "{port}" in server:
        defaults += ["--port", str(reserve_port().getsockname()[1])]
    return [str(VTSHIM), "ab", *defaults, "--server", server, "--load", load, *options]


class AbCase(unittest.TestCase):
    def run_ab(self, *options: str, **commands: str) -> str:
        result = run_command(*make_ab_command(*options, **commands))
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def get_comparison(self, *options: str, **commands: str) -> Any:
        return json.loads(self.run_ab("--json", "-", *options, **commands))["comparisons"][0]

    def get_medians(self, *options: str, **commands: str) -> dict[str, float]:
        metrics = self.get_comparison(*options, **commands)["vtshim"]
        return {name: round(distribution["median"], 6) for name, distribution in metrics.items()}

    def assert_fails(self, message: str, *options: str, status: int = 1, **commands: str) -> None:
        """A failure names its cause, and prints no metric."""
        result = run_command(*make_ab_command(*options, **commands))
        self.assertIn(message, result.stderr)
        self.assertNotIn("Traceback", result.stderr)
        self.assertEqual((result.returncode, result.stdout), (status, ""))

    def assert_terminated(self, *names: str) -> None:
        for name in names:
            self.assertFalse(Path("/proc", Path(f"{name}.pid").read_text().strip()).exists(), name)
