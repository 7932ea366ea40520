"""Lets Python run this directory as a program, wherever it is installed."""

import sys
from pathlib import Path

if __name__ == "__main__":
    # PYTHONPATH would do the same, but the server under test would inherit it.
    sys.path[0] = str(Path(__file__).resolve().parent.parent)
    from ab.cli import main

    sys.exit(main())
