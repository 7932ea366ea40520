"""On any failure, ab names the cause, prints no metric, and leaves no process."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

from support import LEGACY_SERVER, LOAD_CLIENT, MOCK_SERVER, SHIM, AbCase, make_ab_command

# A daemon in a session of its own, which ignores SIGTERM and whose parent has gone.
DAEMON_IGNORING_SIGTERM = "(setsid sh -c 'trap \"\" TERM; echo $$ >daemon.pid; exec sleep 60' &)"


class Failures(AbCase):
    def test_server_exits_at_start(self) -> None:
        self.assert_fails(
            "exited with status 3 before it was ready\n  | no \\x1b[1mconfig {x}",
            server=r"printf 'no \033[1mconfig {x}'; exit 3 # {port}",
        )

    def test_server_is_killed_under_load(self) -> None:
        self.assert_fails(
            "killed by signal 9 (Killed) under load",
            load="echo $$ >load.pid; kill -KILL $(cat server.pid); exec sleep 60",
        )
        self.assert_terminated("load")

    def test_server_is_never_ready(self) -> None:
        self.assert_fails("not ready after 1 s", "--timeout", "1", server="sleep 60 # {port}")

    def test_port_is_taken(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as other:
            self.assert_fails("already listens", "--port", str(other.getsockname()[1]))

    def test_load_fails(self) -> None:
        self.assert_fails("the load exited with status 4\n  | refused", load="echo refused; exit 4")
        self.assert_terminated("server")

    def test_load_hangs(self) -> None:
        self.assert_fails(
            "the load still ran after 4 s",
            "--seconds",
            "1",
            "--timeout",
            "3",
            "--ready",
            "true",
            load="sleep 60 # {seconds}",
        )

    def test_shim_skips_activation(self) -> None:
        self.assert_fails("did not activate: a seccomp filter", server=f"{MOCK_SERVER} inactive")
        self.assert_fails("did not activate: a Go program", server=f"{MOCK_SERVER} warns")

    def test_shim_leaves_no_report(self) -> None:
        self.assert_fails("did not activate", server=LEGACY_SERVER, load=LOAD_CLIENT)

    def assert_setting_is_named(self, name: str, value: str) -> None:
        os.environ[name] = value
        self.assert_fails(
            f"{name}={value}", "--library", SHIM, server=LEGACY_SERVER, load=LOAD_CLIENT
        )

    def test_setting_is_mistyped(self) -> None:
        self.assert_setting_is_named("VTSHIM_CARRIERS", "many")

    def test_setting_disables_the_shim(self) -> None:
        self.assert_setting_is_named("VTSHIM_DISABLE", "1")

    def test_report_is_truncated(self) -> None:
        self.assert_fails("cannot read vtshim's report", server=f"{MOCK_SERVER} truncated-report")

    def test_library_cannot_be_loaded(self) -> None:
        Path("broken.so").write_text("not a library")
        self.assert_fails("cannot be preloaded", "--library", "broken.so")
        self.assert_fails("absent.so is missing", "--library", "absent.so")

    def test_invalid_options_are_rejected_before_the_server_starts(self) -> None:
        sweep = "echo {connections}"
        self.assert_fails("write 10000", "--connections", "10,000", status=2, load=sweep)
        self.assert_fails("needs --connections", status=2, load=sweep)
        self.assert_fails("has no effect", "--connections", "10", status=2)
        self.assert_fails("when the server is ready", status=2, server="true")
        self.assert_fails("{port} needs --port", "--ready", "true {port}", status=2, server="true")
        self.assert_fails("expected a command", status=2, load=" ")
        self.assert_fails("expected a file name", "--json", "", status=2)
        self.assert_fails("expected a file name", "--json", "directory/", status=2)
        self.assert_fails("cannot write to /dev/null/x", "--json", "/dev/null/x")
        self.assert_fails("of 2 or more", "--rounds", "1", status=2)
        self.assert_fails("CPU 9999 is not among", "--load-cpus", "9999", status=2)
        self.assert_fails("unknown group 'p90'", "--pattern", "(?P<p90>.)", status=2)
        self.assert_fails("not a regular expression", "--pattern", "(", status=2)
        self.assert_fails("cannot write to absent/x", "--json", "absent/x")
        self.assert_fails(".svg or .png", "--plot", "x.pdf", "--connections", "1", load=sweep)
        self.assertFalse(Path("servers.log").exists())

    def assert_signal_terminates_all(self, number: int) -> None:
        command = make_ab_command(
            server=f"{DAEMON_IGNORING_SIGTERM}; {MOCK_SERVER}",
            load="sleep 60 & echo $! >load.pid; wait",
        )
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as ab:
            pid_files = [Path("load.pid"), Path("daemon.pid")]
            while not all(file.exists() and file.read_text() for file in pid_files):
                self.assertIsNone(ab.poll())
                time.sleep(0.05)
            ab.send_signal(number)
            self.assertEqual((ab.communicate()[0], ab.returncode), (b"", 128 + number))
        self.assert_terminated("server", "daemon", "load")

    def test_sigint_terminates_all_processes(self) -> None:
        self.assert_signal_terminates_all(signal.SIGINT)

    def test_sigterm_terminates_all_processes(self) -> None:
        self.assert_signal_terminates_all(signal.SIGTERM)
