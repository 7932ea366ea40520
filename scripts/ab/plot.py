"""Plots a sweep with gnuplot."""

from __future__ import annotations

import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .comparison import Comparison
from .errors import MeasurementError
from .stats import Summary
from .table import LABELS

TERMINALS = {".svg": "svg", ".png": "pngcairo"}
PANELS = ("throughput", "cpu_us_per_request", "p99_ms", "memory_mib")
GREY, BLUE, ORANGE = "#777777", "#0072b2", "#d55e00"


def check_can_draw(path: Path) -> None:
    if path.suffix.lower() not in TERMINALS:
        raise MeasurementError(f"cannot draw {path}: the name must end in {' or '.join(TERMINALS)}")
    if not shutil.which("gnuplot"):
        raise MeasurementError("drawing needs gnuplot (Debian: gnuplot-nox), which is not on PATH")


def run_gnuplot(commands: Sequence[str], path: Path, width: int, height: int) -> None:
    """Writes the image to `path`. It is read from a pipe, so `path` needs no gnuplot quoting."""
    terminal = f"{TERMINALS[path.suffix.lower()]} size {width},{height} font 'sans,11'"
    setup = ["set encoding utf8", f"set terminal {terminal} noenhanced background 'white'"]
    script = "\n".join([*setup, *commands, ""]).encode()
    gnuplot = subprocess.run(["gnuplot"], input=script, capture_output=True, check=False)
    if gnuplot.returncode != 0:
        raise MeasurementError("gnuplot failed", gnuplot.stderr.decode(errors="replace"))
    path.write_bytes(gnuplot.stdout)


def draw_sweep(sweep: Sequence[Comparison], path: Path) -> None:
    points = sorted(sweep, key=lambda point: point.connections or 0)
    counts = [point.connections or 0 for point in points]
    commands = [
        "set multiplot layout 2,2",
        "set logscale x",
        f"set xrange [{counts[0] / 1.5}:{counts[-1] * 1.5}]",
        f"set xtics ({', '.join(map(str, counts))})",
        "set xlabel 'connections'",
        "set yrange [0:*]",
        "set grid",
        "set key below",
    ]
    for name in PANELS:
        if all(name in point.native and name in point.vtshim for point in points):
            commands += [
                f"set title '{LABELS[name]}'",
                f"plot '-' with yerrorlines lw 2 pt 7 lc '{GREY}' title 'native', "
                f"'-' with yerrorlines lw 2 pt 7 lc '{BLUE}' title 'vtshim'",
                *_format_series(counts, [point.native for point in points], name),
                *_format_series(counts, [point.vtshim for point in points], name),
            ]
    run_gnuplot([*commands, "unset multiplot"], path, 960, 720)


def _format_series(counts: Sequence[int], summaries: Sequence[Summary], name: str) -> list[str]:
    distributions = (summary[name] for summary in summaries)
    return [*(f"{x} {y.median} {y.low} {y.high}" for x, y in zip(counts, distributions)), "e"]
