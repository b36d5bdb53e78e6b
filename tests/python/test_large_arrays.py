"""firth.filter_into(), on HDF5, Zarr and memory maps."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from module_support import assert_close, expected, noise, symmetric_taps

import firth

pytestmark = pytest.mark.filterwarnings("ignore:decimating by", "ignore:the filter's")


@pytest.fixture(params=["h5py", "zarr", "memmap"])
def store(request, tmp_path):
    """Makes empty arrays on disk."""
    if request.param == "h5py":
        with pytest.importorskip("h5py").File(tmp_path / "session.nwb", "w") as file:
            yield lambda name, *form, chunks: file.create_dataset(name, *form, chunks=chunks)
    elif request.param == "zarr":
        group = pytest.importorskip("zarr").open_group(tmp_path / "session.zarr")
        yield lambda name, shape, dtype, chunks: group.create_array(
            name, shape=shape, dtype=dtype, chunks=chunks, compressors=None
        )
    else:
        yield lambda name, shape, dtype, chunks: np.memmap(
            tmp_path / name, dtype, "w+", shape=shape
        )


class Chunked:
    """An array that can only be sliced, and counts the reads of each chunk."""

    def __init__(self, values, chunks):
        self.values, self.shape, self.dtype, self.chunks = (
            values,
            values.shape,
            values.dtype,
            chunks,
        )
        self.reads = np.zeros([-(-a // b) for a, b in zip(values.shape, chunks, strict=True)], int)

    def __getitem__(self, key):
        parts = zip(key, self.chunks, strict=True)
        self.reads[tuple(slice(part.start // n, -(-part.stop // n)) for part, n in parts)] += 1
        return self.values[key].copy()

    def __setitem__(self, key, values):
        self.values[key] = values


def test_a_stored_array_is_filtered_in_bounded_memory(store):
    x, taps = noise((600_000, 8), "int16"), symmetric_taps(101)
    source = store("raw", x.shape, "int16", chunks=(20_000, 8))
    source[:] = x
    target = store("lfp", (200_000, 8), "float32", chunks=(10_000, 8))

    tracemalloc.start()
    firth.filter_into(source, target, taps, axis=0, decimate=3, block_samples=200_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < x.nbytes / 3
    assert_close(target[:], expected(x, taps, 0, decimate=3))


def test_a_stored_array_is_filtered_in_place(store):
    x, taps = noise((3, 5000), "int16"), symmetric_taps(3, 41)
    stored = store("raw", x.shape, "int16", chunks=(2, 700))
    stored[:] = x
    firth.filter_into(stored, stored, taps, axis=1, block_samples=2000)
    assert_close(stored[:], expected(x, taps))
    with pytest.raises(ValueError, match=r"\(3, 5000\), but the result has \(3, 2500\)"):
        firth.filter_into(stored, stored, taps, axis=1, decimate=2)


def test_the_wrong_axis_and_aliasing_are_each_warned_of_once(store):
    source = store("raw", (50, 4), "int16", chunks=(10, 4))
    target = store("out", (50, 2), "float32", chunks=(10, 2))
    with pytest.warns(firth.FirthWarning) as caught:
        firth.filter_into(source, target, np.ones(5), axis=1, decimate=2, block_samples=40)
    aliasing, shortness = (str(each.message) for each in caught)
    assert "will alias" in aliasing and "longer than the 4 frames" in shortness


@given(array_shapes(max_dims=3, max_side=5), st.data())
def test_any_chunks_agree_with_scipy_and_are_read_once_if_they_fit(shape, data):
    axis = data.draw(st.integers(0, len(shape) - 1))
    shape = (*shape[:axis], data.draw(st.integers(1, 300)), *shape[axis + 1 :])
    chunks = tuple(data.draw(st.integers(1, size)) for size in shape)
    x, factor, block = noise(shape), data.draw(st.integers(1, 4)), data.draw(st.integers(1, 900))
    taps = symmetric_taps(*np.delete(shape, axis), 9)
    reference = expected(x, taps, axis, decimate=factor)
    source, target = Chunked(x, chunks), Chunked(np.zeros_like(reference), chunks)

    firth.filter_into(source, target, taps, axis=axis, decimate=factor, block_samples=block)
    assert_close(target.values, reference, scale=100)
    assert np.prod(chunks) > block or (source.reads == 1).all()
