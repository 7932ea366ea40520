"""Starts commands, and terminates all their descendants."""

from __future__ import annotations

import ctypes
import os
import re
import shutil
import signal
import subprocess
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import IO

PR_SET_CHILD_SUBREAPER = 36
STAT_SIZE = 4096
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
# A database may shut down slowly, but an error or Ctrl-C should end the run promptly.
GRACE_SECONDS = 30.0
ABORT_GRACE_SECONDS = 3.0


@dataclass(frozen=True)
class Process:
    pid: int
    name: str
    parent_pid: int
    session_id: int
    thread_count: int  # 0 for a zombie
    cpu_ticks: int  # user and system, including reaped children


def exit_on_signals() -> None:
    """Converts STOP_SIGNALS into SystemExit, so that `supervise_descendants` cleans up."""

    def raise_system_exit(number: int, _frame: FrameType | None) -> None:
        raise SystemExit(128 + number)

    for number in STOP_SIGNALS:
        if signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, raise_system_exit)


def start_command(
    command: str, output: IO[bytes] | int, cpus: Collection[int], variables: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    """Runs `command` in a shell and a new session, on `cpus` (any CPU if that is empty)."""
    return subprocess.Popen(
        command,
        shell=True,
        executable=shutil.which("bash"),  # unlike dash, it execs, so it is not measured
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=subprocess.STDOUT,
        env={**os.environ, **variables},
        start_new_session=True,
        preexec_fn=(lambda: os.sched_setaffinity(0, cpus)) if cpus else None,
    )


def describe_exit(status: int) -> str:
    if status < 0:
        return f"was killed by signal {-status} ({signal.strsignal(-status)})"
    return f"exited with status {status}"


def wait_until(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def peek_exit_status(pid: int) -> int | None:
    """Returns the status of child `pid` in the form of Popen.poll, but does not reap it."""
    result = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT)
    if result is None:
        return None
    return result.si_status if result.si_code == os.CLD_EXITED else -result.si_status


def _read_process(pid: int) -> Process:
    # This runs for every process at every sample, and pathlib would double its cost.
    with open(f"/proc/{pid}/stat", "rb", buffering=0) as file:
        head, _, tail = file.read(STAT_SIZE).rpartition(b")")
    fields = dict(enumerate(tail.split(), start=3))  # numbered as in proc(5)
    return Process(
        pid=pid,
        name=head.partition(b"(")[2].decode(errors="replace"),
        parent_pid=int(fields[4]),
        session_id=int(fields[6]),
        thread_count=int(fields[20]) - (fields[3] == b"Z"),
        cpu_ticks=sum(int(fields[number]) for number in range(14, 18)),
    )


def read_status_fields(pid: int) -> dict[str, int]:
    """Returns the last number on each line of /proc/PID/status, by the line's label."""
    text = Path(f"/proc/{pid}/status").read_text(errors="replace")
    return {label: int(value) for label, value in re.findall(r"(?m)^(\w+):.*\s(\d+)\b", text)}


def list_descendants(
    root_pid: int, excluded_pids: Collection[int] = (), excluded_sessions: Collection[int] = ()
) -> list[Process]:
    """Omits the subtree of each process in `excluded_pids` or in `excluded_sessions`."""
    children = defaultdict(list)
    for pid in (int(name) for name in os.listdir("/proc") if name.isdigit()):
        with suppress(OSError, KeyError):  # the process has exited
            process = _read_process(pid)
            if pid not in excluded_pids and process.session_id not in excluded_sessions:
                children[process.parent_pid].append(process)
    descendants = children.pop(root_pid, [])
    for process in descendants:
        descendants.extend(children.pop(process.pid, []))
    return descendants


@contextmanager
def supervise_descendants() -> Iterator[list[int]]:
    """On exit from the context, terminates and reaps every process started within it.

    Yields the pids of the descendants that already exist, which are left running.
    """
    # As a subreaper we inherit orphans, so even a daemon stays among our descendants.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, ctypes.c_ulong(1))
    # An example is the tee of `vtshim ab > >(tee log)`.
    unrelated_pids = [process.pid for process in list_descendants(os.getpid())]
    grace = ABORT_GRACE_SECONDS
    try:
        yield unrelated_pids
        grace = GRACE_SECONDS
    finally:
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        _terminate_descendants(unrelated_pids, grace)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _terminate_descendants(unrelated_pids: Collection[int], grace: float) -> None:
    def signal_and_reap(signal_number: int = 0) -> bool:
        remaining = list_descendants(os.getpid(), unrelated_pids)
        for process in remaining:
            with suppress(OSError):
                os.kill(process.pid, signal_number)
                os.waitpid(process.pid, os.WNOHANG)
        return not remaining

    def is_interrupted() -> bool:
        return not signal.sigpending().isdisjoint(STOP_SIGNALS)

    signal_and_reap(signal.SIGTERM)
    wait_until(lambda: signal_and_reap() or is_interrupted(), grace)
    wait_until(lambda: signal_and_reap(signal.SIGKILL), GRACE_SECONDS)
