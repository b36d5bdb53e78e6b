"""Studies: one job for each of many recordings."""

from collections.abc import Iterable
from types import SimpleNamespace
from typing import Any, Unpack

from firth import _core
from firth._errors import warn
from firth._jobs import as_paths, as_summary, convert_values, job_values
from firth._options import ConvertOptions, JobOptions, PathLike, RawOptions, core_values


class FileResult(SimpleNamespace):
    """One of many recordings: its `input`, `output`, `outcome`, and `summary` or `reason`."""


class FoundFile(SimpleNamespace):
    """A file below a folder, in the fields of `firth info FOLDER --json`."""


def find_recordings(folder: PathLike, **options: Unpack[RawOptions]) -> list[FoundFile]:
    """Each recording below `folder`, once, and the files that only look like one."""
    values = core_values(options, RawOptions.__annotations__)
    return [FoundFile(**each) for each in _core.find_recordings(folder, values)]


def filter_files(
    sources: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    to: str | None = None,
    skip_existing: bool = False,
    dry_run: bool = False,
    **options: Unpack[JobOptions],
) -> list[FileResult]:
    """Filters recordings, or those below folders, into `folder`, and returns a result for each.

    A folder's tree is mirrored, and BIDS becomes a BIDS derivative. One recording that fails gives
    a warning, and does not stop the others. No output replaces an input or another output. The
    options are those of filter_file(), and `report` is one for the whole study.

    Parameters
    ----------
    to
        The extension of the outputs, as in "edf". Without it, each keeps its input's format.
    skip_existing
        Skips a recording whose output is there, which resumes a run that was cut short.
    dry_run
        Writes nothing. What would be done is "done", with no summary.
    """
    study = {"to": to, "skip_existing": skip_existing, "dry_run": dry_run}
    return _run(sources, folder, job_values(options) | study)


def convert_files(
    sources: PathLike | Iterable[PathLike],
    folder: PathLike,
    *,
    to: str | None = None,
    skip_existing: bool = False,
    dry_run: bool = False,
    **options: Unpack[ConvertOptions],
) -> list[FileResult]:
    """filter_files() with no step."""
    study = {"to": to, "skip_existing": skip_existing, "dry_run": dry_run}
    return _run(sources, folder, convert_values(options) | study)


def _run(
    sources: PathLike | Iterable[PathLike], folder: PathLike, values: dict[str, Any]
) -> list[FileResult]:
    results = as_results(_core.filter_files(as_paths(sources), folder, values))
    warn_of(results)
    return results


def as_results(results: Iterable[dict[str, Any]]) -> list[FileResult]:
    made = [FileResult(**values) for values in results]
    for result in made:
        result.summary = result.summary and as_summary(result.summary)
        result.reason = result.reason or ""
    return made


def warn_of(results: Iterable[FileResult]) -> None:
    for result in results:
        if result.summary:
            warn(f"{result.input}: {text}" for text in result.summary.warnings)
        elif result.outcome == "failed":
            warn([f"{result.input} was not filtered: {result.reason}"])
