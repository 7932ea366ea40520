"""Parses the output of load generators.

A format is a list of regular expressions whose named groups capture the metrics, and a function
that counts the requests and errors. A user's --pattern options make up one more format.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .errors import MeasurementError

PERCENTILES = ("p50", "p95", "p99")
GROUPS = ("throughput", "requests", "errors", *PERCENTILES)
MILLISECONDS_PER_UNIT = {"ns": 1e-6, "us": 1e-3, "µs": 1e-3, "ms": 1, "": 1, "s": 1e3, "m": 6e4}
NUMBER = r"(?:\d{1,3}(?:,\d{3})+|\d+)(?:\.\d*)?(?:[eE][-+]?\d+)?"
# hey counts status codes for no more responses than this.
HEY_SAMPLE_LIMIT = 1_000_000


class Captures:
    """The text that each named group of `patterns` matches in `output`."""

    def __init__(self, output: str, patterns: Sequence[str]) -> None:
        self.texts: dict[str, list[str]] = {}
        for pattern in patterns:
            for match in re.finditer(pattern, output, re.MULTILINE):
                for name, text in (match.groupdict() or {"throughput": match[1]}).items():
                    if text is not None:
                        self.texts.setdefault(name, []).append(text.strip())

    def get_last(self, group: str) -> float:
        """Returns the last number, since progress lines precede the total, or 0 if none."""
        return _parse_number(self.texts.get(group, ["0"])[-1])

    def get_sum(self, group: str) -> float:
        return sum(map(_parse_number, self.texts.get(group, [])))


@dataclass(frozen=True)
class Counts:
    responses: float
    failed_responses: float | None  # None if the load does not report errors
    unanswered: float = 0  # failed requests that `responses` does not include


def _count_wrk(captures: Captures, _elapsed: float) -> Counts:
    responses = captures.get_last("requests")
    return Counts(responses, captures.get_sum("errors"), captures.get_sum("unanswered"))


def _count_sysbench(captures: Captures, _elapsed: float) -> Counts:
    """Only the database tests report errors. Each is an attempt that sysbench then retried."""
    failed = 0 if "errors" in captures.texts else None
    return Counts(captures.get_last("requests"), failed, captures.get_sum("errors"))


def _count_apachebench(captures: Captures, _elapsed: float) -> Counts:
    """The counters overlap: an error page is both non-2xx and, by its length, "failed"."""
    requests, failed, non_2xx, wrong_length = map(
        captures.get_last, ("requests", "failed", "non_2xx", "wrong_length")
    )
    # The first response sets the expected length. If that was an error page, every success differs.
    if non_2xx and abs(requests - non_2xx - wrong_length) <= captures.get_last("concurrency"):
        failed -= wrong_length
    return Counts(requests, max(failed, non_2xx, captures.get_last("write_errors")))


def _count_hey(captures: Captures, _elapsed: float) -> Counts:
    failed, unanswered = captures.get_sum("errors"), captures.get_sum("unanswered")
    responses = captures.get_sum("successes") + failed
    if responses >= HEY_SAMPLE_LIMIT:
        total = captures.get_last("throughput") * captures.get_last("seconds") - unanswered
        responses, failed = total, failed * total / responses
    return Counts(responses, failed, unanswered)


def _count_h2load(captures: Captures, _elapsed: float) -> Counts:
    """The failed requests include those that a closed connection kept from starting."""
    responses = captures.get_last("requests")
    failed_responses = responses - captures.get_last("successes")
    return Counts(responses, failed_responses, captures.get_last("errors") - failed_responses)


def _count_without_errors(captures: Captures, elapsed: float) -> Counts:
    if "requests" in captures.texts:
        return Counts(captures.get_last("requests"), None)
    return Counts(captures.get_last("throughput") * elapsed, None)


def _count_with_errors(captures: Captures, elapsed: float) -> Counts:
    responses = _count_without_errors(captures, elapsed).responses
    if "requests" in captures.texts:
        return Counts(responses, captures.get_sum("errors"))
    return Counts(responses, 0, captures.get_sum("errors"))


@dataclass(frozen=True)
class LoadFormat:
    count_requests: Callable[[Captures, float], Counts]  # takes the load's elapsed seconds
    patterns: list[str]


FORMATS = {
    "ApacheBench": LoadFormat(
        _count_apachebench,
        [
            r"^Requests per second:\s+(?P<throughput>\S+) \[#/sec\]",
            r"^Complete requests:\s+(?P<requests>\d+)",
            r"^Failed requests:\s+(?P<failed>\d+)",
            r"^ +\(Connect: .* Length: (?P<wrong_length>\d+)",
            r"^Concurrency Level:\s+(?P<concurrency>\d+)",
            r"^Non-2xx responses:\s+(?P<non_2xx>\d+)",
            r"^Write errors:\s+(?P<write_errors>\d+)",
            *(rf"^ +{name[1:]}% +(?P<{name}>\d+)$" for name in PERCENTILES),
        ],
    ),
    "h2load": LoadFormat(
        _count_h2load,
        [
            r"^finished in \S+, (?P<throughput>\S+) req/s",
            r"^requests: .* (?P<requests>\d+) done, (?P<successes>\d+) succeeded, "
            r"(?P<errors>\d+) failed",
            r"median +p95 +p99 .*\nrequest *: +\S+ +\S+ +(?P<p50>\S+) +(?P<p95>\S+) +(?P<p99>\S+)",
        ],
    ),
    "hey": LoadFormat(
        _count_hey,
        [
            r"^ +Requests/sec:\s+(?P<throughput>\S+)",
            r"^ +Total:\s+(?P<seconds>\S+) secs",
            r"^ +\[[123]\d\d\]\s+(?P<successes>\d+) responses$",
            r"^ +\[[4-9]\d\d\]\s+(?P<errors>\d+) responses$",
            r"^ +\[(?P<unanswered>\d+)\]\s+(?!\d+ responses$)\S",
            # Some releases print two percent signs.
            *(rf"^ +{name[1:]}%%? in (?P<{name}>\S+ s)ecs" for name in PERCENTILES),
        ],
    ),
    "load_client": LoadFormat(
        _count_without_errors,
        [
            r"^requests=(?P<requests>\d+) .*throughput=(?P<throughput>\S+) "
            r"p50=(?P<p50>\S+) p95=(?P<p95>\S+) p99=(?P<p99>\S+)"
        ],
    ),
    "sysbench": LoadFormat(
        _count_sysbench,
        [
            r"(?:transactions:\s+\d+\s+\(|events per second:\s+|\(eps\):\s+)(?P<throughput>[\d.]+)",
            r"total number of events:\s+(?P<requests>\d+)",
            r"ignored errors:\s+(?P<errors>\d+)",
            *(rf"{name[1:]}th percentile:\s+(?P<{name}>\S+)" for name in PERCENTILES),
        ],
    ),
    "wrk": LoadFormat(
        _count_wrk,
        [
            r"^Requests/sec:\s+(?P<throughput>\S+)",
            r"^\s+(?P<requests>\d+) requests in ",
            r"^\s+50%\s+(?P<p50>\S+)",
            r"^\s+99%\s+(?P<p99>\S+)",
            r"(?:, timeout|3xx responses:) (?P<errors>\d+)",
            r"(?:Socket errors: connect|, read|, write) (?P<unanswered>\d+)",
        ],
    ),
}


@dataclass(frozen=True)
class LoadResult:
    requests: float
    metrics: dict[str, float]


def compile_pattern(text: str) -> re.Pattern[str]:
    """Raises ValueError for a pattern that captures no metric."""
    try:
        pattern = re.compile(text, re.MULTILINE)
    except re.error as error:
        raise ValueError(f"not a regular expression: {error}") from None
    for name in pattern.groupindex:
        if name not in GROUPS:
            raise ValueError(f"unknown group '{name}'; the groups are {', '.join(GROUPS)}")
    if not pattern.groupindex and pattern.groups != 1:
        raise ValueError("needs named groups, or one plain group around the throughput")
    return pattern


def parse_output(output: str, patterns: Sequence[re.Pattern[str]], elapsed: float) -> LoadResult:
    """Parses `output` with `patterns` or, if that is empty, with the first matching format.

    `elapsed` is the load's running time in seconds.
    """
    output = re.sub(r"\r\n?", "\n", output)  # ^ and $ do not match at a carriage return
    for load_format in [_make_user_format(patterns)] if patterns else FORMATS.values():
        captures = Captures(output, load_format.patterns)
        if "throughput" in captures.texts:
            return _build_result(captures, load_format.count_requests(captures, elapsed), output)
    if patterns:
        raise MeasurementError("no --pattern finds a throughput in the load's output", output)
    reason = f"the load's output is not that of {', '.join(FORMATS)}: use --pattern"
    raise MeasurementError(reason, output)


def _make_user_format(patterns: Sequence[re.Pattern[str]]) -> LoadFormat:
    reports_errors = any("errors" in pattern.groupindex for pattern in patterns)
    count_requests = _count_with_errors if reports_errors else _count_without_errors
    return LoadFormat(count_requests, [pattern.pattern for pattern in patterns])


def _build_result(captures: Captures, counts: Counts, output: str) -> LoadResult:
    metrics = {"throughput": captures.get_last("throughput")}
    if 0 in (metrics["throughput"], counts.responses):
        raise MeasurementError("the load completed no request", output)
    for name in PERCENTILES:
        if name in captures.texts:
            metrics[f"{name}_ms"] = _parse_duration_ms(captures.texts[name][-1])
    if counts.failed_responses is not None:
        failed = min(counts.failed_responses, counts.responses) + counts.unanswered
        metrics["error_percent"] = 100 * failed / (counts.responses + counts.unanswered)
    return LoadResult(counts.responses, metrics)


def _parse_number(text: str) -> float:
    if not re.fullmatch(NUMBER, text):
        raise MeasurementError(
            f"the load printed '{text}' where a number such as 1,234.5 should be"
        )
    return float(text.replace(",", ""))


def _parse_duration_ms(text: str) -> float:
    match = re.fullmatch(rf"({NUMBER})\s*({'|'.join(MILLISECONDS_PER_UNIT)})", text.lower())
    if not match:
        raise MeasurementError(f"the load printed '{text}' where a time such as 1.5ms should be")
    return _parse_number(match[1]) * MILLISECONDS_PER_UNIT[match[2]]
