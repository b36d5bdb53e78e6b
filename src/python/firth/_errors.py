"""The library's errors and warnings, as Python's."""

import errno
import os
import re
import sys
import warnings
from collections.abc import Iterable
from pathlib import Path


class DeviceError(RuntimeError):
    """A device is missing, lacks something that the job needs, or failed."""


class BuildError(DeviceError):
    """A kernel did not compile. The message ends with the compiler's log."""


class FirthWarning(UserWarning):
    """The work was done, but something about it should be known."""


_CLASSES: dict[str, type[Exception]] = {
    "argument": ValueError,
    "memory": MemoryError,
    "build": BuildError,
    "device": DeviceError,
}

# The library's advice names the command's flags. Those that are not simply a keyword's name:
_REWORDED = {
    "--band 1 40 or --taps FILE": "band=(1, 40) or taps=...",
    "--design butter": "method='butter'",
    "--force": "overwrite=True",
    "--layout planar": "layout='planar'",
    "--phase minimum": "phase='minimum'",
    "--phase zero": "phase='zero'",
}
_FLAG = re.compile(
    r"(?<![^\s(])--(align-adc|channels|decimate|dtype|layout|out-dtype|pad|pick|rate|reference"
    r"|report|skip|taps-scale|taps|threads)(?![\w-]|\.\w)(?: (?=\d|u?int\d|float\d))?"
)


def in_keywords(message: str) -> str:
    """`message` with each of the command's flags as the keyword that stands for it."""
    for flag, keyword in _REWORDED.items():
        message = message.replace(f" {flag}", f" {keyword}").replace(f"{flag} ", f"{keyword} ")
    return _FLAG.sub(lambda match: match[1].replace("-", "_") + "=", message)


def _file_error(message: str) -> OSError:
    """Of the class that Python gives the cause, which the system's own words at the end tell."""
    causes = (code for code in errno.errorcode if message.endswith(f": {os.strerror(code)}"))
    code = errno.EEXIST if ": already exists; " in message else next(causes, None)
    return OSError(message) if code is None else OSError(code, message)


def from_library(kind: str, message: str) -> Exception:
    """What firth._core raises for one of the library's exceptions."""
    if kind == "file":
        return _file_error(in_keywords(message))
    return _CLASSES.get(kind, RuntimeError)(in_keywords(message) if kind == "argument" else message)


def warn(messages: Iterable[str]) -> None:
    """Issues each as a FirthWarning, from the line of the user's code that called into firth."""
    for message in messages:
        package, frame, level = Path(__file__).parent, sys._getframe(), 1
        while frame.f_back and Path(frame.f_code.co_filename).parent == package:
            frame, level = frame.f_back, level + 1
        warnings.warn(in_keywords(message), FirthWarning, stacklevel=level)


def missing_extra(extra: str, error: ModuleNotFoundError) -> ModuleNotFoundError:
    advice = f"firth.{extra} needs {error.name}: pip install 'firth[{extra}]'"
    return ModuleNotFoundError(advice, name=error.name)
