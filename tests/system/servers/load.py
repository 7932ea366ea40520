"""Starts an HTTP server, loads it with every response checked, and stops it with SIGTERM.

The server must serve the current directory, which this fills with files. Prints "virtual threads"
or "kernel threads", by how many kernel threads the server had while every connection was open.
"""

import argparse
import http.client
import random
import socket
import ssl
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

CONNECTION_COUNT = 200
ROUND_COUNT = 5
MAX_KERNEL_THREADS = 32
# A few responses are too large for the sockets' buffers, so their threads block in a write.
FILE_SIZES = [4 << 20] * 2 + [1 << power for power in range(16)] * 3


def create_files() -> list[bytes]:
    contents = [random.Random(index).randbytes(size) for index, size in enumerate(FILE_SIZES)]
    for index, content in enumerate(contents):
        Path(str(index)).write_bytes(content)
    return contents


def open_connection(
    server: subprocess.Popen[bytes], port: int, certificate: str | None
) -> socket.socket:
    while True:
        try:
            connection = socket.create_connection(("127.0.0.1", port))
            break
        except ConnectionRefusedError:
            assert server.poll() is None, f"the server exited with {server.returncode}"
            time.sleep(0.02)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    if not certificate:
        return connection
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(certificate)
    return context.wrap_socket(connection, server_hostname="127.0.0.1")


def send_requests(
    connections: list[socket.socket], contents: list[bytes], generator: random.Random
) -> None:
    """Stalls every connection in mid-request, then finishes and reads them in other orders."""
    requests = [(connection, generator.randrange(len(contents))) for connection in connections]
    for connection, index in requests:
        connection.sendall(f"GET /{index} HTTP/1.1\r\n".encode())
    generator.shuffle(requests)
    for connection, _ in requests:
        connection.sendall(b"\r\n")
    generator.shuffle(requests)
    for connection, index in requests:
        response = http.client.HTTPResponse(connection)
        response.begin()
        assert response.status == 200, f"/{index} has status {response.status}"
        assert response.read() == contents[index], f"/{index} has the wrong body"


def read_task_states(server: subprocess.Popen[bytes]) -> Iterator[str]:
    for stat in Path(f"/proc/{server.pid}/task").glob("*/stat"):
        try:
            yield stat.read_text().rpartition(")")[2].split()[0]
        except (FileNotFoundError, ProcessLookupError):
            pass  # the task has just ended


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--certificate", help="use TLS, and trust this certificate")
    parser.add_argument("port", type=int)
    parser.add_argument("command", nargs="+")
    options = parser.parse_args()

    contents = create_files()
    server = subprocess.Popen(options.command)
    connections = [
        open_connection(server, options.port, options.certificate) for _ in range(CONNECTION_COUNT)
    ]
    for seed in range(ROUND_COUNT):
        send_requests(connections, contents, random.Random(seed))

    # The load may have started spare carriers, which retire. Waiting until idle also helps stunnel,
    # which crashes natively if it exits while a thread is inside OpenSSL.
    while set(states := list(read_task_states(server))) != {"S"} or (
        MAX_KERNEL_THREADS <= len(states) < CONNECTION_COUNT
    ):
        time.sleep(0.05)
    server.terminate()
    assert server.wait() == 0, f"SIGTERM ended the server with {server.returncode}"
    print("virtual threads" if len(states) < MAX_KERNEL_THREADS else "kernel threads")


main()
