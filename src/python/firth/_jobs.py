"""Filtering recordings from file to file, as the command does."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import SimpleNamespace
from typing import Any, Unpack

from firth import _core
from firth._errors import warn
from firth._options import JobOptions, PathLike, core_values, keywords_of, with_keywords
from firth._step import as_steps


class Summary(SimpleNamespace):
    """What a job did, in the fields of `firth filter --json`.

    `filter_file(summary.input, other, **summary.options)` does the same again.
    """


class FilterSummary(SimpleNamespace):
    """One of a Summary's `filters`: that which the channels of one rate went through."""


class ChannelSummary(SimpleNamespace):
    """One of a Summary's `channels`: what became of it."""


class FileResult(SimpleNamespace):
    """One of many recordings: its `input`, `output`, `outcome`, and `summary` or `reason`."""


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
    parts = [source] if isinstance(source, str | os.PathLike) else list(source)
    if not parts or (len(parts) > 1 and not join):
        raise TypeError("source must be one recording, or with join=True a list of its parts")
    first, *rest = parts if isinstance(join, bool) else parts + as_paths(join)
    values = job_values(options) | {"also": others, "join": rest}
    summary = _summary(_core.filter_file(first, target, values))
    warn(summary.warnings)
    return summary


filter_file.__doc__ = with_keywords(filter_file.__doc__, _core.OPTIONS)


def filter_files(
    sources: Iterable[PathLike],
    folder: PathLike,
    *,
    skip_existing: bool = False,
    **options: Unpack[JobOptions],
) -> list[FileResult]:
    """Filters each recording into `folder` under its own name, and returns a result for each.

    One that fails gives a warning, and does not stop the others. A recording that is named again,
    as by another of its files, is skipped; with `skip_existing`, so is one whose output is there.
    No output replaces an input or another output. The options are those of filter_file().
    """
    values = job_values(options) | {"skip_existing": skip_existing}
    results = [file_result(each) for each in _core.filter_files(as_paths(sources), folder, values)]
    warn_of(results)
    return results


def as_paths(sources: Iterable[PathLike]) -> list[Path]:
    if isinstance(sources, str | os.PathLike):
        raise TypeError("sources must be a list of recordings; filter_file() takes one")
    return [Path(source) for source in sources]


def job_values(
    options: Mapping[str, Any], known: Iterable[str] = (*_core.OPTIONS, "progress")
) -> dict[str, Any]:
    """As firth._core takes them."""
    if not isinstance(options, Mapping):
        raise TypeError('also must be a list of dicts, as in [{"output": "b.edf", "steps": steps}]')
    values = core_values(options, [*known, "steps"])
    return values | {"steps": as_steps(values["steps"])} if "steps" in values else values


def file_result(values: dict[str, Any]) -> FileResult:
    summary = values["summary"] and _summary(values["summary"])
    return FileResult(**values | {"summary": summary, "reason": values["reason"] or ""})


def warn_of(results: Iterable[FileResult]) -> None:
    for result in results:
        if result.summary:
            warn(f"{result.input}: {text}" for text in result.summary.warnings)
        elif result.outcome == "failed":
            warn([f"{result.input} was not filtered: {result.reason}"])


def _summary(values: dict[str, Any]) -> Summary:
    summary = Summary(**values)
    summary.filters = [FilterSummary(**each) for each in summary.filters]
    summary.channels = [ChannelSummary(**each) for each in summary.channels]
    summary.also = [_summary(each) for each in summary.also]
    return summary
