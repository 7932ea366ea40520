"""gdb commands for virtual threads, in a live process or a core file: source vtshim.py

They read the runtime's records, so libvtshim.so needs its debug information. They write nothing.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

import gdb  # type: ignore[import]
from gdb.unwinder import Unwinder, register_unwinder  # type: ignore[import]

RECORDS_PER_CHUNK = 512  # SPARSE_CHUNK in runtime/base/allocator.h
WORD_SIZE = 8
R_MAP_OFFSET, L_LD_OFFSET, L_NEXT_OFFSET = 8, 16, 24  # in <link.h>'s r_debug and link_map
DTV_OFFSET, DTV_ENTRY_SIZE = 8, 16  # glibc's vector of TLS blocks, from the thread pointer
# gdb's name for each register, and its member in struct registers.
SAVED_REGISTERS = {"rip": "instruction_pointer", "rsp": "stack_pointer"} | {
    name: name for name in ("rbx", "rbp", "r12", "r13", "r14", "r15")
}


def find_runtime_symbol(name: str, domain: int) -> Any:
    """The program may use the same name, and link-time optimization leaves empty duplicates."""
    for symbol in gdb.lookup_static_symbols(name, domain):
        is_in_runtime = "libvtshim" in symbol.symtab.objfile.filename
        if is_in_runtime and symbol.addr_class != gdb.SYMBOL_LOC_OPTIMIZED_OUT:
            return symbol
    raise gdb.GdbError("libvtshim.so is not loaded, or has no debug information")


@cache
def find_runtime_type(name: str) -> Any:
    return find_runtime_symbol(name, gdb.SYMBOL_STRUCT_DOMAIN).type


def get_enum_name(enum: str, value: Any) -> str:
    return str(value.cast(find_runtime_type(enum))).lower()


def iterate_threads() -> Iterator[Any]:
    registry = find_runtime_symbol("registry", gdb.SYMBOL_VAR_DOMAIN).value()
    pointer = find_runtime_type("thread").pointer()
    for index in range(int(registry["size"])):
        chunk = registry["records"]["chunks"][index // RECORDS_PER_CHUNK]
        thread = chunk.cast(pointer)[index % RECORDS_PER_CHUNK]
        if thread["alive"]:
            yield thread


def get_carrier_tid(thread: Any) -> int | None:
    is_mounted = get_enum_name("thread_state", thread["sched"]["state"]) in ("running", "pinned")
    return int(thread["sched"]["carrier"]["tid"]) if is_mounted else None


def describe_thread(thread: Any) -> str:
    name = thread["name"].string("utf-8", "backslashreplace")
    state = get_enum_name("thread_state", thread["sched"]["state"])
    if carrier_tid := get_carrier_tid(thread):
        state += f" on LWP {carrier_tid}"
    elif state == "parked":
        cause = get_enum_name("park_cause", thread["sched"]["park_cause"])
        state += " for " + cause.removeprefix("park_")
    return f"{int(thread['id'])} {name!r} {state}"


class FrameId(NamedTuple):
    sp: Any
    pc: Any


class ThreadUnwinder(Unwinder):  # type: ignore[misc]
    """Presents a virtual thread as the caller of a kernel thread's innermost frame.

    Setting registers would disturb a live process, and cannot be done in a core file.
    """

    def __init__(self) -> None:
        super().__init__("vtshim")
        self.registers: dict[str, Any] = {}
        self.kernel_thread_sp = 0

    def __call__(self, frame: Any) -> Any:
        if not self.registers or int(frame.read_register("rsp")) != self.kernel_thread_sp:
            return None
        # gdb expects a callee's frame to lie below its caller's.
        callee_sp = self.registers["rsp"] - 8
        info = frame.create_unwind_info(FrameId(callee_sp, frame.read_register("rip")))
        for name, value in self.registers.items():
            info.add_saved_register(name, value.cast(frame.read_register(name).type))
        return info

    @contextmanager
    def attach_thread(self, thread: Any) -> Iterator[None]:
        self.kernel_thread_sp = int(gdb.newest_frame().read_register("rsp"))
        saved = thread["registers"]
        self.registers = {name: saved[member] for name, member in SAVED_REGISTERS.items()}
        gdb.invalidate_cached_frames()
        try:
            gdb.newest_frame().select()
            while int(gdb.selected_frame().read_register("rsp")) == self.kernel_thread_sp:
                gdb.selected_frame().older().select()
            yield
        finally:
            self.registers = {}
            gdb.invalidate_cached_frames()


unwinder = ThreadUnwinder()


@contextmanager
def select_thread(thread: Any) -> Iterator[None]:
    """Selects the thread's innermost frame within the `with` block."""
    carrier_tid = get_carrier_tid(thread)
    if not carrier_tid:
        with unwinder.attach_thread(thread):
            yield
        return
    previous_thread = gdb.selected_thread()
    tasks = gdb.selected_inferior().threads()
    next(task for task in tasks if task.ptid[1] == carrier_tid).switch()
    try:
        yield
    finally:
        previous_thread.switch()


def find_threads(selector: str) -> list[Any]:
    threads = [
        thread for thread in iterate_threads() if selector in ("all", str(int(thread["id"])))
    ]
    if not threads:
        raise gdb.GdbError(f"there is no virtual thread {selector!r}; try `vtshim threads`")
    return threads


