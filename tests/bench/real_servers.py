"""The variants that run Debian's servers, through the script real-servers."""

from __future__ import annotations

import atexit
import functools
import re
import shlex
import shutil
import tempfile
from dataclasses import dataclass
from pathlib import Path

from .toolchains import SOURCES, run_tool
from .variants import ServerVariant

SCRIPT = SOURCES.absolute() / "real-servers"
# sysbench connects before the first line. Its threads have ended by the second.
SYSBENCH_MARKER = re.compile(rb"(?m)^(Threads started!|SQL statistics:)")


@functools.cache
def prepare_server(name: str) -> Path:
    """Installs the server `name` and its load. Returns a directory that holds its data."""
    directory = Path(tempfile.mkdtemp(prefix=f"vtshim-bench-{name}."))
    atexit.register(shutil.rmtree, directory)
    run_tool(SCRIPT, directory, f"prepare_{name}")
    return directory


@dataclass(frozen=True)
class RealServerVariant(ServerVariant):
    """`command`, `load` and `ready` each call a function of the script."""

    name: str = ""

    def prepare(self, build: Path) -> None:
        super().prepare(build)
        prepare_server(self.name)

    def expand_command(self, command: str, build: Path) -> str:
        return f"{shlex.join(map(str, [SCRIPT, prepare_server(self.name)]))} {command}"


def make_mariadb_variant(workload: str, server_options: str = "") -> RealServerVariant:
    return RealServerVariant(
        f"serve_mariadb {{port}} {{connections}} {server_options}",
        load=f"run_sysbench {{port}} {{connections}} {{seconds}} {workload}",
        name="mariadb",
        seconds=3,
        timing_marker=SYSBENCH_MARKER,
    )


def make_web_server_variant(name: str) -> RealServerVariant:
    return RealServerVariant(
        f"serve_{name} {{port}} {{connections}}",
        load="run_wrk {port} {connections} {seconds}",
        name=name,
        ready="request_page {port}",
        warm_up=1,
    )
