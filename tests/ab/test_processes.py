"""ab follows a server that daemonizes, and tells the server from its helper processes."""

import json
import shlex
import sys
from pathlib import Path

from support import (
    CLIENT_LINE,
    LEGACY_SERVER,
    LOAD_CLIENT,
    MOCK_SERVER,
    OUT,
    SHIM,
    AbCase,
    make_print_command,
)

GO_DYNAMIC = shlex.quote(str(OUT / "tests/ab/go-dynamic"))
GO_STATIC = shlex.quote(str(OUT / "tests/ab/go-static"))
GO_REASON = "Go programs schedule their own threads"
WAIT_FOR_GO = "until rm go.started 2>/dev/null; do sleep 0.02; done;"
PRINT_RESULT = make_print_command(CLIENT_LINE)


class Daemons(AbCase):
    def test_daemon_is_measured_and_terminated(self) -> None:
        load = "ab -n 1 http://127.0.0.1:{port}/slow"
        comparison = self.get_comparison(server=f"{MOCK_SERVER} heavy daemon", load=load)
        for side in "native", "vtshim":
            self.assertGreaterEqual(comparison[side]["kernel_threads"]["low"], 51)
            self.assertGreater(comparison[side]["memory_mib"]["low"], 40)
            self.assertGreater(comparison[side]["cpu_us_per_request"]["low"], 0)
        self.assert_terminated("server")

    def test_daemon_with_the_real_library(self) -> None:
        server = f"setsid --fork {LEGACY_SERVER} --pool 200 &>/dev/null"
        comparison = self.get_comparison("--library", SHIM, server=server, load=LOAD_CLIENT)
        self.assertGreater(comparison["native"]["kernel_threads"]["low"], 200)
        self.assertLess(comparison["vtshim"]["kernel_threads"]["high"], 200)

    def test_orphans_of_the_load_are_not_measured(self) -> None:
        load = f"for _ in {{1..20}}; do (sleep 60 &); done; {PRINT_RESULT}"
        metrics = self.get_medians(server=f"{MOCK_SERVER} daemon", load=load)
        self.assertLess(metrics["kernel_threads"], 10)

    def test_inspector_is_not_measured(self) -> None:
        Path("vtshim-inspector").symlink_to("/bin/sleep")
        start_inspector = "./vtshim-inspector 60 & until [[ $(</proc/$!/comm) == vt* ]]; do :; done"
        server = f"for _ in {{1..5}}; do ({start_inspector}); done; exec {MOCK_SERVER}"
        self.assertLess(self.get_medians(server=server)["kernel_threads"], 5)

    def test_command_leaves_no_process(self) -> None:
        message = "exited with status 0 before it was ready, and left no process running"
        self.assert_fails(message, server="true {port}")

    def test_daemon_exits_before_it_is_ready(self) -> None:
        server = "setsid --fork sh -c 'echo bad config; exit 3' {port}"
        self.assert_fails("exited with status 3 before it was ready\n  | bad config", server=server)

    def test_daemon_is_killed_under_load(self) -> None:
        load = "kill -KILL $(cat server.pid); exec sleep 60"
        server = f"setsid --fork {MOCK_SERVER}"
        self.assert_fails("killed by signal 9 (Killed) under load", server=server, load=load)

    def test_daemon_is_killed_and_its_helper_is_not(self) -> None:
        load = (
            "kill -KILL $(cat server.pid); "
            f"while (: </dev/tcp/127.0.0.1/{{port}}); do sleep 0.02; done; {PRINT_RESULT}"
        )
        server = f"sleep 60 & setsid --fork {MOCK_SERVER}"
        self.assert_fails("the server stopped listening on port", server=server, load=load)


class Helpers(AbCase):
    def test_go_helper_is_listed(self) -> None:
        server, load = f"{GO_DYNAMIC} & exec {LEGACY_SERVER}", f"{WAIT_FOR_GO} {LOAD_CLIENT}"
        table = self.run_ab("--library", SHIM, "--json", "out.json", server=server, load=load)
        self.assertIn(f"On kernel threads: go-dynamic ({GO_REASON}).\n", table)
        comparison = json.loads(Path("out.json").read_text())["comparisons"][0]
        self.assertEqual(comparison["fallbacks"], [{"process": "go-dynamic", "reason": GO_REASON}])

    def test_helper_inherits_the_listening_socket(self) -> None:
        server = f"HELPER={GO_DYNAMIC} {MOCK_SERVER} heavy"
        comparison = self.get_comparison(
            "--library", SHIM, server=server, load=f"{WAIT_FOR_GO} {PRINT_RESULT}"
        )
        self.assertEqual([each["process"] for each in comparison["fallbacks"]], ["go-dynamic"])

    def test_helper_without_a_report(self) -> None:
        warning = make_print_command("vtshim: using kernel threads: a seccomp filter")
        server = f"{warning}; {GO_STATIC} & exec {MOCK_SERVER}"
        comparison = self.get_comparison(server=server, load=f"{WAIT_FOR_GO} {PRINT_RESULT}")
        self.assertEqual(comparison["vtshim"]["throughput"]["median"], 1000)

    def assert_go_server_fails(self, program: str, message: str) -> None:
        """A virtual helper must not pass for the server."""
        helper = f"{LEGACY_SERVER.replace('{port}', '0')} --pool 2"
        server = f"{helper} | {{ read -r; exec {program} {{port}}; }}"
        self.assert_fails(message, "--library", SHIM, server=server)

    def test_go_server_with_a_virtual_helper(self) -> None:
        self.assert_go_server_fails(GO_DYNAMIC, f"did not activate: {GO_REASON} (in go-dynamic)")

    def test_go_server_that_a_virtual_launcher_executes(self) -> None:
        script = "import os, sys, threading; threading.Thread().start(); "
        script += "os.execv(sys.argv[1], sys.argv[1:])"
        server = f"{shlex.join([sys.executable, '-c', script])} {GO_DYNAMIC} {{port}}"
        self.assert_fails(f"did not activate: {GO_REASON}", "--library", SHIM, server=server)

    def test_static_server_with_a_virtual_helper(self) -> None:
        self.assert_go_server_fails(GO_STATIC, "did not activate, or left no report")
