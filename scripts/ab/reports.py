"""Reads vtshim's reports: whether the server was virtual, and where its threads were pinned."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .errors import MeasurementError
from .shim import NOT_ACTIVE, find_fallback_reasons
from .trial import TrialConfig, TrialResult, run_trial

REPORT_VERSION = 1


@dataclass(frozen=True)
class PinSite:
    reason: str
    function: str
    location: str
    count: int
    total_ms: float
    longest_ms: float
    advice: str


@dataclass(frozen=True, order=True)
class Fallback:
    """A process of the server that ran on kernel threads in a vtshim trial."""

    process: str
    reason: str


@dataclass(frozen=True)
class Report:
    pid: int
    is_cut_short: bool  # by exec or SIGKILL
    fallback_reason: str | None  # None if vtshim was active
    pin_sites: list[PinSite]


class ReportCollector:
    """Runs trials with the variables in `preload`, and accumulates their reports."""

    def __init__(self, preload: Mapping[str, str]) -> None:
        self._preload = preload
        self.pin_sites: list[PinSite] = []
        self.fallbacks: set[Fallback] = set()

    def run_trial(self, config: TrialConfig) -> TrialResult:
        """Raises MeasurementError unless vtshim was active in the server."""
        with tempfile.TemporaryDirectory(prefix="vtshim-ab.") as directory:
            os.chmod(directory, 0o1733)  # the server may change its uid before it writes
            settings = {"VTSHIM_REPORT": f"{directory}/%p.json", "VTSHIM_FORMAT": "json"}
            trial = run_trial(config, {**self._preload, **settings})
            reports = _read_final_reports(Path(directory))

        _check_server_was_virtual(trial, reports)
        for pid, report in reports.items():
            self.pin_sites += report.pin_sites
            if report.fallback_reason:
                self.fallbacks.add(Fallback(_get_process_name(trial, pid), report.fallback_reason))
        return trial


def _check_server_was_virtual(trial: TrialResult, reports: Mapping[int, Report]) -> None:
    """Requires an active report from a process that has threads and listens on the port.

    One such report suffices, since a helper may inherit the listening socket. If there is no such
    process (the port is unknown, or a single-threaded proxy owns it), any process will do.
    """
    listener_pids = [
        pid
        for pid, process in trial.processes.items()
        if process.is_listener and (process.thread_count > 1 or pid in reports)
    ]
    reasons = {pid: report.fallback_reason for pid, report in reports.items()}
    reported_pids = [pid for pid in listener_pids or reports if pid in reports]
    if any(reasons[pid] is None for pid in reported_pids):
        return
    if reported_pids:
        pid = reported_pids[0]
        raise MeasurementError(f"{NOT_ACTIVE}: {reasons[pid]} (in {_get_process_name(trial, pid)})")
    for reason in find_fallback_reasons(trial.server_output):
        if reason not in reasons.values():  # otherwise a helper printed it
            raise MeasurementError(f"{NOT_ACTIVE}: {reason}")
    raise MeasurementError(f"{NOT_ACTIVE}, or left no report: {_explain_missing_report()}")


def _get_process_name(trial: TrialResult, pid: int) -> str:
    return trial.processes[pid].name if pid in trial.processes else "a short-lived process"


def _read_final_reports(directory: Path) -> dict[int, Report]:
    """Maps each pid to the report of the last program that it executed.

    The names PID.json, PID.json.PID and so on are taken in a race, so they give no order. An active
    report that is not cut short is certainly the last, and one that is cut short probably is not.
    """
    reports = list(map(_read_report, directory.iterdir()))
    reports.sort(key=lambda report: (not report.is_cut_short, report.fallback_reason is None))
    return {report.pid: report for report in reports}


def _read_report(path: Path) -> Report:
    try:
        report = json.loads(path.read_text("utf-8", "replace"))
    except (OSError, json.JSONDecodeError) as error:
        raise MeasurementError(f"cannot read vtshim's report: {error}") from None
    version = report.get("version")
    if version != REPORT_VERSION:
        raise MeasurementError(f"the library's report has the unknown version {version}")
    reason = None if report["mode"] == "active" else report["reason"]
    return Report(
        pid=int(path.name.partition(".")[0]),
        is_cut_short=report.get("cut_short", False),
        fallback_reason=reason,
        pin_sites=list(map(_parse_pin_site, report.get("pin_sites", []))),
    )


def _explain_missing_report() -> str:
    settings = [
        f"{name}={value} may have left the server out; otherwise "
        for name, value in os.environ.items()
        if value and name.upper() in ("VTSHIM_DISABLE", "VTSHIM_ONLY")
    ]
    return (
        f"{''.join(settings)}the server started no thread, ignores LD_PRELOAD "
        "(static, setuid, or behind sudo or a container), or did not end on SIGTERM"
    )


def _parse_pin_site(site: dict[str, Any]) -> PinSite:
    return PinSite(
        reason=site["reason"],
        function=site.get("function") or "",
        location=site.get("location") or "",
        count=site["count"],
        total_ms=site["total_ms"],
        longest_ms=site["longest_ms"],
        advice=site.get("advice") or "",
    )


def rank_pin_sites(sites: Iterable[PinSite]) -> list[PinSite]:
    """Merges equal sites across processes and rounds, and sorts them by descending total_ms."""
    merged: dict[tuple[str, str, str], PinSite] = {}
    for site in sites:
        key = (site.reason, site.function, site.location)
        if earlier := merged.get(key):
            site = replace(
                site,
                count=site.count + earlier.count,
                total_ms=site.total_ms + earlier.total_ms,
                longest_ms=max(site.longest_ms, earlier.longest_ms),
            )
        merged[key] = site
    return sorted(merged.values(), key=lambda site: site.total_ms, reverse=True)
