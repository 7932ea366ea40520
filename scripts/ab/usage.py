"""Reads the resource usage of processes from /proc."""

from __future__ import annotations

import os
import resource
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from .processes import Process, read_status_fields

KERNEL_STACK_KIB = 16  # for each thread, on x86-64


@dataclass
class Usage:
    cpu_seconds: float = 0
    memory_kib: int = 0
    threads: int = 0


def read_usage(processes: Iterable[Process]) -> Usage:
    total = Usage()
    for process in processes:
        with suppress(OSError):  # the process has exited
            status = read_status_fields(process.pid)
            total.cpu_seconds += process.cpu_ticks / os.sysconf("SC_CLK_TCK")
            total.threads += process.thread_count
            total.memory_kib += status.get("VmRSS", 0) + status.get("VmPTE", 0)
            total.memory_kib += process.thread_count * KERNEL_STACK_KIB
    return total


def count_reaped_context_switches() -> int:
    """Unlike /proc, this includes the context switches of threads that ended early."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return children.ru_nvcsw + children.ru_nivcsw
