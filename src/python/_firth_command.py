"""Starts the `firth` command that the wheel holds. Outside the package, so as to load no NumPy."""

import os
import signal
import sys
from pathlib import Path


def main() -> None:
    # Python ignores these, and the command would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).parent / "firth" / "bin" / "firth", ["firth", *sys.argv[1:]])
