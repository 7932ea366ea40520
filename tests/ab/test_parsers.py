"""ab reads the output of each load generator."""

import unittest

from ab.parsers import compile_pattern, parse_output
from support import AbCase, make_print_command

URL = "http://127.0.0.1:{port}"

WRK = """\
Running 10s test @ http://127.0.0.1:8080/
  2 threads and 10 connections
  Thread Stats   Avg      Stdev     Max   +/- Stdev
    Latency   635.91us    0.89ms  12.92ms   93.69%
    Req/Sec    56.20k     8.07k   62.00k    86.54%
  Latency Distribution
     50%  250.00us
     75%  491.00us
     90%  700.00us
     99%    1.20s
  224646 requests in 10.00s, 17.76MB read
Requests/sec:  22464.60
Transfer/sec:      1.78MB"""

SYSBENCH = """\
SQL statistics:
    transactions:                        3000   (299.50 per sec.)
    queries:                             48000  (4792.00 per sec.)
    ignored errors:                      0      (0.00 per sec.)

General statistics:
    total time:                          10.0167s
    total number of events:              3000

Latency (ms):
         avg:                                    3.33
         95th percentile:                        4.41"""


HEY = """\
Summary:
  Total:\t40.0000 secs
  Requests/sec:\t100000.0000

Latency distribution:
  50% in 0.0060 secs
  95%% in 0.0121 secs
  0% in 0.0000 secs

Status code distribution:
  [200]\t{} responses
  [302]\t50 responses
  [503]\t{} responses

Error distribution:
  [200]\tGet "http://127.0.0.1:8080/": EOF
"""

H2LOAD_WITH_PERCENTILES = """\
finished in 2.00s, 50.00 req/s, 6.35KB/s
requests: 100 total, 102 started, 100 done, 90 succeeded, 10 failed, 0 errored, 0 timeout
                 min         max         median     p95        p99        mean
request     :      100us       2.00s       500us     8.00ms      1.50s     3.00ms
connect     :      200us       900us       300us      800us      900us      400us
"""


class Parsers(AbCase):
    def assert_parses(self, output: str, expected: dict[str, float], *options: str) -> None:
        actual = self.get_medians(*options, load=make_print_command(output))
        self.assertEqual({k: v for k, v in actual.items() if k.startswith(("p", "thr"))}, expected)

    def test_load_client(self) -> None:
        self.assert_parses(
            "requests=5 seconds=0.5 throughput=10.0 p50=250.0us p95=1ms p99=2s",
            {"throughput": 10, "p50_ms": 0.25, "p95_ms": 1, "p99_ms": 2000},
        )

    def test_wrk(self) -> None:
        self.assert_parses(WRK, {"throughput": 22464.6, "p50_ms": 0.25, "p99_ms": 1200})

    def test_sysbench(self) -> None:
        self.assert_parses(SYSBENCH, {"throughput": 299.5, "p95_ms": 4.41})

    def test_patterns(self) -> None:
        self.assert_parses(
            "rate 7\nrate 12,345.5\ntail 300 us, median 0.1",
            {"throughput": 12345.5, "p50_ms": 0.1, "p99_ms": 0.3},
            "--pattern",
            r"rate (\S+)",
            "--pattern",
            r"tail (?P<p99>.*), median (?P<p50>.*)",
        )

    def test_carriage_returns_and_capitals(self) -> None:
        self.assert_parses(
            "rate 7\rrate 9\r\ntail 2 MS\r",
            {"throughput": 9, "p99_ms": 2},
            "--pattern",
            r"^rate (\d+)$",
            "--pattern",
            r"^tail (?P<p99>.*)",
        )

    def test_real_wrk(self) -> None:
        actual = self.get_medians(load=f"wrk -t1 -c2 -d1 --timeout 20 --latency {URL}/slow")
        self.assertGreater(actual["throughput"], 0)
        self.assertLessEqual(actual["p50_ms"], actual["p99_ms"])
        self.assertGreater(actual["cpu_us_per_request"], 0)

    def test_every_request_fails(self) -> None:
        self.assert_fails("errors for every request", load=f"ab -n 5 {URL}/absent")

    def test_real_apachebench(self) -> None:
        actual = self.get_medians(load=f"ab -n 40 -c 2 {URL}/")
        self.assertGreater(actual["throughput"], 0)
        self.assertLessEqual(actual["p50_ms"], actual["p95_ms"])
        self.assertLessEqual(actual["p95_ms"], actual["p99_ms"])
        self.assertEqual(actual["error_percent"], 0)

    def test_real_hey(self) -> None:
        actual = self.get_medians(load=f"hey -n 100 -c 2 {URL}/")
        self.assertGreater(actual["throughput"], 0)
        self.assertLessEqual(actual["p50_ms"], actual["p95_ms"])
        self.assertLessEqual(actual["p95_ms"], actual["p99_ms"])
        self.assertEqual(actual["error_percent"], 0)

    def test_real_h2load(self) -> None:
        actual = self.get_medians(load=f"h2load --h1 -n 40 -c 2 {URL}/")
        self.assertGreater(actual["throughput"], 0)
        self.assertEqual(actual["error_percent"], 0)

    def assert_error_percent(self, expected: float, load: str) -> None:
        self.assertEqual(self.get_medians(load=load)["error_percent"], expected)

    def test_real_apachebench_with_errors(self) -> None:
        self.assert_error_percent(25, f"ab -n 40 {URL}/flaky")
        self.assert_error_percent(25, f"ab -n 40 {URL}/drop")

    def test_real_apachebench_whose_first_response_is_an_error(self) -> None:
        self.assert_error_percent(25, f"ab -n 3 {URL}/ >/dev/null && ab -n 40 {URL}/flaky")

    def test_real_hey_with_errors(self) -> None:
        self.assert_error_percent(25, f"hey -n 40 -c 1 {URL}/flaky")
        self.assert_error_percent(25, f"hey -n 40 -c 1 -disable-keepalive {URL}/drop")

    def test_real_h2load_with_errors(self) -> None:
        self.assert_error_percent(25, f"h2load --h1 -n 40 {URL}/flaky")
        # h2load does not reconnect, so all but the first 3 requests fail.
        self.assert_error_percent(70, f"h2load --h1 -n 10 {URL}/drop")

    def test_real_sysbench(self) -> None:
        actual = self.get_medians(load="sysbench cpu --events=50 --percentile=99 run")
        self.assertGreater(actual["throughput"], 0)
        self.assertGreater(actual["p99_ms"], 0)

    def test_output_without_a_throughput(self) -> None:
        self.assert_fails("use --pattern", load="echo all done")
        self.assert_fails("no --pattern finds", "--pattern", r"rate (\d+)", load="echo all done")
        self.assert_fails("'1,5' where a number", "--pattern", r"rate (.*)", load="echo rate 1,5")
        self.assert_fails("completed no request", "--pattern", r"rate (.*)", load="echo rate 0")


