"""The command line of `vtshim ab`."""

from __future__ import annotations

import argparse
import json
import os
import re
import sys
from collections.abc import Callable
from dataclasses import asdict, fields, replace
from pathlib import Path

from . import parsers, plot, processes, shim, table
from .comparison import Comparison, compare_sides
from .errors import MeasurementError
from .formatting import escape_unprintable
from .trial import TrialConfig, compile_placeholder

JSON_VERSION = 1
EXAMPLE = """\
The commands run in a shell. In them, {port} becomes the port, {connections} each number
of connections in turn, and {seconds} the length of the run.

example:
  vtshim ab --connections 100,1000 --plot sweep.svg \\
      --server './server --port {port}' \\
      --load 'wrk --latency -c {connections} -d {seconds} http://127.0.0.1:{port}/'
"""


def make_integer_parser(minimum: int, maximum: int = 10**9) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if re.fullmatch(r"\s*[0-9]+\s*", text) and minimum <= int(text) <= maximum:
            return int(text)
        expected = f"from {minimum} to {maximum}" if maximum < 10**9 else f"of {minimum} or more"
        raise argparse.ArgumentTypeError(f"expected an integer {expected}, not {text!r}")

    return parse_integer


def _parse_counts(text: str) -> list[int]:
    if re.search(r",0\d", text):
        raise argparse.ArgumentTypeError("commas separate counts here: write 10000, not 10,000")
    return list(map(make_integer_parser(1), re.split(r"\s*,\s*|\s+", text.strip())))


def _parse_cpu_list(text: str) -> frozenset[int]:
    allowed = os.sched_getaffinity(0)
    cpus: set[int] = set()
    for part in text.split(","):
        bounds = re.fullmatch(r"\s*(\d{1,4})(?:-(\d{1,4}))?\s*", part)
        cpu_range = range(int(bounds[1]), int(bounds[2] or bounds[1]) + 1) if bounds else range(0)
        if not cpu_range:
            raise argparse.ArgumentTypeError(f"expected a CPU list such as 0,2-3, not {text!r}")
        cpus.update(cpu_range)
    if not cpus <= allowed:
        raise argparse.ArgumentTypeError(
            f"CPU {min(cpus - allowed)} is not among {sorted(allowed)}"
        )
    return frozenset(cpus)


def _parse_command(text: str) -> str:
    """Strips the carriage returns of a CRLF script, which the shell would treat as text."""
    if not text.strip():
        raise argparse.ArgumentTypeError("expected a command")
    return text.replace("\r\n", "\n").removesuffix("\r")


def _parse_output_path(text: str) -> str:
    """Expands ~, which the shell does not expand in --json=~/x."""
    if not os.path.basename(text):
        raise argparse.ArgumentTypeError(f"expected a file name, not {text!r}")
    return os.path.expanduser(text)


