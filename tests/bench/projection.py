"""`make bench-transfers`: counts cache line transfers, and projects a scaling curve from them."""

from __future__ import annotations

import sys
from pathlib import Path

from ab import processes, shim
from ab.errors import MeasurementError
from ab.formatting import format_table, log_progress
from ab.trial import Metrics

from .benchmarks import CURVE_WORKLOADS
from .variants import Variant

CARRIER_COUNTS = (2, 16, 64, 256)
COLUMNS = {
    "active_carriers": "active",
    "transfers": "transfers",
    "group_transfers": "between groups",
    "slot_visits": "slot visits",
    "shared_writes_per_ms": "shared writes/ms",
}


def run_workload(build: Path, library: str, workload: str, carrier_count: int) -> Metrics:
    log_progress(f"{workload} with {carrier_count} carriers and {library}")
    preload = shim.get_preload_variables(build / library)
    variables = {**preload, "VTSHIM_CARRIERS": str(carrier_count)}
    return Variant(f"{{build}}/bench/cores {workload}", preloaded=True).run_trial(build, variables)


def project_workload(build: Path, workload: str, transfer_ns: float) -> list[list[str]]:
    """An operation costs its CPU time on one carrier, plus `transfer_ns` for each transfer."""
    base_ns = run_workload(build, "libvtshim.so", workload, 1)["cpu_ns"]
    rows = []
    for count in CARRIER_COUNTS:
        metrics = run_workload(build, "libvtshim-transfers.so", workload, count)
        speedup = count * base_ns / (base_ns + metrics["transfers"] * transfer_ns)
        cells = [f"{metrics[name]:.3g}" for name in COLUMNS]
        rows.append([workload, f"{base_ns:.0f}", str(count), *cells, f"{speedup:.1f}"])
    return rows


def main(build: Path, workloads: list[str]) -> None:
    processes.exit_on_signals()
    transfer_ns = Variant("{build}/bench/cores line-transfer").run_trial(build, {})["ns"]
    table = [["workload", "CPU ns", "carriers", *COLUMNS.values(), "projected speedup"]]
    for workload in workloads or CURVE_WORKLOADS:
        table += project_workload(build, workload, transfer_ns)
    print(f"One transfer takes {transfer_ns:.0f} ns. Counts are for one operation.\n")
    print(format_table(table, "<" + ">" * (len(table[0]) - 1)))


if __name__ == "__main__":
    try:
        main(Path(sys.argv[1]).absolute(), sys.argv[2:])
    except MeasurementError as error:
        sys.exit(f"bench-transfers: {error}")
