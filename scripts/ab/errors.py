"""The exception that ends a run."""

from .formatting import escape_unprintable

QUOTED_LINE_COUNT = 10


class MeasurementError(Exception):
    """A measurement failed. The message is `reason`, followed by the last lines of `output`."""

    def __init__(self, reason: str, output: str = "") -> None:
        quoted = [f"  | {line}" for line in output.strip().splitlines()[-QUOTED_LINE_COUNT:]]
        super().__init__("\n".join(map(escape_unprintable, [reason, *quoted])))
