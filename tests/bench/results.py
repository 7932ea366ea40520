"""Formats metrics and verdicts as text, JSON and a plot."""

from __future__ import annotations

import json
import platform
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path

from ab import plot
from ab.formatting import format_number, format_table
from ab.stats import Summary, summarize_trials
from ab.trial import Metrics

from .benchmarks import Benchmark
from .targets import Outcome, RatioTarget

JSON_VERSION = 1


@dataclass
class Result:
    """The trials of one benchmark. A skipped or failed variant is left out of later rounds."""

    benchmark: Benchmark
    trials: dict[str, list[Metrics]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    failed: dict[str, str] = field(default_factory=dict)

    def summarize_variants(self) -> dict[str, Summary]:
        return {name: summarize_trials(trials) for name, trials in self.trials.items()}

    def evaluate_targets(self) -> list[Outcome]:
        return [target.evaluate(self.summarize_variants()) for target in self.benchmark.targets]


def describe_machine() -> str:
    models = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    libc = " ".join(platform.libc_ver())
    return f"{len(models)} x {models[0]}, Linux {platform.release()}, {libc}"


def _split_summarized(results: Sequence[Result]) -> tuple[list[Result], list[Result]]:
    """Returns the results to show in full, and the rest with the lowest ratio first."""
    detailed, summarized = [], []
    for result in results:
        if result.benchmark.is_summarized and result.evaluate_targets()[0].value:
            summarized.append(result)
        else:
            detailed.append(result)
    return detailed, sorted(summarized, key=lambda result: result.evaluate_targets()[0].value or 0)


def format_text(results: Sequence[Result]) -> str:
    detailed, summarized = _split_summarized(results)
    sections = [describe_machine(), *map(_format_medians, detailed)]
    if summarized:
        header = ["row", "", "native ns", "vtshim ns", "measured", "target", ""]
        sections.append(format_table([header, *map(_format_summary_cells, summarized)], "<<>>>><"))
    if detailed:
        table = [["row", "", "measured", "target", ""]]
        for result in detailed:
            name = result.benchmark.name
            table += [[name, *outcome.format_cells()] for outcome in result.evaluate_targets()]
        sections.append(format_table(table, "<<>><"))
    counts = Counter(o.status.lower() for result in results for o in result.evaluate_targets())
    total = ", ".join(f"{count} {status}" for status, count in sorted(counts.items()))
    return "\n\n".join([*sections, total])


def _format_summary_cells(result: Result) -> list[str]:
    benchmark, summaries = result.benchmark, result.summarize_variants()
    costs = [format_number(summaries[name]["ns"].median) for name in ("native", "vtshim")]
    _claim, *verdict = result.evaluate_targets()[0].format_cells()
    return [benchmark.name, benchmark.title, *costs, *verdict]


def _format_medians(result: Result) -> str:
    names = list(dict.fromkeys(target.metric for target in result.benchmark.targets))
    table = [["", *(cell for name in names for cell in (name, ""))]]
    for variant, summary in result.summarize_variants().items():
        table.append([f"  {variant}"])
        for name in names:
            table[-1] += [format_number(summary[name].median), summary[name].format_range()]
    return "\n".join(
        [
            f"{result.benchmark.name}: {result.benchmark.title}",
            *([format_table(table, "<" + "><" * len(names))] if result.trials else []),
            *(f"  {variant} skipped: {reason}" for variant, reason in result.skipped.items()),
            *(f"  {variant} FAILED: {reason}" for variant, reason in result.failed.items()),
        ]
    )


def format_json(results: Sequence[Result]) -> str:
    rows = [
        {
            "name": result.benchmark.name,
            "title": result.benchmark.title,
            "figures": result.summarize_variants(),
            "skipped": result.skipped,
            "failed": result.failed,
            "targets": [
                {**asdict(o), "status": o.status.lower()} for o in result.evaluate_targets()
            ],
        }
        for result in results
    ]
    document = {
        "version": JSON_VERSION,
        "kind": "bench",
        "machine": describe_machine(),
        "rows": rows,
    }
    return json.dumps(document, indent=2, default=asdict) + "\n"


def _select_plotted_results(results: Sequence[Result]) -> dict[str, Result]:
    """Returns results by label. The median and the slowest stand for the summarized ones."""
    detailed, summarized = _split_summarized(results)
    plotted = {result.benchmark.name: result for result in detailed}
    if summarized:
        plotted[f"median of {len(summarized)} idioms"] = summarized[len(summarized) // 2]
        plotted[f"slowest: {summarized[0].benchmark.name}"] = summarized[0]
    return plotted


def draw_ratios(results: Sequence[Result], path: Path) -> bool:
    """Draws each row's gain over native beside its target. Returns whether there was any."""
    bars = []
    for label, result in _select_plotted_results(results).items():
        target, outcome = result.benchmark.targets[0], result.evaluate_targets()[0]
        if isinstance(target, RatioTarget) and "native" in target.baselines and outcome.value:
            colour = plot.BLUE if outcome.status == "met" else plot.ORANGE
            bars.append(
                f'"{label}" {outcome.value} {outcome.bound} 0x{colour[1:]} '
                f'"{format_number(outcome.value)}x" {max(outcome.value, outcome.bound, 1)}'
            )
    if bars:
        plot.run_gnuplot(
            [
                "$bars << END",
                *bars,
                "END",
                "set title 'vtshim against kernel threads (blue: target met; orange: missed)'",
                "set xlabel 'times better in speed (busy servers: in CPU; million: in memory)'",
                "set logscale x",
                "set xrange [*<0.25:400]",
                "set xtics (0.01, 0.1, 0.25, 0.5, 1, 2, 5, 10, 20, 50, 100, 200)",
                f"set yrange [{len(bars) - 0.4}:-0.6]",
                "set ytics scale 0",
                "set grid xtics",
                "set key bottom right",
                "set style fill solid noborder",
                "plot $bars using 2:0:(1):2:($0-0.3):($0+0.3):4:ytic(1)"
                " with boxxyerror lc rgb variable notitle,"
                " $bars using 3:0 with points pt 13 lc 'black' title 'target',"
                " $bars using 6:0:5 with labels left offset 1.2,0 notitle",
            ],
            path,
            860,
            130 + 21 * len(bars),
        )
    return bool(bars)
