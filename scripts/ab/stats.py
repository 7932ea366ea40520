"""Summarizes metrics over rounds, and tests whether two sides differ."""

from __future__ import annotations

import itertools
import math
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

# A relative difference that is known to be below this counts as no difference.
EQUIVALENCE_MARGIN = 0.05
# Two-sided critical values, by round count. A count between two keys uses the lower key.
STUDENT_T_95 = {2: 12.71, 3: 4.30, 4: 3.18, 5: 2.78, 6: 2.57, 7: 2.45, 8: 2.36, 9: 2.31, 10: 2.26}
STUDENT_T_95 |= {12: 2.20, 15: 2.14, 20: 2.09, 30: 2.05, 60: 2.00}
# The normal quantile for a statistical power of 80%.
POWER_QUANTILE = 0.84


@dataclass(frozen=True)
class Distribution:
    """One metric over several rounds."""

    median: float
    low: float
    high: float
    rounds: list[float]

    def format_range(self) -> str:
        if len(self.rounds) < 2 or not self.median:
            return ""
        return f"±{(self.high - self.low) / 2 / self.median:.0%}"


Summary = dict[str, Distribution]


def summarize_trials(trials: Sequence[Mapping[str, float]]) -> Summary:
    summary = {}
    for name in trials[0]:
        values = [trial[name] for trial in trials if name in trial]
        summary[name] = Distribution(statistics.median(values), min(values), max(values), values)
    return summary


class PairedTest:
    """A paired t-test of `candidate` against `baseline`, on each round's relative difference.

    Pairing the two trials of a round cancels a slowdown that affects both.
    """

    def __init__(self, baseline: Distribution, candidate: Distribution) -> None:
        pairs = zip(baseline.rounds, candidate.rounds)
        differences = [2 * (y - x) / (y + x) if y != x else 0.0 for x, y in pairs]
        self.round_count = len(differences)
        self.mean = statistics.fmean(differences)
        self.deviation = statistics.stdev(differences) if len(differences) > 1 else math.inf

    def is_significant(self) -> bool:
        """Returns whether the 95% confidence interval excludes 0."""
        return abs(self.mean) > self.compute_margin_of_error(self.round_count)

    def is_inconclusive(self) -> bool:
        """Returns whether the interval includes both 0 and a difference of EQUIVALENCE_MARGIN."""
        return self.compute_margin_of_error(self.round_count) >= self._get_deciding_margin()

    def estimate_rounds_needed(self) -> int:
        """Returns the round count that is 80% likely to be conclusive at this mean and noise."""
        counts = itertools.count(self.round_count + 1)
        margin = self._get_deciding_margin()
        return next(n for n in counts if self.compute_margin_of_error(n, POWER_QUANTILE) < margin)

    def compute_margin_of_error(self, round_count: int, power_quantile: float = 0) -> float:
        key = max((count for count in STUDENT_T_95 if count <= round_count), default=2)
        return (STUDENT_T_95[key] + power_quantile) * self.deviation / math.sqrt(round_count)

    def _get_deciding_margin(self) -> float:
        """Below this margin of error, the interval excludes 0 or excludes EQUIVALENCE_MARGIN."""
        return max(abs(self.mean), EQUIVALENCE_MARGIN - abs(self.mean))
