"""Running steps on a whole array that lies on a device.

Opening a chain sends its coefficients, and both that and closing it wait for the device. So the
latest chains are kept open for later calls.
"""

from __future__ import annotations

import os
import pickle
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from numpy.typing import DTypeLike

from firth import _core, _strides
from firth._arrays import Shape, axis_index, check_out, without_item
from firth._device_array import DeviceArray
from firth._errors import Findings, warn
from firth._place import Place
from firth._places import room_in

if TYPE_CHECKING:
    from firth._apply import ChainSpec

# Each may hold several buffers of scratch on its device.
_MOST_IDLE_CHAINS = 4

_idle: dict[tuple[bytes | None, int, Place], _core.Chain] = {}  # The longest idle first.


def apply(
    spec: ChainSpec, place: Place, given: Any, axis: int, dtype: DTypeLike | None, out: Any
) -> Any:
    x = place.samples(given)
    axis = axis_index(axis, x.ndim)
    place.require_device(spec.options.get("device"))
    room = None if out is None else room_in(out, place)
    if spec.whitens:
        warn(["whitening was estimated on the host, from pieces that were copied there"])
        spec = spec.estimated_from(x, axis, getattr(room, "dtype", dtype), place.fetch)
    key, others = _key_of(spec), without_item(x.shape, axis)
    planned = _planned(key, others) if key else spec.plan_channels(others)
    shape = spec.result_shape(planned, x.shape, axis)
    if room is None:
        room = place.view(out := place.result_like(x, shape, dtype))
    else:
        check_out(room, shape, dtype)
    if room.size:
        _run(spec, key, place, _time_last(x, axis), _time_last(room, axis))
    return out


def _time_last(array: DeviceArray, axis: int) -> DeviceArray:
    if axis == array.ndim - 1:
        return array
    shape, steps = ((*without_item(each, axis), each[axis]) for each in (array.shape, array._steps))
    return array._view(array._offset, shape, steps)


def _run(
    spec: ChainSpec, key: bytes | None, place: Place, x: DeviceArray, out: DeviceArray
) -> None:
    groups = list(spec.groups(x, out))
    if len(groups) > 1 and _overlaps_out_of_step(x, out):
        raise ValueError("out overlaps the input; it may be the input itself, or lie apart from it")
    findings = Findings()
    for rows, room, part in groups:
        # No other thread has the chain meanwhile, and one that fails is not kept.
        name = (key if part is spec else _key_of(part), len(rows), place)
        chain = _idle.pop(name, None) or part.open(len(rows), device=None, shared=place.home.shared)
        written = place.process(chain, rows, room)
        if written < room.shape[1]:
            place.finish(chain, room[:, written:])
        findings.add(chain)
        # A chain gives each warning only once.
        if key and not findings.warnings:
            chain.reset()
            _idle[name] = chain
            for oldest in list(_idle)[:-_MOST_IDLE_CHAINS]:
                _idle.pop(oldest, None)
    findings.tell()


def _key_of(spec: ChainSpec) -> bytes | None:
    """None if a step names a file, which is read on every run."""
    files = (step.get(name) for step in spec.steps for name in ("taps", "iir", "matrix", "model"))
    has_files = any(isinstance(each, str | os.PathLike) for each in files)
    return None if has_files else pickle.dumps(spec)


@lru_cache(_MOST_IDLE_CHAINS)
def _planned(key: bytes, others: Shape) -> tuple[_core.Chain, Shape]:
    spec: ChainSpec = pickle.loads(key)
    return spec.plan_channels(others)


def _overlaps_out_of_step(x: DeviceArray, out: DeviceArray) -> bool:
    """Whether the result for some channels could land on the input of others."""
    if x._memory is not out._memory and not x._memory.address():
        return False
    if (_first_byte(x), x.strides, x.dtype) == (_first_byte(out), out.strides, out.dtype):
        return False
    first, second = _bytes_spanned(x), _bytes_spanned(out)
    return first.start < second.stop and second.start < first.stop


def _first_byte(array: DeviceArray) -> int:
    return array._memory.address() + array._offset * array.dtype.itemsize


def _bytes_spanned(array: DeviceArray) -> range:
    span, size = _strides.span(array.shape, array._steps), array.dtype.itemsize
    return range(_first_byte(array) + span.start * size, _first_byte(array) + span.stop * size)
