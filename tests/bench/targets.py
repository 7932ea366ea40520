"""The performance targets, which are evaluated on medians."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ab.formatting import format_number
from ab.stats import Summary

Summaries = Mapping[str, Summary]  # by variant


@dataclass(frozen=True)
class Outcome:
    claim: str
    value: float | None  # None if a variant was skipped or failed
    bound: float
    is_ratio: bool
    is_within_allowance: bool = False

    @property
    def status(self) -> str:
        if self.value is None:
            return "not measured"
        met = self.value >= self.bound if self.is_ratio else self.value <= self.bound
        return "met" if met or self.is_within_allowance else "MISSED"

    def format_cells(self) -> list[str]:
        sign, unit = (">=", "x") if self.is_ratio else ("<=", "")
        value = "-" if self.value is None else format_number(self.value) + unit
        return [self.claim, value, f"{sign} {self.bound:g}{unit}", self.status]


@dataclass(frozen=True)
class RatioTarget:
    """The best of the baselines must cost at least `bound` times what the subject does.

    A subject that exceeds it by less than `allowance`, in the metric's unit, also meets the target.
    """

    claim: str
    metric: str
    baselines: tuple[str, ...]
    bound: float
    subject: str = "vtshim"
    allowance: float | None = None

    def evaluate(self, summaries: Summaries) -> Outcome:
        if not {self.subject, *self.baselines} <= summaries.keys():
            return Outcome(self.claim, None, self.bound, is_ratio=True)
        best = min(summaries[baseline][self.metric].median for baseline in self.baselines)
        cost = summaries[self.subject][self.metric].median
        is_within_allowance = self.allowance is not None and cost - best < self.allowance
        return Outcome(self.claim, best / cost, self.bound, True, is_within_allowance)


@dataclass(frozen=True)
class LimitTarget:
    """vtshim may cost at most `bound`, on top of what the baseline does if there is one."""

    claim: str
    metric: str
    bound: float
    baseline: str | None = None

    def evaluate(self, summaries: Summaries) -> Outcome:
        costs: dict[str | None, float] = {None: 0}
        costs.update((name, summary[self.metric].median) for name, summary in summaries.items())
        measured = {"vtshim", self.baseline} <= costs.keys()
        value = costs["vtshim"] - costs[self.baseline] if measured else None
        return Outcome(self.claim, value, self.bound, is_ratio=False)
