"""The verdict follows from the throughput, its noise, and the error rates."""

import json
import random
import unittest
from pathlib import Path
from typing import Any

from ab.stats import PairedTest, summarize_trials
from support import AbCase

PATTERN = r"rate (?P<throughput>\d+)(, (?P<errors>\d+) of (?P<requests>\d+))?"


class Verdicts(AbCase):
    def compare(self, native: list[Any], vtshim: list[Any]) -> Any:
        """Each list has the text after "rate" that the load prints in each round."""
        Path("servers.log").unlink(missing_ok=True)
        for side, values in ("native", native), ("vtshim", vtshim):
            Path(side).write_text("".join(f"rate {value}\n" for value in values))
        load = "side=$(tail -n 1 servers.log); sed -n $(grep -c $side servers.log)p $side"
        options = "--pattern", PATTERN, "--rounds", str(len(native)), "--json", "out.json"
        self.table = self.run_ab(*options, load=load)
        return json.loads(Path("out.json").read_text())["comparisons"][0]

    def assert_verdict(self, native: list[Any], vtshim: list[Any], expected: str) -> None:
        self.assertRegex(self.compare(native, vtshim)["verdict"], f"^{expected}")

    def test_faster_and_slower(self) -> None:
        self.assert_verdict([99, 101], [199, 201], r"faster with vtshim: 2\.00x")
        self.assert_verdict([99, 101], [49, 51], r"slower with vtshim: 0\.50x")

    def test_drift_is_cancelled(self) -> None:
        self.assert_verdict([100, 40, 200], [150, 61, 295], r"faster with vtshim: 1\.50x")

    def test_no_difference(self) -> None:
        comparison = self.compare([1000, 1001], [1001, 1000])
        self.assertRegex(comparison["verdict"], "^no difference in throughput, to within 5%")
        self.assertIsNone(comparison["rounds_needed"])

    def test_inconclusive(self) -> None:
        # The differences are 0 and 0.4. The margin of error first drops below their mean, 0.2, at
        # 18 rounds: (2.14 + 0.84) * 0.283 / sqrt(18) = 0.199.
        comparison = self.compare([100, 80], [100, 120])
        self.assertRegex(comparison["verdict"], r"^inconclusive: .* \+20% ±254%.* about 18 rounds")
        self.assertEqual(comparison["rounds_needed"], 18)
        self.assertRegex(self.table, r"throughput .* inconclusive\n")

    def test_side_with_more_errors_is_not_faster(self) -> None:
        correct, failing = ["100, 0 of 100"] * 2, ["200, 50 of 200"] * 2
        self.assert_verdict(
            correct, failing, "more errors with vtshim: 25% .* 0% .*not comparable$"
        )
        self.assertRegex(self.table, r"error rate \(%\) +0 +25 +more errors\n")
        self.assertNotIn("faster", self.table)
        self.assert_verdict(
            failing, correct, "fewer errors with vtshim: 0% .* 25% .*not comparable$"
        )

    def test_one_error_in_one_round_counts(self) -> None:
        vtshim = ["200, 0 of 1000000", "200, 1 of 1000000", "200, 0 of 1000000"]
        self.assert_verdict([100] * 3, vtshim, r"more errors with vtshim: 0\.0000333% ")

    def test_side_with_fewer_errors_may_be_faster(self) -> None:
        failing, correct = ["100, 5 of 100"] * 2, ["200, 0 of 200"] * 2
        self.assert_verdict(failing, correct, "faster with vtshim: .*; fewer errors")
        self.assert_verdict(correct, failing, "slower with vtshim: .*; more errors")

    def test_equal_error_rates(self) -> None:
        self.assert_verdict(["100, 100 of 1001"] * 2, ["200, 200 of 2000"] * 2, "faster")
        self.assertRegex(self.table, r"error rate \(%\) +9\.99 +10 +no difference\n")

    def test_every_request_fails_on_one_side(self) -> None:
        self.assert_verdict([100] * 2, ["200, 9 of 9"] * 2, "more errors with vtshim: 100% ")


class RoundsNeeded(unittest.TestCase):
    def test_estimate_is_conclusive_about_four_times_in_five(self) -> None:
        generator = random.Random(1)

        def simulate(gain: float, round_count: int) -> PairedTest:
            trials = [
                {"native": generator.gauss(100, 8), "vtshim": generator.gauss(100 + gain, 8)}
                for _ in range(round_count)
            ]
            summary = summarize_trials(trials)
            return PairedTest(summary["native"], summary["vtshim"])

        for gain in 5, 10:
            population = simulate(gain, 20_000)
            population.round_count = 2
            round_count = population.estimate_rounds_needed()
            conclusive = sum(not simulate(gain, round_count).is_inconclusive() for _ in range(400))
            self.assertAlmostEqual(conclusive / 400, 0.8, delta=0.1)
