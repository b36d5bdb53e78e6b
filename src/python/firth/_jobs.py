"""Filtering recordings from file to file, as the command does."""

import inspect
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Unpack

import numpy as np

from firth import _core
from firth._arrays import as_taps
from firth._errors import warn
from firth._options import JobOptions, PathLike, refuse_unknown
from firth._recording import as_picks, type_name


@dataclass(frozen=True, kw_only=True)
class FilterSummary:
    """The filter that the channels of one rate went through. Delays are in input frames."""

    step: int
    channels: list[int]
    rate: float | None
    taps: int
    delay: float
    delay_removed: int
    device: str
    precision: str
    placement: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ChannelSummary:
    """What became of one channel. `missing` counts the input, and `not_finite` the output."""

    name: str
    treatment: Literal["filtered", "copied", "left_out"]
    referenced: bool
    clipped: int
    missing: int
    not_finite: int
    lost_changes: int


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a job did, in the fields of `firth filter --json`. `files` are those written.

    `filter_file(summary.input, other, **summary.options)` does the same again.
    """

    input: Path
    output: Path
    format: str
    files: list[Path]
    description: str
    arguments: list[str]
    options: dict[str, Any]
    phase: Literal["causal", "zero", "minimum"]
    decimate: int
    filters: list[FilterSummary]
    channels: list[ChannelSummary]
    segments: int
    segment_starts: list[dict[str, Any]]
    passes: int
    samples: int
    seconds: float
    clipped: int
    warnings: list[str]
    also: list["Summary"]


@dataclass(frozen=True, kw_only=True)
class FileResult:
    """What became of one of many recordings: a summary of its job, or the reason for none."""

    input: Path
    output: Path
    outcome: Literal["done", "skipped", "failed"]
    summary: Summary | None
    reason: str


def filter_file(source: PathLike, target: PathLike, **options: Unpack[JobOptions]) -> Summary:
    """Filters one recording into another, as `firth filter` does, without loading it into memory.

    The extension of `target` picks its format: the source's own, .npy or .csv. The source is never
    changed, and the target appears whole or, after an error or Ctrl-C, not at all.

    `taps` may also be an array. `pick` and `skip` take a name, a range as in "0-31", an integer
    that counts from 0, or a list of those.

    Parameters
    ----------
    progress
        Called after each block with the samples done and the total, which for a pipe is None. An
        exception from it cancels the job.
    """
    summary = _summary(_core.filter_file(source, target, job_values(options)))
    warn(summary.warnings)
    return summary


filter_file.__doc__ = inspect.cleandoc(filter_file.__doc__ or "") + "".join(
    f"\n{keyword}\n    {meaning}" for keyword, meaning in _core.JOB_KEYWORDS.items()
)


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


def job_values(options: JobOptions) -> dict[str, Any]:
    """As firth._core takes them."""
    refuse_unknown(options, [*_core.JOB_KEYWORDS, "progress"])
    values: dict[str, Any] = dict(options)
    if not isinstance(values.get("taps"), str | os.PathLike | None):
        values["taps_array"] = np.atleast_2d(as_taps(values.pop("taps")))
    for key in ("dtype", "out_dtype"):
        values[key] = type_name(values.get(key))
    for key in ("pick", "skip"):
        values[key] = [_as_text(item) for item in as_picks(values.get(key)) or ()]
    if options.get("pick") is not None and not values["pick"]:
        raise ValueError("pick names no channel")
    return values


def _as_text(pick: str | int) -> str:
    """An integer is never taken for a channel whose name is that number."""
    return pick if isinstance(pick, str) else f"index:{pick}"


def file_result(values: dict[str, Any]) -> FileResult:
    parts: dict[str, Any] = {
        "summary": values["summary"] and _summary(values["summary"]),
        "reason": values["reason"] or "",
    }
    return FileResult(**values | parts)


def warn_of(results: Iterable[FileResult]) -> None:
    for result in results:
        if result.summary:
            warn(f"{result.input}: {text}" for text in result.summary.warnings)
        elif result.outcome == "failed":
            warn([f"{result.input} was not filtered: {result.reason}"])


def _summary(values: dict[str, Any]) -> Summary:
    parts: dict[str, Any] = {
        "filters": [FilterSummary(**each) for each in values["filters"]],
        "channels": [ChannelSummary(**each) for each in values["channels"]],
        "also": [_summary(each) for each in values["also"]],
    }
    return Summary(**values | parts)
