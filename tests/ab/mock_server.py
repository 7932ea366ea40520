"""A small HTTP server. Under libinert.so it also mocks vtshim, by writing a report at exit.

usage: [HELPER=PROGRAM] mock_server.py PORT [BEHAVIOUR...]

The path / succeeds, /flaky fails every fourth request with status 503, /drop closes the connection
on every fourth request, /slow succeeds after a delay, and any other path is not found. HELPER
inherits the listening socket. Every trial starts this program, and http.server is slow to import.
"""

import itertools
import json
import os
import signal
import socket
import sys
import threading
import time

port, behaviours = int(sys.argv[1]), sys.argv[2:]
is_mocking = "libinert" in os.environ.get("LD_PRELOAD", "")
request_numbers = itertools.count(1)


def use_cpu_time(seconds: float) -> None:
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass


def get_status(path: bytes) -> int | None:
    """Returns None if the connection must be closed without a response."""
    number = next(request_numbers)
    if path == b"/slow":
        if number == 1:
            use_cpu_time(0.03)  # /proc counts user and system time in ticks of 10 ms
        time.sleep(0.02)
    if number % 4 == 0 and path in (b"/flaky", b"/drop"):
        return 503 if path == b"/flaky" else None
    return 200 if path in (b"/", b"/flaky", b"/drop", b"/slow") else 404


def serve_connection(connection: socket.socket) -> None:
    with connection, connection.makefile("rb") as reader:
        while request_line := reader.readline():
            while reader.readline().strip():
                pass
            _, path, version = request_line.split()
            if (status := get_status(path)) is None:
                return
            body = "ok" if status == 200 else "error"
            response = f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\n\r\n{body}"
            connection.sendall(response.encode())
            if version == b"HTTP/1.0":
                return


def make_pin_site(function: str, total_ms: float) -> dict[str, object]:
    return {
        "reason": "flock on a file",
        "function": function,
        "location": "store.c:12",
        "count": 3,
        "total_ms": total_ms,
        "longest_ms": 40.0,
        "advice": "Hold the lock for less time.",
    }


def make_report() -> dict[str, object]:
    if "inactive" in behaviours:
        return {"version": 1, "mode": "kernel threads", "reason": "a seccomp filter"}
    sites = [make_pin_site("rare", 50.0), make_pin_site('save\x1b[2J"é', 100.0)]
    return {"version": 1, "mode": "active", "pin_sites": sites}


def handle_sigterm(*_: object) -> None:
    if is_mocking and "warns" not in behaviours:
        report_path = os.environ["VTSHIM_REPORT"].replace("%p", str(os.getpid()))
        if "late-report" in behaviours:
            if os.fork():
                os._exit(0)
            time.sleep(0.3)
        length = 10 if "truncated-report" in behaviours else None
        with open(report_path, "w") as file:
            file.write(json.dumps(make_report())[:length])
    os._exit(0)


def daemonize() -> None:
    if os.fork():
        os._exit(0)
    os.setsid()
    if os.fork():
        os._exit(0)


if "daemon" in behaviours:
    daemonize()
signal.signal(signal.SIGTERM, handle_sigterm)
with open("servers.log", "a") as log:
    print("vtshim" if is_mocking else "native", file=log)
with open("server.pid", "w") as file:
    print(os.getpid(), file=file)
if "warns" in behaviours and is_mocking:
    print("vtshim: using kernel threads: a Go program", file=sys.stderr, flush=True)
if "heavy" in behaviours:
    allocation = b"x" * (40 << 20)
    for _ in range(50):
        threading.Thread(target=time.sleep, args=[60]).start()
listener = socket.create_server(("127.0.0.1", port))
if "HELPER" in os.environ:
    listener.set_inheritable(True)
    os.spawnl(os.P_NOWAIT, os.environ["HELPER"], os.environ["HELPER"])
listener.settimeout(0.05)  # Python runs a signal's handler only between calls
while True:
    try:
        threading.Thread(target=serve_connection, args=[listener.accept()[0]]).start()
    except TimeoutError:
        pass
