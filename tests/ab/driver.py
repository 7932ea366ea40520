"""Lists the test cases in this directory, or runs the named one with suite.sh's exit statuses."""

import sys
import unittest
from collections.abc import Iterator
from pathlib import Path

SKIP_STATUS = 77

sys.path.append(str(Path(__file__).parents[2] / "scripts"))  # for unit tests of the ab package


def list_test_names(suite: unittest.TestSuite) -> Iterator[str]:
    for test in suite:
        yield from list_test_names(test) if isinstance(test, unittest.TestSuite) else [test.id()]


def run_case(name: str) -> int:
    result = unittest.TestResult()
    unittest.defaultTestLoader.loadTestsFromName(name).run(result)
    for test, text in result.errors + result.failures + result.skipped:
        print(test, text.strip(), sep="\n")
    return 1 if not result.wasSuccessful() else SKIP_STATUS if result.skipped else 0


if len(sys.argv) > 1:
    sys.exit(run_case(sys.argv[1]))
print(*list_test_names(unittest.defaultTestLoader.discover(str(Path(__file__).parent))), sep="\n")
