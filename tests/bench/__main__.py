"""The command line of `make bench`, and the interleaved rounds."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from ab import plot, processes, shim
from ab.cli import make_integer_parser
from ab.comparison import order_for_round
from ab.errors import MeasurementError
from ab.formatting import format_table, log_progress

from . import results
from .benchmarks import Benchmark, define_groups
from .results import Result
from .toolchains import UnavailableError

Groups = Mapping[str, Sequence[Benchmark]]


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench", description="Use it through `make bench`.")
    parser.add_argument("rows", nargs="*", help="rows or groups of rows (default: all)")
    parser.add_argument("--list", action="store_true", help="show the rows and their groups")
    parser.add_argument("--rounds", type=make_integer_parser(1), default=3)
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--library", type=Path, required=True)
    return parser.parse_args()


def format_benchmark_list(groups: Groups) -> str:
    rows = [[group, each.name, each.title] for group, members in groups.items() for each in members]
    return format_table([["group", "row", ""], *rows], "<<<")


def select_benchmarks(groups: Groups, words: Sequence[str]) -> list[Benchmark]:
    requested = set(" ".join(words).replace(",", " ").split() or groups)
    known = [({group, each.name}, each) for group, members in groups.items() for each in members]
    if unknown := requested.difference(*(names for names, _ in known)):
        raise MeasurementError(
            f"no row or group is named '{min(unknown)}'; see make bench ROWS=--list"
        )
    return [benchmark for names, benchmark in known if names & requested]


def skip_variant(result: Result, name: str, reason: UnavailableError) -> None:
    log_progress(f"{result.benchmark.name}: skipping {name}, which {reason}")
    result.skipped[name] = str(reason)
    result.trials.pop(name, None)


def prepare_variants(benchmark: Benchmark, build: Path) -> Result:
    result = Result(benchmark)
    for name, variant in benchmark.variants.items():
        try:
            variant.prepare(build)
            result.trials[name] = []
        except UnavailableError as reason:
            skip_variant(result, name, reason)
    return result


def run_round(result: Result, number: int, build: Path, preload: Mapping[str, str]) -> None:
    for name in order_for_round(list(result.trials), number):
        try:
            result.trials[name].append(result.benchmark.variants[name].run_trial(build, preload))
        except UnavailableError as reason:
            skip_variant(result, name, reason)
        except MeasurementError as failure:
            log_progress(f"{name} failed: {failure}")
            result.failed[name] = str(failure)
            del result.trials[name]


def write_results(benchmark_results: Sequence[Result], directory: Path) -> None:
    print(f"\n{results.format_text(benchmark_results)}", flush=True)
    document, plot_path = directory / "results.json", directory / "results.svg"
    document.write_text(results.format_json(benchmark_results))
    log_progress(f"Wrote {document}")
    plot_path.unlink(missing_ok=True)  # a stale plot would be mistaken for this run's
    try:
        plot.check_can_draw(plot_path)
        if results.draw_ratios(benchmark_results, plot_path):
            log_progress(f"Wrote {plot_path}")
    except MeasurementError as failure:
        log_progress(f"No plot: {failure}")


def main() -> int:
    """A missed target is a result. Only a variant that fails makes the exit status 1."""
    options = parse_arguments()
    build = options.build.absolute()
    groups = define_groups(build)
    if options.list:
        print(format_benchmark_list(groups))
        return 0
    processes.exit_on_signals()
    if settings := sorted(name for name in os.environ if name.startswith("VTSHIM_")):
        log_progress(f"The targets are for default settings, but {', '.join(settings)} is set.")
    preload = shim.get_preload_variables(options.library)
    benchmarks = select_benchmarks(groups, options.rows)
    benchmark_results = [prepare_variants(each, build) for each in benchmarks]
    for number in range(1, options.rounds + 1):
        for result in benchmark_results:
            log_progress(f"round {number} of {options.rounds}: {result.benchmark.name}")
            run_round(result, number, build, preload)
    write_results(benchmark_results, options.build / "bench")
    return 1 if any(result.failed for result in benchmark_results) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except MeasurementError as error:
        sys.exit(f"bench: {error}")
