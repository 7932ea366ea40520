"""Formats numbers, tables and untrusted text for a terminal."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from decimal import Decimal
from itertools import zip_longest


def escape_unprintable(text: str) -> str:
    """Escapes control characters and all other unprintable characters in `text`."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text.expandtabs())


def format_number(value: float) -> str:
    """Formats about three significant digits, and never an exponent."""
    if abs(value) >= 99.95 or value == int(value):
        return f"{value:,.0f}"
    return f"{value:.1f}" if abs(value) >= 9.995 else f"{value:.{2 if abs(value) >= 1 else 3}f}"


def format_percentage(value: float) -> str:
    """Formats three significant digits, so that a small rate is never rounded to 0."""
    return f"{Decimal(f'{value:.3g}'):f}"


def format_table(rows: Sequence[Sequence[str]], alignments: str) -> str:
    """Lays out a table. `alignments` has a '<' or a '>' for each column."""
    widths = [max(map(len, column)) for column in zip_longest(*rows, fillvalue="")]
    return "\n".join(
        "  ".join(
            f"{cell:{side}{width}}" for cell, side, width in zip(row, alignments, widths)
        ).rstrip()
        for row in rows
    )


def log_progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)
