"""The library's errors and warnings, as Python's."""

import sys
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from firth import _core


class DeviceError(RuntimeError):
    """A device is missing, lacks something that the job needs, or failed."""


class BuildError(DeviceError):
    """A kernel did not compile. The message ends with the compiler's log."""


class FirthWarning(UserWarning):
    """The work was done, but something about it should be known."""


def warn(messages: Iterable[str]) -> None:
    """Issues each as a FirthWarning, from the line of the user's code that called into firth."""
    for message in messages:
        package, frame, level = Path(__file__).parent, sys._getframe(), 1
        while frame.f_back and Path(frame.f_code.co_filename).parent == package:
            frame, level = frame.f_back, level + 1
        warnings.warn(_core.printable_line(message), FirthWarning, stacklevel=level)


class Findings:
    """What the user should be told of the work of some chains."""

    def __init__(self) -> None:
        self.warnings: list[str] = []
        self._clipped = self._not_finite = 0

    def add(self, chain: _core.Chain) -> None:
        self.warnings += chain.new_warnings()
        if "int" in chain.output_type():
            clipped, not_finite = np.sum(chain.counts(), axis=0)
            self._clipped += clipped
            self._not_finite += not_finite

    def tell(self) -> None:
        warn(dict.fromkeys(self.warnings))
        clipped, not_finite = self._clipped, self._not_finite
        if clipped:
            warn([f"{clipped:,} samples were clipped at the limits of the output's type"])
        if not_finite:
            warn([f"{not_finite:,} results were not finite, and were written as 0"])


def missing_extra(extra: str, error: ModuleNotFoundError) -> ModuleNotFoundError:
    advice = f"firth.{extra} needs {error.name}: pip install 'firth[{extra}]'"
    return ModuleNotFoundError(advice, name=error.name)
