"""Derives the verdict from the metrics of both sides."""

from __future__ import annotations

import statistics
from dataclasses import dataclass

from .formatting import format_percentage
from .stats import EQUIVALENCE_MARGIN, PairedTest, Summary

ERROR_METRIC = "error_percent"
INCONCLUSIVE = "inconclusive"
NO_DIFFERENCE = "no difference"
# A server that fails every tenth request gives rates that differ by rounding alone.
ERROR_RATE_TOLERANCE = 1.01


@dataclass(frozen=True)
class Verdict:
    text: str
    rounds_needed: int | None = None  # set if the throughput is inconclusive


def get_error_percent(summary: Summary) -> float:
    """Returns the mean over the rounds. The median would hide a minority of failing rounds."""
    return statistics.fmean(summary[ERROR_METRIC].rounds) if ERROR_METRIC in summary else 0


def compare_error_rates(native: Summary, vtshim: Summary) -> str | None:
    """Returns whether vtshim has "more" or "fewer" errors, or None if the rates are equal."""
    low, high = sorted(map(get_error_percent, (native, vtshim)))
    if high <= low * ERROR_RATE_TOLERANCE:
        return None
    return "more" if get_error_percent(vtshim) == high else "fewer"


def derive_verdict(native: Summary, vtshim: Summary) -> Verdict:
    test = PairedTest(native["throughput"], vtshim["throughput"])
    ratio = _compute_ratio("throughput", native, vtshim)
    errors = compare_error_rates(native, vtshim)
    detail = _describe_errors(errors, native, vtshim) if errors else _describe_cpu(native, vtshim)

    rounds_needed = None
    if test.is_inconclusive():
        rounds_needed = test.estimate_rounds_needed()
        text = (
            f"{INCONCLUSIVE}: the throughput differs by {test.mean:+.0%} "
            f"±{test.compute_margin_of_error(test.round_count):.0%}, "
            f"which needs about {rounds_needed} rounds to resolve (--rounds {rounds_needed})"
        )
    elif not test.is_significant():
        text = f"{NO_DIFFERENCE} in throughput, to within {EQUIVALENCE_MARGIN:.0%}"
    elif errors == ("more" if ratio > 1 else "fewer"):
        # A failed request is usually cheap, so errors inflate the throughput.
        return Verdict(f"{detail}, so the throughputs are not comparable")
    else:
        text = f"{'faster' if ratio > 1 else 'slower'} with vtshim: {ratio:.2f}x the throughput"
    return Verdict(f"{text}; {detail}" if detail else text, rounds_needed)


def _compute_ratio(metric: str, native: Summary, vtshim: Summary) -> float:
    return vtshim[metric].median / native[metric].median


def _describe_errors(direction: str, native: Summary, vtshim: Summary) -> str:
    without, with_shim = (format_percentage(get_error_percent(side)) for side in (native, vtshim))
    return f"{direction} errors with vtshim: {with_shim}% of requests, against {without}% without"


def _describe_cpu(native: Summary, vtshim: Summary) -> str:
    """Where the load generator is the bottleneck, a gain shows only in CPU per request."""
    metric = "cpu_us_per_request"
    baseline, candidate = native[metric], vtshim[metric]
    if baseline.low and candidate.low and PairedTest(baseline, candidate).is_significant():
        return f"{_compute_ratio(metric, native, vtshim):.2f}x the CPU per request"
    return ""