def _parse_pattern(text: str) -> re.Pattern[str]:
    try:
        return parsers.compile_pattern(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _create_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="vtshim ab",
        usage="%(prog)s --server COMMAND --load COMMAND [OPTION...]",
        description="Compares a server without and with vtshim, under your own load.",
        epilog=EXAMPLE,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add(
        "--server",
        type=_parse_command,
        required=True,
        metavar="COMMAND",
        help="starts the server, which may daemonize",
    )
    add(
        "--load",
        type=_parse_command,
        required=True,
        metavar="COMMAND",
        help=f"{', '.join(parsers.FORMATS)}, or any other with --pattern",
    )
    add(
        "--port",
        type=make_integer_parser(1, 65535),
        metavar="N",
        help="where the server listens on 127.0.0.1 (default: a free port, as {port})",
    )
    add(
        "--ready",
        type=_parse_command,
        metavar="COMMAND",
        help="succeeds once the server is ready (default: its port accepts a connection)",
    )
    add(
        "--connections",
        dest="sweep",
        type=_parse_counts,
        action="extend",
        default=[],
        metavar="N,...",
        help="one count or several to sweep, as {connections}",
    )
    add(
        "--rounds",
        type=make_integer_parser(2),
        default=5,
        metavar="N",
        help="trials on each side (default %(default)s)",
    )
    add(
        "--seconds",
        type=make_integer_parser(1),
        metavar="S",
        help=f"length of each run, as {{seconds}} (default {TrialConfig.seconds})",
    )
    add(
        "--warm-up",
        type=make_integer_parser(0),
        metavar="S",
        help=f"length of the unmeasured run before it; 0 for none (default {TrialConfig.warm_up})",
    )
    add(
        "--timeout",
        type=make_integer_parser(1),
        metavar="S",
        help=f"limit on server start-up and on load overrun (default {TrialConfig.timeout})",
    )
    add(
        "--server-cpus",
        type=_parse_cpu_list,
        metavar="LIST",
        help="CPUs for the server, such as 0,2-3",
    )
    add("--load-cpus", type=_parse_cpu_list, metavar="LIST", help="CPUs for the load")
    add(
        "--pattern",
        dest="patterns",
        type=_parse_pattern,
        action="append",
        metavar="REGEX",
        help=f"reads the load's output, by the named groups {', '.join(parsers.GROUPS)}; "
        "may be repeated",
    )
    add(
        "--json",
        type=_parse_output_path,
        metavar="PATH",
        help="write every metric as JSON; - prints it, and no table",
    )
    add("--plot", type=_parse_output_path, metavar="PATH", help="draw the sweep, as .svg or .png")
    add("--library", type=Path, required=True, metavar="PATH", help="another libvtshim.so to try")
    return parser


def _parse_arguments() -> argparse.Namespace:
    parser = _create_parser()
    options = parser.parse_args()

    def uses_placeholder(name: str) -> bool:
        return bool(compile_placeholder(name).search(f"{options.server} {options.load}"))

    if not (options.port or compile_placeholder("port").search(options.server)):
        if not options.ready:
            parser.error("cannot tell when the server is ready: use {port}, --port or --ready")
        if compile_placeholder("port").search(f"{options.load} {options.ready}"):
            parser.error("{port} needs --port, unless --server holds {port} too")
    if uses_placeholder("connections") and not options.sweep:
        parser.error("{connections} needs --connections")
    for name, value in ("connections", options.sweep), ("seconds", options.seconds):
        if value and not uses_placeholder(name):
            parser.error(f"--{name} has no effect unless a command holds {{{name}}}")
    if options.plot and not options.sweep:
        parser.error("--plot draws a sweep, so it needs --connections")
    return options


def _check_outputs(options: argparse.Namespace) -> None:
    """Validates the --json and --plot paths before any measurement starts."""
    if options.plot:
        plot.check_can_draw(Path(options.plot))
    for path in (Path(name) for name in (options.json, options.plot) if name and name != "-"):
        has_directory = path.parent.is_dir() and not path.is_dir()
        if not (has_directory and os.access(path if path.exists() else path.parent, os.W_OK)):
            raise MeasurementError(f"cannot write to {path}")


def _write_json(options: argparse.Namespace, sweep: list[Comparison]) -> None:
    document = {
        "version": JSON_VERSION,
        "kind": "ab",
        "server": options.server,
        "load": options.load,
        "comparisons": list(map(asdict, sweep)),
    }
    text = json.dumps(document, indent=2) + "\n"
    if options.json == "-":
        sys.stdout.write(text)
    else:
        Path(options.json).write_text(text)


def _run_comparisons(options: argparse.Namespace) -> None:
    _check_outputs(options)
    preload = shim.get_preload_variables(options.library)
    overrides = {field.name: getattr(options, field.name, None) for field in fields(TrialConfig)}
    config = TrialConfig(**{name: value for name, value in overrides.items() if value is not None})
    sweep = []
    for connections in options.sweep or [None]:
        sweep.append(
            compare_sides(replace(config, connections=connections), preload, options.rounds)
        )
        if options.json != "-":
            print(f"\n{table.format_comparison(sweep[-1])}\n", flush=True)
    if options.json:
        _write_json(options, sweep)
    if options.plot:
        plot.draw_sweep(sweep, Path(options.plot))


def main() -> int:
    options = _parse_arguments()
    processes.exit_on_signals()
    try:
        _run_comparisons(options)
    except MeasurementError as failure:
        print(f"vtshim ab: {failure}", file=sys.stderr)
        return 1
    except OSError as error:
        print(f"vtshim ab: {escape_unprintable(str(error))}", file=sys.stderr)
        return 1
    return 0
