"""The metrics that ab measures, and how it presents them."""

import json
import os
from pathlib import Path

from support import (
    CLIENT_LINE,
    LEGACY_SERVER,
    LOAD_CLIENT,
    MOCK_SERVER,
    SHIM,
    VTSHIM,
    AbCase,
    make_print_command,
    run_command,
)


def make_rate_load(*values: int) -> str:
    """A load that reports these throughputs, one for each trial."""
    return f"rates=(_ {' '.join(map(str, values))}); echo rate ${{rates[$(wc -l <servers.log)]}}"


class Comparison(AbCase):
    def test_sides_alternate_and_are_warmed_up(self) -> None:
        self.run_ab(
            "--rounds",
            "3",
            "--warm-up",
            "2",
            "--seconds",
            "7",
            load="echo {seconds} >>loads.log; " + make_print_command(CLIENT_LINE),
        )
        self.assertEqual(
            Path("servers.log").read_text().split(),
            ["native", "vtshim", "vtshim", "native", "native", "vtshim"],
        )
        self.assertEqual(Path("loads.log").read_text().split(), ["2", "7"] * 6)

    def test_table(self) -> None:
        table = self.run_ab("--pattern", r"rate (\d+)", load=make_rate_load(900, 3000, 3000, 1100))
        self.assertRegex(table, r"throughput \(requests/s\) +1,000 +±10% +3,000 +±0% +3x higher")
        self.assertRegex(table, r"p95 latency \(ms\) +- +-\n")

    def test_pin_sites_are_merged_ranked_and_escaped(self) -> None:
        table = self.run_ab("--json", "out.json")
        self.assertRegex(table, r'200 ms in 6 pins.*save\\x1b\[2J"é store.c:12\n.*\n.*at rare')
        top = json.loads(Path("out.json").read_text())["comparisons"][0]["pin_sites"][0]
        self.assertEqual((top["function"], top["longest_ms"]), ('save\x1b[2J"é', 40))

    def test_report_that_comes_after_the_exit(self) -> None:
        self.assertEqual(
            len(self.get_comparison(server=f"{MOCK_SERVER} late-report")["pin_sites"]), 2
        )

    def test_child_processes_are_counted(self) -> None:
        actual = self.get_medians(server=f"{MOCK_SERVER} heavy & wait")
        self.assertGreaterEqual(actual["kernel_threads"], 52)
        self.assertGreater(actual["memory_mib"], 40)
        self.assertGreater(actual["switches_per_request"], 0)

    def test_ready_command_and_cpus(self) -> None:
        cpu = str(max(os.sched_getaffinity(0)))
        self.run_ab(
            "--ready",
            "test -s server.pid",
            "--server-cpus",
            cpu,
            load="grep Cpus_allowed_list /proc/$(cat server.pid)/status >cpus && "
            "rm server.pid && " + make_print_command(CLIENT_LINE),
        )
        self.assertEqual(Path("cpus").read_text().split()[1], cpu)

    def test_sweep(self) -> None:
        plot_path = Path("it's a `sweep`.svg")
        self.run_ab(
            "--connections",
            "10, 200",
            "--json",
            "out.json",
            "--plot",
            str(plot_path),
            "--pattern",
            r"rate (\d+)",
            load="echo rate {connections}${connections}",
        )
        sweep = json.loads(Path("out.json").read_text())["comparisons"]
        self.assertEqual(
            [(c["connections"], c["native"]["throughput"]["rounds"]) for c in sweep],
            [(10, [10, 10]), (200, [200, 200])],
        )
        self.assertIn("throughput (requests/s)", plot_path.read_text())

    def test_command_with_crlf_and_path_with_a_tilde(self) -> None:
        os.environ["HOME"] = os.getcwd()
        self.run_ab("--json=~/out.json", server=f"{MOCK_SERVER} heavy\r")
        actual = json.loads(Path("out.json").read_text())["comparisons"][0]
        self.assertGreater(actual["vtshim"]["memory_mib"]["low"], 40)

    def test_real_library(self) -> None:
        # These outlast the load, so that even a late sample finds their threads.
        open_connections = (
            "for _ in {1..500}; do exec {fd}<>/dev/tcp/127.0.0.1/{port}; done; sleep 600 &"
        )
        actual = self.get_comparison(
            "--library",
            SHIM,
            server=LEGACY_SERVER,
            load=f"{open_connections} {LOAD_CLIENT} --connections 50",
        )
        self.assertGreater(actual["native"]["kernel_threads"]["low"], 500)
        self.assertLess(actual["vtshim"]["kernel_threads"]["high"], 500)


class Serial(AbCase):
    """These run alone, since a port that ab has picked stays free until the server binds it."""

    def test_free_port_is_picked(self) -> None:
        options = "--library", SHIM, "--rounds", "2", "--warm-up", "0"
        load = f"{LOAD_CLIENT} --connections 2"
        result = run_command(VTSHIM, "ab", *options, "--server", LEGACY_SERVER, "--load", load)
        self.assertIn("Verdict: ", result.stdout, result.stderr)