class Counting(unittest.TestCase):
    """Counts that the real load generators cannot be made to print exactly, or quickly."""

    def assert_counts(
        self, output: str, requests: int, error_percent: float, *patterns: str
    ) -> None:
        result = parse_output(output, list(map(compile_pattern, patterns)), elapsed=2)
        self.assertEqual(result.requests, requests)
        self.assertAlmostEqual(result.metrics["error_percent"], error_percent)

    def test_wrk(self) -> None:
        output = WRK.replace("224646", "90")
        self.assert_counts(output, 90, 0)
        output += "\n  Socket errors: connect 1, read 6, write 3, timeout 2"
        self.assert_counts(output + "\n  Non-2xx or 3xx responses: 5", 90, 17)

    def test_sysbench(self) -> None:
        self.assert_counts(SYSBENCH.replace("0      (", "1000 ("), 3000, 25)
        without_errors = parse_output(SYSBENCH.replace("ignored errors", ""), [], elapsed=2)
        self.assertNotIn("error_percent", without_errors.metrics)

    def test_hey(self) -> None:
        self.assert_counts(HEY.format(700, 50), 800, 25)
        metrics = parse_output(HEY.format(700, 50), [], elapsed=2).metrics
        self.assertEqual((metrics["p50_ms"], metrics["p95_ms"]), (6, 12.1))
        self.assertNotIn("p99_ms", metrics)

    def test_hey_beyond_its_sample_limit(self) -> None:
        self.assert_counts(HEY.format(499_950, 500_000), 3_999_800, 50.0025)

    def test_h2load_with_percentiles(self) -> None:
        self.assertEqual(
            parse_output(H2LOAD_WITH_PERCENTILES, [], elapsed=2).metrics,
            {"throughput": 50, "p50_ms": 0.5, "p95_ms": 8, "p99_ms": 1500, "error_percent": 10},
        )

    def test_patterns(self) -> None:
        patterns = r"rate (\d+)", r"lost (?P<errors>\d+)", r"sent (?P<requests>\d+)"
        self.assert_counts("rate 45, sent 50, lost 2, lost 3", 50, 10, *patterns)
        self.assert_counts("rate 45, sent 50", 50, 0, *patterns)
        self.assert_counts("rate 45, lost 10", 90, 10, *patterns)
