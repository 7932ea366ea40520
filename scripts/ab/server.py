"""Tracks the processes of the server under test, even after it daemonizes.

This process is a subreaper, so a daemon becomes its child when the daemon's parent exits. The
server is every descendant except the clients (the load and --ready), each of which runs in its own
session, and vtshim's inspector, which runs only because a report was requested.

No process of the server is reaped before the trial ends: a zombie keeps its CPU time and status.
"""

from __future__ import annotations

import itertools
import os
import subprocess
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from . import processes

INSPECTOR_NAME = "vtshim-inspector"[:15]  # the kernel truncates process names
TCP_LISTEN = "0A"


@dataclass(frozen=True)
class ServerProcess:
    name: str
    thread_count: int
    is_listener: bool  # has a descriptor for a socket that listens on the server's port


class Server:
    def __init__(
        self,
        command: str,
        log: IO[bytes],
        cpus: Collection[int],
        variables: Mapping[str, str],
        unrelated_pids: Collection[int],
    ) -> None:
        self._log = log
        self._unrelated_pids = unrelated_pids
        self._client_sessions: set[int] = set()
        self._launcher = processes.start_command(command, log, cpus, variables)

    def exclude_client(self, client: subprocess.Popen[bytes]) -> None:
        """Excludes the session that `client` leads from the server's processes."""
        self._client_sessions.add(client.pid)

    def read_output(self) -> str:
        fd = self._log.fileno()  # pread, because the server shares our file offset
        return os.pread(fd, os.fstat(fd).st_size, 0).decode(errors="replace")

    def list_processes(self) -> list[processes.Process]:
        descendants = processes.list_descendants(
            os.getpid(), self._unrelated_pids, self._client_sessions
        )
        return [process for process in descendants if process.name != INSPECTOR_NAME]

    def get_exit_status(self) -> int | None:
        """Returns None while the server runs, and otherwise a status in the form of Popen's.

        The server has exited if its command failed, or if none of its processes is left.
        """
        status = processes.peek_exit_status(self._launcher.pid)
        if status != 0:
            return status
        roots = self._list_root_pids()
        statuses = list(map(processes.peek_exit_status, roots))
        # A root may have forked and exited since the first listing.
        if None in statuses or roots != self._list_root_pids():
            return None
        return next(filter(None, statuses), 0)

    def describe_processes(self, port: int) -> dict[int, ServerProcess]:
        """Maps each process's pid in its own namespace, which names its report, to its state."""
        sockets = find_listening_sockets(port)
        described = {}
        for process in self.list_processes():
            with suppress(OSError):  # the process has exited
                status = processes.read_status_fields(process.pid)
                is_listener = not sockets.isdisjoint(_list_open_files(process.pid))
                pid = status.get("NSpid", process.pid)
                described[pid] = ServerProcess(process.name, process.thread_count, is_listener)
        return described

    def _list_root_pids(self) -> list[int]:
        return [each.pid for each in self.list_processes() if each.parent_pid == os.getpid()]


def find_listening_sockets(port: int) -> set[str]:
    """Returns the TCP sockets that listen on `port`, named as in the links of /proc/PID/fd."""
    sockets = set()
    for path in Path("/proc/net").glob("tcp*"):
        with path.open() as table:
            for line in itertools.islice(table, 1, None):
                _, address, _, state, _, _, _, _, _, inode, *_ = line.split()
                if state != TCP_LISTEN:  # the kernel lists those first
                    break
                if address.endswith(f":{port:04X}"):
                    sockets.add(f"socket:[{inode}]")
    return sockets


def _list_open_files(pid: int) -> set[str]:
    """Returns an empty set for a process that this user may not inspect."""
    files = set()
    with suppress(PermissionError):
        for link in Path(f"/proc/{pid}/fd").iterdir():
            with suppress(FileNotFoundError):  # the descriptor was closed
                files.add(os.readlink(link))
    return files
