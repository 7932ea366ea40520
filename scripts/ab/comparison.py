"""Runs alternating trials without and with vtshim."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TypeVar

from . import reports
from .errors import MeasurementError
from .formatting import format_number, format_percentage, log_progress
from .stats import Summary, summarize_trials
from .trial import Metrics, TrialConfig, run_trial
from .verdict import ERROR_METRIC, derive_verdict

T = TypeVar("T")


@dataclass(frozen=True)
class Comparison:
    """The fields are the keys of a comparison in the JSON document."""

    connections: int | None
    native: Summary
    vtshim: Summary
    pin_sites: list[reports.PinSite]
    fallbacks: list[reports.Fallback]
    verdict: str
    rounds_needed: int | None


def order_for_round(variants: Sequence[T], round_number: int) -> Sequence[T]:
    """Reverses `variants` in even rounds, so that drift in machine speed biases none of them."""
    return variants if round_number % 2 else variants[::-1]


def compare_sides(config: TrialConfig, preload: Mapping[str, str], rounds: int) -> Comparison:
    trials: dict[str, list[Metrics]] = {"native": [], "vtshim": []}
    collector = reports.ReportCollector(preload)
    for number in range(1, rounds + 1):
        for side in order_for_round(list(trials), number):
            step = f"round {number} of {rounds}, {side}"
            if config.connections:
                step = f"{config.connections:,} connections, {step}"
            try:
                trial = run_trial(config, {}) if side == "native" else collector.run_trial(config)
            except MeasurementError:
                log_progress(f"{step}: failed")
                raise
            log_progress(f"{step}: {_describe_trial(trial.metrics)}")
            trials[side].append(trial.metrics)
        if all(metrics[-1].get(ERROR_METRIC) == 100 for metrics in trials.values()):
            reason = "the load reported errors for every request, on both sides"
            raise MeasurementError(reason, trial.load_output)

    native, vtshim = summarize_trials(trials["native"]), summarize_trials(trials["vtshim"])
    verdict = derive_verdict(native, vtshim)
    return Comparison(
        connections=config.connections,
        native=native,
        vtshim=vtshim,
        pin_sites=reports.rank_pin_sites(collector.pin_sites),
        fallbacks=sorted(collector.fallbacks),
        verdict=verdict.text,
        rounds_needed=verdict.rounds_needed,
    )


def _describe_trial(metrics: Metrics) -> str:
    text = f"{format_number(metrics['throughput'])} requests/s"
    error_percent = metrics.get(ERROR_METRIC)
    return f"{text}, {format_percentage(error_percent)}% errors" if error_percent else text
