"""Filtering on Dask, and so on a cluster.

    y = firth.dask.filter(x, taps, axis=0)
    results = firth.dask.filter_files(recordings, "filtered", band=(1, 40))

A task computes on one thread unless `threads` says otherwise, since a worker runs a task on each of
its threads. `device` is looked up on the worker, whose own FIRTH_DEVICE is the default.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from firth import _core
from firth._arrays import Array, DType, axis_index, output_type, with_item, without_item
from firth._errors import missing_extra, warn
from firth._jobs import FileResult, as_paths, file_result, job_values, warn_of
from firth._options import JobOptions, Pad, PathLike, Phase, Precision
from firth._settings import Settings
from firth._window import filter_window, margins

try:
    import dask.array as da
    from dask import delayed
    from distributed import Client, KilledWorker, get_client
except ModuleNotFoundError as error:
    raise missing_extra("dask", error) from error

__all__ = ["filter", "filter_files"]


def filter(
    x: da.Array,
    taps: ArrayLike,
    axis: int = -1,
    *,
    phase: Phase | None = None,
    pad: Pad | None = None,
    decimate: int = 1,
    dtype: DTypeLike | None = None,
    device: str | None = None,
    threads: int | None = 1,
    precision: Precision = "auto",
) -> da.Array:
    """firth.filter() of a Dask array, lazily. Its chunks do not show in the result.

    Each chunk borrows from its neighbours the frames that the taps reach. Chunks that are shorter
    than that are joined first.
    """
    settings = Settings.of(taps, phase, pad, decimate, device, threads, precision)
    x = da.asarray(x)
    axis = axis_index(axis, x.ndim)
    if np.isnan(x.shape).any():
        raise ValueError("the sizes of the chunks are not known; call compute_chunk_sizes() first")
    settings.spread(without_item(x.shape, axis))
    settings.check()
    out_type = output_type(x.dtype, dtype)
    warn(settings.doubts(x.shape[axis]))
    if x.size == 0:
        shape = with_item(x.shape, axis, settings.output_frames(x.shape[axis]))
        return da.empty(shape, dtype=out_type, chunks=-1)

    before, after = margins(settings)
    before += settings.decimate - 1  # A chunk need not start at a frame that is kept.
    x = x.rechunk({axis: _joined(x.chunks[axis], max(before, after, settings.decimate))})
    edges = [list(accumulate(sizes, initial=0)) for sizes in x.chunks]
    out_edges = map(settings.output_frames, edges[axis])
    out_chunks = with_item(x.chunks, axis, tuple(b - a for a, b in pairwise(out_edges)))
    if x.numblocks[axis] > 1:
        x = da.overlap.overlap(x, {axis: (before, after)}, "none", allow_rechunk=False)

    # As a task of its own, the plan is sent to each worker once, and not with every chunk.
    plan = delayed(_Plan(settings, axis, edges, before, out_type), pure=True, traverse=False)
    meta = np.empty((0,) * x.ndim, out_type)
    return x.map_blocks(_filter_chunk, plan, chunks=out_chunks, meta=meta)


@dataclass(frozen=True, eq=False)
class _Plan:
    settings: Settings
    axis: int
    edges: list[list[int]]  # On each axis: where the input's chunks start, and the last one ends.
    before: int  # The frames that a chunk has borrowed from the one before it.
    out_type: DType


def _joined(sizes: Iterable[int], least: int) -> tuple[int, ...]:
    """Chunks joined until each has `least` frames, or there is only one."""
    joined: list[int] = []
    for size in sizes:
        if joined and joined[-1] < least:
            joined[-1] += size
        else:
            joined.append(size)
    if len(joined) > 1 and joined[-1] < least:
        joined[-2:] = [sum(joined[-2:])]
    return tuple(joined)


def _filter_chunk(chunk: Array, plan: _Plan, block_id: tuple[int, ...] = ()) -> Array:
    axis = plan.axis
    place = tuple(slice(*edges[i : i + 2]) for edges, i in zip(plan.edges, block_id, strict=True))
    shape = tuple(edges[-1] for edges in plan.edges)
    settings = plan.settings.spread(without_item(shape, axis)).select(without_item(place, axis))
    first = max(place[axis].start - plan.before, 0)

    def read(start: int, stop: int) -> Array:
        return chunk[(slice(None),) * axis + (slice(start - first, stop - first),)]

    outputs = range(*map(settings.output_frames, (place[axis].start, place[axis].stop)))
    return filter_window(read, shape[axis], outputs, axis, settings, plan.out_type)


def filter_files(
    sources: Iterable[PathLike],
    folder: PathLike,
    *,
    client: Client | None = None,
    skip_existing: bool = False,
    **options: Unpack[JobOptions],
) -> list[FileResult]:
    """firth.filter_files() on a cluster, with a task for each recording. It waits for them all.

    The workers of `client`, or of the current one, must see the files under the same paths. An
    output appears whole or not at all, so Dask can safely run a task again when its worker dies.
    If the first attempt had finished, the result is "done" with no summary.
    """
    client = client or get_client()
    values = job_values(options)
    values.setdefault("threads", 1)
    if values.get("taps") is not None:
        values["taps"] = Path(values["taps"]).absolute()
    inputs, folder = [path.absolute() for path in as_paths(sources)], Path(folder).absolute()

    # Names are settled in one place first, since no task knows of the others.
    planning = values | {"skip_existing": skip_existing}
    results = client.submit(_plan_files, inputs, folder, planning, pure=False).result()
    due = [index for index, result in enumerate(results) if result.outcome == "done"]
    sent = [results[index].input for index in due]
    futures = client.map(_filter_one, sent, folder=folder, values=values, pure=False)
    try:
        for index, future in zip(due, futures, strict=True):
            try:
                results[index] = future.result()
            except KilledWorker:
                reason = "it brought down every worker that tried it; see their logs"
                results[index] = replace(results[index], outcome="failed", reason=reason)
    finally:
        client.cancel(futures)
    warn_of(results)
    return list(results)


def _plan_files(inputs: list[Path], folder: Path, values: dict[str, Any]) -> list[FileResult]:
    results = [file_result(each) for each in _core.plan_files(inputs, folder, values)]
    # A task guards only its own input's files from being replaced.
    for path in inputs if values.get("overwrite") else ():
        if path.exists() and folder.samefile(path.resolve().parent):
            raise ValueError(f"{path} is in the folder for the outputs; choose another folder")
    return results


def _filter_one(source: Path, folder: Path, values: dict[str, Any]) -> FileResult:
    """Unless it may be replaced, the plan saw no output: one that is there now is this task's."""
    again = values | {"skip_existing": not values.get("overwrite")}
    result = file_result(_core.filter_files([source], folder, again)[0])
    return replace(result, outcome="done", reason="") if result.outcome == "skipped" else result
