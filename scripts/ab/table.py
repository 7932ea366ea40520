"""Formats a comparison as text."""

from __future__ import annotations

from .comparison import Comparison
from .formatting import escape_unprintable, format_number, format_percentage, format_table
from .reports import Fallback, PinSite
from .stats import Distribution, PairedTest, Summary
from .verdict import (
    ERROR_METRIC,
    INCONCLUSIVE,
    NO_DIFFERENCE,
    compare_error_rates,
    get_error_percent,
)

PIN_SITE_LIMIT = 5
LABELS = {
    "throughput": "throughput (requests/s)",
    "p50_ms": "p50 latency (ms)",
    "p95_ms": "p95 latency (ms)",
    "p99_ms": "p99 latency (ms)",
    "cpu_us_per_request": "CPU per request (µs)",
    "memory_mib": "memory (MiB)",
    "kernel_threads": "kernel threads",
    "switches_per_request": "context switches per request",
}


def format_comparison(comparison: Comparison) -> str:
    title = f"{comparison.connections:,} connections" if comparison.connections else ""
    rows = [[title, "native", "", "vtshim", "", "change"]]
    for name, label in LABELS.items():
        native, vtshim = comparison.native.get(name), comparison.vtshim.get(name)
        change = _format_change(native, vtshim)
        rows.append([label, *_format_cells(native), *_format_cells(vtshim), change])
    if ERROR_METRIC in comparison.native:
        rows.insert(2, _format_error_row(comparison.native, comparison.vtshim))
    lines = [
        format_table(rows, "<><><<"),
        "",
        *map(_format_fallback, comparison.fallbacks),
        _format_pin_sites(comparison.pin_sites),
        f"Verdict: {comparison.verdict}.",
    ]
    return "\n".join(lines)


def _format_cells(distribution: Distribution | None) -> list[str]:
    if distribution is None:
        return ["-", ""]
    return [format_number(distribution.median), distribution.format_range()]


def _format_change(native: Distribution | None, vtshim: Distribution | None) -> str:
    if not (native and vtshim and native.median and vtshim.median):
        return ""
    test = PairedTest(native, vtshim)
    if not test.is_significant():
        return INCONCLUSIVE if test.is_inconclusive() else NO_DIFFERENCE
    low, high = sorted([native.median, vtshim.median])
    return f"{format_number(high / low)}x {'higher' if vtshim.median == high else 'lower'}"


def _format_error_row(native: Summary, vtshim: Summary) -> list[str]:
    without, with_shim = (format_percentage(get_error_percent(side)) for side in (native, vtshim))
    direction = compare_error_rates(native, vtshim)
    change = f"{direction} errors" if direction else NO_DIFFERENCE
    return ["error rate (%)", without, "", with_shim, "", change]


def _format_fallback(fallback: Fallback) -> str:
    return escape_unprintable(f"On kernel threads: {fallback.process} ({fallback.reason}).")


def _format_pin_sites(sites: list[PinSite]) -> str:
    if not sites:
        return "Pin sites: none."
    lines = ["Top pin sites, over all rounds:"]
    for site in sites[:PIN_SITE_LIMIT]:
        location = " ".join(filter(None, [site.function, site.location])) or "an unknown location"
        lines.append(
            f"  {format_number(site.total_ms)} ms in {site.count:,} pins, longest "
            f"{format_number(site.longest_ms)} ms: {site.reason}, at {location}"
        )
        if site.advice:
            lines.append(f"    {site.advice}")
    return "\n".join(map(escape_unprintable, lines))
