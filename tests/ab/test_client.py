"""The load client accepts only correct responses, and the echo server sends them."""

import socket
import subprocess
import threading
import time
import unittest
from collections.abc import Callable

from support import OUT, CompletedProcess, run_command

Responder = Callable[[socket.socket, bytes], None]


def run_client(port: int, *options: str) -> CompletedProcess:
    return run_command(OUT / "load_client", "--port", str(port), "--seconds", "0.1", *options)


def run_client_against(respond: Responder, *options: str) -> CompletedProcess:
    """Runs the client against a server that calls respond(connection, request) for each request."""

    def serve() -> None:
        with listener.accept()[0] as connection:
            while request := connection.recv(64, socket.MSG_WAITALL):
                respond(connection, request)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        return run_client(listener.getsockname()[1], "--connections", "1", *options)


class Client(unittest.TestCase):
    def assert_rejects(self, message: str, respond: Responder, *options: str) -> None:
        result = run_client_against(respond, *options)
        self.assertIn(message, result.stderr)
        self.assertNotIn("throughput", result.stdout)
        self.assertEqual(result.returncode, 1)

    def test_every_variant_of_the_server(self) -> None:
        for variant in "", "--poll", "--pool 4":
            command = [str(OUT / "legacy_server"), *variant.split()]
            with subprocess.Popen(command, stdout=subprocess.PIPE) as echo:
                assert echo.stdout
                port = int(echo.stdout.readline().split(b":")[1])
                runs = [run_client(port, "--connections", "300"), run_client(port, "--reconnect")]
                echo.terminate()
            for result in runs:
                self.assertRegex(result.stdout, r"requests=[1-9]", result.stderr)

    def test_latency_includes_the_last_part_of_a_response(self) -> None:
        def send_in_two_parts(connection: socket.socket, request: bytes) -> None:
            connection.sendall(request[:10])
            time.sleep(0.02)
            connection.sendall(request[10:])

        fields = dict(
            f.split("=")
            for f in run_client_against(send_in_two_parts).stdout.splitlines()[-1].split()
        )
        self.assertGreater(float(fields["p50"].removesuffix("us")), 19_000)

    def test_invalid_options(self) -> None:
        for message, command in (
            ("--port is required", "load_client"),
            ("--seconds expects a number", "load_client --port 1 --seconds 3s"),
            ("unrecognized option '--prot'", "legacy_server --prot 1"),
            ("Too many arguments", "legacy_server 7000"),
        ):
            program, *options = command.split()
            result = run_command(OUT / program, *options)
            self.assertIn(message, result.stderr)
            self.assertEqual(result.returncode, 2)

    def test_incorrect_responses(self) -> None:
        self.assert_rejects("wrong response", lambda c, request: c.sendall(request[::-1]))
        self.assert_rejects("wrong response", lambda c, request: c.sendall(request + b"!"))

    def test_stale_response(self) -> None:
        first: dict[str, bytes] = {}
        self.assert_rejects(
            "wrong response to request 2",
            lambda c, request: c.sendall(first.setdefault("request", request)),
        )

    def test_no_response(self) -> None:
        self.assert_rejects("closed a connection", lambda c, _: c.shutdown(socket.SHUT_WR))
        self.assert_rejects("stopped responding", lambda c, _: None, "--timeout", "1")
