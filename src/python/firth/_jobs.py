"""Filtering recordings from file to file, as the command does."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Unpack

from firth import _core
from firth._errors import warn
from firth._options import (
    ConvertOptions,
    JobOptions,
    PathLike,
    core_values,
    keywords_of,
    with_keywords,
)
from firth._step import as_steps


class Summary(SimpleNamespace):
    """What a job did, in the fields of `firth filter --json`.

    `filter_file(summary.input, other, **summary.options)` does the same again.
    """


class FilterSummary(SimpleNamespace):
    """One of a Summary's `filters`: that which the channels of one rate went through."""


class ChannelSummary(SimpleNamespace):
    """One of a Summary's `channels`: what became of it."""


def filter_file(
    source: PathLike | Iterable[PathLike],
    target: PathLike,
    *,
    join: bool | Iterable[PathLike] = False,
    also: Iterable[Mapping[str, Any]] = (),
    **options: Unpack[JobOptions],
) -> Summary:
    """Filters one recording into another, as `firth filter` does, without loading it into memory.

    The extension of `target` picks its format. The source is never changed, and the target appears
    whole or, after an error or Ctrl-C, not at all.

    `taps` may also be an array. `pick` and `skip` take a name, a range as in "0-31", an integer
    that counts from 0, or a list of those.

    Parameters
    ----------
    steps
        A list of Step, in place of the keywords of one.
    join
        True if `source` is a list of the parts of one recording; or else the further parts.
    also
        More outputs of the source, which is still read once. Each is a dict with its file as
        "output", "steps" or the keywords of one, and those of an output, such as "out_dtype".
    progress
        Called after each block with the samples done and the total, which for a pipe is None. An
        exception from it cancels the job.
    """
    others = [job_values(each, ["output", *keywords_of("step", "output")]) for each in also]
    parts = as_paths(source)
    if not parts or (len(parts) > 1 and not join):
        raise TypeError("source must be one recording, or with join=True a list of its parts")
    first, *rest = parts if isinstance(join, bool) else parts + as_paths(join)
    values = job_values(options) | {"also": others, "join": rest}
    summary = as_summary(_core.filter_file(first, target, values))
    warn(summary.warnings)
    return summary


filter_file.__doc__ = with_keywords(filter_file.__doc__, _core.OPTIONS)


def convert_file(source: PathLike, target: PathLike, **options: Unpack[ConvertOptions]) -> Summary:
    """filter_file() with no step: `source` is written in the format of `target`'s extension."""
    summary = as_summary(_core.filter_file(source, target, convert_values(options)))
    warn(summary.warnings)
    return summary


def as_paths(paths: PathLike | Iterable[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]


def job_values(
    options: Mapping[str, Any], known: Iterable[str] = (*_core.OPTIONS, "progress")
) -> dict[str, Any]:
    """As firth._core takes them."""
    if not isinstance(options, Mapping):
        raise TypeError('also must be a list of dicts, as in [{"output": "b.edf", "steps": steps}]')
    values = core_values(options, [*known, "steps"])
    return values | {"steps": as_steps(values["steps"])} if "steps" in values else values


def convert_values(options: Mapping[str, Any]) -> dict[str, Any]:
    return core_values(options, ConvertOptions.__annotations__) | {
        "only_convert": True,
        "steps": [],
    }


def as_summary(values: dict[str, Any]) -> Summary:
    summary = Summary(**values)
    summary.filters = [FilterSummary(**each) for each in summary.filters]
    summary.channels = [ChannelSummary(**each) for each in summary.channels]
    summary.also = [as_summary(each) for each in summary.also]
    return summary