def read_word(address: int) -> int:
    """Reads a signed 64-bit word."""
    data = gdb.selected_inferior().read_memory(address, WORD_SIZE)
    return int.from_bytes(data, "little", signed=True)


def read_link_map_field(link_map: int, name: str) -> int:
    """glibc exports the size, count and offset of each private field that a debugger needs."""
    offset = gdb.parse_and_eval(f"((unsigned *)&_thread_db_link_map_{name})[2]")
    return read_word(link_map + int(offset))


def find_link_map(objfile: Any) -> int:
    expected_path = os.path.realpath((objfile.owner or objfile).filename)
    link_map = read_word(int(gdb.parse_and_eval("(long)&_r_debug")) + R_MAP_OFFSET)
    while link_map:
        library_path = gdb.solib_name(read_word(link_map + L_LD_OFFSET))
        if os.path.realpath(library_path or gdb.current_progspace().filename) == expected_path:
            return link_map
        link_map = read_word(link_map + L_NEXT_OFFSET)
    raise gdb.GdbError(f"{expected_path} is not loaded")


def find_tls_block(thread: Any, link_map: int) -> int | None:
    """Returns None if the thread has not yet used a library's dynamically allocated block."""
    thread_pointer = int(thread["sched"]["continuation"]["thread_pointer"])
    if (static_offset := read_link_map_field(link_map, "l_tls_offset")) > 0:
        return thread_pointer - static_offset
    vector = read_word(thread_pointer + DTV_OFFSET)
    module_id = read_link_map_field(link_map, "l_tls_modid")
    if module_id > read_word(vector - DTV_ENTRY_SIZE):
        return None
    block = read_word(vector + module_id * DTV_ENTRY_SIZE)
    return block if block > 0 else None


def read_thread_local(thread: Any, name: str) -> Any:
    """gdb finds thread-local storage by a kernel thread's id, which a virtual thread lacks."""
    symbol = gdb.lookup_symbol(name)[0] or gdb.lookup_static_symbol(name)
    location = gdb.execute(f"info address {name}", to_string=True)
    match = re.search(r"thread-local variable at offset (0x[0-9a-f]+)", location)
    if not symbol or not match:
        raise gdb.GdbError(f"{name} is not a thread-local variable with debug information")
    block = find_tls_block(thread, find_link_map(symbol.symtab.objfile))
    if block is None:
        return gdb.Value("not allocated yet")
    return gdb.Value(block + int(match[1], 16)).cast(symbol.type.pointer()).dereference()


class Command(gdb.Command):  # type: ignore[misc]
    """Inspect virtual threads."""

    def __init__(self, name: str, prefix: bool = False) -> None:
        super().__init__(name, gdb.COMMAND_STACK, gdb.COMPLETE_NONE, prefix)


class ThreadsCommand(Command):
    """List the virtual threads: vtshim threads"""

    def invoke(self, _arguments: str, _from_tty: bool) -> None:
        for thread in iterate_threads():
            print(describe_thread(thread))


class BacktraceCommand(Command):
    """Print a virtual thread's stack: vtshim bt ID|all [OPTIONS OF BACKTRACE]"""

    def invoke(self, arguments: str, _from_tty: bool) -> None:
        selector, _, options = arguments.partition(" ")
        for thread in find_threads(selector):
            print(f"\nThread {describe_thread(thread)}")
            with select_thread(thread):
                trace = gdb.execute(f"backtrace {options}", to_string=True)
                start = trace.find(f"#{gdb.selected_frame().level()} ")
                print(trace[max(start, 0):], end="")


class ApplyCommand(Command):
    """Run a command in a virtual thread: vtshim apply ID|all COMMAND

    For example: vtshim apply 4194305 frame apply level 3 info locals
    """

    def invoke(self, arguments: str, _from_tty: bool) -> None:
        selector, _, command = arguments.partition(" ")
        for thread in find_threads(selector):
            with select_thread(thread):
                gdb.execute(command)


class ThreadLocalCommand(Command):
    """Print a thread-local variable: vtshim tls ID|all VARIABLE

    The value enters the history, so `print $.member` goes on from it.
    """

    def invoke(self, arguments: str, _from_tty: bool) -> None:
        selector, _, name = arguments.partition(" ")
        if not name.strip():
            raise gdb.GdbError("usage: vtshim tls ID|all VARIABLE")
        for thread in find_threads(selector):
            value = read_thread_local(thread, name.strip())
            print(f"{describe_thread(thread)}: ${gdb.add_history(value)} = {value}")


gdb.events.new_objfile.connect(lambda _event: find_runtime_type.cache_clear())
register_unwinder(None, unwinder, replace=True)
Command("vtshim", prefix=True)
ThreadsCommand("vtshim threads")
BacktraceCommand("vtshim bt")
ApplyCommand("vtshim apply")
ThreadLocalCommand("vtshim tls")

# The runtime needs both: SIGSYS intercepts system calls, and SIG33 interrupts carriers.
gdb.execute("handle SIGSYS SIG33 nostop noprint pass", to_string=True)
