"""Preloads vtshim, and finds its messages in a program's output."""

from __future__ import annotations

import os
import re
from pathlib import Path

from .errors import MeasurementError

NOT_ACTIVE = "vtshim did not activate"


def get_preload_variables(library: Path) -> dict[str, str]:
    """Returns the environment variables that preload `library`."""
    path, others = str(library.absolute()), os.environ.get("LD_PRELOAD", "")
    if not library.is_file():
        raise MeasurementError(f"{path} is missing: run make first")
    if re.search("[ :]", path):
        raise MeasurementError(
            f"LD_PRELOAD cannot hold a path with a space or a colon: move {path}"
        )
    if library.name in others:
        raise MeasurementError(
            f"LD_PRELOAD already holds {library.name}, so no run would be native"
        )
    return {"LD_PRELOAD": f"{others}:{path}" if others else path}


def check_settings(output: str) -> None:
    """Raises MeasurementError if `output` shows that vtshim ignored a setting."""
    if ignored := re.search(r"vtshim: ignoring (.*)", output):
        raise MeasurementError(f"vtshim ignored {ignored[1]}")


def find_fallback_reasons(output: str) -> list[str]:
    """Returns the reasons in `output` why some process runs on kernel threads."""
    pattern = r"vtshim: using kernel threads: (.*)|(ld\.so: .* preloaded.*)"
    return [match[1] or match[2] for match in re.finditer(pattern, output)]
